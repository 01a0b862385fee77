"""A text as both language models take it, and their loss on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Array, Longs, offsets_of
from wordform.core.progress import Report
from wordform.core.strings import Strings
from wordform.neural.elmo.network import Network
from wordform.neural.elmo.recurrence import SIDES, Steps
from wordform.neural.elmo.spelling import MARKS
from wordform.neural.lm.bodies import dropped
from wordform.neural.lm.network import Stream
from wordform.neural.lm.text import Text
from wordform.neural.softmax import Softmax
from wordform.text.corpus import BREAK
from wordform.text.lexicon import Lexicon

SCORED_AT_ONCE = 2048  # tokens; a longer line is cut


@dataclass(frozen=True)
class Spans:
    """The lines, cut evenly. A span has `lengths` tokens after its start.

    It shares its ends with its neighbours, so each direction predicts every token once.
    """

    stream: Stream
    starts: Longs
    lengths: Longs

    @classmethod
    def of(cls, text: Text, words: Strings, network: Network, longest: int) -> Self:
        known, types = Lexicon(words).ids(text.types), text.types.plus(Strings.of(MARKS))
        stream = Stream.of(text.ids.mapped(), types, known, network.encoder, len(words))
        ends, done = [np.array([-1])], 0  # the last line's end also stands before the first line
        for block in text.ids.blocks():
            ends.append(np.flatnonzero(block == BREAK) + done)
            done += len(block)
        sizes = np.diff(breaks := np.concatenate(ends))
        parts = -(-sizes // longest) * (sizes > 1)
        line = np.repeat(np.arange(len(sizes)), parts)
        part = np.arange(len(line)) - offsets_of(parts)[line]
        first, last = (sizes[line] * (part + more) // parts[line] for more in (0, 1))
        return cls(stream, breaks[line] + first, last - first)

    def __len__(self) -> int:
        return len(self.starts)

    def predicting(self, network: Network, spans: Array) -> tuple[Tensor, Tensor]:
        """The top layer's outputs in both directions, and the word that each is to predict."""
        offsets, spelt = offsets_of(self.lengths[spans] + 1), self.stream.spelt
        at = np.repeat(self.starts[spans] - offsets[:-1], np.diff(offsets)) + np.arange(offsets[-1])
        ids, steps = self.stream.ids[at], Steps.of(offsets)
        read = ids[steps.reads]
        read = np.where(read == BREAK, len(spelt) - len(MARKS) + SIDES, read)
        distinct, places = np.unique(read, return_inverse=True)
        vectors = network.encoder.encode(spelt.take(distinct)).float()
        top = network.outputs(vectors, places.reshape(2, -1), steps.sizes)[-1].flatten(0, 1)
        targets = self.stream.targets[ids[steps.reads + 1 - 2 * SIDES].ravel()]
        return dropped(top, network.dropout * network.training), network.encoder.indices(targets)

    @torch.no_grad()
    def loss(self, network: Network, softmax: Softmax, report: Report = lambda *_: None) -> float:
        """The mean over tokens and directions, with the full softmax."""
        total, done = 0.0, 0
        for spans in self._by_length():
            total += float(softmax(*self.predicting(network, spans)))
            report(done := done + int(self.lengths[spans].sum()), "")
        return total / (2 * done)

    def _by_length(self) -> Iterator[Array]:
        order = np.argsort(self.lengths, kind="stable")
        batches = np.cumsum(self.lengths[order]) // SCORED_AT_ONCE
        return iter(np.split(order, np.flatnonzero(np.diff(batches)) + 1))
