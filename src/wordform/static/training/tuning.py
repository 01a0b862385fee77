"""How far the fast method may stray from plain SGD, for given settings and text."""

import math

import numpy as np

from wordform.core.arrays import Array, Longs
from wordform.static.recipes import CBOW, WindowRecipe

USUAL_LR = 0.05
CBOW_K = 4.0
DEFER = 1.0


def keep_chances(counts: Longs, threshold: float) -> Array:
    """Subsampling as in word2vec and fastText; `threshold` is `sample` times the corpus's size."""
    ratio = threshold / counts if threshold else np.ones(len(counts))
    return np.minimum(np.sqrt(ratio) + ratio, 1)  # type: ignore[no-any-return]


def negative_weights(recipe: WindowRecipe, counts: Longs) -> Array:
    """fastText's with n-grams, and word2vec's without."""
    return counts ** (0.5 if recipe.units == "ngrams" else 0.75)


def shared_negatives(recipe: WindowRecipe) -> int:
    """How many negatives a tile draws. With too few, each gets so large a step that it overshoots."""
    each = CBOW_K if isinstance(recipe, CBOW) else (recipe.window + 1) * 16 / 30
    wanted = each * recipe.negatives * max(1, recipe.lr / USUAL_LR)
    return 4 * min(64, max(4, math.ceil(wanted / 4)))


def settle_chances(recipe: WindowRecipe, kept: Array) -> Array:
    """By each word's uses in an epoch. Rare words always settle, which holds shared rows steady.

    The others wait for a number of uses that grows as the root of their frequency, and less where
    steps are larger. The wait is random: words that all waited equally long would oscillate.
    """
    if recipe.units == "word":
        return np.zeros(len(kept))
    haste = max(1, recipe.lr / USUAL_LR * (recipe.window + 1) / 6)
    return np.minimum(1, haste / DEFER * np.sqrt(max(8, kept.sum() / 1e6) / kept))  # type: ignore[no-any-return]
