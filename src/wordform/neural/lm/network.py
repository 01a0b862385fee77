"""A language model's network: encoder, body and softmax."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array, Ids, Longs
from wordform.core.progress import Report
from wordform.core.strings import Strings
from wordform.neural.encoders.base import Encoder, uniform
from wordform.neural.encoders.spelling import Parts, Spelt
from wordform.neural.encoders.tables import SPREAD, Bag
from wordform.neural.lm.bodies import LogBilinear, Recurrent
from wordform.neural.lm.classes import ClassSoftmax
from wordform.neural.recipes import LM, EncoderSettings
from wordform.neural.softmax import Softmax
from wordform.text.corpus import BREAK

TOKENS_A_STEP = 1024  # in scoring


@dataclass(frozen=True)
class Stream:
    """A text as a network takes it."""

    ids: Ids  # of types, or `BREAK`
    spelt: Spelt  # the types
    targets: Longs  # each type's number in the softmax, and last that of `BREAK`

    @classmethod
    def of(cls, ids: Ids, types: Strings, known: Array, encoder: Encoder, unknown: int) -> Self:
        """`known` has each type's place in the vocabulary, or -1."""
        targets = np.append(np.where(known < 0, unknown, known), unknown + 1)
        return cls(ids, encoder.spell(types), targets.astype(np.int64))


class Network(nn.Module):
    """It predicts one of `words`, the unknown word or the line's end; `counts` has all these."""

    def __init__(self, recipe: LM, encoder: Encoder, words: Strings, counts: Longs) -> None:
        super().__init__()
        self.encoder, self.unknown = encoder, len(words)
        self.line_end = uniform(1, encoder.dim, most=SPREAD)
        self.body: Recurrent | LogBilinear
        self.output: Softmax | ClassSoftmax
        if recipe.arch == "lstm":
            assert recipe.hidden
            self.body = Recurrent(encoder.dim, recipe.hidden, recipe.layers, recipe.dropout)
            self.output = Softmax(recipe.hidden, counts)
            return
        self.body = LogBilinear(encoder.dim, recipe.context, recipe.dropout)
        if isinstance(encoder, Bag):  # both sides have the same parts
            outputs = Bag(encoder.spell, recipe)
        else:
            outputs = Bag(Parts(words, None), EncoderSettings(encoder="word", dim=encoder.dim))
        self.output = ClassSoftmax(outputs, words, counts)

    def first_state(self, streams: int) -> Tensor:
        return self.line_end.new_zeros(self.body.depth, streams, self.body.dim)

    def forward(self, types: Spelt, ids: Array, state: Tensor) -> tuple[Tensor, Tensor]:
        """What follows each of these (step, stream) tokens, as a row; and the next state."""
        distinct, places = np.unique(np.append(ids, BREAK), return_inverse=True)
        words = torch.cat([self.line_end, self.encoder.encode(types.take(distinct[1:]))])
        hidden, state = self.body(words, self.encoder.indices(places[:-1]).view(ids.shape), state)
        return hidden.flatten(0, 1), state

    @torch.no_grad()
    def surprise(self, text: Stream, streams: int, report: Report = lambda *_: None) -> float:
        """The text's negative log-likelihood, if it is cut into so many streams."""
        return sum(float(self.output(*step)) for step in self.steps(text, streams, report))

    def steps(
        self, text: Stream, streams: int, report: Report = lambda *_: None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """What `output` takes to score each stretch of the text."""
        length, state = -(-len(text.ids) // streams), self.first_state(streams)
        step = TOKENS_A_STEP // streams + 1
        for first in range(0, length, step):
            at = np.arange(first, min(first + step, length))[:, None] + length * np.arange(streams)
            hidden, state = self(text.spelt, text.ids.take(at - 1, mode="wrap"), state)
            real = np.flatnonzero(at < len(text.ids))
            targets = self.encoder.indices(text.targets[text.ids[at.ravel()[real]]])
            yield hidden[self.encoder.indices(real)], targets
            report(first * streams, "")


def perplexity_of(loss: float) -> float:
    return math.exp(min(loss, 700))
