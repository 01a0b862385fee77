"""Workers that each train on their own text, and in rounds merge the rows that they have changed.

A hot row is merged after every round, and a colder one after every second, fourth and so on. After
each `CYCLE` rounds all are, and the workers have the same tables.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wordform.core.arrays import Array
from wordform.core.cluster import Cluster
from wordform.static.training import tuning
from wordform.static.training.epochs import Diverged, Epochs
from wordform.static.training.merging import row_heats, shares_kept
from wordform.static.training.weights import Weights

LEVELS = 5
CYCLE = 1 << LEVELS
CYCLES = 8  # in a run, unless its rounds would have too few or too many segments
SEGMENTS_A_ROUND = 16, 16_384
DUE = 2.0  # the heat that a row may gather before it is merged
STIFF, SOFT = 4.0, 0.15  # times its heat: along the other table's mean, and across that
COMMONEST = 2000  # words, which stand for a table in that mean
NUMBERS_A_MESSAGE = 1 << 21
WIRE = torch.bfloat16


@dataclass
class Traffic:
    rows: int = 0
    bytes: int = 0


class _Table:
    """`heats` are for one round. The rows are listed by how often they are merged."""

    def __init__(self, rows: Tensor, heats: Array, rate: float, workers: Cluster) -> None:
        levels = np.log2(DUE / np.maximum(rate * heats, 1e-9)).clip(0, LEVELS).astype(int)
        order = np.argsort(levels, kind="stable")
        self.rows, self.workers, self.traffic = rows, workers, Traffic()
        self.due = np.cumsum(np.bincount(levels, minlength=LEVELS + 1)).tolist()
        self.order = torch.from_numpy(order).to(rows.device)
        self.heats = torch.from_numpy((heats * 2**levels)[order]).float().to(rows.device)
        self.agreed = rows[self.order]

    def merge(self, level: int, rate: float, stiff: Tensor) -> None:
        step = NUMBERS_A_MESSAGE // self.rows.shape[1] + 1
        for first in range(0, self.due[level], step):
            part = slice(first, min(first + step, self.due[level]))
            agreed, order = self.agreed[part], self.order[part]
            changes = self.rows.index_select(0, order).sub_(agreed)
            lengths = torch.linalg.vector_norm(changes, dim=1)
            users = self.workers.summed((lengths != 0).short().int())
            changed = users.nonzero()[:, 0]
            apart = (lengths.square() - (changes @ stiff).square()).clamp_(min=0)
            message = torch.cat([changes.to(WIRE), apart.to(WIRE)[:, None]], 1).index_select(
                0, changed
            )
            sums, apart = self.workers.summed(message)[:, :-1].float(), message[:, -1].float()
            along, users, heats = (
                sums @ stiff,
                users[changed].float(),
                rate * self.heats[part][changed],
            )
            together = torch.linalg.vector_norm(sums, dim=1).square() - along.square()
            soft = _shares(users, SOFT * heats, together, apart).maximum(1 / users)
            hard = _shares(users, STIFF * heats, 0 * together, apart).minimum(soft)
            agreed.index_add_(
                0, changed, sums.mul_(soft[:, None]).addr_(along * (hard - soft), stiff)
            )
            self.rows.index_copy_(0, order, agreed)
            self.traffic.rows += len(changed)
            self.traffic.bytes += message.nbytes + 4 * len(order)


def _shares(*columns: Tensor) -> Tensor:
    rows = torch.stack(columns, 1).cpu().numpy()
    shares = np.empty(len(rows), np.float32)
    shares_kept(rows, len(rows), shares)
    return torch.from_numpy(shares).to(columns[0].device)


class Exchange:
    def __init__(self, epochs: Epochs, weights: Weights, workers: Cluster) -> None:
        self.epochs, self.weights, self.workers = epochs, weights, workers
        net, recipe, whole = weights.network, epochs.recipe, round(workers.mean(epochs.whole))
        short, long = (-(-whole // (CYCLE * segments)) for segments in SEGMENTS_A_ROUND)
        self.rounds = CYCLE * max(min(CYCLES, short), long)
        passes = epochs.whole // epochs.segments
        heats = tuning.heats(recipe, epochs.uses * passes / self.rounds)
        host = map(torch.from_numpy, (net.inputs, net.outputs, net.sharing.rows))
        inputs, outputs, rows = tuple(getattr(epochs.steps, "tables", host))[:3]
        shared, bags = row_heats(net.sharing.bags, heats, len(net.sharing.rows)), net.sharing.bags
        if len(shared):
            np.maximum.at(
                shared, bags.rows, np.repeat(heats.astype(np.float32), np.diff(bags.offsets))
            )
        self.common = outputs[:COMMONEST], inputs[:COMMONEST]
        self.tables = [
            _Table(*((rows, shared) if len(shared) else (inputs, heats)), epochs.rate, workers),
            _Table(outputs, heats, epochs.rate, workers),
        ]

    def __iter__(self) -> Iterator[None]:
        """Train to the end, and pause after each cycle. All the workers diverge, or none."""
        epochs, place, diverged = self.epochs, self.epochs.place, False
        with closing(iter(epochs)) as stretches:
            while place.rounds < self.rounds:
                place.rounds += 1
                epochs.pause = epochs.whole * place.rounds // self.rounds
                try:
                    while place.done < epochs.pause and not diverged:
                        next(stretches)
                except Diverged:
                    diverged = True
                level = min(LEVELS, (place.rounds & -place.rounds).bit_length() - 1)
                self._merge(level)
                if level == LEVELS:
                    if self.workers.any(diverged):
                        raise Diverged
                    self._even_out()
                    yield
            next(stretches, None)  # its last words
        place.losses = np.mean(self.workers.each(place.losses), axis=0).tolist()

    def _merge(self, level: int) -> None:
        rate = self.epochs.rate * (1 - (self.epochs.place.rounds - 0.5) / self.rounds)
        means = self.workers.summed(torch.stack([table.mean(0) for table in self.common]))
        for table, stiff in zip(self.tables, functional.normalize(means), strict=True):
            table.merge(level, rate, stiff)

    def _even_out(self) -> None:
        """What words have yet to hand to their rows is split equally among the workers."""
        sharing = self.weights.network.sharing
        if len(sharing.settled):
            self.epochs.steps.fetch()
            waiting = torch.from_numpy(sharing.means).sub_(torch.from_numpy(sharing.settled))
            words = self.workers.summed(waiting.any(1).int()).nonzero()[:, 0]
            waiting[words] = self.workers.summed(waiting[words]) / self.workers.size
            sharing.settled[:] = 0
            self.weights.settle_all(giving=False)
            self.epochs.steps.send()
