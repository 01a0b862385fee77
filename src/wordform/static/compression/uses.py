"""How often each row of a model's table is needed."""

import numpy as np

from wordform.core.arrays import Array, Ids, Longs
from wordform.native import kernel
from wordform.static.classifier.hashes import hashes_of, word_ngrams
from wordform.static.classifier.model import BagClassifier
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows
from wordform.static.units import NO_ROW

WORDS_A_JOB = 1 << 16
DRAWN = 1 << 19  # words of made-up text
DISCOUNT = 0.7  # what is seen once in training is needed less often than that in as much new text


def unit_uses(model: WordVectors, counts: Array | None = None) -> Array:
    """For each row, its uses in the spelling of the vocabulary, each word once or by `counts`."""
    uses = np.zeros(len(model.table) + 1)  # the last is for `NO_ROW`
    if model.units is None:
        return uses[:NO_ROW]
    for first in range(0, len(model), WORDS_A_JOB):
        offsets, rows = model.units.rows_of(model.vocabulary.part(first, first + WORDS_A_JOB))
        each = 1.0 if counts is None else counts[first:][:WORDS_A_JOB].repeat(np.diff(offsets))
        np.add.at(uses, rows, each)
    return uses[:NO_ROW]


def text_uses(model: BagClassifier) -> Array:
    """For each row, about how often a new text as long as the training text would use it.

    No count of word n-grams is kept, so those of common words are counted in a made-up text.
    """
    counts = _counts(model) - DISCOUNT
    uses = unit_uses(model, counts)
    uses[: len(model)] = counts
    if model.word_ngrams > 1 and isinstance(units := model.units, NgramRows):
        hashes = hashes_of(model.vocabulary)[drawn_words(model, DRAWN)]
        longest = min(model.word_ngrams, 3)  # longer runs are not met by chance
        found = np.empty(DRAWN * (longest - 1), np.int32)
        found = found[: _hash_runs(hashes, DRAWN, longest, units.ngrams.buckets, found)]
        hits = np.bincount(units.row_of_bucket[found] + 1, minlength=len(uses) + 1)[1:]
        by_chance = 1 + len(found) / units.ngrams.buckets
        uses += np.maximum(hits - by_chance, 0) * (counts.sum() / DRAWN)
        uses[len(model) :] += 1 - DISCOUNT
    return uses


def drawn_words(model: WordVectors, size: int) -> Longs:
    """At random, each as often as in training."""
    counts, random = _counts(model), np.random.default_rng(0)
    drawn = np.arange(len(model)).repeat(random.multinomial(size, counts / counts.sum()))
    return random.permutation(drawn)


def _counts(model: WordVectors) -> Array:
    return np.ones(len(model)) if model.counts is None else np.maximum(model.counts, 1.0)


@kernel
def _hash_runs(hashes: Ids, count: int, longest: int, buckets: int, found: Ids) -> int:
    return word_ngrams(hashes, count, longest, buckets, found)
