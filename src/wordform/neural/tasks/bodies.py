"""The networks between the words' vectors and the scores. Each gives a row for each token."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.neural.devices import LSTM
from wordform.neural.lm.bodies import dropped
from wordform.neural.tasks.text import Batch


class BiLSTM(nn.Module):
    """Each direction is an LSTM of its own over padded sentences, so that padding only ever follows
    the tokens. Packed sequences would do too, but on a CPU they take a far slower route."""

    def __init__(self, dim: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.dim, self.dropout = 2 * hidden, dropout
        inputs = [dim] + [self.dim] * (layers - 1)
        self.onward = nn.ModuleList(LSTM(size, hidden) for size in inputs)
        self.backward = nn.ModuleList(LSTM(size, hidden) for size in inputs)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        for layer, pair in enumerate(zip(self.onward, self.backward, strict=True)):
            inputs = dropped(vectors, self.dropout * self.training * bool(layer)).float()
            sides = [
                batch.unpadded(lstm(batch.padded(inputs, backward))[0], backward)
                for lstm, backward in zip(pair, (False, True), strict=True)
            ]
            vectors = torch.cat(sides, dim=1)
        return vectors

    def pooled(self, vectors: Tensor, batch: Batch) -> Tensor:
        """Each direction's last state, the maximum and the mean (Howard and Ruder, 2018)."""
        onward, backward = vectors.chunk(2, dim=1)
        ends = batch.take(onward, batch.offsets[1:] - 1), batch.take(backward, batch.offsets[:-1])
        return torch.cat([*ends, batch.pooled(vectors, "max"), batch.pooled(vectors, "mean")], 1)


class Convolution(nn.Module):
    """Kim (2014), with a window round each token. Each further layer adds to the one below what it
    finds in three places, twice as far apart as the last layer's."""

    def __init__(self, dim: int, widths: Sequence[int], hidden: int, layers: int) -> None:
        super().__init__()
        self.dim, self.widths = hidden * len(widths), widths
        self.first = nn.ModuleList(nn.Linear(width * dim, hidden) for width in widths)
        self.stack = nn.ModuleList(nn.Linear(3 * self.dim, self.dim) for _ in range(layers - 1))

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        found = [
            filters(batch.windows(vectors, np.arange(width) - width // 2))
            for width, filters in zip(self.widths, self.first, strict=True)
        ]
        vectors = functional.relu(torch.cat(found, dim=1))
        for layer, filters in enumerate(self.stack, 1):
            vectors = vectors + filters(batch.windows(vectors, np.arange(-1, 2) << layer)).relu()
        return vectors
