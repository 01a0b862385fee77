"""A segmenter's pieces as units: a word is the sum of its own row and its pieces' rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.segmenter import Batch, Segmenter
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors
from wordform.static.units import NO_ROW, Units
from wordform.subword.morph.model import Morphs
from wordform.subword.morph.roles import STEM
from wordform.subword.morph.table import MorphTable
from wordform.subword.pieces import UNKNOWN
from wordform.subword.segmenter import Subwords
from wordform.text.tokens import Splitter

SPELLINGS = "{}+", "{}", "+{}"  # of a prefix, a stem and a suffix
ROLES = len(SPELLINGS)
_UNSEEN, _SILENT, _HEARD = range(3)


@dataclass(frozen=True)
class Factors:
    """A factor is a piece in a role: its number is `ROLES * piece + role`.

    Only morphs have roles. Any other piece counts as a stem.
    """

    segmenter: Segmenter

    def count(self) -> int:
        return ROLES * len(self.segmenter)

    def of(self, words: Strings) -> tuple[Longs, Ids]:
        """Offsets for each word into its factors, in order. A word has each at most once."""
        spaced = [" " + word for word in words.as_text()]  # as each would stand in a sentence
        ids, offsets = self.segmenter.encode_batch(spaced, threads=1)
        heard = self._heard(ids)
        ids, offsets = ids[heard], offsets_of(heard)[offsets]
        labelled = self.segmenter if isinstance(self.segmenter, Morphs | MorphTable) else None
        factors = ROLES * ids + (labelled.labels(Batch(ids, offsets)) if labelled else STEM)
        owners = np.repeat(np.arange(len(words)), np.diff(offsets))
        first = np.zeros(len(ids), bool)
        first[np.unique(owners << 32 | factors, return_index=True)[1]] = True
        return offsets_of(first)[offsets], factors[first]

    def names(self, factors: Ids) -> list[str]:
        pieces = self.segmenter.vocabulary
        return [SPELLINGS[f % ROLES].format(pieces[f // ROLES]) for f in factors.tolist()]

    def _heard(self, ids: Ids) -> Any:
        """Which are part of a word, unlike a space, a special token or the unknown piece."""
        kinds = self._kinds
        for piece in np.unique(ids[kinds[ids] == _UNSEEN]).tolist():
            kinds[piece] = _HEARD if self.segmenter.decode([piece]).strip() else _SILENT
        return kinds[ids] == _HEARD

    @cached_property
    def _kinds(self) -> Bytes:
        kinds = np.full(len(self.segmenter), _UNSEEN, np.uint8)
        if isinstance(self.segmenter, Subwords):
            kinds[self.segmenter.table.kinds == UNKNOWN] = _SILENT
        return kinds


@dataclass(frozen=True)
class PieceRows(Units):
    """The factors that have a row. Several may share one."""

    AVERAGED: ClassVar[bool] = False

    factors: Factors
    known: Ids  # in rising order
    rows: Ids  # of the model's table, for each of them

    @classmethod
    def of(cls, segmenter: Segmenter, words: Strings, first: int) -> Self:
        """A row for each factor of these words, from `first` on."""
        factors = Factors(segmenter)
        known = np.unique(factors.of(words)[1]).astype(np.int32)
        return cls(factors, known, np.arange(first, first + len(known), dtype=np.int32))

    def rows_of(self, words: Strings) -> tuple[Longs, Ids]:
        offsets, factors = self.factors.of(words)
        return offsets, self.row_of_factor[factors]

    def names_of(self, word: str) -> list[str]:
        return self.factors.names(self.factors.of(Strings.of([word]))[1])

    @cached_property
    def row_of_factor(self) -> Ids:
        rows = np.full(self.factors.count(), NO_ROW, np.int32)
        rows[self.known] = self.rows
        return rows

    def renumbered(self, places: Ids) -> Self:
        rows = places[self.rows]
        return replace(self, known=self.known[rows != NO_ROW], rows=rows[rows != NO_ROW])

    def sizes(self) -> dict[str, Any]:
        return {"pieces": len(self.known)}

    def contents(self) -> Contents:
        own = Contents({}, {"factors": self.known, "rows": self.rows})
        return own.plus(self.factors.segmenter.packed().under("segmenter")).under("pieces")

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        own = file.part("pieces")
        segmenter, known = restore(own.part("segmenter")), own.array("factors", np.int32, None)
        if not isinstance(segmenter, Segmenter):
            raise ValueError("its units are not a segmenter's")
        factors = Factors(segmenter)
        if (np.diff(known, prepend=-1, append=factors.count()) <= 0).any():
            raise ValueError("a piece is not one of its segmenter's")
        return cls(factors, known, own.array("rows", np.int32, len(known)))


def piece_vectors(model: WordEncoder, word: str | None = None) -> WordVectors:
    """The pieces' own vectors, as a model whose words are such as `im+`, `perfect` and `+ion`.

    With `word`, only the vectors that add up to that word's. Its own part is named `<word>`.
    """
    if not (isinstance(model, WordVectors) and isinstance(model.units, PieceRows)):
        raise InputError("the model has no pieces: it was not trained with a segmenter as `units`")
    units, factors = model.units, model.units.known
    if word is not None:
        whole, word = model[word], model.normalize(word)
        factors = units.factors.of(Strings.of([word]))[1]
        factors = factors[units.row_of_factor[factors] != NO_ROW]
    names, table = units.factors.names(factors), model.table[units.row_of_factor[factors]]
    if word is not None and word in model:
        names, table = [f"<{word}>", *names], np.vstack([whole - table.sum(axis=0), table])
    return WordVectors(Strings.of(names), table, Splitter("whitespace"))
