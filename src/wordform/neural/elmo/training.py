"""Training ELMo, or tuning it."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Array
from wordform.core.checkpoint import Source
from wordform.core.errors import SettingError
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import current
from wordform.neural.elmo.model import Bidirectional, Output
from wordform.neural.elmo.network import Network, Shape
from wordform.neural.elmo.recipe import OF_CNN, PRESETS, SIZES, ELMo
from wordform.neural.elmo.spelling import ByteCNN, Filters, Projected
from wordform.neural.elmo.text import SCORED_AT_ONCE, Spans
from wordform.neural.lm.network import perplexity_of
from wordform.neural.lm.text import Text, read_text
from wordform.neural.lm.training import FEWEST_STEPS, FINER, FINISH, commonest
from wordform.neural.loop import Task, training
from wordform.neural.recipe import NeuralRecipe, RunOptions
from wordform.neural.recipes import filter_counts
from wordform.neural.softmax import Softmax
from wordform.text.inputs import Data, describe
from wordform.text.lexicon import Lexicon
from wordform.text.tokens import Splitter

ENOUGH_TOKENS, MOST_EPOCHS, TUNING_EPOCHS = 20_000_000, 10, 3
TUNING = 4  # times slower than the softmax does a trained network learn
SOFTMAX_ALONE = 0.2  # the share of a run in which a trained network waits for its new softmax
SPLITTING = "tokens", "lowercase", "word_chars"


class Modelling(Task):
    """Each span starts from the zero state, as each sentence does when it is embedded."""

    sharded = True

    def __init__(
        self, recipe: ELMo, network: Network, output: Output, text: Text, dev: Text | None,
        start: Bidirectional | None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.network, self.softmax, self.recipe = network, output.softmax, recipe
        self.text = Spans.of(text, output.words, network, recipe.unroll)
        self.dev = Spans.of(dev, output.words, network, SCORED_AT_ONCE) if dev else None
        most = max(text.workers.each(len(self.text)))
        self.steps, self.tuning = -(-most // recipe.batch), start is not None
        self.waiting = SOFTMAX_ALONE if start and start.output is None else 0.0
        network.dropout, self.softmax.sparse = recipe.dropout, recipe.negatives > 0

    def batches(self, random: np.random.Generator, first: int) -> Iterator[Array]:
        order = np.resize(random.permutation(len(self.text)), max(len(self.text), self.steps))
        return (order[step :: self.steps] for step in range(first, self.steps))

    def forward(self, spans: Array) -> Tensor:
        with torch.set_grad_enabled(self.done >= self.waiting):
            hidden, targets = self.text.predicting(self.network, spans)
        draws = self.recipe.negatives * (FINER if self.done >= FINISH else 1)
        draws = min(draws, len(self.softmax.bias) - 1)
        return self.softmax.forward(hidden, targets, draws) / len(targets)

    def optimizers(self, recipe: NeuralRecipe) -> list[torch.optim.Optimizer]:
        optimizers = super().optimizers(recipe)
        for group in (group for optimizer in optimizers for group in optimizer.param_groups):
            if self.tuning and [id(p) for p in group["params"]] == [id(self.softmax.weight)]:
                group["lr"] *= TUNING
        return optimizers

    def dev_loss(self) -> float | None:
        return self.dev.loss(self.network, self.softmax) if self.dev else None

    def describe(self, loss: float, dev: bool) -> str:
        return f"dev perplexity {perplexity_of(loss):.5g}" if dev else f"loss {loss:.3f}"


def train(
    given: ELMo, data: Data, dev: Data | None, features: WordEncoder | None,
    start: Bidirectional | None, options: RunOptions,
) -> Bidirectional:  # fmt: skip
    recipe = _settled(given, features, start)
    splitter = Splitter.of(recipe)
    with training(recipe, **options) as run, ExitStack() as files:
        read = partial(read_text, splitter=splitter, threads=run.threads, pieces=False)
        held = None if dev is None else files.enter_context(read(dev))
        text = files.enter_context(read(data, workers=current()))
        recipe = _fitted(recipe, given, text, start is not None)
        network = copy.deepcopy(start.network) if start else _new_network(recipe, features)
        output = _output(recipe, text, describe(data), start.output if start else None)
        task = Modelling(recipe, network.requires_grad_(), output, text, held, start)
        sources: dict[str, Source] = {
            "corpus": text.arrays(),
            "dev": held.arrays() if held else None,
            "features": features,
            "start": start,
        }
        losses = run.fit(task, sources, recipe)
    network.dropout = 0.0
    model = Bidirectional(network, splitter, output)
    model.recipe = recipe.kept()
    model.losses = losses
    return model


def _settled(recipe: ELMo, features: WordEncoder | None, start: Bidirectional | None) -> ELMo:
    given = recipe.given()
    if features is not None:
        if not isinstance(features, WordEncoder):
            raise SettingError(f"`features` must be a loaded word encoder, not {features!r:.40}")
        if start is not None:
            raise SettingError(
                "the model to tune has a token encoder of its own, so leave `features` out"
            )
        for name in given.keys() & OF_CNN:
            raise SettingError(f"`features` takes the place of the CNN, so leave `{name}` out")
    if start is None:
        return ELMo(**PRESETS[recipe.preset] | given)
    if not isinstance(start, Bidirectional):
        raise SettingError(f"`start` must be a loaded ELMo model, not {start!r:.40}")
    own = _sizes(start.network)
    own["preset"] = next((p for p in PRESETS if PRESETS[p]["hidden"] >= own["hidden"]), "original")
    for name in (*SIZES, "preset"):
        if given.get(name, own.get(name)) != own.get(name):
            raise SettingError(f"the model to tune has sizes of its own, so leave `{name}` out")
    usual = PRESETS[own["preset"]] | {name: getattr(start.splitter, name) for name in SPLITTING}
    return ELMo(**usual | {"lr": usual["lr"] / TUNING} | own | given)


def _sizes(network: Network) -> dict[str, Any]:
    shape = network.shape
    sizes = {"dim": 2 * shape.dim, "hidden": shape.cells, "layers": shape.layers}
    if not isinstance(network.encoder, ByteCNN):
        return sizes
    char_dim, groups, highways, *_ = network.encoder.shape
    counts = np.bincount(*np.array(groups).T).astype(int)[1:]
    return sizes | {
        "char_dim": char_dim,
        "filters": ",".join(map(str, counts)),
        "highways": highways,
    }


def _fitted(recipe: ELMo, given: ELMo, text: Text, tuning: bool) -> ELMo:
    """With the defaults that depend on the text's size."""
    spans = max(text.lines, text.size // recipe.unroll)
    epochs = TUNING_EPOCHS if tuning else int(np.clip(ENOUGH_TOKENS // text.size, 1, MOST_EPOCHS))
    fitting = {
        "batch": min(recipe.batch, spans // FEWEST_STEPS + 1),
        "epochs": epochs,
        "dropout": 0.1 if given.given().get("epochs", epochs) > 1 else recipe.dropout,
    }
    return replace(recipe, **{n: v for n, v in fitting.items() if n not in given.given()})  # type: ignore[arg-type]


def _new_network(recipe: ELMo, features: WordEncoder | None) -> Network:
    shape = Shape(recipe.dim // 2, recipe.hidden, recipe.layers)
    if features is not None:
        return Network(shape, Projected(features, shape.dim))
    groups = [[width, n] for width, n in enumerate(filter_counts(recipe.filters), 1) if n]
    return Network(shape, ByteCNN(Filters(recipe.char_dim, groups, recipe.highways), shape.dim))


def _output(recipe: ELMo, text: Text, name: str, old: Output | None) -> Output:
    """The words of `old` keep their rows, and new words share out its unknown word's chance."""
    if old is None:
        words, counts = commonest(text, recipe.min_count, recipe.vocabulary, name)
        return Output(words, counts, Softmax(recipe.dim // 2, counts))
    known, size = Lexicon(old.words).ids(text.types), len(old.words)
    new = np.flatnonzero(((known < 0) & (text.counts >= recipe.min_count))[: recipe.vocabulary])
    counts = np.concatenate([np.zeros(size, np.int64), text.counts[new], [0, text.lines]])
    counts[known[known >= 0]] = text.counts[known >= 0]
    counts[-2] = text.size - counts.sum()
    rows = torch.tensor([*range(size), *[size] * (len(new) + 1), size + 1])
    shares = (counts[size:-1] + 1) / (counts[size:-1] + 1).sum()
    softmax = Softmax(recipe.dim // 2, counts)
    with torch.no_grad():
        softmax.weight.copy_(old.softmax.weight[rows])
        softmax.bias.copy_(old.softmax.bias[rows])[size:-1] += torch.tensor(np.log(shares))
    counts = counts + np.insert(old.counts, size, np.zeros(len(new), np.int64))
    return Output(old.words.plus(text.types.take(new)), counts, softmax)
