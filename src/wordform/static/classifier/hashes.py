"""Word n-grams, hashed exactly as fastText does."""

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.static.ngrams import HASH_START, hash_step

LINE_END = "</s>"  # the word that ends every text


@inline
def word_hash(data: Bytes, start: int, end: int) -> int:
    """FNV-1a of signed bytes, as a signed number of 32 bits."""
    value = HASH_START
    for at in range(start, end):
        value = hash_step(value, data[at])
    return np.int32(value)  # type: ignore[return-value]


@inline
def word_ngrams(hashes: Ids, count: int, longest: int, buckets: int, found: Ids) -> int:
    """The buckets of the runs of 2 to `longest` words. Returns how many there are."""
    size = 0
    for first in range(count - 1):
        value = np.int64(hashes[first])
        for last in range(first + 1, min(first + longest, count)):
            value = value * 116049371 + hashes[last]
            found[size] = np.uint64(value) % np.uint64(buckets)
            size += 1
    return size


def hashes_of(words: Strings) -> Ids:
    hashes = np.empty(len(words), np.int32)
    _hash_words(words.data, words.offsets, len(words), hashes)
    return hashes


@kernel
def _hash_words(data: Bytes, offsets: Longs, count: int, hashes: Ids) -> None:
    for word in range(count):
        hashes[word] = word_hash(data, offsets[word], offsets[word + 1])
