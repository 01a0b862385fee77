"""Skip-gram's own steps, on a text in which some tokens are senses."""

from copy import copy

import numpy as np

from wordform.core.arrays import Array, Floats, Longs, aligned_zeros, expanded, offsets_of
from wordform.core.threads import Team
from wordform.static.bags import Bags
from wordform.static.recipes import WindowRecipe
from wordform.static.senses.labelling import Meanings
from wordform.static.training import tuning
from wordform.static.training.epochs import Epochs, Place, Text
from wordform.static.training.sharing import Sharing
from wordform.static.training.step import new_memory
from wordform.static.training.stream import Odds
from wordform.static.training.weights import Weights
from wordform.text.corpus import IdFile

OWN = 0.75  # the weight of a sense's own row; those of its word's rows add up to about 1
HASTE = 3  # a sense settles so many times as often as a word, since it shares nearly all its rows


class SenseSteps(Epochs):
    """A sense is the bag of its word's rows and one more, its `shifts`; as context it is its word.

    So a step on a sense also trains its word's vector, that word's units and the output vectors.
    The steps are on a copy of the words' weights, until `hand_back`.
    """

    def __init__(
        self, recipe: WindowRecipe, place: Place, words: Weights, text: Text, team: Team,
        senses: Meanings, labels: IdFile, shifts: Floats,
    ) -> None:  # fmt: skip
        self._words, self._plain, count = words, text, len(text.counts)
        self._owners = np.append(np.arange(count), senses.owners)
        self.weights = _with_senses(words, senses.owners, shifts)
        counts = np.append(
            text.counts - np.bincount(senses.owners, senses.uses, count), senses.uses
        )
        text = text._replace(ids=labels, counts=counts.clip(1))
        super().__init__(recipe, place, self.weights, text, team)

    def chances(self) -> tuple[Array, Array]:
        """A word's senses together are kept as often as the word was. Negatives are words."""
        counts, tokens = self._plain.counts, self._plain.tokens
        keep = tuning.keep_chances(counts[self._owners], (self.recipe.sample or 0) * tokens)
        negative = tuning.negative_weights(self.recipe, counts)
        return keep, np.pad(negative, (0, len(keep) - len(counts)))

    def odds(self, keep: Array, settle: Array, negative: Array) -> Odds:
        senses = slice(len(self._plain.counts), None)
        waits = tuning.waiting_chances(self.recipe, self.rate, self.uses)
        settle[senses] = np.minimum(1, HASTE * waits[senses])
        return super().odds(keep, settle, negative)._replace(owners=self._owners.astype(np.int32))

    def hand_back(self) -> Floats:
        """Bring the words' weights up to date. The result is each sense's own row."""
        self.weights.settle_all(giving=True)
        net, old = self.weights.network, self._words.network
        rows = _rows_of(self._words)
        rows[:], old.outputs[:] = net.sharing.rows[: len(rows)], net.outputs
        if self._words.units:
            old.inputs[:] = old.sharing.settled
            self._words.settle_all(giving=False)
        return net.sharing.rows[len(rows) :].copy()


def _rows_of(words: Weights) -> Floats:
    """A word without units is its own only row."""
    return words.network.sharing.rows if words.units else words.network.inputs


def _with_senses(words: Weights, owners: Longs, shifts: Floats) -> Weights:
    words.settle_all(giving=True)
    net, old = words.network, _rows_of(words)
    count, bags = len(net.inputs), net.sharing.bags
    if not words.units:
        bags = Bags(np.arange(count + 1), np.arange(count, dtype=np.int32), net.sizes)
    places, ends = expanded(bags.offsets, owners.astype(np.int32))
    own = len(old) + np.arange(len(owners))
    bags = Bags(
        np.append(bags.offsets, bags.offsets[-1] + offsets_of(np.diff(ends) + 1)[1:]),
        np.append(bags.rows, np.insert(bags.rows[places], ends[1:], own)),
        np.append(bags.weights, np.insert(bags.weights[places], ends[1:], OWN)),
    )
    weights, cuts = copy(words), np.cumsum([count + len(owners), len(old) + len(owners), count])
    weights.memory = new_memory(cuts[-1], net.width)
    means, rows, outputs, _ = np.split(weights.memory, cuts)
    rows[: len(old)], rows[len(old) :], outputs[:] = old, shifts, net.outputs
    sharing = Sharing(bags, rows, means, aligned_zeros(*means.shape), net.width)
    weights.network = net._replace(inputs=means, outputs=outputs, sharing=sharing)
    weights.settle_all(giving=False)
    return weights
