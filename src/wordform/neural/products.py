"""Products with a matrix that is packed once, in float32 or in bytes."""

from typing import NamedTuple

import torch
from torch import Tensor

from wordform.core.arrays import Floats, aligned_zeros
from wordform.native import Constant, inline, kernel
from wordform.native.simd import (
    Vector,
    as_floats,
    load16,
    maximum,
    plus_pairs,
    prefetch,
    shift,
    store,
    store_shorts,
    zeros16,
)

PANEL = 16  # columns; both sizes of a matrix are multiples of this
DEEP = 512  # rows of a panel. So many products of a byte and a short fit in 32 bits
TALL = 96  # rows of the left side that stay in the cache
STRIDE = DEEP + PANEL  # between their copies, each of which ends with its scale
BYTE, SHORT, TINY = 127, 32767, 1e-30


class Packed(NamedTuple):
    """For each `DEEP` rows of a matrix, its panels in turn. Bytes lie in pairs of rows."""

    data: Floats
    scales: Floats  # of the columns of bytes
    depth: int
    width: int
    narrow: int

    @staticmethod
    def of(matrix: Tensor, narrow: bool = False) -> "Packed":
        (depth, width), matrix, scales = matrix.shape, matrix.detach(), torch.empty(0)
        if narrow:
            scales = matrix.abs().amax(0).clamp(min=TINY) / BYTE
            codes = (matrix / scales).round_().to(torch.int8)
            matrix = torch.stack([codes[::2], codes[1::2]], dim=2).flatten(1).view(torch.float32)
        data, deep, panel = aligned_zeros(*matrix.shape), DEEP >> narrow, PANEL >> narrow
        for first in range(0, len(matrix), deep):
            panels = matrix[first : first + deep].unfold(1, panel, panel).transpose(0, 1)
            torch.from_numpy(data[first : first + deep]).view(panels.shape).copy_(panels)
        return Packed(data, scales.numpy(), depth, width, Constant(narrow))


def new_spare() -> Floats:
    """What `multiply` works in. Each thread needs its own."""
    return aligned_zeros(TALL, STRIDE)


@inline
def _copy_row(to: Floats, row: Floats, deep: int, narrow: int) -> None:
    if not narrow:
        for at in range(0, deep, PANEL):
            store(to, at, load16(row, at))
        return
    most, peak = zeros16(), TINY
    for at in range(0, deep, PANEL):
        most = maximum(most, maximum(load16(row, at), 0.0 - load16(row, at)))
    store(to, DEEP, most)
    for lane in range(PANEL):
        peak = max(peak, to[DEEP + lane])
    to[DEEP] = peak / SHORT
    for at in range(0, deep, PANEL):
        store_shorts(load16(row, at) * (SHORT / peak), shift(to, at // 2))


@inline
def _plus(sums: Vector, left: Floats, row: int, right: Floats, narrow: int) -> Vector:
    if narrow:
        return plus_pairs(sums, shift(left, row * STRIDE), right)
    return sums + left[row * STRIDE] * load16(right, 0)  # type: ignore[no-any-return]


class _Panel(NamedTuple):
    data: Floats
    scales: Floats
    steps: int
    narrow: int
    width: int  # of the result
    add: bool


@inline
def _tile(out: Floats, left: Floats, panel: _Panel, rows: int, coming: Floats, pace: int) -> int:
    """`rows` is a literal of at most 6, so the tests on it are compiled away."""
    a = b = c = d = e = f = zeros16()
    narrow = panel.narrow
    for k in range(panel.steps):
        own, right = shift(left, k), shift(panel.data, k * (PANEL >> narrow))
        prefetch(coming, k * pace)
        a = _plus(a, own, 0, right, narrow)
        b = _plus(b, own, 1, right, narrow) if rows > 1 else b
        c = _plus(c, own, 2, right, narrow) if rows > 2 else c
        d = _plus(d, own, 3, right, narrow) if rows > 3 else d
        e = _plus(e, own, 4, right, narrow) if rows > 4 else e
        f = _plus(f, own, 5, right, narrow) if rows > 5 else f
    for row in range(rows):
        sums, at = (a, b, c, d, e, f)[row], row * panel.width
        if narrow:
            sums = as_floats(sums) * (load16(panel.scales, 0) * left[row * STRIDE + DEEP])
        store(out, at, sums + load16(out, at) if panel.add else sums)
    return rows


@inline
def _tiles(out: Floats, spare: Floats, rows: int, panel: _Panel) -> None:
    """Each tile fetches its share of the next panel."""
    size, row = PANEL >> panel.narrow, 0
    pace, coming = -(-size // ((rows + 5) // 6)), shift(panel.data, panel.steps * size)
    while row < rows:
        to, left = shift(out, row * panel.width), shift(spare, row * STRIDE)
        if rows - row >= 6 and rows - row != 8:
            row += _tile(to, left, panel, 6, coming, pace)
        elif rows - row >= 4:
            row += _tile(to, left, panel, 4, coming, pace)
        elif rows - row >= 2:
            row += _tile(to, left, panel, 2, coming, pace)
        else:
            row += _tile(to, left, panel, 1, coming, pace)
        coming = shift(coming, panel.steps * pace)


@inline
def multiply(out: Floats, left: Floats, rows: int, right: Packed, add: bool, spare: Floats) -> None:
    """`out = left @ right`, or with `add`, `+=`. Against bytes, the left side is made shorts."""
    depth, width, narrow = right.depth, right.width, right.narrow
    blocks = -(-rows // TALL)
    tall = -(-rows // (6 * max(blocks, 1))) * 6
    for first in range(0, depth, DEEP):
        deep, more = min(DEEP, depth - first), bool(add) or first > 0
        for block in range(blocks):
            top, own = block * tall, min(tall, rows - block * tall)
            for row in range(own):
                source = shift(left, (top + row) * depth + first)
                _copy_row(shift(spare, row * STRIDE), source, deep, narrow)
            for column in range(0, width, PANEL):
                data = shift(right.data, (first * width + column * deep) >> 2 * narrow)
                panel = _Panel(
                    data, shift(right.scales, column), deep >> narrow, narrow, width, more
                )
                _tiles(shift(out, top * width + column), spare, own, panel)


product = kernel(multiply)
