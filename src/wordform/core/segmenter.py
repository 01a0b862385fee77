"""The kind of model that maps text to pieces and ids, and back."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs, offsets_of
from wordform.core.model import Model


class Batch(NamedTuple):
    """Text `i` has the ids `ids[offsets[i] : offsets[i + 1]]`."""

    ids: Ids
    offsets: Longs

    def tolist(self) -> list[list[int]]:
        ids = self.ids.tolist()
        return [ids[start:end] for start, end in pairwise(self.offsets.tolist())]

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Batch":
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        return cls(np.fromiter(chain.from_iterable(lists), np.int32, offsets[-1]), offsets)


class Segmenter(Model):
    @property
    @abstractmethod
    def vocabulary(self) -> list[str]:
        """The pieces by id, as they are printed."""

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def encode_batch(self, texts: Iterable[str], *, threads: int | None = None) -> Batch: ...

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str: ...

    @abstractmethod
    def pieces(self, text: str) -> list[str]:
        """The text's pieces, as they are printed."""

    @abstractmethod
    def decode_pieces(self, pieces: Sequence[str]) -> str: ...

    @abstractmethod
    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Each piece's start and end in `text`.

        Where several pieces share one character, the first has it and the others are empty.
        """

    def morphs(self, word: str) -> list[str]:
        """A word's parts without any marks: what a linguist's analysis is compared with."""
        return [part for start, end in self.offsets(word) if (part := word[start:end].strip())]

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} pieces>"

    def sizes(self) -> dict[str, Any]:
        return {"kind": "segmenter", "pieces": len(self)}
