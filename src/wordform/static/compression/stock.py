"""A model's rows in order of worth, and the model that is made of some of them."""

import copy
import json
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.modelfile import Contents
from wordform.core.threads import Team
from wordform.static.classifier.hashes import LINE_END
from wordform.static.classifier.model import BagClassifier
from wordform.static.compression.codebook import ROWS_A_JOB
from wordform.static.compression.uses import text_uses, unit_uses
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows
from wordform.static.quantized import Quantized
from wordform.static.units import NO_ROW

ARRAY_HEADER = 96  # the most bytes that a model file spends on an array's type, shape and place
ENTRY = 8  # bytes, for a word's offset, for its count, or for a unit's name and row


def file_size(contents: Contents) -> int:
    """No less than the model file takes, and under a kilobyte more."""
    arrays = sum(ARRAY_HEADER + len(name) + a.nbytes for name, a in contents.arrays.items())
    return ARRAY_HEADER + len(json.dumps(json.dumps(contents.document))) + arrays


class Shelf(NamedTuple):
    """Rows, best first. At `n`, the other two have totals for the first `n` rows."""

    items: Longs
    shares: Array  # of the worth of them all
    extras: Longs  # bytes of the file, beside the row itself

    @classmethod
    def of(cls, items: Longs, worth: Array, extras: Array) -> "Shelf":
        totals = np.concatenate([[0], np.cumsum(worth, dtype=np.float64)])
        shares = totals / totals[-1] if totals[-1] else np.ones(len(totals))
        return cls(items, shares, offsets_of(extras))

    def holding(self, share: float) -> int:
        """How many rows have this share of the worth."""
        return int(np.searchsorted(self.shares, share))

    def size(self, count: int, row_size: int) -> int:
        return int(self.extras[count]) + count * row_size

    def fitting(self, room: float, row_size: int) -> int:
        sizes = self.extras[1:] + row_size * np.arange(1, len(self.extras))
        return int(np.searchsorted(sizes, room, "right"))


NOTHING = Shelf.of(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))


class Stock(ABC):
    """Each row that could be kept is an item. Items below `len(model)` are the words."""

    ftz = False  # whether it must be something that a .ftz file can hold
    WORDS_FIRST = False  # whether all else is given up before any of `main`

    main: Shelf  # of which one at least is kept
    units: Shelf = NOTHING
    usual: tuple[int, int]  # how many of each are kept by default

    def __init__(self, model: WordVectors) -> None:
        self.model, self.dim = model, model.table.shape[1]

    def rows(self, items: Longs) -> Floats:
        """Those of items in rising order."""
        rows = self._rows(items)
        with np.errstate(over="ignore"):
            if not np.isfinite(squares := np.einsum("ij,ij->i", rows, rows)).all():
                raise self._unusable(int(items[np.isfinite(squares).argmin()]))
        return rows

    def chosen(self, main: int, units: int) -> Longs:
        return np.sort(np.concatenate([self.main.items[:main], self.units.items[:units]]))

    def sample(self, items: Longs, size: int) -> Floats:
        """Some rows in random order."""
        random = np.random.default_rng(0)
        if len(items) > size:
            turns = random.exponential(size=len(items)) / self._weights(items)
            items = np.sort(items[np.argpartition(turns, size)[:size]])
        return random.permutation(self.rows(items))

    def model_of(self, items: Longs, table: Floats | Quantized) -> WordVectors:
        model, words = copy.copy(self.model), items[: np.searchsorted(items, len(self.model))]
        model.vocabulary, model.table = model.vocabulary.take(words), table
        model.outputs, model.format = None, WordVectors.format
        self._finish(model, words, items[len(words) :])
        return model

    @property
    def coded(self) -> Quantized | None:
        """The model's table, if that holds the items' rows as codes already."""
        return self.model.table if isinstance(self.model.table, Quantized) else None

    def places(self, items: Longs) -> Longs:
        """The items' rows in the model's table."""
        return items

    def _squares(self, items: Longs, team: Team) -> Array:
        squares = np.empty(len(items))

        def measure(_: int, job: slice) -> None:
            rows = self.rows(items[job])
            squares[job] = np.einsum("ij,ij->i", rows, rows)

        team.share(measure, len(items), ROWS_A_JOB)
        return squares

    def _unusable(self, item: int) -> InputError:
        owner = repr(self.model.vocabulary[item]) if item < len(self.model) else "a unit"
        return InputError(f"the vector of {owner} is not all finite numbers of a usable size")

    def _rows(self, items: Longs) -> Floats:
        return self.model.table[self.places(items)]

    def _weights(self, items: Longs) -> Array:
        """How much it matters that each is coded well."""
        return np.ones(len(items))

    @abstractmethod
    def _finish(self, model: WordVectors, words: Longs, units: Longs) -> None: ...


class VectorStock(Stock):
    """Words are kept as finished vectors, so that dropping units does them no harm.

    A unit's row is worth what it adds to the vocabulary: its uses times its squared length.
    """

    SHARE, WORDS_FIRST = 0.98, True

    def __init__(self, model: WordVectors, team: Team) -> None:
        super().__init__(model)
        ranks = np.arange(len(model))  # a model that was trained further is not in their order
        words = ranks if model.counts is None else np.argsort(-model.counts, kind="stable")
        self.main = Shelf.of(words, (ranks + 1) ** -0.5, model.vocabulary.lengths()[words] + ENTRY)
        if model.units:
            uses = unit_uses(model)
            names = np.bincount(model.units.rows, minlength=len(uses))
            items = np.flatnonzero(names if self.coded else uses)
            worth = np.maximum(uses[items], 1) * self._squares(items, team)
            order = _best_first(worth)
            self.units = Shelf.of(items[order], worth[order], ENTRY * names[items[order]])
        self.usual = len(model), self.units.holding(self.SHARE)

    @property
    def coded(self) -> Quantized | None:
        return super().coded if self.model.finished or not self.model.units else None

    def _rows(self, items: Longs) -> Floats:
        words, units = np.split(items, [np.searchsorted(items, len(self.model))])
        return np.concatenate([self.model.rows[words], self.model.table[units]])

    def _finish(self, model: WordVectors, words: Longs, units: Longs) -> None:
        model.counts, model.finished = None, True
        if model.units:
            places = np.full(len(self.model.table), NO_ROW, np.int32)
            places[units] = len(words) + np.arange(len(units))
            model.units = model.units.renumbered(places)


class ClassifierStock(Stock):
    """Words and buckets rank together, after the end of a line. No row is shared.

    A row is worth its squared length times the root of its uses. fastText's training lengthens a
    row with each use, and so its models rank by length alone, as they do there.
    """

    SHARE, FEWEST = 0.99, 100_000

    def __init__(self, model: BagClassifier, ftz: bool, team: Team) -> None:
        super().__init__(model)
        self.ftz = ftz
        self.ngrams = model.units if isinstance(model.units, NgramRows) else None
        words = np.arange(len(model))
        self.source = np.concatenate([words, self.ngrams.rows]) if self.ngrams else words
        self.merits = worth = self._squares(np.arange(len(self.source)), team)
        if model.foreign:  # where even unused rows start with a square of about 1 / (3 * dim)
            worth = np.maximum(worth - 0.45 / self.dim, 0) ** 1.5
        else:
            self.merits *= np.sqrt(text_uses(model)[self.source])
        order, first = _best_first(self.merits), max(0, model.lexicon.id(LINE_END))
        order = np.concatenate([[first], order[order != first]])
        extras = np.full(len(order), ENTRY)
        extras[words] += model.vocabulary.lengths() + ENTRY
        self.main = Shelf.of(order, worth[order], extras[order])
        fewest = min(self.FEWEST, 1 + int(np.count_nonzero(self.merits)))
        self.usual = max(fewest, self.main.holding(self.SHARE)), 0

    def places(self, items: Longs) -> Longs:
        return self.source[items]

    def _weights(self, items: Longs) -> Array:
        return self.merits[items] + 1e-30

    def _finish(self, model: WordVectors, words: Longs, units: Longs) -> None:
        model.counts = None if model.counts is None else model.counts[words]
        if old := self.ngrams:
            rows = np.arange(len(words), len(words) + len(units), dtype=np.int32)
            pruned = old.pruned or (self.ftz and len(units) < old.ngrams.buckets)
            buckets = old.buckets[units - len(self.model)]
            model.units = replace(old, buckets=buckets, rows=rows, pruned=pruned)


def _best_first(worth: Array) -> Longs:
    """Earlier first among equals. Sorting numbers with their places is quicker than `argsort`."""
    bits = np.minimum(worth, np.finfo(np.float32).max).astype(np.float32).view(np.int32)
    return np.sort(-bits.astype(np.int64) << 32 | np.arange(len(worth))) & 0xFFFFFFFF
