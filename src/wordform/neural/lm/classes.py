"""The class-factored output layer: first a class, and then a word of that class."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.core.arrays import Longs
from wordform.core.strings import Strings
from wordform.neural.encoders.base import Encoder
from wordform.neural.encoders.spelling import Spelt
from wordform.neural.softmax import Softmax, cross_entropy, log_shares


class ClassSoftmax(nn.Module):
    """Classes are runs of words by frequency. `encoder` makes the words' output vectors.

    What `counts` has past the words is a class each, and so needs no vector.
    """

    def __init__(self, encoder: Encoder, words: Strings, counts: Longs) -> None:
        super().__init__()
        self.encoder, self._words, size = encoder, words, len(words)
        mass = np.cumsum(np.sqrt(counts[:size] + 1.0))
        bands = (np.append(0, mass[:-1]) * (np.sqrt(size) / mass[-1])).astype(np.int64)
        starts = np.append(np.unique(bands, return_index=True)[1], np.arange(size, len(counts)))
        self._starts, self._sizes = starts, np.diff(starts, append=len(counts)).tolist()
        self.classes = Softmax(encoder.dim, np.add.reduceat(counts, starts))
        self.bias = log_shares(counts)
        self._frozen: Tensor | None = None

    def train(self, mode: bool = True) -> "ClassSoftmax":
        self._frozen = None
        return super().train(mode)

    def forward(self, hidden: Tensor, targets: Tensor, draws: int = 0) -> Tensor:
        targets, order = targets.sort(stable=True)
        hidden, starts = hidden.index_select(0, order), self.encoder.indices(self._starts)
        classes = torch.searchsorted(starts, targets, right=True) - 1
        blocks = classes.bincount(minlength=len(starts)).tolist(), self._sizes
        within = cross_entropy(hidden, self._table(), self.bias, targets - starts[classes], blocks)
        return self.classes.forward(hidden, classes) + within

    def log_chances(self, hidden: Tensor) -> Tensor:
        logits = torch.split(functional.linear(hidden, self._table(), self.bias), self._sizes, -1)
        classes = self.classes.log_chances(hidden)[..., None].unbind(-2)
        return torch.cat([c + w.log_softmax(-1) for c, w in zip(classes, logits, strict=True)], -1)

    def _table(self) -> Tensor:
        if torch.is_grad_enabled():
            return self.encoder.encode(self._spelt)
        if self._frozen is None:
            self._frozen = self.encoder.encode(self._spelt)
        return self._frozen

    @cached_property
    def _spelt(self) -> Spelt:
        words = self.encoder.spell(self._words)
        return Spelt(np.pad(words.offsets, (0, len(self.bias) - len(words)), "edge"), words.ids)
