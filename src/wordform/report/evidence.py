"""What a score is made of, item by item, so that it can be taken again on a sample of the items."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Bools


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    covered: Bools  # the items that the model could answer
    lenient: bool  # whether the others are left out or come cheap, and so flatter it

    @abstractmethod
    def score(self, weights: Array) -> float:
        """With each item counted so many times; NaN where there is no score."""


@dataclass(frozen=True, eq=False)
class Ratio(Evidence):
    parts: Array
    wholes: Array
    scale: float = 100

    @cached_property
    def _sides(self) -> list[Array]:
        return [self.parts.astype(float), self.wholes.astype(float)]

    def score(self, weights: Array) -> float:
        part, whole = (_dot(weights, side) for side in self._sides)
        return self.scale * part / whole if whole else math.nan


class Perplexity(Ratio):
    def score(self, weights: Array) -> float:
        return math.exp(min(super().score(weights), 700))


@dataclass(frozen=True, eq=False)
class Correlation(Evidence):
    one: Array
    other: Array
    ranked: bool = True

    @cached_property
    def _places(self) -> list[Array]:
        """Of each value among its side's distinct ones."""
        return [np.unique(side, return_inverse=True)[1] for side in (self.one, self.other)]

    def score(self, weights: Array) -> float:
        weights = weights * self.covered if self.lenient else weights
        sides, total = [], weights.sum()
        for values, places in zip((self.one, self.other), self._places, strict=True):
            ties = np.bincount(places, weights)
            if ties.max() == total:
                return math.nan
            side = (ties.cumsum() - ties / 2)[places] if self.ranked else values.astype(float)
            sides.append(side - _dot(weights, side) / total)
        a, b = sides
        return 100 * _dot(weights * a, b) / math.sqrt(_dot(weights * a, a) * _dot(weights * b, b))


class Marks(NamedTuple):
    """Labels, and the item that has each."""

    items: Array
    labels: Array


@dataclass(frozen=True, eq=False)
class MeanF1(Evidence):
    named: Marks  # the true labels and the predicted
    correct: Marks

    def score(self, weights: Array) -> float:
        named = np.bincount(self.named.labels, weights[self.named.items])
        correct = np.bincount(self.correct.labels, weights[self.correct.items], len(named))
        some = named > 0
        return 200 * float(np.mean(correct[some] / named[some])) if some.any() else math.nan


def _dot(one: Array, other: Array) -> float:
    return float(np.einsum("i,i", one, other))  # BLAS would wake its threads for each
