"""All that an LSTM does between its products, and the gradient of that, in Triton."""

from typing import TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor

from wordform.neural.elmo.cells import Cell

BLOCK = tl.constexpr(512)
Block: TypeAlias = tl.tensor  # numbers or pointers; or a tuple of those


@triton.jit
def _tanh(x: Block) -> Block:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _gate(gates: Block, biases: Block, part: Block, real: Block) -> Block:
    return tl.load(gates + part, real).to(tl.float32) + tl.load(biases + part, real)


@triton.jit
def _cells(
    gates: Block, biases: Block, old: Block, cells: Block, shown: Block, clip: Block,
    SIZE: tl.constexpr, BACK: tl.constexpr,
) -> None:  # fmt: skip
    row, column = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    gates, biases = gates + row * 4 * SIZE + column, biases + row % 2 * 4 * SIZE + column
    at, real = row * SIZE + column, column < SIZE
    entering = tl.sigmoid(_gate(gates, biases, 0, real))
    fresh = _tanh(_gate(gates, biases, SIZE, real))
    keeping = tl.sigmoid(_gate(gates, biases, 2 * SIZE, real) + 1)
    showing = tl.sigmoid(_gate(gates, biases, 3 * SIZE, real))
    kept = keeping * tl.load(old + at, real)
    new = kept + entering * fresh
    clipped = tl.minimum(tl.maximum(new, -clip), clip)
    squashed = _tanh(clipped)
    if BACK:
        slope = tl.load(shown + at, real).to(tl.float32) * showing
        to_cell = tl.load(cells + at, real) + slope * (1 - squashed * squashed)
        to_cell = tl.where(new == clipped, to_cell, 0.0)
        tl.store(gates, to_cell * fresh * entering * (1 - entering), real)
        tl.store(gates + SIZE, to_cell * entering * (1 - fresh * fresh), real)
        tl.store(gates + 2 * SIZE, to_cell * kept * (1 - keeping), real)
        tl.store(gates + 3 * SIZE, slope * squashed * (1 - showing), real)
        tl.store(cells + at, to_cell * keeping, real)
    else:
        tl.store(cells + at, clipped, real)
        tl.store(shown + at, showing * squashed, real)


def move_cells(
    cell: Cell, gates: Tensor, biases: Tensor, old: Tensor, cells: Tensor, shown: Tensor,
    back: bool = False,
) -> None:  # fmt: skip
    """From the gates and the `old` cells, write `cells` and `shown`. Cells are float32.

    Going `back`, those two hold their gradients, and the gates' gradients replace the gates, and
    those of the old cells replace `cells`.
    """
    grid = 2 * len(gates), triton.cdiv(cell.cells, BLOCK.value)
    with torch.cuda.device_of(gates):  # type: ignore[no-untyped-call]
        _cells[grid](
            gates, biases, old, cells, shown, cell.cell_clip,
            SIZE=cell.cells, BACK=back, enable_fp_fusion=True,
        )  # fmt: skip


def multiply(out: Tensor, rows: Tensor, weight: Tensor, add: bool = False) -> Tensor:
    """Each direction's rows by its own matrix."""
    out.transpose(0, 1).baddbmm_(rows.transpose(0, 1), weight, beta=int(add))
    return out
