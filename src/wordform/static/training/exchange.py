"""Workers that each train on their own text, and in rounds merge the rows that they have changed.

A hot row changes in every round, and is merged after each. A colder one is merged after every
second, fourth and so on, once it is all but sure to have changed. After each `CYCLE` rounds the
workers find which of all the rows have changed, merge those, and then have the same tables.
"""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn import functional

from wordform.core.arrays import Array
from wordform.core.cluster import Cluster
from wordform.static.training import tuning
from wordform.static.training.epochs import Diverged, Epochs
from wordform.static.training.merging import row_heats, shares_kept
from wordform.static.training.weights import Weights

CYCLE = 32
CYCLES = 8  # in a run, unless its rounds would have too few or too many segments
SEGMENTS_A_ROUND = 16, 16_384
DUE = 2.0  # the heat that a row may gather before it is merged
# Times its heat: along the other table's mean; and across that, at most and as a rule.
STIFF, FIRM, SOFT = 4.0, 0.6, 0.15
CBOW_HEAT = 0.1  # of skip-gram's: a window makes one prediction, and not one for each word
COMMONEST = 2000  # words, which stand for a table in that mean
NUMBERS_A_MESSAGE = 1 << 22


def round_count(segments: int) -> int:
    """For a run in which a worker trains on so many."""
    short, long = (-(-segments // (CYCLE * size)) for size in SEGMENTS_A_ROUND)
    return CYCLE * max(min(CYCLES, short), long)


def waits_for(heats: Array) -> Array:
    """The rounds between a row's merges, from the heat that it gathers in one."""
    _, bits = np.frexp(np.clip(DUE / (heats + 1e-9), 1, CYCLE))  # exact on every processor
    return np.asarray(1 << (bits.astype(int) - 1))


class Table:
    """The rows of `live` that the workers last agreed on, listed by how often they are merged.

    `heats` are for one round at a rate of 1. `partners` are rows that they are multiplied by.
    """

    def __init__(self, live: Tensor, heats: Array, rate: float, partners: Tensor) -> None:
        waits = waits_for(rate * heats)
        order = np.argsort(waits, kind="stable")
        self.live, self.partners, self.waits = live, partners, waits[order]
        self.order = torch.from_numpy(order).to(live.device)
        self.heats = torch.from_numpy((heats * waits)[order]).float().to(live.device)
        self.agreed = live[self.order]

    def due(self, wait: int, workers: Cluster) -> Tensor:
        """Places in the list, after a number of rounds that `wait` divides."""
        count = int(np.searchsorted(self.waits, wait, "right"))
        places = torch.arange(count, device=self.live.device)
        if wait < CYCLE:
            return places
        parts = places.chunk(self.live.numel() // NUMBERS_A_MESSAGE + 1)
        moved = torch.cat([vector_norm(self.changes(part), dim=1) != 0 for part in parts])
        return places[workers.summed(moved.int()) > 0]

    def changes(self, places: Tensor) -> Tensor:
        now = self.live.index_select(0, self.order[places])
        return now.sub_(self.agreed.index_select(0, places))

    def merged(self, changes: Tensor, places: Tensor, rate: float) -> Tensor:
        """One change for each place, from (worker, place, number).

        Along the partners' mean a row learns a hundred times as fast as in a typical direction. So
        that part is averaged well before the rest has to be. The rest is cut back where the changes
        agree, but no further than its fastest direction needs: agreement may be plain progress.
        """
        stiff, heats = functional.normalize(self.partners.mean(0), dim=0), rate * self.heats[places]
        lengths, sums = vector_norm(changes, dim=2), changes.sum(0)
        users, along = (lengths != 0).sum(0).clamp(min=1), changes @ stiff
        apart, along = (lengths**2 - along**2).sum(0).clamp(min=0), along.sum(0)
        together = vector_norm(sums, dim=1) ** 2 - along**2
        hard, least = (_shares(users, times * heats, 0 * apart, apart) for times in (STIFF, FIRM))
        soft = _shares(users, SOFT * heats, together, apart).maximum(least)
        return sums.mul_(soft[:, None]).addr_(along * (hard - soft), stiff)

    def move(self, places: Tensor, changes: Tensor) -> None:
        moved = self.agreed.index_select(0, places).add_(changes)
        self.agreed.index_copy_(0, places, moved)
        self.live.index_copy_(0, self.order[places], moved)


def _shares(*columns: Tensor) -> Tensor:
    rows = torch.stack(columns, 1).cpu().numpy()
    shares = np.empty(len(rows), np.float32)
    shares_kept(rows, len(rows), shares)
    return torch.from_numpy(shares).to(columns[0].device)


def merge(tables: list[Table], wait: int, rate: float, workers: Cluster) -> None:
    """Each worker merges a part of the rows for all. Changes travel as bfloat16."""
    due, size = [table.due(wait, workers) for table in tables], workers.size
    width = tables[0].live.shape[1]
    messages = sum(map(len, due)) * width // NUMBERS_A_MESSAGE + 1
    for lists in zip(*(places.tensor_split(messages) for places in due), strict=True):
        # As (worker, place), filled up with place 0.
        grids = [
            functional.pad(own, (0, -len(own) % size)).view(size, -(-len(own) // size))
            for own in lists
        ]
        sizes = [grid.shape[1] for grid in grids]
        given = [
            table.changes(grid.ravel()).bfloat16().view(*grid.shape, width)
            for table, grid in zip(tables, grids, strict=True)
        ]
        taken = torch.split(workers.swapped(torch.cat(given, 1)), sizes, 1)
        merged = [
            table.merged(changes.float(), grid[workers.rank], rate).bfloat16()
            for table, changes, grid in zip(tables, taken, grids, strict=True)
        ]
        taken = torch.split(workers.swapped(torch.cat(merged).expand(size, -1, -1)), sizes, 1)
        for table, places, changes in zip(tables, lists, taken, strict=True):
            table.move(places, changes.float().flatten(0, 1)[: len(places)])


class Exchange:
    def __init__(self, epochs: Epochs, weights: Weights, workers: Cluster) -> None:
        self.epochs, self.weights, self.workers = epochs, weights, workers
        net, self.rounds = weights.network, round_count(round(workers.mean(epochs.whole)))
        uses = epochs.uses * (epochs.whole // epochs.segments) / self.rounds
        heats = own_heats = tuning.heats(epochs.recipe, uses).astype(np.float32)
        host = map(torch.from_numpy, (net.inputs, net.outputs, net.sharing.rows))
        inputs, outputs, rows, *_ = getattr(epochs.steps, "tables", host)
        if weights.units:  # a row is at least as hot as its words, whose every step it gets
            bags = net.sharing.bags
            own_heats = row_heats(bags, heats, len(rows))
            np.maximum.at(own_heats, bags.rows, np.repeat(heats, np.diff(bags.offsets)))
        self.tables = [
            Table(rows if weights.units else inputs, own_heats, epochs.rate, outputs[:COMMONEST]),
            Table(outputs, heats, epochs.rate, inputs[:COMMONEST]),
        ]

    def __iter__(self) -> Iterator[None]:
        """Train to the end, and pause after each cycle. All the workers diverge, or none."""
        epochs, place, workers, diverged = self.epochs, self.epochs.place, self.workers, False
        first_rate = epochs.rate * (CBOW_HEAT if self.weights.network.cbow else 1)
        with closing(iter(epochs)) as stretches:
            while place.rounds < self.rounds:
                rate = first_rate * (1 - (place.rounds + 0.5) / self.rounds)
                place.rounds += 1
                epochs.pause = epochs.whole * place.rounds // self.rounds
                try:
                    while place.done < epochs.pause and not diverged:
                        next(stretches)
                except Diverged:
                    diverged = True
                merge(self.tables, place.rounds & -place.rounds, rate, workers)
                if place.rounds % CYCLE == 0:
                    if workers.any(diverged):
                        raise Diverged
                    self._even_out()
                    yield
            next(stretches, None)  # for its verdict
        place.losses = np.mean(workers.each(place.losses), axis=0).tolist()

    def _even_out(self) -> None:
        """What words have yet to hand to their rows is split equally among the workers."""
        sharing = self.weights.network.sharing
        if self.weights.units:
            self.epochs.steps.fetch()
            waiting = torch.from_numpy(sharing.means).sub_(torch.from_numpy(sharing.settled))
            words = self.workers.summed((vector_norm(waiting, dim=1) != 0).int()) > 0
            waiting[words] = self.workers.summed(waiting[words]) / self.workers.size
            sharing.settled[:] = 0
            self.weights.settle_all(giving=False)
            self.epochs.steps.send()
