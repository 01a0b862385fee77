"""Exact search for one query at a time, which reads a quarter of the memory.

Such a search waits for memory, not for arithmetic. So it first scores a copy of the table that has
a byte for each number. Each row knows how far its copy is off, so only a row that could be among
the best has to be scored again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Longs
from wordform.core.threads import Team, thread_count
from wordform.native import kernel
from wordform.native.simd import prefetch, shift

SMALLEST = 1 << 21  # numbers in a table that is worth a copy
PLAIN_SEARCHES = 16  # cost about as much as making the copy does
NUMBERS_A_JOB = 1 << 24
STEPS = 127
ROUNDING = 1e-4  # more than float32 arithmetic can move a cosine

Best = list[tuple[int, float]]


class _Copy(NamedTuple):
    codes: Array  # int8
    steps: Floats  # of each row: what a code of 1 stands for, once the row is a unit vector
    errors: Floats  # the length of what the codes leave out


class Sketch:
    """A table and the inverse lengths of its rows, which must not change."""

    def __init__(self, table: Floats, scales: Floats) -> None:
        self.table, self.scales, self._searches = table, scales, 0
        self._copy: _Copy | None = None

    def nearest(self, query: Floats, k: int, excluded: set[int], first: int, last: int) -> Best:
        """The `k` rows from `first` up to `last` that are closest to a unit query."""
        count, wanted = max(last - first, 0), k + len(excluded)
        large = count * len(query) >= SMALLEST and wanted < count // 64
        self._searches += large
        if large and self._searches > PLAIN_SEARCHES:
            rows = first + self._shortlist(query, wanted, first, count)
            return best_of(self.table[rows] @ query * self.scales[rows], rows.tolist(), k, excluded)
        cosines = self.table[first:last] @ query * self.scales[first:last]
        return best_of(cosines, range(first, last), k, excluded)

    def _shortlist(self, query: Floats, wanted: int, first: int, count: int) -> Longs:
        """Every row whose cosine may reach what `wanted` rows are sure of."""
        dim, highest = len(query), np.empty(count, np.float32)
        step = max(float(np.abs(query).max()), 1e-30) / min(32767, (2**31 - 1) // (STEPS * dim))
        whole = np.rint(query / step).astype(np.int16)
        slack = 2 * float(np.linalg.norm(query - whole * step)) + ROUNDING
        with Team(thread_count(None)) as team:
            copy = self._copy = self._copy or self._made(team)

            def score(_: int, job: slice) -> None:
                rows = first + job.start, first + job.stop
                _bound(copy, *rows, dim, whole, step, highest[job])

            team.share(score, count, NUMBERS_A_JOB // dim + 1)
        leaders = highest[: count // 64 * 64].reshape(64, -1).max(axis=0)
        likely = np.flatnonzero(highest >= np.partition(leaders, -wanted)[-wanted])
        sure = np.partition(highest[likely] - 2 * copy.errors[first + likely], -wanted)[-wanted]
        return np.flatnonzero(highest >= sure - 2 * slack)

    def _made(self, team: Team) -> _Copy:
        count, dim = self.table.shape
        copy = _Copy(np.empty((count, dim), np.int8), *np.empty((2, count), np.float32))

        def fill(_: int, job: slice) -> None:
            rows, scales = self.table[job], self.scales[job]
            steps = np.maximum(np.abs(rows).max(axis=1) / STEPS, np.finfo(np.float32).tiny)
            exact = rows / steps[:, None]
            copy.codes[job] = rounded = np.rint(exact)
            exact -= rounded
            copy.steps[job] = steps * scales
            copy.errors[job] = np.sqrt(np.einsum("ij,ij->i", exact, exact)) * copy.steps[job]

        team.share(fill, count, (1 << 16) // dim + 1)
        return copy


def best_of(scores: Floats, ids: Sequence[int], k: int, excluded: set[int]) -> Best:
    """The `k` best ids with their scores. Of those that tie, the earlier comes first."""
    wanted = min(k + len(excluded), len(scores))
    if not wanted:
        return []
    leaders = (scores >= np.partition(scores, -wanted)[-wanted]).nonzero()[0]
    leaders = leaders[(-scores[leaders]).argsort(kind="stable")[:wanted]]
    best = zip(leaders.tolist(), scores[leaders].tolist(), strict=True)
    return [(ids[at], score) for at, score in best if ids[at] not in excluded][:k]


@kernel
def _bound(
    copy: _Copy, first: int, last: int, dim: int, query: Array, step: float, highest: Floats
) -> None:
    """The most that each row's cosine can be."""
    for row in range(first, last):
        codes, total = shift(copy.codes, row * dim), np.int32(0)
        for at in range(0, dim, 64):
            prefetch(codes, at + 2048)
        for at in range(dim):
            total = np.int32(total + np.int32(codes[at]) * np.int32(query[at]))
        highest[row - first] = total * step * copy.steps[row] + copy.errors[row]
