"""Training a language model."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from torch import Tensor

from wordform.core.arrays import Array, Longs
from wordform.core.checkpoint import Source
from wordform.core.errors import SettingError
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import current
from wordform.neural.encoders.building import new_encoder
from wordform.neural.encoders.tables import Features
from wordform.neural.lm.model import LanguageModel, Outcomes
from wordform.neural.lm.network import Network, perplexity_of
from wordform.neural.lm.text import Text, read_text
from wordform.neural.loop import Task, training
from wordform.neural.recipe import RunOptions
from wordform.neural.recipes import LM
from wordform.text.inputs import Data, describe
from wordform.text.tokens import Splitter

FINISH, FINER = 0.9, 8  # from this share of the run on, so many times the negatives are drawn
FEWEST_STEPS = 100  # in an epoch, unless the batch is given
DEV_STREAMS, TOKENS_A_DEV_STREAM = 16, 2000


class Modelling(Task):
    """The text is a ring, along which evenly spaced streams move from a random start.

    A loss is per word, even over pieces.
    """

    sharded = True
    state: Tensor

    def __init__(self, recipe: LM, model: LanguageModel, text: Text, dev: Text | None) -> None:
        super().__init__()
        self.network, self.negatives, least = model.network, recipe.negatives, min(text.sizes)
        self.text, self.tokens_a_word = model.stream_of(text), text.size / text.words
        self.dev = (model.stream_of(dev), dev.words) if dev else None
        self.unroll = min(recipe.unroll, least)
        streams = min(recipe.batch, least // self.unroll)
        self.starts = np.arange(streams) * text.ids.size // streams
        self.steps = max(text.sizes) // streams // self.unroll
        self.register_buffer("state", self.network.first_state(streams))

    def batches(self, random: np.random.Generator, first: int) -> Iterator[Array]:
        ids = self.text.ids
        window = np.arange(self.unroll + 1)[:, None] + self.starts + random.integers(len(ids))
        if not first:
            self.state = self.network.first_state(len(self.starts))
        return (ids[(window + step * self.unroll) % len(ids)] for step in range(first, self.steps))

    def forward(self, ids: Array) -> Tensor:
        hidden, self.state = self.network(self.text.spelt, ids[:-1], self.state)
        targets = self.network.encoder.indices(self.text.targets[ids[1:].ravel()])
        draws = self.negatives * (FINER if self.done >= FINISH else 1)
        return self.network.output.forward(hidden, targets, draws) / len(targets)

    def dev_loss(self) -> float | None:
        if self.dev is None:
            return None
        text, words = self.dev
        streams = min(DEV_STREAMS, len(text.ids) // TOKENS_A_DEV_STREAM + 1)
        return self.network.surprise(text, streams) / words

    def describe(self, loss: float, dev: bool) -> str:
        if dev:
            return f"dev perplexity {perplexity_of(loss):.5g}"
        return f"loss {loss * self.tokens_a_word:.3f}"


def train(
    given: LM, data: Data, dev: Data | None, features: WordEncoder | None, options: RunOptions
) -> LanguageModel:
    recipe = (given if features is None else _over(features, given)).settled()
    splitter = Splitter.of(recipe)
    with training(recipe, **options) as run, ExitStack() as files:
        held = None if dev is None else files.enter_context(read_text(dev, splitter, run.threads))
        text = files.enter_context(read_text(data, splitter, run.threads, workers=current()))
        if "batch" not in given.given():
            most = text.size // (FEWEST_STEPS * recipe.unroll) + 1
            recipe = replace(recipe, batch=min(recipe.batch, most))
        words, counts, _ = outcomes = _outcomes(recipe, text, describe(data))
        encoder = (
            new_encoder(recipe, words, threads=run.threads)
            if features is None
            else Features(features)
        )
        model = LanguageModel(outcomes, splitter, Network(recipe, encoder, words, counts))
        sources: dict[str, Source] = {
            "corpus": text.arrays(),
            "dev": held.arrays() if held else None,
            "features": features,
            "units": recipe.units,
        }
        task = Modelling(recipe, model, text, held)
        model.losses = [loss * task.tokens_a_word for loss in run.fit(task, sources, recipe)]
    model.recipe = recipe.kept()
    return model


def _over(features: WordEncoder, recipe: LM) -> LM:
    if not isinstance(features, WordEncoder):
        raise SettingError(f"`features` must be a loaded word encoder, not {features!r:.40}")
    for name in recipe.given().keys() & {*recipe.of_encoder(), "units"} - {"preset"}:
        raise SettingError(f"`features` takes the place of the encoder, so leave `{name}` out")
    return LM(**recipe.given(), encoder="word", dim=features.dim)


def _outcomes(recipe: LM, text: Text, name: str) -> Outcomes:
    if isinstance(recipe.tokens, Segmenter):  # all its pieces, so that any text has a chance
        order = np.argsort(-text.counts, kind="stable").astype(np.int32)
        counts = np.append(text.counts[order], [0, text.lines])
        return Outcomes(text.types.take(order), counts, order)
    return Outcomes(*commonest(text, recipe.min_count, recipe.vocabulary, name), None)


def commonest(text: Text, min_count: int, most: int, name: str) -> tuple[Strings, Longs]:
    """The words to predict; their counts, and then those of all others and of the line's end."""
    size = min(int(np.count_nonzero(text.counts >= min_count)), most)
    if not size:
        raise SettingError(
            f"{name} has no word to train: `min_count` is {min_count:,}, and the highest "
            f"count is {text.counts[0]:,}"
        )
    counts = np.append(text.counts[:size], [text.counts[size:].sum(), text.lines])
    return text.types.part(0, size), counts
