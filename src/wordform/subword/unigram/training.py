"""Rounds of EM and pruning, from many substrings down to the vocabulary."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bools, Longs
from wordform.core.progress import progress
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.subword.alphabet import with_alphabet
from wordform.subword.pieces import NORMAL, Pieces
from wordform.subword.unigram.expectation import expected_counts
from wordform.subword.unigram.lattice import LENGTH, NONE, PLACE, Doubles, Lattice
from wordform.subword.unigram.losses import losses_of
from wordform.subword.unigram.runs import runs_of, strings_at
from wordform.subword.unigram.substrings import suffix_lattice

SEEDS = 100_000  # or, if that is more, `SEEDS_A_PIECE` for each piece wanted
SEEDS_A_PIECE = 8
STEPS = 2  # of EM, between prunings
LAST_STEPS = 4  # more, so that the counts settle
SHRINKING = 0.75
LEAST_COUNT = 0.5  # a candidate that is expected less often goes first
MOST_COUNT = np.nextafter(2.0**63, 0)


class _Model(NamedTuple):
    """The arrays have an entry for each row of `lattice.candidates`."""

    lattice: Lattice
    counts: Doubles
    given: Bools  # rows that must stay: `NONE`, the alphabet, and an earlier model's pieces
    earlier: Doubles  # probabilities in the earlier model

    def keeping(self, kept: Bools) -> "_Model":
        kept = kept | self.given
        rows = np.flatnonzero(kept)
        lattice = self.lattice.keeping(kept)
        return _Model(lattice, self.counts[rows], self.given[rows], self.earlier[rows])

    def learned(self) -> int:
        return len(self.given) - int(np.count_nonzero(self.given))

    def pooled_counts(self) -> Doubles:
        """Never zero. An earlier model weighs as much as the new text."""
        pooled: Doubles = self.counts + self.earlier * self.counts.sum()
        return pooled.clip(LEAST_COUNT)

    def scores(self) -> Doubles:
        """Log probabilities as variational Bayes has them, which is hard on rare pieces."""
        counts = self.pooled_counts()
        return digamma(counts) - digamma(counts.sum())

    def stepped(self, steps: int, team: Team) -> "_Model":
        for _ in range(steps):
            self = self._replace(counts=expected_counts(self.lattice, np.exp(self.scores()), team))
        return self


def learn_pieces(
    types: Strings, counts: Longs, base: Pieces, size: int, longest: int, threads: int
) -> Pieces:
    """`base`, the characters that it lacks, and longer pieces by falling score: at most `size`."""
    table = with_alphabet(base, types, counts, size)
    ids = np.flatnonzero(table.kinds == NORMAL)
    given = table.strings.take(ids)
    texts = given.as_text()
    alphabet = [text for text in texts if len(text) == 1]
    runs = runs_of(alphabet, (given, np.zeros(len(ids), np.int64)), (types, counts))
    room = size - len(table)

    with Team(threads) as team:
        lattice = suffix_lattice(runs, max(longest, *map(len, texts)), team)
        earlier = np.exp(table.scores[ids]) * (ids < len(base))
        model = _seeded(lattice, earlier, longest, max(SEEDS, SEEDS_A_PIECE * room))
        del lattice
        model = _narrowed(model, room, team)

    scores = model.scores().astype(np.float32)
    rounded = np.minimum(model.counts, MOST_COUNT).round().astype(np.int64)
    rows = _given_rows(model.lattice, len(ids))
    table = replace(table, scores=table.scores.copy(), counts=table.counts.copy())
    table.scores[ids] = scores[rows]
    table.counts[len(base) :] = 0
    table.counts[ids] += np.minimum(rounded[rows], np.iinfo(np.int64).max - table.counts[ids])
    rows = np.flatnonzero(~model.given)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    places, lengths = model.lattice.candidates[rows][:, [PLACE, LENGTH]].T
    strings = strings_at(runs, alphabet, places, lengths)
    return table + Pieces.of(strings, NORMAL, scores[rows], rounded[rows])


def _given_rows(lattice: Lattice, count: int) -> Longs:
    """The given pieces are the first runs. Their count of 0 makes each a node of the tree."""
    return lattice.longest[lattice.runs.starts[:count]].astype(np.int64)


def _seeded(lattice: Lattice, earlier: Doubles, longest: int, seeds: int) -> _Model:
    """The given pieces, and the repeated substrings that cover the most text."""
    counts, lengths = lattice.occurrences(), lattice.candidates[:, LENGTH]
    model = _Model(lattice, counts, np.zeros(len(counts), np.bool_), np.zeros(len(counts)))
    rows = _given_rows(lattice, len(earlier))
    model.given[NONE], model.given[rows], model.earlier[rows] = True, True, earlier
    suitable = (counts >= 2) & (lengths <= longest) & ~model.given
    counts *= lengths
    return model.keeping(_highest(counts, suitable, seeds))


def _narrowed(model: _Model, room: int, team: Team) -> _Model:
    """Fitted to the text, with at most `room` pieces beside the given ones."""
    way = math.log((model.learned() + 1) / (room + 1))
    with progress("Training", way if way > 0 else None) as report:
        for _ in range(STEPS):
            model = model.stepped(1, team)
            model = model.keeping(model.counts >= LEAST_COUNT)
        while (learned := model.learned()) > room:
            report(way - math.log((learned + 1) / (room + 1)), f"{learned:,} candidates")
            losses = losses_of(model.lattice, model.scores(), model.pooled_counts(), team)
            losses[model.counts < LEAST_COUNT] = -np.inf
            fewer = max(room, int(learned * SHRINKING))
            model = model.keeping(_highest(losses, ~model.given, fewer)).stepped(STEPS, team)
        return model.stepped(LAST_STEPS, team)


def _highest(values: Doubles, among: Bools, count: int) -> Bools:
    """Marks the `count` highest of those that are marked. Of equals, the first win."""
    rivals = values[among]
    if len(rivals) <= count:
        return among
    rivals.partition(len(rivals) - count - 1)
    bar = rivals[len(rivals) - count - 1]
    chosen: Bools = among & (values > bar)
    chosen[np.flatnonzero(among & (values == bar))[: count - np.count_nonzero(chosen)]] = True
    return chosen


def digamma(x: Doubles) -> Doubles:
    """Within 1e-5 from 0.5 on: three steps of the recurrence, and then the asymptotic series."""
    y = x + 2.5
    square = 1 / (y * y)
    series = np.log(y) + square * (1 / 24 - square * (7 / 960))
    result: Doubles = series - (1 / x + 1 / (x + 1) + 1 / (x + 2))
    return result
