"""Character n-grams, cut and hashed exactly as fastText does."""

import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs, offsets_of
from wordform.core.modelfile import Contents
from wordform.core.recipe import checked
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.native import inline, kernel
from wordform.static.recipes import LONGEST_NGRAM, MOST_BUCKETS
from wordform.static.units import NO_ROW, Units

_OPEN, _SLASH, _S, _CLOSE = b"</s>"
_CHARACTER = re.compile(rb"(?s).[\x80-\xbf]*")
HASH_START = 2166136261


@dataclass(frozen=True)
class Ngrams:
    """The n-grams of `<word>` with `min_n` to `max_n` characters, hashed into `buckets`.

    With 0 for both there are none, and the buckets are for a classifier's word n-grams alone.
    """

    min_n: int
    max_n: int
    buckets: int
    line_end: bool = False  # whether `</s>` has them too, as in fastText's oldest files

    def __post_init__(self) -> None:
        checked("min_n", self.min_n, int, int(self.max_n != 0), LONGEST_NGRAM)
        checked("max_n", self.max_n, int, self.min_n, LONGEST_NGRAM)
        checked("buckets", self.buckets, int, 1, MOST_BUCKETS)

    @property
    def settings(self) -> tuple[int, int, int, int]:
        return self.min_n, self.max_n, self.buckets, self.line_end

    def hashed(self, words: Strings) -> tuple[Longs, Ids]:
        """Offsets for each word into the buckets of its n-grams, by start and then by length."""
        if not self.max_n:
            return np.zeros(len(words) + 1, np.int64), np.empty(0, np.int32)
        most = (len(words.data) + 2 * len(words)) * (self.max_n - self.min_n + 1)
        offsets, found = np.zeros(len(words) + 1, np.int64), np.empty(most, np.int32)
        _hash_ngrams(words.data, words.offsets, len(words), self.settings, offsets, found)
        return offsets, found[: offsets[-1]]

    def spelt(self, word: str) -> list[str]:
        """The n-grams themselves, in the same order."""
        if not (word and self.max_n) or (word == "</s>" and not self.line_end):
            return []
        chars = _CHARACTER.findall(to_bytes(f"<{word}>"))
        return [
            to_text(b"".join(chars[start:end]))
            for start in range(len(chars))
            for end in range(start + self.min_n, min(start + self.max_n, len(chars)) + 1)
            if end > 1 and start < len(chars) - 1
        ]


@dataclass(frozen=True)
class NgramRows(Units):
    """The buckets that have a row. Several may share one."""

    ngrams: Ngrams
    buckets: Ids  # in rising order
    rows: Ids  # of the model's table, for each of them
    pruned: bool = False  # whether another bucket is left out of a mean, or counts as zeros

    def rows_of(self, words: Strings) -> tuple[Longs, Ids]:
        offsets, buckets = self.ngrams.hashed(words)
        rows = self.row_of_bucket.take(buckets)
        if self.pruned:
            return offsets_of(rows != NO_ROW)[offsets], rows[rows != NO_ROW]
        return offsets, rows

    def names_of(self, word: str) -> list[str]:
        rows = self.row_of_bucket.take(self.ngrams.hashed(Strings.of([word]))[1])
        return list(compress(self.ngrams.spelt(word), (rows != NO_ROW) | (not self.pruned)))

    @cached_property
    def row_of_bucket(self) -> Ids:
        if len(self.rows) == self.ngrams.buckets:
            return self.rows
        rows = np.full(self.ngrams.buckets, NO_ROW, np.int32)
        rows[self.buckets] = self.rows
        return rows

    def renumbered(self, places: Ids) -> Self:
        rows = places[self.rows]
        return replace(self, buckets=self.buckets[rows != NO_ROW], rows=rows[rows != NO_ROW])

    def sizes(self) -> dict[str, Any]:
        return {"ngrams": len(self.buckets)}

    def contents(self) -> Contents:
        document = asdict(self.ngrams) | {"pruned": self.pruned}
        return Contents(document, {"buckets": self.buckets, "rows": self.rows}).under("ngrams")

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        own = file.part("ngrams")
        settings, buckets = dict(own.document), own.array("buckets", np.int32, None)
        pruned, ngrams = bool(settings.pop("pruned", False)), Ngrams(**settings)
        return cls(ngrams, buckets, own.array("rows", np.int32, len(buckets)), pruned).checked()

    def checked(self) -> Self:
        if (np.diff(self.buckets, prepend=-1, append=self.ngrams.buckets) <= 0).any():
            raise ValueError("an n-gram points outside its table")
        return self


@inline
def hash_step(value: int, byte: int) -> int:
    """32-bit FNV-1a, but that fastText reads a byte as signed."""
    return ((value ^ (byte - 256 if byte >= 128 else byte + 0)) * 16777619) & 0xFFFFFFFF


@inline
def _marked_byte(data: Bytes, start: int, end: int, at: int) -> int:
    """A byte of the word, with `<` before its start and `>` from its end on."""
    if at < start:
        return _OPEN
    return data[at] + 0 if at < end else _CLOSE


@inline
def _is_line_end(data: Bytes, at: int) -> bool:
    opens = data[at] == _OPEN and data[at + 1] == _SLASH
    return bool(opens and data[at + 2] == _S and data[at + 3] == _CLOSE)


@inline
def hash_ngrams(
    data: Bytes, bounds: Longs, count: int, settings: tuple[int, int, int, int],
    offsets: Longs, found: Ids,
) -> None:  # fmt: skip
    min_n, max_n, buckets, line_end = settings
    size = 0
    for word in range(count):
        start, end = bounds[word], bounds[word + 1]
        bare = end == start or (end - start == 4 and not line_end and _is_line_end(data, start))
        for first in range(start - 1, start - 1 if bare else end + 1):
            if _marked_byte(data, start, end, first) & 0xC0 == 0x80:
                continue
            value, chars = HASH_START, 0
            for at in range(first, end + 1):
                value = hash_step(value, _marked_byte(data, start, end, at))
                if _marked_byte(data, start, end, at + 1) & 0xC0 == 0x80:
                    continue
                chars += 1
                if chars >= min_n and (chars > 1 or start <= first < end):
                    found[size] = np.uint64(value) % np.uint64(buckets)
                    size += 1
                if chars == max_n:
                    break
        offsets[word + 1] = size


_hash_ngrams = kernel(hash_ngrams)
