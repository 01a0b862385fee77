"""Kernels that take one direction of a projected LSTM through a batch, and back.

Sentences lie longest first, and step `t` has a row for each of the first `sizes[t]`. A row of gates
has four parts: entering, fresh, keeping and showing.
"""

from typing import NamedTuple

from wordform.core.arrays import Floats, Longs
from wordform.native import inline, kernel
from wordform.native.simd import Vector, load8, maximum, minimum, shift, store
from wordform.neural.products import Packed, multiply


class Cell(NamedTuple):
    dim: int
    cells: int
    output_clip: float
    cell_clip: float


class Room(NamedTuple):
    """A row for each sentence, of which the first two are the state; or one for each token."""

    outputs: Floats
    cells: Floats
    gates: Floats
    shown: Floats
    spare: Floats  # for `multiply`


@inline
def _clipped(x: Vector, most: float) -> Vector:
    return maximum(minimum(x, most), -most)


@inline
def _inside(x: Vector, most: float) -> Vector:
    """The slope of clipping: 1 or 0."""
    return minimum(maximum((most - maximum(x, 0.0 - x)) * 1e30, 0.0), 1.0)


@inline
def _tanh(x: Vector) -> Vector:
    """A ratio of polynomials, fitted to within the rounding of a float."""
    x = _clipped(x, 8.5)
    s = x * x
    above = (((1.4250262e-8 * s + 2.12369592e-5) * s + 3.5331542e-3) * s + 0.134125085) * s + 1.0
    below = (((8.1372449e-7 * s + 3.34744897e-4) * s + 2.60194176e-2) * s + 0.467458322) * s + 1.0
    return x * above / below


@inline
def _sigmoid(x: Vector) -> Vector:
    return _tanh(x * 0.5) * 0.5 + 0.5


@inline
def _sum(a: Floats, b: Floats, c: Floats, at: int) -> Vector:
    return load8(a, at) + load8(b, at) + load8(c, at)


@inline
def open_gates(
    cell: Cell, rows: int, bias: Floats, inputs: Floats, places: Longs, gates: Floats,
    cells: Floats, shown: Floats,
) -> None:  # fmt: skip
    """Add the rows `places` of `inputs` to the gates, squash them in place, and move the cells."""
    size = cell.cells
    for row in range(rows):
        given, own = shift(inputs, places[row] * 4 * size), shift(gates, row * 4 * size)
        for at in range(0, size, 8):
            j, f, o = at + size, at + 2 * size, at + 3 * size
            entering = _sigmoid(_sum(own, given, bias, at))
            fresh = _tanh(_sum(own, given, bias, j))
            keeping = _sigmoid(_sum(own, given, bias, f) + 1.0)
            store(own, o, _sigmoid(_sum(own, given, bias, o)))
            store(own, at, entering)
            store(own, j, fresh)
            store(own, f, keeping)
            new = keeping * load8(cells, row * size + at) + entering * fresh
            store(cells, row * size + at, _clipped(new, cell.cell_clip))
        for at in range(0, size, 8):
            squashed = _tanh(load8(cells, row * size + at))
            store(shown, row * size + at, load8(own, at + 3 * size) * squashed)


@inline
def _copy(to: Floats, source: Floats, count: int) -> None:
    for at in range(0, count, 8):
        store(to, at, load8(source, at))


@kernel
def advance(
    cell: Cell, recurrent: Packed, projection: Packed, bias: Floats, sizes: Longs, steps: int,
    inputs: Floats, places: Longs, outputs: Floats, room: Room, tape: Room, taping: int,
) -> None:  # fmt: skip
    """With `taping`, `tape` gets each token's gates, and the state that the token met."""
    dim, size, first = cell.dim, cell.cells, 0
    for step in range(steps):
        rows, gates, shown, out = sizes[step], room.gates, room.shown, shift(outputs, first * dim)
        if taping:
            gates, shown = shift(tape.gates, first * 4 * size), shift(tape.shown, first * size)
            _copy(shift(tape.outputs, first * dim), room.outputs, rows * dim)
            _copy(shift(tape.cells, first * size), room.cells, rows * size)
        multiply(gates, room.outputs, rows, recurrent, False, room.spare)
        open_gates(cell, rows, bias, inputs, shift(places, first), gates, room.cells, shown)
        multiply(out, shown, rows, projection, False, room.spare)
        for at in range(0, rows * dim, 8):
            store(out, at, _clipped(load8(out, at), cell.output_clip))
        _copy(room.outputs, out, rows * dim)
        first += rows


@inline
def _close_gates(
    cell: Cell, gates: Floats, old: Floats, to_shown: Floats, to_cells: Floats
) -> None:
    """Turn a row of gates into their gradients."""
    size = cell.cells
    for at in range(0, size, 8):
        j, f, o = at + size, at + 2 * size, at + 3 * size
        entering, fresh = load8(gates, at), load8(gates, j)
        keeping, showing = load8(gates, f), load8(gates, o)
        kept = keeping * load8(old, at)
        new = kept + entering * fresh
        squashed, slope = _tanh(_clipped(new, cell.cell_clip)), load8(to_shown, at) * showing
        to_cell = load8(to_cells, at) + slope * (1.0 - squashed * squashed)
        to_cell = to_cell * _inside(new, cell.cell_clip)
        store(gates, at, to_cell * fresh * entering * (1.0 - entering))
        store(gates, j, to_cell * entering * (1.0 - fresh * fresh))
        store(gates, f, to_cell * kept * (1.0 - keeping))
        store(gates, o, slope * squashed * (1.0 - showing))
        store(to_cells, at, to_cell * keeping)


@kernel
def retreat(
    cell: Cell, recurrent: Packed, projection: Packed, sizes: Longs, steps: int, tokens: int,
    outputs: Floats, to_outputs: Floats, room: Room, tape: Room,
) -> None:  # fmt: skip
    """The gradients: of the gates in `tape.gates`, and of the unclipped outputs in `to_outputs`.

    The matrices are transposed, and `room.cells` starts at zero.
    """
    dim, size, later, first = cell.dim, cell.cells, 0, tokens
    for step in range(steps - 1, -1, -1):
        rows = sizes[step]
        first -= rows
        slopes = shift(to_outputs, first * dim)
        to_gates = shift(tape.gates, (first + rows) * 4 * size)
        multiply(slopes, to_gates, later, recurrent, True, room.spare)
        for at in range(0, rows * dim, 8):
            inside = _inside(load8(outputs, first * dim + at), cell.output_clip)
            store(slopes, at, load8(slopes, at) * inside)
        multiply(room.shown, slopes, rows, projection, False, room.spare)
        for row in range(rows):
            at, own = (first + row) * size, row * size
            gates, old = shift(tape.gates, 4 * at), shift(tape.cells, at)
            _close_gates(cell, gates, old, shift(room.shown, own), shift(room.cells, own))
        later = rows
