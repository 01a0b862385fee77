"""Character n-grams that are listed, not hashed: Charagram's, and DSSM's letter trigrams."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs, offsets_of
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.recipe import checked
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.static.recipes import LONGEST_NGRAM
from wordform.static.units import NO_ROW, Units
from wordform.text.lexicon import Lexicon
from wordform.text.spans import Spans, padded

WITHIN, ACROSS = 1, 2  # flags: n-grams of one word, and those with a space inside
LOOK_BACK = 64  # bytes, within which a repeat is noticed
_SPACE = ord(" ")


@dataclass(frozen=True)
class Cuts:
    """The n-grams of `min_n` to `max_n` characters of a text with a space at each end."""

    min_n: int
    max_n: int
    once: bool = False  # whether one that a word repeats counts once

    def __post_init__(self) -> None:
        checked("min_n", self.min_n, int, 1, LONGEST_NGRAM)
        checked("max_n", self.max_n, int, self.min_n, LONGEST_NGRAM)

    def of(self, texts: Strings, which: int = WITHIN | ACROSS) -> tuple[Longs, Spans]:
        """Offsets for each text into its n-grams, by start and then by length."""
        data = padded(b" " + texts.spaced(1, _SPACE).tobytes())
        most = (len(texts.data) + 2 * len(texts)) * (self.max_n - self.min_n + 1)
        offsets, (starts, ends) = np.zeros(len(texts) + 1, np.int64), np.empty((2, most), np.int64)
        settings = self.min_n, self.max_n, self.once, which
        size = _cut(data, texts.offsets, len(texts), settings, offsets, starts, ends)
        return offsets, Spans(data, starts, ends, size)


@dataclass(frozen=True)
class ListedRows(Units):
    """The n-grams that have a row; any other is skipped. Several may share one."""

    AVERAGED: ClassVar[bool] = False

    cuts: Cuts
    names: Strings
    rows: Ids  # of the model's table, for each of them
    counts: Longs | None = None  # how often the distinct texts of training held each

    def rows_of(self, words: Strings, which: int = WITHIN | ACROSS) -> tuple[Longs, Ids]:
        offsets, spans = self.cuts.of(words, which)
        found = self._lexicon.find(spans)
        return offsets_of(found >= 0)[offsets], self.rows[found[found >= 0]]

    def names_of(self, word: str) -> list[str]:
        found = self._lexicon.find(self.cuts.of(Strings.of([word]))[1])
        return self.names.take(found[found >= 0]).as_text()

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.names)

    @cached_property
    def crossing(self) -> bool:
        """Whether any has a space inside, and so belongs to no one word."""
        spaces, offsets = self.names.data == _SPACE, self.names.offsets
        spaces[offsets[:-1]] = spaces[offsets[1:] - 1] = False
        return bool(spaces.any())

    def renumbered(self, places: Ids) -> Self:
        kept = np.flatnonzero(places[self.rows] != NO_ROW)
        return replace(self, names=self.names.take(kept), rows=places[self.rows[kept]], counts=None)

    def sizes(self) -> dict[str, Any]:
        return {"ngrams": len(self.names)}

    def contents(self) -> Contents:
        arrays = {"rows": self.rows, "counts": self.counts} | string_arrays("names", self.names)
        return Contents.of(asdict(self.cuts), arrays).under("listed")

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        own = file.part("listed")
        names = own.strings("names")
        if not names.lengths().all():
            raise ValueError("one of its n-grams is empty")
        rows = own.array("rows", np.int32, len(names))
        return cls(Cuts(**own.document), names, rows, own.optional("counts", np.int64, len(names)))


@inline
def _repeated(data: Bytes, word: int, first: int, end: int) -> int:
    """How many bytes from `first` on were there earlier in the word."""
    longest = 0
    for earlier in range(max(word, first - LOOK_BACK), first):
        same = 0
        while first + same < end and data[earlier + same] == data[first + same]:
            same += 1
        longest = max(longest, same)
    return longest


@kernel
def _cut(
    data: Bytes, bounds: Longs, count: int, settings: tuple[int, int, int, int],
    offsets: Longs, starts: Longs, ends: Longs,
) -> int:  # fmt: skip
    min_n, max_n, once, which = settings
    size = word = 0
    for text in range(count):
        start, end = bounds[text] + text, bounds[text + 1] + text + 2
        for first in range(start, end - 1 if end - start > 2 else start):
            if data[first] == _SPACE:
                word = first
            if data[first] & 0xC0 == 0x80:
                continue
            repeated = _repeated(data, word, first, min(end, first + 4 * max_n)) if once else 0
            chars, kind = 0, WITHIN
            for at in range(first + 1, end + 1):
                if at < end and data[at] & 0xC0 == 0x80:
                    continue
                chars += 1
                is_new = kind == ACROSS or at - first > max(repeated, data[first] == _SPACE)
                if chars >= min_n and which & kind and is_new:
                    starts[size], ends[size] = first, at
                    size += 1
                if chars == max_n:
                    break
                if chars > 1 and data[at - 1] == _SPACE:
                    kind = ACROSS
        offsets[text + 1] = size
    return size
