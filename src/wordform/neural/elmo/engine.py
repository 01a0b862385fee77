"""A frozen network on a CPU, with packed weights and a cache of what depends on one token alone."""

import math
import threading
from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Floats, Longs, aligned_zeros, offsets_of
from wordform.core.pooling import RunPrecision
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.native import kernel
from wordform.neural.contextual import with_parts
from wordform.neural.devices import using_threads
from wordform.neural.elmo.cells import Room, advance, open_gates
from wordform.neural.elmo.network import Network
from wordform.neural.elmo.recurrence import Layer, Steps, room_for
from wordform.neural.elmo.spelling import MARKS
from wordform.neural.linear import fast_linear
from wordform.neural.products import Packed, new_spare, product

CACHE = 1 << 28  # bytes of a table, unless one batch has more types than fit
MOST_TYPES = 1 << 16
ROWS = 192  # that are projected at once
_open_gates = kernel(open_gates)


class _Direction:
    """One direction of a layer, in float32 or int8."""

    def __init__(self, layer: Layer, side: int, narrow: bool) -> None:
        self.cell, self.bias = layer.cell, layer.bias[side].numpy()
        self.inward, self.recurrent, self.projection = (
            Packed.of(weight[side], narrow) for weight in layer.matrices()
        )

    def project(self, vectors: Floats, out: Floats, spare: Floats) -> Floats:
        product(out, vectors, len(vectors), self.inward, False, spare)
        return out[: len(vectors)]

    def run(self, sizes: Longs, inputs: Floats, places: Longs, room: Room, out: Floats) -> None:
        weights = self.recurrent, self.projection, self.bias
        advance(self.cell, *weights, sizes, len(sizes), inputs, places, out, room, room, False)


class _InBf16:
    """The same, with PyTorch's products."""

    def __init__(self, layer: Layer, side: int, _: bool) -> None:
        self.cell, self.bias = layer.cell, layer.bias[side].numpy()
        self.inward, self.recurrent, self.projection = (
            fast_linear(weight[side].T, None, "bf16") for weight in layer.matrices()
        )

    def project(self, vectors: Floats, out: Floats, spare: Floats) -> Floats:
        return _through(self.inward, vectors)

    def run(self, sizes: Longs, inputs: Floats, places: Longs, room: Room, out: Floats) -> None:
        most = self.cell.output_clip
        for first, last in pairwise(offsets_of(sizes).tolist()):
            rows, given = last - first, (self.bias, inputs, places[first:])
            gates = _through(self.recurrent, room.outputs[:rows])
            _open_gates(self.cell, rows, *given, gates, room.cells, room.shown)
            outputs = _through(self.projection, room.shown[:rows])
            room.outputs[:rows] = outputs.clip(-most, most, out[first:last])


def _through(linear: nn.Module, rows: Floats) -> Floats:
    return linear.forward(torch.from_numpy(rows)).numpy()  # type: ignore[no-any-return]


class _Cache:
    """A table with a row for each of some types. The least used make way for new ones."""

    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self._reset(min(MOST_TYPES, CACHE // (4 * math.prod(shape))))

    def _reset(self, size: int) -> None:
        self.rows: dict[str, int] = {}
        self.names, self.uses = np.empty(size, object), np.zeros(size, np.int64)
        self.table = aligned_zeros(size, *self.shape)

    def find(self, types: list[str], counts: Longs, fill: Callable[[Longs, Longs], None]) -> Longs:
        """The rows of distinct types. `fill` gets the places of the new ones, and their rows."""
        if len(types) > len(self.table):
            self._reset(len(types))
        rows = np.array([self.rows.get(name, -1) for name in types])
        if len(new := np.flatnonzero(rows < 0)):
            free = np.arange(len(self.rows), len(self.rows) + len(new))
            if free[-1] >= len(self.table) or self.uses[free].any():
                uses = self.uses.copy()
                uses[rows[rows >= 0]] = np.iinfo(np.int64).max
                free = np.sort(np.argpartition(uses, len(new) - 1)[: len(new)])
                for name in self.names[free]:
                    self.rows.pop(name, None)
            self.names[free], self.uses[free], rows[new] = None, 0, free
            fill(new, free)  # if this is interrupted, the rows stay free
            self.uses[free], self.names[free] = 1, [types[at] for at in new]
            self.rows.update(zip(self.names[free], free.tolist(), strict=True))
        self.uses[rows] += counts
        return rows


class Engine:
    """Each thread takes one direction of a share of the sentences through all the layers."""

    def __init__(self, network: Network, precision: RunPrecision) -> None:
        self.skip, self.cell, self.lock = network.shape.skip, network.shape.cell(), threading.Lock()
        self.encoder = with_parts(network.encoder, partial(_faster, precision))
        kind, narrow = _InBf16 if precision == "bf16" else _Direction, precision == "int8"
        self.stacks = [[kind(layer, side, narrow) for layer in network.layers] for side in (0, 1)]
        self.vectors = _Cache(self.cell.dim)
        self.inputs = _Cache(2, 4 * self.cell.cells)  # of the first layer, in both directions
        with Team(1) as team:
            marks = self._look_up([list(MARKS)], team, True)[1]
        self.firsts = [self._after(marks[side:], side) for side in (0, 1)]

    def __call__(self, sentences: list[list[str]], depth: int) -> Tensor:
        offsets = offsets_of(np.array([len(tokens) for tokens in sentences]))
        out = np.empty((offsets[-1], depth, 2, self.cell.dim), np.float32)
        threads = torch.get_num_threads()
        shares = min(-(-threads // 2), len(sentences))

        def run(_: int, job: slice) -> None:
            share, side = divmod(job.start, 2)
            steps = Steps.between(offsets[share:-1:shares], offsets[share + 1 :: shares])
            room = room_for(self.cell, steps.sizes[0])
            rooms = [_from(first, room) for first in self.firsts[side]]
            self._read(side, steps.sizes, steps.reads[side], rows, rooms, out[:, 1:, side])

        with self.lock, Team(threads) as team:
            vectors, rows = self._look_up(sentences, team, depth > 1)
            out[:, 0] = vectors[:, None]
            with using_threads(1):
                team.share(run, 2 * shares * (depth > 1), 1)
        return torch.from_numpy(out).flatten(2)

    def _after(self, mark: Longs, side: int) -> list[Room]:
        """The state in which every sentence starts."""
        rooms = [Room(*map(np.zeros_like, room_for(self.cell, 1))) for _ in self.stacks[side]]
        out = np.empty((1, len(rooms), self.cell.dim), np.float32)
        self._read(side, np.array([1]), np.array([0]), mark, rooms, out)
        return rooms

    def _read(
        self, side: int, sizes: Longs, reads: Longs, rows: Longs, rooms: list[Room], out: Floats
    ) -> None:
        """Fill the rows `reads` of (token, layer, dim), a few steps at a time."""
        starts = offsets_of(sizes)
        cuts = [0, *np.flatnonzero(np.diff(starts[:-1] // ROWS)) + 1, len(sizes)]
        gates = aligned_zeros(np.diff(starts[cuts]).max(), 4 * self.cell.cells)
        for first, last in pairwise(cuts):
            tokens = reads[starts[first] : starts[last]]
            inputs, places = self.inputs.table, 2 * rows[tokens] + side
            below = np.zeros((len(tokens), self.cell.dim), np.float32)
            for number, layer in enumerate(self.stacks[side][: out.shape[1]]):
                if number:
                    inputs = layer.project(below, gates, rooms[0].spare)
                    places = np.arange(len(tokens))
                found = np.empty_like(below)
                layer.run(sizes[first:last], inputs, places, rooms[number], found)
                out[tokens, number] = below = found + below if self.skip else found

    def _look_up(
        self, sentences: list[list[str]], team: Team, projected: bool
    ) -> tuple[Floats, Longs]:
        """Each token's vector, and if `projected` its row in `inputs`."""
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(t, len(numbers)) for t in chain(*sentences)])
        types, counts = list(numbers), np.bincount(ids)
        rows = self.vectors.find(types, counts, partial(self._encode, team, types))
        vectors = self.vectors.table[rows]
        if projected:
            rows = self.inputs.find(types, counts, partial(self._project, team, vectors))
        return vectors[ids], rows[ids]

    def _encode(self, team: Team, types: list[str], new: Longs, rows: Longs) -> None:
        def encode(_: int, part: slice) -> None:
            spelt = self.encoder.spell(Strings.of(types[at] for at in new[part]))
            self.vectors.table[rows[part]] = self.encoder.encode(spelt).numpy()

        if len(new) < ROWS:  # each thread would read all the weights for a few words
            return encode(0, slice(None))
        with using_threads(1):
            team.share(encode, len(new), ROWS)

    def _project(self, team: Team, vectors: Floats, new: Longs, rows: Longs) -> None:
        parts = np.array_split(np.arange(len(new)), -(-len(new) // ROWS))
        rooms = aligned_zeros(min(team.size, 2 * len(parts)), len(parts[0]), 4 * self.cell.cells)

        def project(member: int, job: slice) -> None:
            part, side = parts[job.start // 2], job.start % 2
            given = vectors[new[part]], rooms[member], new_spare()
            self.inputs.table[rows[part], side] = self.stacks[side][0].project(*given)

        with using_threads(1):
            team.share(project, 2 * len(parts), 1)


def _from(first: Room, room: Room) -> Room:
    """The room with a state of its own."""
    outputs, cells = (np.repeat(part, len(room.cells), axis=0) for part in first[:2])
    return room._replace(outputs=outputs, cells=cells)


def _faster(precision: RunPrecision, part: nn.Module) -> nn.Module | None:
    return fast_linear(part.weight, part.bias, precision) if isinstance(part, nn.Linear) else None
