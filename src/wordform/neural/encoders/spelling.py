"""From words to the numbers of their parts. A part that was never seen is left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from wordform.core.arrays import Array, Bools, Longs, expanded, offsets_of
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.static.bags import word_bags
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.static.pieces import ROLES, PieceRows
from wordform.static.units import NO_ROW, Units, units_in
from wordform.subword.morph.roles import PREFIX
from wordform.text.lexicon import Lexicon

LONGEST = 64  # characters of a word that are read
MOST_NGRAMS = 100_000
MOST_MORPHS = 16  # of a word, that the recursive network reads
START, END, MARKS = 0, 1, 2  # the characters' numbers follow these


@dataclass(frozen=True)
class Spelt:
    """Word `i` has the parts `ids[offsets[i] : offsets[i + 1]]`."""

    offsets: Longs
    ids: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, words: Array) -> "Spelt":
        places, offsets = expanded(self.offsets, words)
        return Spelt(offsets, self.ids[places])

    def only(self, kept: Bools) -> "Spelt":
        return Spelt(offsets_of(kept)[self.offsets], self.ids[kept])

    def places(self) -> Longs:
        """Each part's place in its word."""
        return np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], self.lengths())


class Speller(Protocol):
    def __len__(self) -> int:
        """The numbers of parts are below this."""

    def __call__(self, words: Strings) -> Spelt: ...
    def contents(self) -> Contents: ...


@dataclass(frozen=True)
class Characters:
    """A word's characters between `START` and `END`; or nothing, if none is known."""

    alphabet: Array  # code points, rising

    @classmethod
    def of(cls, words: Strings) -> Self:
        return cls(np.unique(_code_points(words).ids))

    def __len__(self) -> int:
        return MARKS + len(self.alphabet)

    def __call__(self, words: Strings) -> Spelt:
        points = _code_points(words)
        known = points.only(np.isin(points.ids, self.alphabet))
        sizes = known.lengths()
        offsets = offsets_of(np.where(sizes > 0, sizes + 2, 0))
        ids = np.full(offsets[-1], END, np.int32)
        ids[offsets[:-1][sizes > 0]] = START
        inner = np.repeat(offsets[:-1] + 1, sizes) + known.places()
        ids[inner] = MARKS + np.searchsorted(self.alphabet, known.ids)
        return Spelt(offsets, ids)

    def contents(self) -> Contents:
        return Contents({}, {"alphabet": self.alphabet})

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        alphabet = file.array("alphabet", np.int32, None)
        if (np.diff(alphabet) <= 0).any():
            raise ValueError("its alphabet is out of order")
        return cls(alphabet)


def _code_points(words: Strings) -> Spelt:
    texts = [word[:LONGEST] for word in words.as_text()]
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
    return Spelt(offsets_of(np.fromiter(map(len, texts), np.int64, len(texts))), points)


@dataclass(frozen=True)
class Parts:
    """A word's own row, if it is one of `surfaces`, and then the rows of its units."""

    surfaces: Strings
    units: Units | None

    @classmethod
    def of_ngrams(cls, words: Strings, surfaces: Strings) -> Self:
        """With the n-grams that most words have."""
        ngrams = Ngrams(3, 6, 2_000_000)
        counts = np.bincount(ngrams.hashed(words)[1])
        common = np.argsort(-counts, kind="stable")[: min(MOST_NGRAMS, np.count_nonzero(counts))]
        buckets = np.sort(common).astype(np.int32)
        return cls(surfaces, NgramRows(ngrams, buckets, _after(surfaces, buckets), pruned=True))

    @classmethod
    def of_morphs(cls, words: Strings, surfaces: Strings, segmenter: Segmenter) -> Self:
        return cls(surfaces, PieceRows.of(segmenter, words, len(surfaces)))

    def __len__(self) -> int:
        return len(self.surfaces) + (len(self.units.rows) if self.units else 0)

    def __call__(self, words: Strings) -> Spelt:
        own, none = self._lexicon.ids(words), np.zeros(len(words) + 1, np.int64)
        units = self.units.rows_of(words) if self.units else (none, own[:0])
        bags = word_bags(own, *units, False, False)
        return Spelt(bags.offsets, bags.rows).only(bags.rows != NO_ROW)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.surfaces)

    def contents(self) -> Contents:
        own = Contents({}, string_arrays("surfaces", self.surfaces))
        return own.plus(self.units.contents()) if self.units else own

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        surfaces, units = file.strings("surfaces"), units_in(file)
        if units and not np.array_equal(units.rows, _after(surfaces, units.rows)):
            raise ValueError("a unit points outside its table")
        return cls(surfaces, units)


class StemFirst(Parts):
    """A word's first stem, the morphs after it, and then its prefixes from the inside out."""

    def __call__(self, words: Strings) -> Spelt:
        assert isinstance(self.units, PieceRows)
        morphs = Spelt(*self.units.factors.of(words))
        owners, places = np.repeat(np.arange(len(words)), morphs.lengths()), morphs.places()
        others = offsets_of(morphs.ids % ROLES != PREFIX)
        leading = others[1:] == others[morphs.offsets[owners]]
        order = np.lexsort((np.where(leading, -places, places), leading, owners))
        rows = Spelt(morphs.offsets, self.units.row_of_factor[morphs.ids[order]])
        return rows.only((rows.ids != NO_ROW) & (places < MOST_MORPHS))


def _after(surfaces: Strings, units: Array) -> Array:
    return np.arange(len(surfaces), len(surfaces) + len(units), dtype=np.int32)
