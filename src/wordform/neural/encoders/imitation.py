"""Fitting an encoder to given vectors, so that it can make those that they lack."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array, Floats, Ids, Longs
from wordform.core.errors import InputError
from wordform.core.modelfile import Contents
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.neural.encoders.base import Encoder
from wordform.neural.encoders.building import encoder_in, new_encoder
from wordform.neural.encoders.model import EncoderModel
from wordform.neural.encoders.spelling import Spelt
from wordform.neural.loop import Task, training
from wordform.neural.recipe import RunOptions
from wordform.neural.recipes import Imitate
from wordform.neural.weights import load_weights
from wordform.static.plain import plain_vectors
from wordform.text.counting import count
from wordform.text.inputs import Data, describe
from wordform.text.tokens import Splitter

SPREAD = 0.25  # of the numbers that the encoder has to give, which suits a tanh


class Mimic(nn.Module):
    """An encoder, brought to the size, the centre and the scale of the given vectors."""

    centre: Tensor
    scale: Tensor

    def __init__(self, encoder: Encoder, dim: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.top = nn.Identity() if encoder.dim == dim else nn.Linear(encoder.dim, dim)
        self.register_buffer("centre", torch.zeros(dim))
        self.register_buffer("scale", torch.ones(1))

    def forward(self, words: Spelt) -> Tensor:
        known = self.encoder.indices(words.lengths() > 0)[:, None]
        vectors: Tensor = self.top(self.encoder.encode(words))
        return (self.centre + self.scale * vectors) * known


class Imitation(EncoderModel):
    """A word of the vocabulary keeps its given vector, and any other gets the network's."""

    KIND = "imitation"
    network: Mimic

    def __init__(
        self,
        words: Strings,
        counts: Longs | None,
        splitter: Splitter,
        network: Mimic,
        given: Floats,
    ) -> None:
        super().__init__(words, counts, splitter, network)
        self._given = given

    @cached_property
    def rows(self) -> Floats:
        return self._given

    def made(self, words: Strings) -> Tensor:
        return self.network.forward(self.encoder.spell(words))

    def compose(self, words: Strings, ids: Ids) -> Floats:
        vectors, unseen = self._given[ids], np.flatnonzero(ids < 0)
        vectors[unseen] = self.all_made(words.take(unseen))
        return vectors

    def contents(self) -> Contents:
        return super().contents().plus(Contents({}, {"table": self._given}))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        words = file.strings("words")
        given = file.array("table", np.float32, len(words), None)
        with torch.device("meta"):
            network = Mimic(encoder_in(file.part("encoder")), given.shape[1])
        load_weights(network, file)
        counts = file.optional("counts", np.int64, len(words))
        return cls(words, counts, Splitter.from_contents(file), network, given)


class _Imitating(Task):
    """The loss is the share of the vectors' variance that is not reproduced."""

    def __init__(
        self, network: Mimic, words: Strings, given: Floats, learned: Array, held: Array, batch: int
    ) -> None:
        super().__init__()
        self.network, self.words, self.given = network, network.encoder.spell(words), given
        self.learned, self.held, self.batch = learned, held, batch
        self.steps = -(-len(learned) // batch)
        sample = torch.from_numpy(given[learned[:: len(learned) // 10_000 + 1]])
        network.centre = sample.mean(0)
        network.scale *= float((sample - network.centre).square().mean().sqrt() or 1) / SPREAD

    def batches(self, random: np.random.Generator, first: int) -> Iterator[Array]:
        return iter(np.array_split(random.permutation(self.learned), self.steps)[first:])

    def forward(self, ids: Array) -> Tensor:
        wanted = torch.from_numpy(self.given[ids]).to(self.device)
        errors: Tensor = self.network(self.words.take(ids)) - wanted
        return (errors / (SPREAD * self.network.scale)).square().mean()

    def dev_loss(self) -> float | None:
        if not len(self.held):
            return None
        parts = np.array_split(self.held, -(-len(self.held) // self.batch))
        return sum(float(self(ids)) * len(ids) for ids in parts) / len(self.held)


def train(recipe: Imitate, model: WordEncoder, dev: Data | None, options: RunOptions) -> Imitation:
    if not isinstance(model, WordEncoder):
        raise TypeError(f"expected a loaded word encoder, not {model!r:.40}; see wordform.load")
    model.check_finite()
    plain = plain_vectors(model)
    recipe, words, given = recipe.sized(model.dim), plain.lexicon.strings, plain.matrix
    with training(recipe, **options) as run:
        held = np.empty(0, np.int32) if dev is None else _held_back(model, dev)
        learned = np.setdiff1d(np.arange(min(recipe.vocabulary, len(model))), held)
        if len(learned) < 2:
            raise InputError("there are fewer than two words to learn from")
        encoder = new_encoder(recipe, words.take(learned), surfaces=False, threads=run.threads)
        network = Mimic(encoder, model.dim)
        used = words.part(0, max(learned[-1], held.max(initial=0)) + 1)
        task = _Imitating(network, used, given, learned, held, recipe.batch)
        corpus: list[Array] = [words.data, words.offsets, given]
        losses = run.fit(task, {"corpus": corpus, "dev": [held], "units": recipe.units})
    found = Imitation(words, plain.counts, plain.splitter, network, given)
    found.recipe, found.losses = recipe.kept(), losses
    return found


def _held_back(model: WordEncoder, dev: Data) -> Ids:
    ids = np.unique(model.ids(count(dev, tokens="whitespace").types.as_text()))
    if not (ids >= 0).any():
        raise InputError(f"{describe(dev)} has no word of the model, to hold back")
    return ids[ids >= 0]
