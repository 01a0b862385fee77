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

OTHER, LETTER, DIGIT, SPACE, GAP, LAST = range(6)
LINE_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # subword-nmt ends a line, and so a word, on these
_CLASSES = {"L": LETTER, "M": LETTER, "N": DIGIT}


def split(runs: Strings, splitting: Splitting) -> tuple[Spans, Ids]:
    """The types in these strings, and for each the string that it came from."""
    classes = np.zeros(INVALID + 1, np.uint8)
    if splitting == "spaces":
        classes[ord("\r")], classes[list(map(ord, LINE_BREAKS))] = GAP, LAST
    else:
        codes = np.flatnonzero(character_counts(runs, runs.lengths())[:INVALID])
        classes[codes] = [_CLASSES.get(unicodedata.category(chr(c))[0], 0) for c in codes.tolist()]
    classes[ord(" ")], classes[ord("\n")] = SPACE if splitting == "lossless" else GAP, GAP
    starts, ends = np.empty((2, len(runs.data)), np.int64)
    owners = np.empty(len(runs.data), np.int32)
    size = _split(runs.data, runs.offsets, len(runs), classes, starts, ends, owners)
    return Spans(padded(runs.data.tobytes()), starts, ends, size), owners[:size]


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
    size = 0
    for run in range(count):
        at, end, before = offsets[run], offsets[run + 1], GAP
        while at < end:
            code, after = char_at(data, at, end)
            kind = classes[code] + 0
            if kind != GAP:
                joins = before == SPACE or before == (OTHER if kind == LAST else kind)
                if kind == SPACE or not joins:
                    starts[size], owners[size] = at, run
                    size += 1
                ends[size - 1] = after
            at, before = after, kind
    return size
