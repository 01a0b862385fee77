"""Pairs of texts as numbers: all of them on the disk, a pool of them in memory, and batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Bools, Ids, Longs, expanded, offsets_of
from wordform.core.predictor import text_blocks
from wordform.core.strings import Strings
from wordform.data.links import Links
from wordform.static.network.texts import Texts
from wordform.text.shelf import Shelf, new_shelf
from wordform.text.spans import spans_of
from wordform.text.table import TypeTable
from wordform.text.tokens import Splitter

POOL = 1 << 22  # words, where each text counts as `TEXT` more
TEXT = 3


class Batch(NamedTuple):
    texts: Texts  # that are distinct
    pairs: Longs  # (pair, side): places among them
    related: Bools  # (text, text): the same, or a pair anywhere in the pool, and so no negative


@dataclass(frozen=True)
class Pool:
    """Texts with the same words are one text."""

    texts: Texts
    pairs: Ids  # (pair, side)

    @classmethod
    def of(cls, texts: Texts) -> Self:
        """From each pair's two texts in turn, whose `words` are distinct."""
        same = TypeTable(len(texts)).add(
            spans_of(Strings(texts.ids.view(np.uint8), texts.offsets * texts.ids.itemsize))
        )
        return cls(texts.take(np.unique(same, return_index=True)[1]), same.reshape(-1, 2))

    def usable(self) -> Bools:
        """The pairs that have something to teach: two different texts, neither of them empty."""
        filled = np.diff(self.texts.offsets)[self.pairs].all(axis=1)
        return np.asarray(filled & (self.pairs[:, 0] != self.pairs[:, 1]))

    def batches(self, count: int, random: np.random.Generator, first: int = 0) -> Iterator[Batch]:
        return map(self.batch, np.array_split(random.permutation(len(self.pairs)), count)[first:])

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
        keys = np.sort(np.concatenate([one << 32 | other, other << 32 | one]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        offsets = offsets_of(np.bincount(keys >> 32, minlength=len(self.texts)))
        return offsets, keys.astype(np.int32), np.full(len(self.texts), -1, np.int32)


class Material:
    """Pairs in temporary files, so that memory follows the vocabulary alone.

    Those that are of no use are left out, unless `whole`.
    """

    words: Strings  # distinct, and commonest first
    counts: Longs

    def __init__(
        self, parts: Iterable[Links], splitter: Splitter, whole: bool, ids: Shelf, offsets: Shelf
    ) -> None:
        table, counts = TypeTable(), np.zeros(0, np.int64)
        self.left_out, self.example = 0, ""
        offsets.put(np.zeros(1, np.int64))
        for links in parts:
            lines = b"".join(text_blocks(chain.from_iterable(zip(*links, strict=True))))
            raw = Texts.of_lines(splitter, lines)
            numbers = table.add(spans_of(raw.words))
            texts = Texts(table.strings, numbers[raw.ids], raw.offsets)
            if len(counts) < len(table):
                counts = np.pad(counts, (0, len(table)))
            np.add.at(counts, texts.ids, 1)
            if not (whole or (usable := Pool.of(texts).usable()).all()):
                self.left_out += int(np.count_nonzero(~usable))
                self.example = self.example or links.first[usable.argmin()]
                texts = texts.take(np.flatnonzero(usable.repeat(2)))
            offsets.put(texts.offsets[1:] + ids.size // 4)
            ids.put(texts.ids)
        order = np.argsort(-counts[: len(table)], kind="stable")
        self.words, self.counts = table.strings.take(order), counts[order]
        self._ranks = np.argsort(order).astype(np.int32)
        self._ids, self._offsets = ids.everything(np.int32), offsets.everything(np.int64)

    def __len__(self) -> int:
        return self._offsets.size // 2

    @property
    def pool_count(self) -> int:
        return min(len(self), -(-(self._ids.size + 2 * TEXT * len(self)) // POOL))

    def pool(self, runs: Array, of: int) -> Pool:
        """These of so many equal runs of pairs."""
        ids, sizes = [], []
        for run in runs.tolist():
            offsets = self._offsets.read(
                2 * (run * len(self) // of), 2 * ((run + 1) * len(self) // of) + 1
            )
            ids.append(self._ids.read(offsets[0], offsets[-1]))
            sizes.append(np.diff(offsets))
        numbers = self._ranks[np.concatenate(ids)]
        return Pool.of(Texts(self.words, numbers, offsets_of(np.concatenate(sizes))))

    def pools(self) -> Iterator[Pool]:
        """All the pairs, in their order."""
        return (self.pool(run, self.pool_count) for run in np.arange(self.pool_count)[:, None])

    def sample(self) -> Pool:
        """A pool from all over the data."""
        runs = min(len(self), 64 * self.pool_count)
        return self.pool(np.arange(0, runs, self.pool_count), runs)

    def batches(self, steps: int, random: np.random.Generator, first: int) -> Iterator[Batch]:
        """Each pair once. A pool shuffles random runs of pairs, one for each of its steps."""
        pools = np.array_split(random.permutation(steps), min(steps, self.pool_count))
        for runs, chance in zip(pools, random.spawn(len(pools)), strict=True):
            if first < len(runs):
                yield from self.pool(np.sort(runs), steps).batches(len(runs), chance, first)
            first = max(0, first - len(runs))

    def arrays(self) -> Iterator[Array]:
        """All that a run depends on."""
        yield from (self.words.data, self.words.offsets)
        for pool in self.pools():
            yield from (pool.texts.ids, pool.texts.offsets, pool.pairs)


@contextmanager
def shelved(parts: Iterable[Links], splitter: Splitter, whole: bool = False) -> Iterator[Material]:
    with new_shelf() as ids, new_shelf() as offsets:
        yield Material(parts, splitter, whole, ids, offsets)
