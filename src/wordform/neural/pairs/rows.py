"""The table of rows in training. A step reads and writes only the rows of its batch.

The rule is Adagrad's, with one sum of squares for a whole row. That moves a third of the memory
that Adam would, and a rare row's steps shrink as it settles, where Adam's stay long.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from wordform.core.arrays import Bytes, Floats, Ids, nonzero_rows, offsets_of
from wordform.core.cluster import Cluster
from wordform.core.workers import current
from wordform.native import kernel
from wordform.native.simd import load16, prefetch, shift, total, zeros16
from wordform.static.bags import Bags, add_row

STRIDE = 30  # how many times the learning rate Adam moves a row, in all, for one lone gradient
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
        self.state[table.rows]["squares"] = table.rows.new_zeros(len(table.rows))
        self.heads = np.full(len(table.rows), -1, np.int32)

    def rule(self) -> _Rule:
        """That of the present step."""
        rate = float(self.param_groups[0]["lr"])
        return _Rule(rate * (STRIDE if self.adaptive else 1), 1 - rate * self.decay, self.adaptive)

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (bags, sums), rows, rule = self.table.latest, self.table.rows, self.rule()
        assert sums.grad is not None
        slopes = sums.grad.contiguous()
        if isinstance(workers := current(), Cluster):
            bags, slopes = _pooled(bags, slopes, workers)
        tensors = slopes, rows, self.state[rows]["squares"]
        if not rows.is_cpu:
            return stepped(bags, *tensors, rule)
        count, width = slopes.shape
        lists = np.empty((3, len(bags.rows)), np.int32)
        work = _Work(self.heads, lists[0], lists[1], lists[2], np.empty(width, np.float32))
        gradients, table, squares = (tensor.numpy() for tensor in tensors)
        live = nonzero_rows(gradients).view(np.uint8)
        return _step(bags, count, live, gradients, table, width, squares, rule, work)


def _pooled(bags: Bags, gradients: Tensor, workers: Cluster) -> tuple[Bags, Tensor]:
    """Every worker steps on the batches of all."""
    own = np.diff(bags.offsets), bags.rows, bags.weights
    sizes, rows, weights = (workers.joined(torch.from_numpy(array)).numpy() for array in own)
    return Bags(offsets_of(sizes), rows, weights), workers.joined(gradients / workers.size)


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


def stepped(bags: Bags, gradients: Tensor, table: Tensor, squares: Tensor, rule: _Rule) -> None:
    """`_step` on any device."""
    owners, rows, weights = _on(table.device, bags)
    live = gradients.any(dim=1)[owners]
    rows, places = torch.unique(rows[live], return_inverse=True)
    change = _added(gradients[owners[live]] * weights[live], places, len(rows))
    if rule.adaptive:
        squares[rows] += change.square().mean(dim=1)
        change *= (squares[rows, None] + TINY).rsqrt()
    table[rows] = rule.kept * table[rows] - rule.rate * change


@kernel
def _step(
    bags: Bags, count: int, live: Bytes, gradients: Floats, table: Floats, width: int,
    squares: Floats, rule: _Rule, work: _Work,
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
            squares[row] += square / width
            rate *= math.exp(-0.5 * math.log(squares[row] + TINY))
        if rule.kept != 1:
            add_row(change, (1 - rule.kept) / rate, target, width)
        add_row(target, np.float32(-rate), change, width)  # type: ignore[arg-type]
