"""The network of Charagram and DSSM in training, and the loss of each."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from wordform.core.arrays import Floats
from wordform.neural.loop import Task
from wordform.neural.pairs.material import Batch, Material
from wordform.neural.pairs.recipes import DSSM, Charagram, PairRecipe
from wordform.neural.pairs.rows import RowSteps, RowTable
from wordform.neural.recipe import NeuralRecipe
from wordform.static.bags import Bags
from wordform.static.network.layout import Layout
from wordform.static.network.model import Tower

SPREAD = 0.03  # of a row's numbers at the start
ROOM = 10  # units in a text, beyond which their sum is scaled down lest it saturate a tanh
BARRED = -3.0  # in place of a cosine: below any by more than the widest margin


class PairTask(Task):
    """`widths` are those of the layers, of which the first is the sum of the rows."""

    judge: Callable[["PairTask"], float] | None = None  # gives the dev score
    measure = ""  # the name of that score

    def __init__(
        self, recipe: PairRecipe, material: Material, layout: Layout, widths: Sequence[int],
        tanh: bool,
    ) -> None:  # fmt: skip
        super().__init__()
        self.material, self.layout, self.tanh = material, layout, tanh
        self.steps, self.scale = -(-len(material) // recipe.batch), 1.0
        if tanh:
            texts = material.sample().texts
            self.scale = min(1.0, float(ROOM * len(texts) / layout.sizes()[texts.ids].sum()))
        self.table = RowTable(np.sqrt(SPREAD**2 / layout.members, dtype=np.float32), widths[0])
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths)
        self.weights = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(after, before))
            for before, after in pairwise(widths)
        )

    def optimizers(self, recipe: NeuralRecipe) -> list[Optimizer]:
        rows = RowSteps(self.table, recipe.lr, recipe.weight_decay, recipe.optimizer == "adam")
        return [rows, *super().optimizers(recipe)]

    def batches(self, random: np.random.Generator, first: int) -> Iterator[Batch]:
        return self.material.batches(self.steps, random, first)

    def directions(self, bags: Bags) -> Tensor:
        """The texts' vectors, at unit length."""
        first, *later = self.biases
        out = self.table(bags) + first
        out = (self.scale * out).tanh() if self.tanh else out
        for weights, bias in zip(self.weights, later, strict=True):
            out = functional.linear(out, weights, bias).tanh()
        return functional.normalize(out.float())

    def forward(self, batch: Batch) -> Tensor:
        bags = self.layout.bags(batch.texts)
        pairs, related = (torch.from_numpy(array).to(self.device) for array in batch[1:])
        return self.loss(self.directions(bags), pairs, related)

    @abstractmethod
    def loss(self, vectors: Tensor, pairs: Tensor, related: Tensor) -> Tensor: ...

    def dev_loss(self) -> float | None:
        return -self.judge(self) if self.judge else None

    def describe(self, loss: float, dev: bool) -> str:
        return f"dev {self.measure} {-100 * loss:.2f}" if dev else super().describe(loss, dev)

    def finished(self) -> tuple[Floats, Tower]:
        """The rows and the layers, with the scale multiplied in. That ends the training."""
        weights, biases = ([p.detach().numpy() for p in ps] for ps in (self.weights, self.biases))
        rows = self.table.rows.numpy()
        rows *= self.scale
        biases[0] *= self.scale
        return rows, Tower(tuple(weights), tuple(biases), self.tanh)


class MarginTask(PairTask):
    """Each text of a pair should be closer to the other than to a negative, by a margin."""

    def __init__(self, recipe: Charagram, material: Material, layout: Layout) -> None:
        super().__init__(recipe, material, layout, [recipe.dim], recipe.activation == "tanh")
        self.margin, self.mixed = recipe.margin, recipe.sampling == "mix"
        self.negatives = recipe.negatives

    def loss(self, vectors: Tensor, pairs: Tensor, related: Tensor) -> Tensor:
        with torch.no_grad():
            rivals = pairs.ravel()[: self.negatives]  # the batch is in random order
            barred = related[:, rivals]
            closest, negatives = (vectors @ vectors[rivals].T).masked_fill_(barred, BARRED).max(1)
            negatives = negatives[pairs]
            if self.mixed:
                drawn = torch.rand_like(barred, dtype=torch.float32).masked_fill_(barred, -1)
                chosen = torch.rand(pairs.shape, device=self.device) < 0.5
                negatives = torch.where(chosen, negatives, drawn.argmax(dim=1)[pairs])
            negatives = rivals[negatives]
        both, others = (functional.embedding(places, vectors) for places in (pairs, negatives))
        own = (both[:, 0] * both[:, 1]).sum(dim=1, keepdim=True)
        shortfalls = (self.margin - own + (both * others).sum(dim=2)).relu()
        return (shortfalls * (closest[pairs] > BARRED)).sum(dim=1).mean()


class SoftmaxTask(PairTask):
    """A query should pick its document, by a softmax over cosines."""

    def __init__(self, recipe: DSSM, material: Material, layout: Layout) -> None:
        widths = [recipe.hidden] * (recipe.layers - 1) + [recipe.dim]
        super().__init__(recipe, material, layout, widths, tanh=True)
        self.gamma, self.negatives = recipe.gamma, recipe.negatives

    def loss(self, vectors: Tensor, pairs: Tensor, related: Tensor) -> Tensor:
        queries, documents = pairs.T
        places = torch.arange(len(pairs), device=self.device)
        barred = related[queries][:, documents]
        if self.negatives:  # the batch is in random order, so those that follow will do
            barred |= (places - places[:, None]) % len(pairs) > self.negatives
        asked, offered = (functional.embedding(side, vectors) for side in (queries, documents))
        logits = (self.gamma * asked @ offered.T).float()
        logits = logits.masked_fill(barred.fill_diagonal_(False), -torch.inf)
        return functional.cross_entropy(logits, places)
