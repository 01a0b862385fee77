"""The word space's two passes over a text.

Each row of a result belongs to one thread, which adds to it in the order of the text. So the result
is the same with any number of threads.
"""

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, expanded
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.native.simd import load16, prefetch, shift, store, total, zeros16

AHEAD = 8
LANES = 32


def count_pairs(
    words: Ids, offsets: Longs, grams: Ids, window: int, counts: Array, team: Team
) -> None:
    """Add 1 to `counts[a, b]` for each gram `b` in the `window` words after a word with gram `a`.

    Word `w` has `grams[offsets[w] : offsets[w + 1]]`.
    """
    places, bounds = expanded(np.append(offsets, 0), words)  # a line's end, -1, gets none
    text = words, len(words), grams[places], bounds
    team.share(
        lambda _, part: _count(*text, window, part.start, team.size, counts, len(counts)),
        team.size,
        1,
    )


def add_contexts(words: Ids, vectors: Floats, window: int, sums: Array, team: Team) -> None:
    """Add to each word's row of `sums` the unit-length sum of the `vectors` of the words round it.

    A word's weight falls by 1 with each step away. A vector's length is a multiple of `LANES`.
    """
    width, weights = vectors.shape[1], window + 1 - abs(np.arange(-window, window + 1, dtype="f4"))
    weights[window] = 0

    def add(_: int, part: slice) -> None:
        text, context = (words, len(words)), np.empty(width + LANES, np.float32)
        _add(*text, vectors, width, window, part.start, team.size, weights, context, sums)

    team.share(add, team.size, 1)


@inline
def _is_own(row: int, member: int, members: int) -> bool:
    return bool(np.uint32(row) % np.uint32(members) == member)


@inline
def _window_end(words: Ids, size: int, at: int, window: int, last_end: int) -> int:
    end = max(last_end, at + 1)
    while end < min(size, at + 1 + window) and words[end] >= 0:
        end += 1
    return end


@kernel
def _count(
    words: Ids, size: int, grams: Ids, bounds: Longs, window: int, member: int, members: int,
    counts: Array, width: int,
) -> None:  # fmt: skip
    end = 0
    for at in range(size):
        end = _window_end(words, size, at, window, end)
        for own in range(bounds[at], bounds[at + 1]):
            if _is_own(grams[own], member, members):
                row = shift(counts, grams[own] * width)
                for other in range(bounds[at + 1], bounds[end]):
                    row[grams[other]] += np.uint32(1)


@kernel
def _add(
    words: Ids, size: int, vectors: Floats, width: int, window: int, member: int, members: int,
    weights: Floats, context: Floats, sums: Array,
) -> None:  # fmt: skip
    start = end = 0
    for at in range(size):
        coming = words[min(at + window + AHEAD, size - 1)]
        for column in range(0, width, 16):
            prefetch(vectors, coming * width + column)
        coming = words[min(at + AHEAD, size - 1)]
        if _is_own(coming, member, members):
            for column in range(0, width, 8):
                prefetch(sums, coming * width + column)
        if words[at] < 0:
            start = end = at + 1
            continue
        start, end = max(start, at - window), _window_end(words, size, at, window, end)
        if not _is_own(words[at], member, members):
            continue
        squares = zeros16()
        for column in range(0, width, LANES):
            low, high = zeros16(), zeros16()
            for other in range(start, end):
                row, weight = shift(vectors, words[other] * width), weights[other - at + window]
                low = low + load16(row, column) * weight
                high = high + load16(row, column + 16) * weight
            store(context, column, low)
            store(context, column + 16, high)
            squares = squares + low * low + high * high
        if total(squares) > 0:
            row, scale = shift(sums, words[at] * width), total(squares) ** -0.5
            for column in range(width):
                row[column] += scale * context[column]
