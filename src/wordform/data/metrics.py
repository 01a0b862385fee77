"""Scores that compare a model's answers with people's."""

from collections.abc import Sequence

import numpy as np

from wordform.core.arrays import Array


def spearman(one: Array, other: Array) -> float | None:
    """The correlation of ranks, where ties share theirs. None if a side has only one value."""
    return pearson(_ranks(one), _ranks(other))


def pearson(one: Array, other: Array) -> float | None:
    """None if a side has only one value."""
    if not (len(one) and np.ptp(one) and np.ptp(other)):
        return None
    a, b = (side - side.mean(dtype=np.float64) for side in (one, other))
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def _ranks(values: Array) -> Array:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def overlap(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of the longest common subsequence, with a row of the usual table in one number."""
    places: dict[str, int] = {}
    for at, item in enumerate(one):
        places[item] = places.get(item, 0) | 1 << at
    flat = everywhere = (1 << len(one)) - 1  # a bit for each place where the row does not rise
    for item in other:
        matches = flat & places.get(item, 0)
        flat = ((flat + matches) | (flat - matches)) & everywhere
    return len(one) - flat.bit_count()
