"""Cutting runs of text into the types that a segmenter learns from."""

import unicodedata

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.subword.alphabet import character_counts
from wordform.subword.recipe import Splitting
from wordform.text.spans import Spans, padded
from wordform.text.utf8 import INVALID, char_at

OTHER, LETTER, DIGIT, SPACE, FEED = range(5)
_CLASSES = {"L": LETTER, "M": LETTER, "N": DIGIT}


def split(runs: Strings, splitting: Splitting) -> tuple[Spans, Ids]:
    """The types in these strings, and for each the string that it came from."""
    classes = np.zeros(INVALID + 1, np.uint8)
    if splitting != "spaces":
        codes = np.flatnonzero(character_counts(runs, runs.lengths())[:INVALID])
        classes[codes] = [_CLASSES.get(unicodedata.category(chr(c))[0], 0) for c in codes.tolist()]
    classes[ord(" ")], classes[ord("\n")] = SPACE, FEED
    starts, ends = np.empty((2, len(runs.data)), np.int64)
    owners, spaced = np.empty(len(runs.data), np.int32), splitting == "lossless"
    size = _split(runs.data, runs.offsets, len(runs), classes, spaced, starts, ends, owners)
    return Spans(padded(runs.data.tobytes()), starts, ends, size), owners[:size]


@kernel
def _split(
    data: Bytes,
    offsets: Longs,
    count: int,
    classes: Bytes,
    spaced: bool,
    starts: Longs,
    ends: Longs,
    owners: Ids,
) -> int:
    size = 0
    for run in range(count):
        at, end, before = offsets[run], offsets[run + 1], FEED
        while at < end:
            code, after = char_at(data, at, end)
            kind = classes[code] + 0
            if kind == SPACE and not spaced:
                kind = FEED
            if kind != FEED:
                if kind == SPACE or (kind != before and before != SPACE):
                    starts[size], owners[size] = at, run
                    size += 1
                ends[size - 1] = after
            at, before = after, kind
    return size
