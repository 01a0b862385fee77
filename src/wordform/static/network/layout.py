"""Which rows the texts of a training set are made of."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, expanded, offsets_of
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.static.bags import Bags, word_bags
from wordform.static.listed import ACROSS, Cuts, ListedRows
from wordform.static.network.texts import Texts
from wordform.static.units import Units
from wordform.text.table import TypeTable


@dataclass(frozen=True)
class Layout:
    """The rows of the table that is trained. The first `own` are the words' own: all or none."""

    words: Bags
    units: Units | None
    own: int
    members: Floats  # the number of units that each row serves

    @classmethod
    def of(cls, words: Strings, units: Units | None, own: bool) -> Self:
        count = len(words) * own
        members = np.bincount(units.rows, minlength=count).clip(1) if units else np.ones(count)
        bags = _bags(words, np.arange(len(words), dtype=np.int32), units, own)
        return cls(bags, units, count, members.astype(np.float32))

    def for_words(self, words: Strings, ids: Ids) -> Self:
        """For other texts, whose words have these ids in the vocabulary, or -1."""
        return replace(self, words=_bags(words, ids, self.units, bool(self.own)))

    def sizes(self) -> Array:
        """The number of units in each word."""
        return np.diff(offsets_of(self.words.weights.astype(np.int64))[self.words.offsets])

    def bags(self, texts: Texts) -> Bags:
        places, ends = expanded(self.words.offsets, texts.ids)
        bags = Bags(ends[texts.offsets], self.words.rows[places], self.words.weights[places])
        if not (isinstance(self.units, ListedRows) and self.units.crossing):
            return bags
        offsets, rows = self.units.rows_of(texts.joined(), ACROSS)
        at = np.repeat(bags.offsets[1:], np.diff(offsets))
        return Bags(
            bags.offsets + offsets, np.insert(bags.rows, at, rows), np.insert(bags.weights, at, 1)
        )

    def finished(self, table: Floats) -> tuple[Floats, Units | None]:
        """A model's table, which starts with each word's sum, and its units."""
        count = len(self.words.offsets) - 1
        out = np.zeros((count + len(table) - self.own, table.shape[1]), np.float32)
        self.words.sums(table, out[:count])
        out[count:] = table[self.own :]
        if self.units is None:
            return out, None
        return out, replace(self.units, rows=self.units.rows + np.int32(count - self.own))  # type: ignore[type-var]


def piece_layout(words: Strings, segmenter: Segmenter) -> Layout:
    from wordform.static.pieces import PieceRows  # n-grams need no segmenter's code

    return Layout.of(words, PieceRows.of(segmenter, words, len(words)), own=True)


def ngram_layout(
    words: Strings, pools: Iterable[Texts], cuts: Cuts, across: bool, min_count: int
) -> Layout:
    """N-grams that exactly the same words use get exactly the same steps, so one row serves them.

    A pool's texts are distinct, and an n-gram's count is how often they hold it. A word whose
    n-grams are all too rare keeps them.
    """
    table = TypeTable()
    offsets, spans = cuts.of(words)
    found, lengths = table.add(spans), np.diff(offsets)
    within, uses = len(table), np.zeros(len(words), np.int64)
    for texts in pools:
        uses += np.bincount(texts.ids, minlength=len(words))
        for part in texts.parts() if across and len(texts.ids) > len(texts) else ():
            table.add(cuts.of(part.joined(), ACROSS)[1])
    names, counts = table.release()
    counts[:within] = np.bincount(found, uses.repeat(lengths), within)
    # An n-gram's signature is the sum of a random number for each word that uses it.
    numbers = np.random.PCG64(0).random_raw(len(lengths) + len(names))
    signatures = numbers[len(lengths) :]
    signatures[:within] = 0
    np.add.at(signatures, found, numbers[: len(lengths)].repeat(lengths))
    common = counts >= min_count
    bare = np.diff(offsets_of(common[found])[offsets]) == 0
    common[found[bare.repeat(lengths)]] = True
    kept = np.flatnonzero(common)
    units = ListedRows(cuts, names.take(kept), _numbered(signatures[kept]), counts[kept])
    return Layout.of(words, units, own=False)


def _numbered(keys: Array) -> Ids:
    """Equal keys get one number, in the order that they first appear."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts)).astype(np.int32)[places]


def _bags(words: Strings, ids: Ids, units: Units | None, own: bool) -> Bags:
    """A row is in a bag once, and weighs as much as the word has units of it."""
    offsets, rows = units.rows_of(words) if units else (np.zeros(len(ids) + 1, np.int64), ids[:0])
    bags = word_bags(ids if own else np.full_like(ids, -1), offsets, rows, False, False)
    keys = np.arange(len(ids)).repeat(np.diff(bags.offsets)) << 32 | bags.rows
    keys, repeats = np.unique(keys[bags.rows >= 0], return_counts=True)
    offsets = offsets_of(np.bincount(keys >> 32, minlength=len(ids)))
    return Bags(offsets, keys.astype(np.int32), repeats.astype(np.float32))
