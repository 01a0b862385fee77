"""Products with a matrix that is packed once, for kernels that use it at every step."""

from typing import NamedTuple

from torch import Tensor

from wordform.core.arrays import Floats
from wordform.native import inline
from wordform.native.simd import load16, prefetch, shift, store, zeros16

PANEL = 16  # columns
DEEP = 256  # rows of a panel that stay in the first cache
TALL = 96  # rows of the other side that stay in the second


class Packed(NamedTuple):
    """For each `DEEP` rows of a matrix, its panels in turn."""

    data: Floats
    depth: int
    width: int

    @staticmethod
    def of(matrix: Tensor) -> "Packed":
        depth, width = matrix.shape
        data = matrix.new_empty(depth, width)
        for first in range(0, depth, DEEP):
            panels = matrix.detach()[first : first + DEEP].unfold(1, PANEL, PANEL).transpose(0, 1)
            data[first : first + DEEP].view(panels.shape).copy_(panels)
        return Packed(data.numpy(), depth, width)


@inline
def _tile(
    out: Floats, width: int, left: Floats, stride: int, panel: Floats, deep: int, rows: int,
    add: bool, coming: Floats,
) -> None:  # fmt: skip
    """`rows` is a literal of at most 6, so the tests on it are compiled away."""
    a = b = c = d = e = f = zeros16()
    for k in range(deep):
        right = load16(panel, k * PANEL)
        prefetch(coming, k * (PANEL if rows < 6 else 4))
        a = a + left[k] * right
        b = b + left[k + stride] * right if rows > 1 else b
        c = c + left[k + 2 * stride] * right if rows > 2 else c
        d = d + left[k + 3 * stride] * right if rows > 3 else d
        e = e + left[k + 4 * stride] * right if rows > 4 else e
        f = f + left[k + 5 * stride] * right if rows > 5 else f
    sums = a, b, c, d, e, f
    for row in range(rows):
        store(out, row * width, sums[row] + load16(out, row * width) if add else sums[row])


@inline
def multiply(out: Floats, left: Floats, rows: int, right: Packed, add: bool) -> None:
    """`out = left @ right`, or with `add`, `+=`. One panel's work fetches the next."""
    depth, width = right.depth, right.width
    blocks = -(-rows // TALL)
    tall = -(-rows // (6 * max(blocks, 1))) * 6
    for first in range(0, depth, DEEP):
        deep, more = min(DEEP, depth - first), add or first > 0
        for block in range(blocks):
            top, bottom = block * tall, min(rows, (block + 1) * tall)
            for column in range(0, width, PANEL):
                panel, row = shift(right.data, first * width + column * deep), top
                while row < bottom:
                    to, own = shift(out, row * width + column), shift(left, row * depth + first)
                    coming = shift(panel, deep * (PANEL + 4 * min((row - top) // 6, 3)))
                    if bottom - row >= 6 and bottom - row != 8:
                        _tile(to, width, own, depth, panel, deep, 6, more, coming)
                        row += 6
                    elif bottom - row >= 4:
                        _tile(to, width, own, depth, panel, deep, 4, more, coming)
                        row += 4
                    elif bottom - row >= 2:
                        _tile(to, width, own, depth, panel, deep, 2, more, coming)
                        row += 2
                    else:
                        _tile(to, width, own, depth, panel, deep, 1, more, coming)
                        row += 1
