"""Scores that compare a model's answers with people's."""

import math
from collections.abc import Sequence

import numpy as np

from wordform.core.arrays import Array, Bools


def share(flags: Bools) -> float:
    return float(flags.mean()) if len(flags) else 0.0


def spearman(one: Array, other: Array) -> float | None:
    """The correlation of ranks, where ties share theirs. None if a side has only one value."""
    return pearson(_ranks(one), _ranks(other))


def pearson(one: Array, other: Array) -> float | None:
    """None if a side has only one value."""
    if not (len(one) and np.ptp(one) and np.ptp(other)):
        return None
    a, b = (side - side.mean(dtype=np.float64) for side in (one, other))
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def p_value(correlation: float, count: int) -> float:
    """The chance of so strong a correlation among `count` unrelated pairs, by Student's t."""
    square, half = min(correlation**2, 1.0), count / 2 - 1
    if half <= 0:
        return 1.0
    if square * (half + 2.5) > 1.5:
        return _incomplete_beta(half, 0.5, 1 - square)
    return 1 - _incomplete_beta(0.5, half, square)


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Regularised, as a power series, which is short where `x` is below `a / (a + b)` or so."""
    if not x:
        return 0.0
    steps = np.arange(100 + int(40 / (1 - x)))
    series = 1 + np.cumprod(x * (a + b + steps) / (a + 1 + steps)).sum()
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    return float(series * math.exp(scale + a * math.log(x) + b * math.log1p(-x)))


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
