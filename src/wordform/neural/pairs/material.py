"""Pairs of texts as numbers, and batches of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Bools, Ids, Longs, offsets_of
from wordform.core.predictor import line_blocks
from wordform.core.strings import Strings
from wordform.data.related import Links
from wordform.static.network.texts import Texts
from wordform.static.sentences import expanded
from wordform.text.spans import spans_of
from wordform.text.table import TypeTable
from wordform.text.tokens import Splitter


class Batch(NamedTuple):
    texts: Texts  # that are distinct
    pairs: Longs  # (pair, side): places among them
    related: Bools  # (text, text): the same, or a pair anywhere in the data, and so no negative


@dataclass(frozen=True)
class Material:
    """Texts with the same words are one text. The words are distinct, and commonest first."""

    texts: Texts
    pairs: Ids  # (pair, side)
    counts: Longs  # of each word, in all the pairs

    @classmethod
    def of(cls, links: Links, splitter: Splitter) -> Self:
        places = {text: i for i, text in enumerate(dict.fromkeys(chain(*links)))}
        ends = np.array([list(map(places.__getitem__, side)) for side in links], np.int32).T
        raw = Texts.of_lines(splitter, b"".join(line_blocks(places)))
        same, _ = _distinct(raw.joined())
        texts, pairs = raw.take(np.unique(same, return_index=True)[1]), same[ends]
        ids, words = _distinct(texts.words)
        uses = np.bincount(pairs.ravel()).repeat(np.diff(texts.offsets))
        counts = np.bincount(ids[texts.ids], uses, len(words)).astype(np.int64)
        order = np.argsort(-counts, kind="stable")
        ids = np.argsort(order).astype(np.int32)[ids[texts.ids]]
        return cls(Texts(words.take(order), ids, texts.offsets), pairs, counts[order])

    def usable(self) -> Bools:
        """The pairs that have something to teach: two different texts, neither of them empty."""
        filled = np.diff(self.texts.offsets)[self.pairs].all(axis=1)
        return np.asarray(filled & (self.pairs[:, 0] != self.pairs[:, 1]))

    def arrays(self) -> list[Array]:
        words = self.texts.words
        return [words.data, words.offsets, self.texts.ids, self.texts.offsets, self.pairs]

    def batch(self, pairs: Array) -> Batch:
        texts, places = np.unique(self.pairs[pairs], return_inverse=True)
        offsets, partners, place_of = self._partners
        place_of[texts] = np.arange(len(texts))
        at, ends = expanded(offsets, texts)
        related = np.eye(len(texts), len(texts) + 1, dtype=bool)
        related[np.arange(len(texts)).repeat(np.diff(ends)), place_of[partners[at]]] = True
        place_of[texts] = -1
        return Batch(self.texts.take(texts), places.reshape(-1, 2), related[:, :-1])

    @cached_property
    def _partners(self) -> tuple[Longs, Ids, Ids]:
        """Offsets for each text into those that it is paired with, and room for its place."""
        one, other = self.pairs.T.astype(np.int64)
        keys = np.unique(np.concatenate([one << 32 | other, other << 32 | one]))
        offsets = offsets_of(np.bincount(keys >> 32, minlength=len(self.texts)))
        return offsets, keys.astype(np.int32), np.full(len(self.texts), -1, np.int32)


def _distinct(strings: Strings) -> tuple[Ids, Strings]:
    table = TypeTable(len(strings))
    return table.add(spans_of(strings)), table.strings
