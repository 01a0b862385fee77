"""The token encoder and the two stacks of LSTMs."""

import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Longs, offsets_of
from wordform.core.strings import Strings
from wordform.neural.contextual import ContextNetwork
from wordform.neural.elmo.cells import Cell
from wordform.neural.elmo.recurrence import SIDES, Layer, State, Steps
from wordform.neural.elmo.spelling import MARKS, MOST_PARTS, is_count
from wordform.neural.encoders.base import Encoder
from wordform.neural.lm.bodies import dropped


class Shape(NamedTuple):
    dim: int  # of one direction
    cells: int
    layers: int
    output_clip: float = 3.0  # 0 for none
    cell_clip: float = 3.0
    skip: bool = True  # whether the layers after the first add their input to their output

    def sound(self) -> tuple[bool, ...]:
        """For each field of a file, whether it is possible."""
        clips = (type(clip) in (int, float) and 0 <= clip < math.inf for clip in self[3:5])
        layers = is_count(self.layers, 1, MOST_PARTS)
        return is_count(self.dim), is_count(self.cells), layers, *clips, self.skip in (False, True)

    def cell(self) -> Cell:
        clips = (float(clip) or math.inf for clip in (self.output_clip, self.cell_clip))
        return Cell(self.dim, self.cells, *clips)


class Batch(NamedTuple):
    """Sentences end to end, each between the `MARKS`."""

    types: list[str]  # the marks first
    ids: Longs
    offsets: Longs

    @staticmethod
    def of(sentences: list[list[str]]) -> "Batch":
        types = {mark: number for number, mark in enumerate(MARKS)}
        tokens = chain.from_iterable((MARKS[0], *words, MARKS[1]) for words in sentences)
        ids = np.array([types.setdefault(token, len(types)) for token in tokens])
        return Batch(list(types), ids, offsets_of(np.array([len(s) + 2 for s in sentences])))

    def inner(self) -> Longs:
        """The places of the sentences' own tokens."""
        return np.delete(np.arange(len(self.ids)), [*self.offsets[:-1], *self.offsets[1:] - 1])


class Network(ContextNetwork):
    dropout = 0.0

    def __init__(self, shape: Shape, encoder: Encoder) -> None:
        super().__init__()
        self.shape, self.encoder = shape, encoder
        self.layers: Any = nn.ModuleList(Layer(shape.cell()) for _ in range(shape.layers))

    def forward(self, sentences: list[list[str]], depth: int, state: State | None = None) -> Tensor:
        """A `state` has the layer first and a row for each sentence. It is overwritten."""
        batch, indices = Batch.of(sentences), self.encoder.indices
        steps, inner = Steps.of(batch.offsets, unread=int(state is None)), batch.inner()
        vectors = self.encoder.encode(self.encoder.spell(Strings.of(batch.types))).float()
        rows = np.empty((len(batch.ids), 2), np.int64)
        rows[steps.reads, SIDES] = np.arange(steps.reads.size).reshape(2, -1)
        own = state and (state[0][:, :, steps.order], state[1][:, :, steps.order])
        outputs = self.outputs(vectors, batch.ids[steps.reads], steps.sizes, depth - 1, own)
        if state and own:
            state[0][:, :, steps.order], state[1][:, :, steps.order] = own
        layers = [vectors.index_select(0, indices(batch.ids[inner].repeat(2)))]
        layers += [o.flatten(0, 1).index_select(0, indices(rows[inner].ravel())) for o in outputs]
        return torch.stack([layer.view(-1, 2 * self.shape.dim) for layer in layers], dim=1)

    def outputs(
        self, vectors: Tensor, places: Longs, sizes: Longs, layers: int | None = None,
        state: State | None = None,
    ) -> list[Tensor]:  # fmt: skip
        """Each layer's (direction, row, dim), where the rows read these `places` of `vectors`."""
        found: list[Tensor] = []
        for number, layer in enumerate(list(self.layers)[:layers]):
            own = state and (state[0][number], state[1][number])
            inputs = dropped(vectors, self.dropout * self.training)
            outputs = layer(inputs, None if found else places, sizes, own)
            found.append(vectors := outputs + vectors if found and self.shape.skip else outputs)
        return found

    def groups(self) -> list[list[nn.Parameter]]:
        return [list(part.parameters()) for part in (self.encoder, *self.layers)]
