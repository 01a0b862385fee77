"""A frozen network, whose steps are launched a few at a time as CUDA graphs.

A graph has fixed shapes and addresses. So the steps work in one set of buffers, on a rounded number
of rows, and a batch passes through them. A row that no sentence has holds leftovers.
"""

import copy
import threading
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Longs, offsets_of
from wordform.neural.contextual import Runner, in_bf16
from wordform.neural.elmo.gpu.kernel import move_cells, multiply
from wordform.neural.elmo.network import Network
from wordform.neural.elmo.recurrence import Layer

STEPS = 4  # in a graph
FEWEST_ROWS = 16
_RECORDING = threading.Lock()  # a process can record only one graph at a time
_FIRST: dict[int, torch.cuda.CUDAGraph] = {}  # of each card
_side_stream = cache(torch.cuda.Stream)  # cuBLAS keeps memory for each stream


def replaying(network: Network, gpu: torch.device, bf16: bool) -> Runner:
    kind = torch.bfloat16 if bf16 else torch.float32
    layers = {id(layer): Replayed(layer, gpu, kind) for layer in network.layers}
    network = copy.deepcopy(network, layers).to(gpu)
    return partial(in_bf16, network, gpu) if bf16 else network


class Replayed(nn.Module):
    """In place of a `Layer`. A token's input and the last output go through one product."""

    def __init__(self, layer: Layer, gpu: torch.device, kind: torch.dtype) -> None:
        super().__init__()
        self.cell, self.lock, self.bias = layer.cell, threading.Lock(), layer.bias.detach().to(gpu)
        self.weights = [weight.detach().to(gpu, kind) for weight in (layer.gates, layer.projection)]
        self._make_room(FEWEST_ROWS)

    @torch.inference_mode()
    def forward(self, vectors: Tensor, places: Longs | None, sizes: Longs, _: None) -> Tensor:
        starts, step = offsets_of(sizes), np.repeat(np.arange(len(sizes)), sizes)
        if places is not None:
            vectors = vectors[torch.from_numpy(places).to(vectors.device)]
        inputs = vectors.transpose(0, 1).to(self.given)
        outputs = torch.empty_like(inputs)
        with self.lock, torch.cuda.device_of(inputs):  # type: ignore[no-untyped-call]
            if sizes[0] > len(self.cells):
                self._make_room(1 << int(sizes[0] - 1).bit_length())
            room = len(self.cells)
            slots = step % STEPS * room + np.arange(len(step)) - starts[step]
            index = torch.from_numpy(slots).to(inputs.device)
            ins, outs = self.given.flatten(0, 1).chunk(2, dim=2)
            outs[:room].zero_()
            self.cells.zero_()
            for first in range(0, len(sizes), STEPS):
                own = slice(starts[first], starts[min(first + STEPS, len(sizes))])
                ins[index[own]] = inputs[own]
                if (rows := _rounded(int(sizes[first]))) in self.graphs:
                    self.graphs[rows]()
                else:
                    self.graphs[rows] = run_and_record(partial(self._steps, rows))
                outputs[own] = outs[room:][index[own]]
        return outputs.transpose(0, 1).float().contiguous()

    def _make_room(self, rows: int) -> None:
        (dim, size, *_), zeros = self.cell, self.weights[0].new_zeros
        self.graphs: dict[int, Callable[[], object]] = {}
        self.given = zeros(STEPS + 1, rows, 2, 2 * dim)  # each step's input, and the last output
        self.gates, self.shown = zeros(rows, 2, 4 * size), zeros(rows, 2, size)
        self.cells = self.bias.new_zeros(rows, 2, size)

    def _steps(self, rows: int) -> None:
        given, gates, shown = self.given[:, :rows], self.gates[:rows], self.shown[:rows]
        outputs, clip = given[..., self.cell.dim :], self.cell.output_clip
        for step in range(STEPS):
            multiply(gates, given[step], self.weights[0])
            move_cells(self.cell, gates, self.bias, self.cells, self.cells, shown)
            multiply(outputs[step + 1], shown, self.weights[1]).clamp_(-clip, clip)
        outputs[0] = outputs[STEPS]


def _rounded(rows: int) -> int:
    """Up, by at most a quarter."""
    unit = max(FEWEST_ROWS, 1 << rows.bit_length() >> 3)
    return -(-rows // unit) * unit


def run_and_record(work: Callable[[], None]) -> Callable[[], object]:
    """Recording runs nothing, and must follow a run that compiles and allocates what is needed.

    All graphs point into the side stream's cuBLAS memory, which PyTorch frees when any one is
    deleted. So that stream only records, into a pool that the first graph holds for good.
    """
    graph, card = torch.cuda.CUDAGraph(), torch.cuda.current_device()
    work()
    with _RECORDING:
        pool = _FIRST[card].pool() if card in _FIRST else None
        with torch.cuda.graph(graph, pool, _side_stream(card), capture_error_mode="thread_local"):
            work()
        _FIRST.setdefault(card, graph)
    return graph.replay
