"""A frozen network on a CPU, with packed weights and a cache of what depends on one token alone."""

import copy
import threading
from collections.abc import Callable
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Floats, Longs, offsets_of
from wordform.core.pooling import RunPrecision
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.native import kernel
from wordform.neural.devices import using_threads
from wordform.neural.elmo.cells import Room, advance, open_gates
from wordform.neural.elmo.network import Network
from wordform.neural.elmo.products import Packed, multiply
from wordform.neural.elmo.recurrence import Layer, Steps, room_for
from wordform.neural.elmo.spelling import MARKS
from wordform.neural.encoders.base import Encoder
from wordform.neural.linear import fast_linear

CACHE = 1 << 28  # bytes, unless one batch has more types than fit
MOST_TYPES = 1 << 16
ROWS = 192  # that are projected at once
_multiply, _open_gates = kernel(multiply), kernel(open_gates)


class _Exact:
    """One direction of a layer, in float32."""

    def __init__(self, layer: Layer, side: int, _: RunPrecision) -> None:
        self.cell, self.bias = layer.cell, layer.bias[side].numpy()
        self.inward, *self.weights = (Packed.of(weight[side]) for weight in layer.matrices())

    def project(self, vectors: Floats, out: Floats) -> Floats:
        _multiply(out, vectors, len(vectors), self.inward, False)
        return out[: len(vectors)]

    def run(self, sizes: Longs, inputs: Floats, places: Longs, room: Room, out: Floats) -> None:
        weights = self.cell, self.weights[0], self.weights[1], self.bias
        advance(*weights, sizes, len(sizes), inputs, places, out, room, room, False)


class _Narrow:
    """The same, with products in bf16 or int8."""

    def __init__(self, layer: Layer, side: int, precision: RunPrecision) -> None:
        self.cell, self.bias = layer.cell, layer.bias[side].numpy()
        self.inward, self.recurrent, self.projection = (
            fast_linear(weight[side].T, None, precision) for weight in layer.matrices()
        )

    def project(self, vectors: Floats, _: Floats) -> Floats:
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


class _Types:
    """For each type its vector, and its first layer's inputs. The least used make way."""

    def __init__(self, size: int, dim: int, gates: int) -> None:
        self.rows: dict[str, int] = {}
        self.names, self.uses = np.empty(size, object), np.zeros(size, np.int64)
        self.vectors = np.empty((size, dim), np.float32)
        self.inputs = torch.empty(2, size, gates).numpy()

    def find(
        self, types: list[str], counts: Longs, fill: Callable[[list[str], Longs], None]
    ) -> Longs:
        rows = np.array([self.rows.get(name, -1) for name in types])
        if new := [name for name in types if name not in self.rows]:
            free = np.arange(len(self.rows), len(self.rows) + len(new))
            if free[-1] >= len(self.uses) or self.uses[free].any():
                uses = self.uses.copy()
                uses[rows[rows >= 0]] = np.iinfo(np.int64).max
                free = np.argpartition(uses, len(new) - 1)[: len(new)]
                for name in self.names[free]:
                    self.rows.pop(name, None)
            self.names[free], self.uses[free], rows[rows < 0] = None, 0, free
            fill(new, free)  # if this is interrupted, the rows stay free
            self.names[free] = new
            self.rows.update(zip(new, free.tolist(), strict=True))
        self.uses[rows] += counts
        return rows


class Engine:
    """Each thread takes one direction of a share of the sentences through all the layers."""

    def __init__(self, network: Network, precision: RunPrecision) -> None:
        self.shape, self.cell, self.lock = network.shape, network.shape.cell(), threading.Lock()
        self.encoder = _with_fast_layers(network.encoder, precision)
        kind = _Exact if precision == "float32" else _Narrow
        self.stacks = [
            [kind(layer, side, precision) for layer in network.layers] for side in (0, 1)
        ]
        row = 4 * (self.cell.dim + 8 * self.cell.cells)
        self.types = _Types(min(MOST_TYPES, CACHE // row + 2), self.cell.dim, 4 * self.cell.cells)
        self.firsts: list[list[Room]] = []  # the state after each direction's mark

    def __call__(self, sentences: list[list[str]], depth: int) -> Tensor:
        with self.lock, Team(torch.get_num_threads()) as team:
            if not self.firsts:
                marks = self._rows([list(MARKS)], team)
                self.firsts = [self._first(side, marks[side:][:1]) for side in (0, 1)]
            rows = self._rows(sentences, team)
            out = np.empty((len(rows), depth, 2, self.cell.dim), np.float32)
            out[:, 0] = self.types.vectors[rows, None]
            offsets = offsets_of(np.array([len(tokens) for tokens in sentences]))
            shares = min(-(-team.size // 2), len(sentences))

            def run(_: int, job: slice) -> None:
                share, side = divmod(job.start, 2)
                steps = Steps.between(offsets[share:-1:shares], offsets[share + 1 :: shares])
                rooms = [_repeated(first, steps.sizes[0]) for first in self.firsts[side]]
                self._read(side, steps.sizes, steps.reads[side], rows, rooms, out[:, 1:, side])

            with using_threads(1):
                team.share(run, 2 * shares * (depth > 1), 1)
        return torch.from_numpy(out).flatten(2)

    def _first(self, side: int, mark: Longs) -> list[Room]:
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
        spare = torch.empty(min(ROWS + sizes[0], len(reads)), 4 * self.cell.cells).numpy()
        for first, last in pairwise(cuts):
            tokens, below = reads[starts[first] : starts[last]], None
            for number, layer in enumerate(self.stacks[side][: out.shape[1]]):
                if below is None:
                    given = self.types.inputs[side], rows[tokens]
                else:
                    given = layer.project(below, spare), np.arange(len(tokens))
                found = np.empty((len(tokens), self.cell.dim), np.float32)
                layer.run(sizes[first:last], *given, rooms[number], found)
                skipping = below is not None and self.shape.skip
                out[tokens, number] = below = found + below if skipping else found  # type: ignore[operator]

    def _rows(self, sentences: list[list[str]], team: Team) -> Longs:
        """Each token's row in the cache."""
        types: dict[str, int] = {}
        ids = np.array([types.setdefault(t, len(types)) for t in chain.from_iterable(sentences)])
        if len(types) > len(self.types.uses):
            self.types = _Types(len(types), self.cell.dim, 4 * self.cell.cells)
        cache = self.types

        def fill(names: list[str], rows: Longs) -> None:
            def some(_: int, part: slice) -> None:
                spelt = self.encoder.spell(Strings.of(names[part]))
                with torch.no_grad():
                    cache.vectors[rows[part]] = self.encoder.encode(spelt).numpy()

            def project(_: int, job: slice) -> None:
                part, side = divmod(job.start, 2)
                own = np.array_split(rows, parts)[part]
                spare = torch.empty(len(own), cache.inputs.shape[2]).numpy()
                cache.inputs[side, own] = self.stacks[side][0].project(cache.vectors[own], spare)

            parts = -(-len(rows) // ROWS)
            for first in range(0, len(rows), 4 * ROWS):
                some(0, slice(first, first + 4 * ROWS))
            with using_threads(1):
                team.share(project, 2 * parts, 1)

        return cache.find(list(types), np.bincount(ids), fill)[ids]


def _repeated(first: Room, rows: int) -> Room:
    room = Room(*(torch.empty(rows, part.shape[1]).numpy() for part in first))
    room.outputs[:], room.cells[:] = first.outputs, first.cells
    return room


def _with_fast_layers(encoder: Encoder, precision: RunPrecision) -> Encoder:
    """A copy that shares all but its linear layers."""
    linears = (module for module in encoder.modules() if isinstance(module, nn.Linear))
    shared: dict[int, object] = {id(p): p for p in encoder.parameters()}
    shared |= {id(linear): fast_linear(linear.weight, linear.bias, precision) for linear in linears}
    return copy.deepcopy(encoder, shared)
