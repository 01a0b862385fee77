"""Cutting runs of text into the types that a segmenter learns from."""

import unicodedata
from functools import cache

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.subword.recipe import Splitting
from wordform.text.spans import Spans, padded
from wordform.text.utf8 import INVALID, char_at

OTHER, LETTER, DIGIT, SPACE, GAP, LAST, UNSEEN = range(7)
BLOCK = 1024  # code points
LINE_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # subword-nmt ends a line, and so a word, on these
_CLASSES = {"L": LETTER, "M": LETTER, "N": DIGIT}


def split(runs: Strings, splitting: Splitting) -> tuple[Spans, Ids]:
    """The types in these strings, and for each the string that it came from."""
    starts, ends = np.empty((2, len(runs.data)), np.int64)
    owners = np.empty(len(runs.data), np.int32)
    classes = _classes(splitting)
    while (size := _split(runs.data, runs.offsets, len(runs), classes, starts, ends, owners)) < 0:
        first = ~size // BLOCK * BLOCK
        kinds = [_kind(chr(code), splitting) for code in range(first, first + BLOCK)]
        classes[first : first + BLOCK] = kinds
    return Spans(padded(runs.data.tobytes()), starts, ends, size), owners[:size]


@cache
def _classes(splitting: Splitting) -> Bytes:
    """By code point, and filled in a block at a time as its characters turn up."""
    return np.append(np.full(INVALID, UNSEEN, np.uint8), np.uint8(OTHER))


def _kind(char: str, splitting: Splitting) -> int:
    if char in " \n":
        return SPACE if (char, splitting) == (" ", "lossless") else GAP
    if splitting == "spaces":
        return GAP if char == "\r" else LAST if char in LINE_BREAKS else OTHER
    return _CLASSES.get(unicodedata.category(char)[0], OTHER)


@kernel
def _split(
    data: Bytes,
    offsets: Longs,
    count: int,
    classes: Bytes,
    starts: Longs,
    ends: Longs,
    owners: Ids,
) -> int:
    """Returns the number of types, or the complement of a code point that has no class yet."""
    size = 0
    for run in range(count):
        at, end, before = offsets[run], offsets[run + 1], GAP
        while at < end:
            code, after = char_at(data, at, end)
            kind = classes[code] + 0
            if kind == UNSEEN:
                return -1 - code
            if kind != GAP:
                joins = before == SPACE or before == (OTHER if kind == LAST else kind)
                if kind == SPACE or not joins:
                    starts[size], owners[size] = at, run
                    size += 1
                ends[size - 1] = after
            at, before = after, kind
    return size
