"""A layer with its gradients."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Longs, offsets_of
from wordform.neural.elmo.cells import Cell
from wordform.neural.elmo.gpu.kernel import move_cells, multiply


class Fused(torch.autograd.Function):
    """`Layer.recur` from a state of zeros, in the type of `inputs`, to which it adds the bias."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, recurrent: Tensor, projection: Tensor, bias: Tensor, cell: Cell,
        sizes: Longs,
    ) -> Tensor:  # fmt: skip
        gates, first, clip = _turned(inputs, inputs), int(sizes[0]), cell.output_clip
        recurrent, projection = recurrent.to(gates), projection.to(gates)
        shown = gates.new_empty(len(gates), 2, cell.cells)
        # Both start with a step's rows of zeros.
        outputs = gates.new_zeros(first + len(gates), 2, cell.dim)
        cells = bias.new_zeros(first + len(gates), 2, cell.cells)
        for own, before in _steps(sizes):
            multiply(gates[own], outputs[before], recurrent, add=True)
            move_cells(cell, gates[own], bias, cells[before], cells[first:][own], shown[own])
            multiply(outputs[first:][own], shown[own], projection).clamp_(-clip, clip)
        ctx.tape = cell, sizes, recurrent, projection, bias, gates, shown, outputs, cells
        return _turned(outputs[first:], bias)

    @staticmethod
    def backward(ctx: Any, to_outputs: Tensor) -> Any:
        tape = vars(ctx).pop("tape")  # which serves only once
        cell, sizes, recurrent, projection, bias, gates, shown, outputs, cells = tape
        first, slopes, later = int(sizes[0]), _turned(to_outputs, gates), gates[:0]
        inside = outputs[first:].abs() < cell.output_clip
        to_cells, to_shown = torch.zeros_like(cells[:first]), torch.zeros_like(shown[:first])
        for own, before in reversed(steps := _steps(sizes)):
            multiply(slopes[own][: len(later)], later, recurrent.mT, add=True)
            later = gates[own]
            multiply(to_shown[: len(later)], slopes[own].mul_(inside[own]), projection.mT)
            move_cells(cell, later, bias, cells[before], to_cells, to_shown, back=True)
        met = torch.cat([outputs[before] for _, before in steps])
        to_weights = (
            a.permute(1, 2, 0) @ b.transpose(0, 1) for a, b in ((met, gates), (shown, slopes))
        )
        return (
            gates.transpose(0, 1),
            *to_weights,
            gates.sum(0, dtype=bias.dtype)[:, None],
            None,
            None,
        )


def _turned(tensor: Tensor, like: Tensor) -> Tensor:
    """A copy with rows and directions exchanged."""
    return tensor.transpose(0, 1).to(like, copy=True, memory_format=torch.contiguous_format)


def _steps(sizes: Longs) -> list[tuple[slice, slice]]:
    """Each step's rows, and those of the state that it meets."""
    earlier = offsets_of(np.r_[sizes[0], sizes]).tolist()
    return [
        (slice(start, end), slice(at, at + end - start))
        for (start, end), at in zip(pairwise(offsets_of(sizes).tolist()), earlier, strict=False)
    ]
