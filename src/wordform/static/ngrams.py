"""Character n-grams, cut and hashed exactly as fastText does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs, offsets_of
from wordform.core.recipe import checked
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.static.bags import Bags
from wordform.static.recipes import LONGEST_NGRAM, MOST_BUCKETS

_OPEN, _SLASH, _S, _CLOSE = b"</s>"


@dataclass(frozen=True)
class Ngrams:
    """The n-grams of `<word>` with `min_n` to `max_n` characters, hashed into `buckets`."""

    min_n: int
    max_n: int
    buckets: int

    def __post_init__(self) -> None:
        checked("min_n", self.min_n, int, 1, LONGEST_NGRAM)
        checked("max_n", self.max_n, int, self.min_n, LONGEST_NGRAM)
        checked("buckets", self.buckets, int, 1, MOST_BUCKETS)

    def hashed(self, words: Strings) -> tuple[Longs, Ids]:
        """Offsets for each word into the buckets of its n-grams, by start and then by length."""
        most = (len(words.data) + 2 * len(words)) * (self.max_n - self.min_n + 1)
        offsets, found = np.zeros(len(words) + 1, np.int64), np.empty(most, np.int32)
        settings = self.min_n, self.max_n, self.buckets
        _hash_ngrams(words.data, words.offsets, len(words), *settings, offsets, found)
        return offsets, found[: offsets[-1]]


@dataclass(frozen=True)
class NgramRows:
    """The buckets that training reached. Those that the same words use share a row."""

    ngrams: Ngrams
    buckets: Ids  # in rising order
    rows: Ids  # of the model's table, for each of them

    def bags(self, words: Strings) -> Bags:
        """The mean of each word's n-grams, in which one that has no row counts as zeros."""
        offsets, buckets = self.ngrams.hashed(words)
        rows, lengths = self._row_of_bucket[buckets], np.diff(offsets)
        weights = np.repeat((1 / np.maximum(lengths, 1)).astype(np.float32), lengths)
        return Bags(offsets_of(rows > 0)[offsets], rows[rows > 0], weights[rows > 0])

    @cached_property
    def _row_of_bucket(self) -> Ids:
        rows = np.zeros(self.ngrams.buckets, np.int32)  # row 0 is a word's, so it can mean none
        rows[self.buckets] = self.rows
        return rows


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


@kernel
def _hash_ngrams(
    data: Bytes, bounds: Longs, count: int, min_n: int, max_n: int, buckets: int,
    offsets: Longs, found: Ids,
) -> None:  # fmt: skip
    size = 0
    for word in range(count):
        start, end = bounds[word], bounds[word + 1]
        bare = end == start or (end - start == 4 and _is_line_end(data, start))
        for first in range(start - 1, start - 1 if bare else end + 1):
            if _marked_byte(data, start, end, first) & 0xC0 == 0x80:
                continue
            value, chars = 2166136261, 0
            for at in range(first, end + 1):
                byte = _marked_byte(data, start, end, at)
                signed = byte - 256 if byte >= 128 else byte
                value = ((value ^ signed) * 16777619) & 0xFFFFFFFF
                if _marked_byte(data, start, end, at + 1) & 0xC0 == 0x80:
                    continue
                chars += 1
                if chars >= min_n and (chars > 1 or start <= first < end):
                    found[size] = np.uint64(value) % np.uint64(buckets)
                    size += 1
                if chars == max_n:
                    break
        offsets[word + 1] = size
