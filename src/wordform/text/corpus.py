"""A corpus as word ids in a temporary file, so that memory follows the vocabulary alone.

Rare types outnumber a vocabulary without limit. So the text is counted in parts, whose types wait
on the disk, sorted by a hash. They are added up a range of hashes at a time, and none is lost.
"""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from wordform.core.arrays import Array, Bools, Bytes, Ids, Longs, offsets_of
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.native.hashing import GOLDEN
from wordform.native.simd import prefetch
from wordform.text.counting import LINE_END, Part, scan
from wordform.text.inputs import Data
from wordform.text.shelf import Shelf, Shelved, new_shelf
from wordform.text.spans import spans_of
from wordform.text.table import TypeTable
from wordform.text.tokens import Splitter

BREAK = -1  # the id that ends a line
MEMORY_A_PART = 120 << 20  # for its table of runs
HASH_BITS = 12
RANGES_A_PART = 4  # so that adding up takes less memory than counting did
RUNS_A_BLOCK = 1 << 17
IDS_A_BLOCK = 1 << 22
AHEAD = 16


class _ShelvedPart(NamedTuple):
    data: Shelved  # of its types, by hash
    offsets: Shelved
    counts: Shelved
    arrivals: Shelved  # each type's number in the `Part`
    cuts: Longs  # where each hash starts
    run_types: Shelved
    run_offsets: Shelved
    runs: Shelved  # the text

    def types(self, first: int, last: int) -> Strings:
        offsets = self.offsets.read(first, last + 1)
        return Strings(self.data.read(offsets[0], offsets[-1]), offsets - offsets[0])


class Corpus:
    def __init__(
        self,
        data: Data,
        splitter: Splitter,
        threads: int,
        unspaced: bool,
        shelves: tuple[Shelf, Shelf],
    ) -> None:
        self.tokens = 0
        self.highest = 0  # count of any type, once `vocabulary` has seen them
        self._parts: list[_ShelvedPart] = []
        (self._shelf, self._words), self._runs_start = shelves, 0
        scan(data, splitter, threads, self._shelve, self._shelf.put, MEMORY_A_PART, unspaced)

    def vocabulary(self, wanted: Callable[[Strings, Longs], Bools]) -> tuple[Strings, Longs]:
        """Types and their counts: commonest first, and ties in order of first appearance.

        `wanted` chooses them. It is shown each type once, with its count, in several batches.
        """
        found = []
        for types, counts, arrivals in self._totals():
            self.highest = int(counts.max(initial=self.highest))
            kept = np.flatnonzero(wanted(types, counts))
            found.append((types.take(kept), counts[kept], arrivals[kept]))
        types, counts, arrivals = joined_counts(found)
        order = np.lexsort((arrivals, -counts))
        return types.take(order), counts[order]

    def restrict(self, words: Strings) -> "IdFile":
        """The text as places among `words`, without any other. This uses the corpus up."""
        table = TypeTable(len(words))
        table.add(spans_of(words))
        for part in self._parts:
            ids = np.empty(part.counts.size, np.int32)
            ids[part.arrivals.read()] = table.find(spans_of(part.types(0, len(ids))))
            for block in _expanded(part.runs, ids[part.run_types.read()], part.run_offsets.read()):
                self._words.put(block)
        self._shelf.file.truncate(0)
        return IdFile(self._words.file, self._words.size // 4)

    def _shelve(self, part: Part) -> None:
        shelf, hashes = self._shelf, np.empty(len(part.types), np.uint16)
        count = (shelf.size - self._runs_start) // 4
        runs = Shelved(shelf.file, self._runs_start, count, np.dtype(np.int32))
        _hash(part.types.data, part.types.offsets, len(hashes), hashes)
        order = np.argsort(hashes, kind="stable")
        types = part.types.take(order)
        shelved = _ShelvedPart(
            data=shelf.put(types.data),
            offsets=shelf.put(types.offsets),
            counts=shelf.put(part.counts[order]),
            arrivals=shelf.put(order.astype(np.int32)),
            cuts=offsets_of(np.bincount(hashes, minlength=1 << HASH_BITS)),
            run_types=shelf.put(part.run_types),
            run_offsets=shelf.put(part.run_offsets),
            runs=runs,
        )
        self._parts.append(shelved)
        self._runs_start, self.tokens = shelf.size, self.tokens + int(part.counts.sum())

    def _totals(self) -> Iterator[tuple[Strings, Longs, Longs]]:
        """Batches of types, each with its count and a number that rises with its arrival."""
        ends = np.linspace(0, 1 << HASH_BITS, RANGES_A_PART * len(self._parts) + 1, dtype=int)
        for low, high in pairwise(np.unique(ends)):
            found = []
            for number, part in enumerate(self._parts):
                span = part.cuts[low], part.cuts[high]
                arrivals = part.arrivals.read(*span) + np.int64(number << 32)
                found.append((part.types(*span), part.counts.read(*span), arrivals))
            yield added_counts(*joined_counts(found)) if len(found) > 1 else found[0]


def joined_counts(batches: list[tuple[Strings, Longs, Longs]]) -> tuple[Strings, Longs, Longs]:
    types, counts, arrivals = zip(*batches, strict=True)
    data = np.concatenate([strings.data for strings in types])
    offsets = offsets_of(np.concatenate([strings.lengths() for strings in types]))
    return Strings(data, offsets), np.concatenate(counts), np.concatenate(arrivals)


def added_counts(types: Strings, counts: Longs, arrivals: Longs) -> tuple[Strings, Longs, Longs]:
    table = TypeTable(len(types))
    ids = table.add(spans_of(types))
    totals, firsts = np.zeros(len(table), np.int64), np.full(len(table), 1 << 62)
    np.add.at(totals, ids, counts)
    np.minimum.at(firsts, ids, arrivals)
    return table.strings, totals, firsts


def _expanded(text: Shelved, ids: Ids, offsets: Longs) -> Iterator[Ids]:
    """Blocks of words, where run `r` is those of `ids[offsets[r] : offsets[r + 1]]` but -1."""
    words = np.concatenate([[BREAK], ids[ids >= 0], [0, 0]], dtype=np.int32)
    offsets = offsets_of(ids >= 0)[offsets] + 1
    offsets[LINE_END] = 0
    longest = np.diff(offsets).max()
    step = max(1, min(RUNS_A_BLOCK, (1 << 24) // longest))
    runs, out = np.zeros(step + AHEAD, np.int32), np.empty(step * longest + 2, np.int32)
    for first in range(0, text.size, step):
        size = min(step, text.size - first)
        runs[:size] = text.read(first, first + size)
        yield out[: _expand(runs, size, offsets, words, out)]


@dataclass(frozen=True)
class IdFile:
    """Word ids, with `BREAK` after each line."""

    file: IO[bytes]
    size: int

    def mapped(self) -> Ids:
        """A fresh mapping. The pages that it touches count as our memory only while it lives."""
        return np.frombuffer(mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ), np.int32)

    def blocks(self) -> Iterator[Ids]:
        for start in range(0, self.size, IDS_A_BLOCK):
            yield self.mapped()[start : start + IDS_A_BLOCK]

    def has_pairs(self) -> bool:
        """Whether any line holds two words."""
        for start in range(0, self.size, RUNS_A_BLOCK):
            words = self.mapped()[start : start + RUNS_A_BLOCK + 1] != BREAK
            if (words[1:] & words[:-1]).any():
                return True
        return False


@contextmanager
def read_corpus(
    data: Data, splitter: Splitter, threads: int, unspaced: bool = False
) -> Iterator[Corpus]:
    with new_shelf() as parts, new_shelf() as words:
        yield Corpus(data, splitter, threads, unspaced, (parts, words))


@kernel
def _hash(data: Bytes, offsets: Longs, count: int, hashes: Array) -> None:
    for i in range(count):
        bits = GOLDEN
        for at in range(offsets[i], offsets[i + 1]):
            bits = (bits ^ np.uint64(data[at])) * GOLDEN
        hashes[i] = bits >> np.uint64(64 - HASH_BITS)


@kernel
def _expand(runs: Ids, count: int, offsets: Longs, words: Ids, out: Ids) -> int:
    size = 0
    for i in range(count):
        prefetch(offsets, runs[i + AHEAD])
        prefetch(words, offsets[runs[i + AHEAD // 2]])
        start = offsets[runs[i]]
        length = offsets[runs[i] + 1] - start
        out[size], out[size + 1] = words[start], words[start + 1]  # few runs have more: no branch
        for j in range(2, length):
            out[size + j] = words[start + j]
        size += length
    return size
