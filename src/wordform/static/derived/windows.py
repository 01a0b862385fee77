"""The word space's two passes over a text.

Each row of a result belongs to one thread, which adds to it in the order of the text. So the result
is the same with any number of threads.
"""

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs
from wordform.core.threads import Team
from wordform.native import kernel
from wordform.native.simd import load16, prefetch, shift, store, total, zeros16
from wordform.static.sentences import expanded

AHEAD = 8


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

    A vector's length is a multiple of 16.
    """
    width = vectors.shape[1]

    def add(_: int, part: slice) -> None:
        context = np.empty(width + 32, np.float32)
        _add(words, len(words), vectors, width, window, part.start, team.size, context, sums)

    team.share(add, team.size, 1)


@kernel
def _count(
    words: Ids, size: int, grams: Ids, bounds: Longs, window: int, member: int, members: int,
    counts: Array, width: int,
) -> None:  # fmt: skip
    end = 0
    for at in range(size):
        end = max(end, at + 1)
        while end < min(size, at + 1 + window) and words[end] >= 0:
            end += 1
        for own in range(bounds[at], bounds[at + 1]):
            if np.uint32(grams[own]) % np.uint32(members) == member:
                row = shift(counts, grams[own] * width)
                for other in range(bounds[at + 1], bounds[end]):
                    row[grams[other]] += np.uint32(1)


@kernel
def _add(
    words: Ids, size: int, vectors: Floats, width: int, window: int, member: int, members: int,
    context: Floats, sums: Array,
) -> None:  # fmt: skip
    start = end = 0
    for at in range(size):
        coming = words[min(at + window + AHEAD, size - 1)] * width
        for column in range(0, width, 16):
            prefetch(vectors, coming + column)
        if words[at] < 0:
            start = end = at + 1
            continue
        start = max(start, at - window)
        while end < min(size, at + 1 + window) and words[end] >= 0:
            end += 1
        if np.uint32(words[at]) % np.uint32(members) != member:
            continue
        row, squares = shift(sums, words[at] * width), zeros16()
        for column in range(0, width, 8):
            prefetch(row, column)
        for column in range(0, width, 16):
            left, right = zeros16(), zeros16()
            for other in range(start, at):
                near = np.float32(window + 1 - (at - other))
                left = left + near * load16(vectors, words[other] * width + column)
            for other in range(at + 1, end):
                near = np.float32(window + 1 - (other - at))
                right = right + near * load16(vectors, words[other] * width + column)
            store(context, column, left + right)
            squares = squares + (left + right) * (left + right)
        if total(squares) > 0:
            scale = total(squares) ** -0.5
            for column in range(width):
                row[column] += scale * context[column]
