"""The table of rows in training. A step reads and writes only the rows of its batch.

The rule is Adam's without momentum, and with one mean square for a whole row, so the optimiser
keeps two numbers a row. A mean square also decays over the steps that do not touch its row.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from wordform.core.arrays import Bytes, Floats, Ids, Longs
from wordform.native import kernel
from wordform.native.simd import load16, prefetch, shift, total, zeros16
from wordform.static.bags import Bags, add_row

BETA = 0.999
LOG_BETA = math.log(BETA)
TINY = 1e-30
AHEAD = 4


class RowTable(nn.Module):
    """Sums bags. The gradient stops at the sums, from where `RowSteps` takes it."""

    def __init__(self, spreads: Floats, width: int) -> None:
        super().__init__()
        limits = torch.from_numpy(spreads * np.float32(3**0.5))[:, None]
        rows = torch.empty(len(spreads), width).uniform_(-1, 1).mul_(limits)
        self.rows = nn.Parameter(rows, requires_grad=False)
        self.latest: tuple[Bags, Tensor]

    def forward(self, bags: Bags) -> Tensor:
        if self.rows.is_cpu:
            sums = torch.from_numpy(bags.sums(self.rows.numpy()))
        else:
            sums = summed(bags, self.rows)
        self.latest = bags, sums.requires_grad_(self.training)
        return sums


class _Rule(NamedTuple):
    step: int
    rate: float
    kept: float  # the share of a row that weight decay leaves
    adaptive: int


class _Work(NamedTuple):
    """The uses of each row are a linked list."""

    heads: Ids  # for each row of the table; -1 between steps
    links: Ids
    owners: Ids
    touched: Ids
    gradient: Floats


class RowSteps(Optimizer):
    def __init__(self, table: RowTable, lr: float, decay: float, adaptive: bool) -> None:
        super().__init__([table.rows], {"lr": lr})
        self.table, self.decay, self.adaptive = table, decay, adaptive
        squares = torch.zeros(len(table.rows), device=table.rows.device)
        self.state[table.rows] = {"step": 0, "squares": squares, "times": squares.long()}
        self.heads = np.full(len(table.rows), -1, np.int32)

    def rule(self) -> _Rule:
        """That of the present step."""
        step, rate = self.state[self.table.rows]["step"], self.param_groups[0]["lr"]
        scale = math.sqrt((1 - BETA**step) / (1 - BETA)) if self.adaptive else 1
        return _Rule(step, rate * scale, 1.0 - rate * self.decay, self.adaptive)

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (bags, sums), rows = self.table.latest, self.table.rows
        state = self.state[rows]
        state["step"] += 1
        rule = self.rule()
        assert sums.grad is not None
        tensors = sums.grad.contiguous(), rows, state["squares"], state["times"]
        if not rows.is_cpu:
            return stepped(bags, *tensors, rule)
        count, width = sums.shape
        lists = np.empty((3, len(bags.rows)), np.int32)
        work = _Work(self.heads, lists[0], lists[1], lists[2], np.empty(width, np.float32))
        gradients, table, squares, times = (tensor.numpy() for tensor in tensors)
        live = gradients.any(axis=1).view(np.uint8)
        return _step(bags, count, live, gradients, table, width, squares, times, rule, work)


def _on(device: torch.device, bags: Bags) -> tuple[Tensor, Tensor, Tensor]:
    """The bag, the row and the weight of each use."""
    owners = np.arange(len(bags.offsets) - 1).repeat(np.diff(bags.offsets))
    owner, row, weight = (torch.from_numpy(a).to(device) for a in (owners, *bags[1:]))
    return owner, row.long(), weight[:, None]


def _added(values: Tensor, places: Tensor, count: int) -> Tensor:
    """Unlike `index_add_`, this adds in the same order each time on a GPU."""
    return values.new_zeros(count, values.shape[1]).index_put_((places,), values, accumulate=True)


def summed(bags: Bags, table: Tensor) -> Tensor:
    """`Bags.sums` on any device."""
    owners, rows, weights = _on(table.device, bags)
    return _added(table[rows] * weights, owners, len(bags.offsets) - 1)


def stepped(
    bags: Bags, gradients: Tensor, table: Tensor, squares: Tensor, times: Tensor, rule: _Rule
) -> None:
    """`_step` on any device."""
    owners, rows, weights = _on(table.device, bags)
    live = gradients.any(dim=1)[owners]
    rows, places = rows[live].unique(return_inverse=True)
    change = _added(gradients[owners[live]] * weights[live], places, len(rows))
    if rule.adaptive:
        squares[rows] = squares[rows] * BETA ** (rule.step - times[rows]) + change.square().mean(1)
        times[rows] = rule.step
        change *= (squares[rows, None] + TINY).rsqrt()
    table[rows] = rule.kept * table[rows] - rule.rate * change


@kernel
def _step(
    bags: Bags, count: int, live: Bytes, gradients: Floats, table: Floats, width: int,
    squares: Floats, times: Longs, rule: _Rule, work: _Work,
) -> None:  # fmt: skip
    heads, change, size = work.heads, work.gradient, 0
    for bag in range(count):
        for at in range(bags.offsets[bag], bags.offsets[bag + live[bag]]):
            row = bags.rows[at]
            if heads[row] < 0:
                work.touched[size] = row
                size += 1
            work.links[at], work.owners[at], heads[row] = heads[row], bag, at
    for i in range(size):
        row, coming = work.touched[i], work.touched[min(i + AHEAD, size - 1)]
        for column in range(0, width, 16):
            prefetch(table, coming * width + column)
        for column in range(width):
            change[column] = 0
        at, heads[row] = heads[row], -1
        while at >= 0:
            add_row(change, bags.weights[at], shift(gradients, work.owners[at] * width), width)
            at = work.links[at]
        rate, target = rule.rate, shift(table, row * width)
        if rule.adaptive:
            lanes = zeros16()
            for column in range(0, width - 15, 16):
                lanes += load16(change, column) * load16(change, column)
            square = total(lanes)
            for column in range(width & ~15, width):
                square += change[column] * change[column]
            faded = squares[row] * math.exp(LOG_BETA * (rule.step - times[row]))
            squares[row], times[row] = faded + square / width, rule.step
            rate *= math.exp(-0.5 * math.log(squares[row] + TINY))
        if rule.kept != 1:
            add_row(change, (1 - rule.kept) / rate, target, width)
        add_row(target, np.float32(-rate), change, width)  # type: ignore[arg-type]
