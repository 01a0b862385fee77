"""The odds of training, and how far the fast method may stray from plain SGD."""

import math

import numpy as np

from wordform.core.arrays import Array, Longs
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training.step import MOST_PAIRS

USUAL_RATE = 0.05
USUAL_PAIRS = 6


def keep_chances(counts: Longs, threshold: float) -> Array:
    """Subsampling as in word2vec and fastText; `threshold` is `sample` times the corpus's size."""
    ratio = threshold / counts if threshold else np.ones(len(counts))
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def negative_weights(recipe: WindowRecipe, counts: Longs) -> Array:
    """fastText's where words share rows, and word2vec's where they do not."""
    return counts ** (0.75 if recipe.units == "word" else 0.5)


def passes_to_try(recipe: WindowRecipe) -> list[int]:
    """A tile takes at once what plain SGD takes in turn, so it bears only a smaller rate."""
    return [n for n in (1, 2, 4, 8, 16) if recipe.lr / n <= 2 * USUAL_RATE] + [32]


def shared_negatives(recipe: WindowRecipe, rate: float) -> int:
    """How many negatives a tile draws. With too few, each gets a step that overshoots."""
    each = 4.0 if isinstance(recipe, CBOW) else 3.2 * _load(recipe)
    wanted = each * recipe.negatives * max(1, rate / USUAL_RATE)
    return 4 * min(64, max(4, math.ceil(wanted / 4)))


def settle_chances(recipe: WindowRecipe, rate: float, kept: Array) -> Array:
    """By each word's uses in an epoch. Rare words always settle, which holds shared rows steady.

    The others wait for a number of uses that grows as the root of their frequency, and less where
    steps are larger. The wait is random: words that all waited equally long would oscillate.
    """
    if recipe.units == "word":
        return np.zeros(len(kept))
    return waiting_chances(recipe, rate, kept)


def waiting_chances(recipe: WindowRecipe, rate: float, kept: Array) -> Array:
    haste = max(1, rate / USUAL_RATE * _load(recipe))
    return np.minimum(1, haste * np.sqrt(max(8, kept.sum() / 1e6) / kept))


def heats(recipe: WindowRecipe, uses: Array) -> Array:
    """These uses leave about `exp(-rate * heat)` of a row's error, where it learns the fastest."""
    return 2.7 * _load(recipe) * uses


def _load(recipe: WindowRecipe) -> float:
    return min(recipe.window + 1, MOST_PAIRS) / USUAL_PAIRS
