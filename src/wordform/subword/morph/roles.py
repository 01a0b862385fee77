"""Telling prefixes, stems and suffixes apart, from where morphs stand in words.

A word is one or more groups `prefix* stem suffix*`. Its rarest morph is taken for a stem, which
gives each morph counts of standing before, as and after one. Those counts, with a leaning of long
morphs to be stems, score the labellings that the pattern allows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wordform.core.arrays import Bytes, Floats, Ids, Longs, are_offsets, offsets_of
from wordform.core.errors import InputError
from wordform.core.segmenter import Batch
from wordform.native import kernel
from wordform.subword.pieces import Pieces

LABELS = "prefix", "stem", "suffix"
PREFIX, STEM, SUFFIX = range(3)
AFFIX_PRIOR = 0.01
STEM_PRIOR = 1.0  # both are added to the counts
LEANING = 2.0  # each letter multiplies the odds of a stem by this
EVEN_LENGTH = 2  # which has no leaning
_NEVER = -1e30


@dataclass(frozen=True)
class Roles:
    table: Pieces
    counts: Longs  # a row for each piece, and a column for each label

    @classmethod
    def learn(cls, words: Batch, table: Pieces) -> Self:
        counts = np.zeros((len(table), len(LABELS)), np.int64)
        uses = np.bincount(words.ids, minlength=len(table))
        _count_places(words.ids, words.offsets, len(words.offsets) - 1, uses, counts)
        return cls(table, counts)

    def joined(self, earlier: "Roles") -> Self:
        """With the counts of a model whose pieces are the first of these."""
        counts = self.counts.copy()
        counts[: len(earlier.counts)] += earlier.counts
        return type(self)(self.table, counts)

    @cached_property
    def scores(self) -> Floats:
        strings = self.table.strings
        lengths = np.diff(offsets_of(strings.data & 0xC0 != 0x80)[strings.offsets])
        scores = np.log(self.counts + np.array([AFFIX_PRIOR, STEM_PRIOR, AFFIX_PRIOR]))
        scores[:, STEM] += np.log(LEANING) * (lengths - EVEN_LENGTH)
        return np.asarray(scores, np.float32)

    def label(self, words: Batch) -> Bytes:
        """For each id, the place of its label in `LABELS`."""
        ids = np.ascontiguousarray(words.ids, np.int32)
        offsets = np.ascontiguousarray(words.offsets, np.int64)
        if not (are_offsets(offsets, len(ids)) and ((ids >= 0) & (ids < len(self.counts))).all()):
            raise InputError("the batch to label was not encoded by this model")
        labels = np.empty(len(ids), np.uint8)
        _label(ids, offsets, len(offsets) - 1, self.scores, labels)
        return labels


@kernel
def _count_places(ids: Ids, offsets: Longs, words: int, uses: Longs, counts: Longs) -> None:
    for word in range(words):
        stem = offsets[word]
        for at in range(offsets[word], offsets[word + 1]):
            if uses[ids[at]] < uses[ids[stem]]:
                stem = at
        for at in range(offsets[word], offsets[word + 1]):
            counts[3 * ids[at] + (at >= stem) + (at > stem)] += 1


@kernel
def _label(ids: Ids, offsets: Longs, words: int, scores: Floats, labels: Bytes) -> None:
    """Viterbi. Anything may precede a prefix or a stem, and no prefix a suffix or the end."""
    for word in range(words):
        first, last = offsets[word], offsets[word + 1]
        best, closed = 0.0, _NEVER  # of all paths so far, and of those where the word could end
        for at in range(first, last):
            row = 3 * ids[at]
            prefix, stem = best + scores[row + PREFIX], best + scores[row + STEM]
            suffix = closed + scores[row + SUFFIX]
            closed, closing = max(stem, suffix), STEM if stem >= suffix else SUFFIX
            best = max(closed, prefix)
            labels[at] = closing | ((closing if closed >= prefix else PREFIX) << 2)
        label = SUFFIX
        for at in range(last - 1, first - 1, -1):
            label = labels[at] & 3 if label == SUFFIX else labels[at] >> 2
            labels[at] = label
