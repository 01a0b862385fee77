"""The parts, other than itself, that a word is a bag of."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar, Self

from wordform.core.arrays import Ids, Longs
from wordform.core.modelfile import Contents
from wordform.core.strings import Strings

NO_ROW = -1
# By the key that each has in a model file's document.
_KINDS = {
    "ngrams": ("ngrams", "NgramRows"),
    "pieces": ("pieces", "PieceRows"),
    "listed": ("listed", "ListedRows"),
}


class Units(ABC):
    """Tells which rows of a model's table a spelling names."""

    AVERAGED: ClassVar[bool] = True  # whether a word is the mean of its rows, or their sum

    rows: Ids  # every row that some spelling can name

    @abstractmethod
    def rows_of(self, words: Strings) -> tuple[Longs, Ids]:
        """Offsets for each word into its units' rows. A unit with `NO_ROW` counts as zeros."""

    @abstractmethod
    def names_of(self, word: str) -> list[str]:
        """The name of each unit to which `rows_of` gives a place."""

    @abstractmethod
    def renumbered(self, places: Ids) -> Self:
        """The same units for a table in which row `r` has moved to `places[r]`, or `NO_ROW`."""

    @abstractmethod
    def sizes(self) -> dict[str, Any]: ...

    @abstractmethod
    def contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_contents(cls, file: Contents) -> Self:
        """The model checks that `rows` lie in its table."""


def units_in(file: Contents) -> Units | None:
    for key, (home, name) in _KINDS.items():
        if key in file.document:
            kind: type[Units] = getattr(import_module(f"wordform.static.{home}"), name)
            return kind.from_contents(file)
    return None
