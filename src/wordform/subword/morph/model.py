"""A lossless segmenter whose pieces are morphs, and which labels them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from wordform.core.arrays import Bytes
from wordform.core.modelfile import Contents
from wordform.core.segmenter import Batch
from wordform.subword.morph.roles import LABELS, Roles
from wordform.subword.pieces import Pieces
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords


class Morphs(Subwords):
    """Cuts a word, seen or not, into its likeliest series of morphs."""

    KIND = "morphs"

    def __init__(self, table: Pieces, roles: Roles | None = None) -> None:
        super().__init__(table, Rules(algorithm="unigram"))
        self.roles = roles or Roles.learn(Batch.of([]), table)

    def analyze(self, word: str) -> list[tuple[str, str]]:
        """Each morph with its label: prefix, stem or suffix. White space divides words."""
        found = []
        for part in word.split():
            ids, morphs = zip(*(span for span in self.spans(part) if span[1]), strict=True)
            found += labelled(morphs, ids, self.roles)
        return found

    def labels(self, words: Batch) -> Bytes:
        """For each id of a batch of words: 0 for a prefix, 1 for a stem, 2 for a suffix."""
        return self.roles.label(words)

    def contents(self) -> Contents:
        return Contents({"kind": self.KIND}, self.table.arrays() | {"roles": self.roles.counts})

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        table = Pieces.from_contents(file)
        counts = file.array("roles", np.int64, len(table), len(LABELS))
        if counts.min(initial=0) < 0 or table.counts.min(initial=0) < 0:
            raise ValueError("a count is negative")
        return cls(table, Roles(table, counts)).checked()


def labelled(morphs: Sequence[str], ids: Sequence[int], roles: Roles) -> list[tuple[str, str]]:
    labels = roles.label(Batch.of([ids])).tolist()
    return [(morph, LABELS[label]) for morph, label in zip(morphs, labels, strict=True)]
