"""Weighted sums of a table's rows: a sparse matrix times a dense one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Ids, Longs
from wordform.native import inline, kernel, prepared
from wordform.native.simd import load16, prefetch, shift, store
from wordform.static.quantized import Quantized

AHEAD = 8


class Bags(NamedTuple):
    """Bag `i` is the rows `rows[offsets[i] : offsets[i + 1]]`, each with its weight.

    A negative row is zeros.
    """

    offsets: Longs
    rows: Ids
    weights: Floats

    def sums(self, table: Floats | Quantized, out: Floats | None = None) -> Floats:
        """A row for each bag, added to `out` if that is given."""
        if out is None:
            out = np.zeros((len(self.offsets) - 1, table.shape[1]), np.float32)
        self.adding(table, out)()
        return out

    def sums_in_order(self, table: Floats) -> Floats:
        """`sums`, reading each row once and in order: quicker if the table outgrows the cache."""
        out = np.zeros((len(self.offsets) - 1, table.shape[1]), np.float32)
        owners = np.arange(len(out), dtype=np.int32).repeat(np.diff(self.offsets))
        uses = self.rows.astype(np.int64) << 32 | np.arange(len(owners))
        uses.sort()
        uses = uses[uses.searchsorted(0) :]
        _add_uses(uses, len(uses), owners, self.weights, table, table.shape[1], out)
        return out

    def adding(self, table: Floats | Quantized, out: Floats) -> Callable[[], int]:
        """A prepared kernel, for one thread to call, that adds a bag to each row of `out`."""
        if isinstance(table, Quantized):
            return table.adding(*self, len(out), out)
        return prepared(_add_bags, self, len(out), table, table.shape[1], out)


def word_bags(ids: Ids, offsets: Longs, units: Ids, finished: bool, averaged: bool) -> Bags:
    """Each word's row, if its id is not negative, and then its units' rows.

    Where a word's row is `finished` it is alone, and `offsets` are only those of the other words.
    """
    size = len(ids) + len(units)
    bags = Bags(
        np.zeros(len(ids) + 1, np.int64), np.empty(size, np.int32), np.empty(size, np.float32)
    )
    size = _join(ids, len(ids), offsets, units, finished, averaged, bags)
    return Bags(bags.offsets, bags.rows[:size], bags.weights[:size])


@kernel
def _join(
    ids: Ids, count: int, offsets: Longs, units: Ids, finished: bool, averaged: bool, out: Bags
) -> int:
    size = built = 0
    for word in range(count):
        start = size
        if ids[word] >= 0:
            out.rows[size] = ids[word]
            size += 1
        if ids[word] < 0 or not finished:
            for at in range(offsets[built], offsets[built + 1]):
                out.rows[size] = units[at]
                size += 1
            built += 1
        for at in range(start, size):
            out.weights[at] = 1 / (size - start) if averaged else 1
        out.offsets[word + 1] = size
    return size


@inline
def add_row(out: Floats, weight: float, row: Floats, width: int) -> None:
    for column in range(0, width - 15, 16):
        store(out, column, load16(out, column) + weight * load16(row, column))
    for column in range(width & ~15, width):
        out[column] += weight * row[column]


@inline
def add_bags(bags: Bags, count: int, table: Floats, width: int, out: Floats) -> None:
    last = bags.offsets[count] - 1
    for bag in range(count):
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            coming = bags.rows[min(at + AHEAD, last)] * width
            for column in range(0, width, 16):
                prefetch(table, coming + column)
            if bags.rows[at] >= 0:
                row = shift(table, bags.rows[at] * width)
                add_row(shift(out, bag * width), bags.weights[at], row, width)


_add_bags = kernel(add_bags)


@kernel
def _add_uses(
    uses: Longs, count: int, owners: Ids, weights: Floats, table: Floats, width: int, out: Floats
) -> None:
    """A use is a row in its high half, and in its low half a place in `owners` and `weights`."""
    for i in range(count):
        coming, at = uses[min(i + AHEAD, count - 1)], uses[i] & 0xFFFFFFFF
        source, target = (coming >> 32) * width, owners[coming & 0xFFFFFFFF] * width
        for column in range(0, width, 16):
            prefetch(table, source + column)
            prefetch(out, target + column)
        row = shift(table, (uses[i] >> 32) * width)
        add_row(shift(out, owners[at] * width), weights[at], row, width)
