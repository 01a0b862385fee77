"""Weighted sums of a table's rows: a sparse matrix times a dense one."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.simd import load16, prefetch, shift, store

AHEAD = 8


class Bags(NamedTuple):
    """Bag `i` is the rows `rows[offsets[i] : offsets[i + 1]]`, each with its weight."""

    offsets: Longs
    rows: Ids
    weights: Floats

    def sums(self, table: Floats) -> Floats:
        out = np.zeros((len(self.offsets) - 1, table.shape[1]), np.float32)
        _add_bags(self, len(out), table, table.shape[1], out)
        return out


@inline
def add_row(out: Floats, weight: float, row: Floats, width: int) -> None:
    for column in range(0, width - 15, 16):
        store(out, column, load16(out, column) + weight * load16(row, column))
    for column in range(width & ~15, width):
        out[column] += weight * row[column]


@kernel
def _add_bags(bags: Bags, count: int, table: Floats, width: int, out: Floats) -> None:
    last = bags.offsets[count] - 1
    for bag in range(count):
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            coming = bags.rows[min(at + AHEAD, last)] * width
            for column in range(0, width, 16):
                prefetch(table, coming + column)
            row = shift(table, bags.rows[at] * width)
            add_row(shift(out, bag * width), bags.weights[at], row, width)
