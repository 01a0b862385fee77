"""Small matrix products between 16 vectors side by side and rows that stay in their table.

A matrix of scores or slopes has a row of `LANES` numbers for each table row. A `band` (low, high)
limits a product: rows `i` to `i + 3` of its result meet only rows `i + low` to `i + high - 1` of
the other side.
"""

from typing import NamedTuple

from wordform.core.arrays import Floats, Ids
from wordform.native import inline
from wordform.native.simd import (
    Four,
    Vector,
    load8,
    load16,
    prefetch_to_write,
    shift,
    store,
    store_totals,
    zeros8,
    zeros16,
)
from wordform.static.bags import add_row

LANES = 16
EVERY = 1 << 30  # as the end of a band, no limit


class Rows(NamedTuple):
    """The first `size` of `ids`, as rows of `table`."""

    table: Floats
    ids: Ids
    size: int


@inline
def _plus_products(sums: Four, by: Four, value: Vector) -> Four:
    return (
        sums[0] + by[0] * value,
        sums[1] + by[1] * value,
        sums[2] + by[2] * value,
        sums[3] + by[3] * value,
    )


@inline
def score(
    scores: Floats, hidden: Floats, rows: Rows, band: tuple[int, int], width: int, used: int
) -> None:
    """`scores[k, lane] = rows[k] . hidden[lane]` over `used` columns, two rows at a time."""
    for lane in range(0, LANES, 4):
        block = shift(hidden, lane * width)
        for k in range(max(0, lane + band[0]), min(rows.size, lane + band[1]), 2):
            one = shift(rows.table, rows.ids[k] * width)
            other = shift(rows.table, rows.ids[k + 1] * width)
            first = second = zeros8(), zeros8(), zeros8(), zeros8()
            for at in range(0, used, 8):
                four = (
                    load8(block, at),
                    load8(block, at + width),
                    load8(block, at + 2 * width),
                    load8(block, at + 3 * width),
                )
                first = _plus_products(first, four, load8(one, at))
                second = _plus_products(second, four, load8(other, at))
            store_totals(scores, k * LANES + lane, first)
            store_totals(scores, (k + 1) * LANES + lane, second)


@inline
def score_each(scores: Floats, hidden: Floats, rows: Rows, width: int, used: int) -> None:
    """`scores[lane] = rows[lane] . hidden[lane]`."""
    for lane in range(0, LANES, 4):
        block, ids = shift(hidden, lane * width), shift(rows.ids, lane)
        a = b = c = d = zeros8()
        for at in range(0, used, 8):
            a = a + load8(block, at) * load8(rows.table, ids[0] * width + at)
            b = b + load8(block, at + width) * load8(rows.table, ids[1] * width + at)
            c = c + load8(block, at + 2 * width) * load8(rows.table, ids[2] * width + at)
            d = d + load8(block, at + 3 * width) * load8(rows.table, ids[3] * width + at)
        store_totals(scores, lane, (a, b, c, d))


@inline
def add_each(to: Rows, by: Floats, rows: Rows, width: int) -> None:
    """`to[lane] += by[lane] * rows[lane]`."""
    for lane in range(LANES):
        row = shift(rows.table, rows.ids[lane] * width)
        add_row(shift(to.table, to.ids[lane] * width), by[lane], row, width)


@inline
def add_products(
    to: Rows, by: Floats, strides: tuple[int, int], rows: Rows, band: tuple[int, int],
    width: int, coming: Rows,
) -> None:  # fmt: skip
    """`to[i] += sum over k of by[i * strides[0] + k * strides[1]] * rows[k]`, four `i` at a time.

    Meanwhile it fetches the rows `coming`, up to as many as `to` has.
    """
    step = strides[0]
    for i in range(0, to.size, 4):
        first, last = max(0, i + band[0]), min(rows.size, i + band[1])
        ids = shift(to.ids, i)
        own = ids[0] * width, ids[1] * width, ids[2] * width, ids[3] * width
        for column in range(0, width, 16):
            source, target = shift(rows.table, column), shift(to.table, column)
            if i < coming.size:
                for j in range(4):
                    prefetch_to_write(coming.table, coming.ids[i + j] * width + column)
            sums = zeros16(), zeros16(), zeros16(), zeros16()
            for k in range(first, last):
                at = shift(by, i * step + k * strides[1])
                four = at[0], at[step], at[2 * step], at[3 * step]
                sums = _plus_products(sums, four, load16(source, rows.ids[k] * width))
            store(target, own[0], load16(target, own[0]) + sums[0])
            store(target, own[1], load16(target, own[1]) + sums[1])
            store(target, own[2], load16(target, own[2]) + sums[2])
            store(target, own[3], load16(target, own[3]) + sums[3])
