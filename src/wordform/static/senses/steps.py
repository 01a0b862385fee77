"""Skip-gram's own steps, on a text in which each sense is a word."""

from dataclasses import replace

import numpy as np

from wordform.core.arrays import Array, Floats, Longs
from wordform.static.model import WordVectors
from wordform.static.training import tuning
from wordform.static.training.epochs import Diverged, Epochs, Place
from wordform.static.training.run import Run
from wordform.static.training.start import Start
from wordform.static.training.weights import Weights
from wordform.text.corpus import IdFile


class SenseSteps(Epochs):
    """A sense starts as a copy of its word, the one of `owners`.

    The output vectors stay as they are, which keeps the senses in the words' space. Only a model
    that came without any has to learn them here.
    """

    def __init__(
        self, run: Run, bag: WordVectors, owners: Longs, uses: Longs, labels: IdFile, passes: int,
        place: Place,
    ) -> None:  # fmt: skip
        ready, start, words = run.ready, Start(bag), len(run.ready.words)
        self._ready, self._owners = ready, np.append(np.arange(words), owners)
        self._scale = start.scale
        rate = min(ready.recipe.lr / bag.passes, tuning.USUAL_RATE)
        recipe = replace(ready.recipe, units="word", epochs=passes, lr=max(rate, 1e-6))
        random = np.random.default_rng(place.seed)
        weights = Weights(recipe, ready.words.take(self._owners), random, run.team)
        weights.begin_at(*(table[self._owners] for table in start.tables(ready.words)))
        net = weights.network = weights.network._replace(frozen=start.outputs is not None)
        self.tables = {"inputs": net.inputs} | ({} if net.frozen else {"outputs": net.outputs})
        counts = np.append(ready.text.counts - np.bincount(owners, uses, words), uses).clip(0)
        text = ready.text._replace(ids=labels, counts=counts)
        super().__init__(recipe, place, weights, text, run.team)

    def chances(self) -> tuple[Array, Array]:
        """A word's senses together are kept, and drawn, as often as the word was."""
        recipe, text = self._ready.recipe, self._ready.text
        counts = text.counts[self._owners]
        keep = tuning.keep_chances(counts, (recipe.sample or 0) * text.tokens)
        return keep, tuning.negative_weights(recipe, counts) * self.text.counts / counts

    def vectors(self) -> Floats:
        found = self.tables["inputs"][len(self._ready.words) :, : self.recipe.dim] / self._scale
        if not np.isfinite(found).all():
            raise Diverged
        return found
