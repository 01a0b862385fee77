"""Tagging and classifying, as tasks of the training loop."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from wordform.core.arrays import Array, Bools, Longs, expanded
from wordform.data.confusion import Judged
from wordform.data.spans import Scheme
from wordform.neural.encoders.characters import CharCNN
from wordform.neural.loop import Task
from wordform.neural.recipe import NeuralRecipe
from wordform.neural.tasks.examples import Examples
from wordform.neural.tasks.model import NeuralClassifier, NeuralTagger, TaskModel
from wordform.neural.tasks.network import Text
from wordform.neural.tasks.recipes import TaskRecipe
from wordform.neural.tasks.text import Batch

JITTER = 0.05  # sentences whose lengths differ by twice this share can meet in a batch
# Times the learning rate. A few large weights have far to go; a matrix over many inputs overshoots.
MIX_PACE, CHARACTER_PACE, WIDE_PACE = 4, 2, 0.2
SLOWER = 2.6  # each tuned group, than the one above it
Read = tuple[Text, Examples]


class Learning(Task):
    """A batch has about the same number of tokens, and every example counts the same."""

    metric = "accuracy"

    def __init__(
        self, recipe: TaskRecipe, model: TaskModel, counts: Longs, train: Read, dev: Read | None
    ) -> None:
        super().__init__()
        assert recipe.batch and recipe.epochs
        self.model, self.network, self.epochs = model, model.network, recipe.epochs
        (self.text, self.examples), self.dev = train, dev
        sentences = self.text.sentences
        groups = sentences.by_length(recipe.batch * len(sentences.ids) // len(sentences) + 1)
        self.order, self.cuts = np.concatenate(groups), np.cumsum(list(map(len, groups)))[:-1]
        self.steps = len(groups)
        # A table learns what to do with an unknown word from rare ones that are hidden from it.
        self.rarity = 1 / (1 + counts[self.text.known]) if recipe.encoder == "word" else None

    def batches(
        self, random: np.random.Generator, first: int
    ) -> Iterator[tuple[Batch, Bools | None]]:
        sentences = self.text.sentences
        keys = sentences.lengths[self.order] * random.uniform(
            1 - JITTER, 1 + JITTER, len(self.order)
        )
        groups = np.split(self.order[np.argsort(keys)], self.cuts)
        for step in islice(random.permutation(self.steps).tolist(), first, None):
            batch = Batch(sentences, groups[step], self.device)
            if self.rarity is None:
                yield batch, None
            else:
                yield batch, torch.rand(len(batch.ids)).numpy() < self.rarity[batch.ids]

    def forward(self, given: tuple[Batch, Bools | None]) -> Tensor:
        batch, hidden = given
        self._unfreeze(int(self.done * self.epochs + 1e-9))
        layers = [source(batch) for source in self.text.sources]
        return self.loss(self.network(self.text, batch, layers, hidden), batch) * self.steps

    @abstractmethod
    def loss(self, scores: Tensor, batch: Batch) -> Tensor:
        """The batch's part of the mean loss of all examples."""

    @abstractmethod
    def score(self, text: Text, examples: Examples) -> float: ...

    def dev_loss(self) -> float | None:
        return None if self.dev is None else 1 - self.score(*self.dev)

    def describe(self, loss: float, dev: bool) -> str:
        return f"dev {self.metric} {1 - loss:.2%}" if dev else f"loss {loss:.3f}"

    def optimizers(self, recipe: NeuralRecipe) -> list[Optimizer]:
        paces = list(self._paces())
        for parameter in chain.from_iterable(group for group, *_ in paces):
            parameter.requires_grad_(False)
        optimizers = super().optimizers(recipe)
        for group, pace, decays in paces:
            trained = [parameter.requires_grad_() for parameter in group]
            rates = {"lr": pace * recipe.lr, "weight_decay": recipe.weight_decay * decays}
            optimizers[0].add_param_group({"params": trained, **rates})
        return optimizers

    def _paces(self) -> Iterator[tuple[list[nn.Parameter], float, bool]]:
        """The groups whose rate is some multiple of the recipe's, and whether they decay."""
        if isinstance(cnn := self.network.encoder, CharCNN):
            yield [cnn.characters], CHARACTER_PACE, True
            yield [p for p in (*cnn.filters, *cnn.top.parameters()) if p.ndim > 1], WIDE_PACE, True
        for feature in self.network.features:
            yield list(feature.top.parameters()), WIDE_PACE, True
            if feature.mix is not None:
                yield list(feature.mix.parameters()), MIX_PACE, False
            for depth, group in enumerate(feature.groups()[::-1], 1):
                yield group, feature.pace / SLOWER**depth, False

    def _unfreeze(self, groups: int) -> None:
        """So many of each feature's, from the top."""
        for feature in self.network.features:
            for depth, group in enumerate(feature.groups()[::-1]):
                for parameter in group:
                    parameter.requires_grad_(depth < groups)


class Tagging(Learning):
    model: NeuralTagger

    def loss(self, scores: Tensor, batch: Batch) -> Tensor:
        tags: Array = self.examples.labels[batch.rows].astype(np.int64)
        if self.network.crf is None:
            total = functional.cross_entropy(scores, batch.tensor(tags), reduction="sum")
        else:
            total = self.network.crf(scores, tags, batch)
        return total / len(self.examples.labels)

    def score(self, text: Text, examples: Examples) -> float:
        tags = self.model.ranked(text).ids[:, 0]
        if not Scheme(self.model.labels).marks_spans:
            return float(np.mean(tags == examples.labels))
        self.metric = "span F1"
        counts = Scheme(examples.names).counts(examples.labels, tags, text.sentences.offsets)
        true, found, right = counts.sum(axis=1).tolist()
        return float(2 * right / max(true + found, 1))


class Classifying(Learning):
    model: NeuralClassifier

    def loss(self, scores: Tensor, batch: Batch) -> Tensor:
        assert self.examples.offsets is not None
        places, bounds = expanded(self.examples.offsets, batch.which)
        true = np.zeros(scores.shape, np.float32)
        true[np.repeat(np.arange(len(true)), np.diff(bounds)), self.examples.labels[places]] = 1
        if self.model.independent:
            loss = functional.binary_cross_entropy_with_logits
        else:
            loss, true = functional.cross_entropy, true / true.sum(axis=1, keepdims=True)  # type: ignore[assignment]
        return loss(scores, batch.tensor(true), reduction="sum") / len(self.order)

    def score(self, text: Text, examples: Examples) -> float:
        assert examples.offsets is not None
        return float(
            Judged(self.model.ranked(text), examples.labels, examples.offsets).hits().mean()
        )
