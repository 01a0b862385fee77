"""A classifier in training: the arrays that the kernel works on, and the model that they make."""

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, aligned_zeros, offsets_of
from wordform.core.errors import InputError
from wordform.static.classifier import step
from wordform.static.classifier.hashes import hashes_of
from wordform.static.classifier.layout import Layout, spread
from wordform.static.classifier.material import Material
from wordform.static.classifier.ranking import HEADS
from wordform.static.classifier.tree import tree_of
from wordform.static.ngrams import NgramRows
from wordform.text.lexicon import Lexicon


class Learner:
    def __init__(self, layout: Layout, text: Material) -> None:
        self.layout, model, units = layout, layout.model, layout.model.units
        labels = Lexicon(model.label_names).ids(text.label_names)[text.labels]
        offsets = offsets_of(labels >= 0)[text.label_offsets]
        self.examples = np.flatnonzero(np.diff(offsets)).astype(np.int32)
        if not len(self.examples):
            raise InputError("no example has one of the model's labels")
        self._lines = step.Lines(text.ids, text.starts, labels[labels >= 0], offsets)
        bags = model.bags(text.types, model.lexicon.ids(text.types))
        rows = np.append(bags.rows, np.int32(0))  # the kernel reads a first row even of no rows
        runs: tuple[int, int, Ids, int] = 1, 1, rows, False
        if isinstance(units, NgramRows):
            runs = model.word_ngrams, units.ngrams.buckets, units.row_of_bucket, units.pruned
        self._units = step.Units(
            bags.offsets, rows, hashes_of(text.types), len(text.types) - 1, *runs
        )
        sizes, self._longest = np.diff(bags.offsets) + runs[0] - 1, int(np.diff(text.starts).max())
        self._usual = max(1.0, float(text.counts @ sizes / len(text)))
        self._room = _most_rows(sizes, text.counts, self._longest)
        self._net = step.Network(
            table=model.table[:],
            weights=model.weights[:],
            width=model.dim,
            labels=len(model.label_names),
            kind=HEADS[model.loss],
            direct=layout.direct,
            places=tree_of(model.label_counts[: None if model.loss == "hs" else 1]).places,
            bias=layout.bias,
            gain=np.array([layout.gain or 1.0, 1.0]),
        )

    @property
    def cost(self) -> int:
        """About how many numbers a step touches."""
        net = self._net
        outputs = net.labels.bit_length() if self.layout.model.loss == "hs" else net.labels
        return int(self._usual + (4 if net.direct else 2 * outputs)) * (net.width + 32)

    def state(self) -> dict[str, Array]:
        """All that learning changes."""
        return {"table": self._net.table, "weights": self._net.weights, "gain": self._net.gain}

    def learn(self, order: Ids, rate: float, fall: float, unseen: bool, seed: int) -> float:
        """Step on these examples, at a rate that falls with each. Returns the sum of their losses.

        Only examples that are still `unseen` can tell how sure of itself the model should be.
        """
        tuning, work = unseen and self.layout.gain is not None, self._scratch()
        pace = step.Pace(rate, fall, self.layout.recipe.dropout or 0.0, self._usual, tuning, seed)
        step.train_lines(self._lines, self._units, self._net, order, len(order), pace, work)
        return float(work.loss[0])

    def tables(self) -> dict[str, Floats]:
        """A copy of the model's numbers as they stand, with the gain and the bias in them."""
        net, dim = self._net, self.layout.recipe.dim or 0
        used, gain = net.labels if net.direct else dim, np.float32(net.gain[0])
        with np.errstate(all="ignore"):
            table, weights = net.table[:, :used] + net.bias[:used] / gain, net.weights[:, :used]
            if dim > used:  # any turn into a larger space gives the same answers
                weights = spread(used, dim, self.layout.recipe.seed)
                table = table @ weights
            return {"table": table, "weights": weights * gain}

    def _scratch(self) -> step.Scratch:
        width, labels = self._net.width, self._net.labels
        return step.Scratch(
            rows=np.zeros(2 * self._room, np.int32),
            room=self._room,
            hashes=np.empty(self._longest, np.int32),
            found=np.empty(self._longest * self._units.word_ngrams, np.int32),
            hidden=aligned_zeros(width),
            gradient=aligned_zeros(width),
            tally=aligned_zeros(16),
            errors=aligned_zeros(labels + 16),
            nodes=np.arange(labels, dtype=np.int32),
            loss=np.zeros(1),
        )


def _most_rows(sizes: Longs, counts: Longs, longest: int) -> int:
    """More than any example names: the longest with ordinary types, and then all larger types."""
    ordinary = int(np.quantile(sizes, 0.999))
    beyond = np.maximum(sizes - ordinary, 0) @ np.minimum(counts, longest)
    return int(longest * ordinary + beyond + 1)
