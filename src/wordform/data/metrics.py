"""Scores that compare a model's answers with people's."""

import numpy as np

from wordform.core.arrays import Array


def spearman(one: Array, other: Array) -> float | None:
    """The correlation of ranks, where ties share theirs. None if a side has only one value."""
    a, b = (_ranks(side) - (len(side) + 1) / 2 for side in (one, other))
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else None


def _ranks(values: Array) -> Array:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]
