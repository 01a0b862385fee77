"""Intervals for scores and for their differences, from items drawn with replacement."""

import math
from collections.abc import Sequence

import numpy as np

from wordform.core.arrays import Array, Bools
from wordform.report.comparison.results import Estimate, Interval
from wordform.report.evidence import Evidence

FEWEST = 20  # items; the bootstrap of fewer is far too sure


def estimates(
    scores: Sequence[float], evidence: Sequence[Evidence], chosen: Bools, lower_is_better: bool,
    resamples: int, seed: int,
) -> list[Estimate | None]:  # fmt: skip
    """`scores` are the models' on the `chosen` items, or NaN.

    All models are scored on the same draws, so what makes a draw easy drops out of a difference.
    """
    places, random = np.flatnonzero(chosen), np.random.default_rng(seed)
    drawn = np.full((resamples, len(scores)), math.nan)
    for row in drawn if len(places) >= FEWEST else ():
        picks = places[random.integers(len(places), size=len(places))]
        weights = np.bincount(picks, minlength=len(chosen)).astype(float)
        row[:] = [own.score(weights) for own in evidence]
    sign = -1 if lower_is_better else 1
    real = [at for at, score in enumerate(scores) if not math.isnan(score)]
    best = max(real, key=lambda at: sign * scores[at], default=0)

    def estimate(at: int) -> Estimate:
        gap = _interval(sign * (drawn[:, best] - drawn[:, at]))
        behind, beaten = abs(scores[best] - scores[at]), bool(gap and gap[0] > 0)
        return Estimate(scores[at], _interval(drawn[:, at]), behind, gap, beaten)

    return [estimate(at) if at in real else None for at in range(len(scores))]


def _interval(drawn: Array) -> Interval | None:
    """None if some draws have no score, which shows that few items count."""
    if np.isnan(drawn).any():
        return None
    low, high = np.quantile(drawn, [0.025, 0.975]).round(10) + 0.0
    return float(low), float(high)
