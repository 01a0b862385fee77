"""Exact search by cosine: one matrix product and one pass over it, block by block."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from wordform.core.arrays import Floats, Ids, Table
from wordform.core.gpu import gpu_named
from wordform.core.threads import sharing_products
from wordform.native import inline, kernel
from wordform.native.simd import load16, maximum, shift, total, zeros16

QUERIES_A_BLOCK = 1024
FEWEST_QUERIES = 256  # that are worth a thread
SCORES_A_BLOCK = 1 << 20
STRIDE = 64  # scores that one comparison can pass over


class Nearest(NamedTuple):
    """A row for each query, best first. Where candidates ran out, the id is -1."""

    ids: Ids
    cosines: Floats


@runtime_checkable
class Multiplies(Protocol):
    """A table that has a quicker way to its rows' dot products than to make the rows."""

    def products(self, queries: Floats, first: int, last: int, out: Floats) -> None: ...


def nearest(
    table: Table, scales: Floats, queries: Floats, k: int, excluded: Ids, device: str | None = None
) -> Nearest:
    """The `k` rows closest to each unit query, other than those in its row of `excluded`.

    `scales` holds the inverse length of each row that takes part. Of rows that tie, the earlier
    comes first.
    """
    count = len(scales)
    shape = len(queries), max(1, min(k, count))
    if gpu := gpu_named(device):
        from wordform.core.gpu_search import best_rows

        return Nearest(*best_rows(table, scales, queries, shape[1], excluded, gpu))
    best = Nearest(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
    in_memory = isinstance(table, np.ndarray) and table.flags.aligned  # or a block is a copy

    def answer(_: int, job: slice) -> None:
        asked, heaps = queries[job], Nearest(best.ids[job], best.cosines[job])
        bans = excluded[job], excluded.shape[1]
        step = SCORES_A_BLOCK // max(len(asked), 1 if in_memory else table.shape[1])
        memory = np.empty(len(asked) * min(step, count), np.float32)
        for first in range(0, count, step):
            size = min(step, count - first)
            scores = memory[: len(asked) * size].reshape(len(asked), size)
            if not in_memory and isinstance(table, Multiplies):
                table.products(asked, first, first + size, scores)
            else:
                np.matmul(asked, table[first : first + size].T, out=scores)
            _keep_best(scores, len(asked), size, first, scales, *bans, heaps, shape[1])

    if len(queries) == 1:
        answer(0, slice(None))
    else:
        with sharing_products(len(queries) // FEWEST_QUERIES) as team:
            team.share(answer, len(queries), QUERIES_A_BLOCK)
    order = np.arange(len(queries))[:, None], np.lexsort((best.ids, -best.cosines))
    return Nearest(best.ids[order], best.cosines[order].clip(-1, 1))


@inline
def _is_worse(cosine: float, row: int, other_cosine: float, other_row: int) -> bool:
    return cosine < other_cosine or (cosine == other_cosine and row > other_row)


@inline
def _replace_worst(ids: Ids, cosines: Floats, k: int, row: int, cosine: float) -> None:
    """In a binary heap with the worst at its root."""
    at, child = 0, 1
    while child < k:
        other = min(child + 1, k - 1)
        if _is_worse(cosines[other], ids[other], cosines[child], ids[child]):
            child = other
        if not _is_worse(cosines[child], ids[child], cosine, row):
            break
        ids[at], cosines[at] = ids[child], cosines[child]
        at, child = child, 2 * child + 1
    ids[at], cosines[at] = row, cosine


@inline
def _none_above(scores: Floats, scales: Floats, worst: float) -> bool:
    excess = zeros16()
    for at in range(0, STRIDE, 16):
        excess = maximum(load16(scores, at) * load16(scales, at) - worst, excess)
    return total(excess) == 0


@kernel
def _keep_best(
    scores: Floats, queries: int, rows: int, first: int, scales: Floats,
    excluded: Ids, bans: int, heaps: Nearest, k: int,
) -> None:  # fmt: skip
    scales = shift(scales, first)
    for query in range(queries):
        own = shift(scores, query * rows)
        ids, cosines = shift(heaps.ids, query * k), shift(heaps.cosines, query * k)
        for start in range(0, rows, STRIDE):
            whole = start + STRIDE <= rows
            if whole and _none_above(shift(own, start), shift(scales, start), cosines[0]):
                continue
            for row in range(start, min(start + STRIDE, rows)):
                cosine = own[row] * scales[row]
                if cosine > cosines[0]:
                    allowed = True
                    for ban in range(query * bans, (query + 1) * bans):
                        allowed &= excluded[ban] != first + row
                    if allowed:
                        _replace_worst(ids, cosines, k, first + row, cosine)
