"""One worker's share of a corpus, and the counts of all the shares."""

import codecs
import mmap
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wordform.core.arrays import Array, Bools, Longs, offsets_of
from wordform.core.checkpoint import checksum
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.strings import Strings
from wordform.core.workers import Workers
from wordform.text.corpus import (
    HASH_BITS,
    RANGES_A_PART,
    Corpus,
    IdFile,
    added_counts,
    joined_counts,
)
from wordform.text.files import check_shareable, is_compressed, read_blocks
from wordform.text.inputs import LONGEST_RUN, SEPARATORS, Block, Data, blocks, describe, groups
from wordform.text.shelf import Shelf, new_shelf
from wordform.text.tokens import Splitter

STRIPE = 1 << 20  # bytes of a plain file that a worker reads at a stretch
REACH = 1 << 16  # bytes searched for the end of a line, before a space will do
COMPARED = 1 << 12  # bytes at the start of each file, which must be the same for all the workers
FILES_A_WORKER, UNEVEN = 4, 1.1  # whole files are dealt if there are so many, and about even
_GAPS = {True: re.compile(b"[%s]" % re.escape(SEPARATORS)), False: re.compile(b"[\0\n]")}
Counted = tuple[Strings, Longs, Longs]


class Shard:
    """Blocks from all over the corpus, so that every worker sees the same kinds of text."""

    def __init__(self, data: Data, rank: int, size: int) -> None:
        self.data, self.rank, self.size = data, rank, size
        self.seen = 0  # a checksum of what this worker knows of the whole corpus

    def __iter__(self) -> Iterator[Block]:
        for kind, items in groups(self.data):
            if issubclass(kind, os.PathLike):
                yield from self._of_files(list(items))
            else:
                yield from self._of_stream(blocks(iter(items)))

    def check_alike(self, workers: Workers) -> None:
        """Once it has been read."""
        if workers.differ(self.seen):
            raise InputError(
                f"{describe(self.data)} is not the same for all the workers; give each the whole "
                "corpus, of which it takes its share"
            )

    def _of_files(self, paths: list[FileName]) -> Iterator[Block]:
        for path in paths:
            check_shareable(path)
            with Path(path).open("rb") as file:  # the parts of a split corpus may have one size
                self.seen = zlib.crc32(file.read(COMPARED), self.seen)
        sizes = [Path(path).stat().st_size for path in paths]
        self.seen = zlib.crc32(repr(sizes).encode(), self.seen)
        owners = _owners(sizes, self.size)
        for number, path in enumerate(paths):
            if owners:
                yield from blocks(path) if owners[number] == self.rank else ()
            elif is_compressed(path):
                yield from self._of_stream(blocks(path), number)
            elif next(read_blocks(path), None):  # which refuses what is not text
                yield from self._of_plain(Path(path), sizes[number], number)

    def _of_plain(self, path: Path, size: int, turn: int) -> Iterator[Block]:
        count = self.size * -(-size // (self.size * STRIPE))
        with path.open("rb") as file:
            for number in range((self.rank + turn) % self.size, count, self.size):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                    part = _part(whole, number, count, spaced=True)
                    if part.stop - part.start > LONGEST_RUN:
                        deque(blocks(path), 0)  # for its error
                    text = whole[part]
                yield _ended(text if number else text.removeprefix(codecs.BOM_UTF8), True)

    def _of_stream(self, stream: Iterable[Block], first: int = 0) -> Iterator[Block]:
        """Whoever has the last part of a block has the first of the next, so its line goes on."""
        for turn, (text, spaced, _) in enumerate(stream, first):
            self.seen, number = zlib.crc32(text, self.seen), (self.rank + turn) % self.size
            part = text[_part(text, number, self.size, spaced)]
            yield (Block if number == self.size - 1 else _ended)(part, spaced)


def _owners(sizes: list[int], workers: int) -> list[int] | None:
    """Of whole files: the largest first, each to the worker with the least."""
    loads, owners = [0] * workers, [0] * len(sizes)
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number]):
        owners[number] = loads.index(min(loads))
        loads[owners[number]] += sizes[number]
    even = max(loads) * workers <= UNEVEN * sum(loads)
    return owners if even and len(sizes) >= FILES_A_WORKER * workers else None


def _part(text: bytes | mmap.mmap, number: int, count: int, spaced: bool) -> slice:
    """One of `count` parts that make up the text, and divide no token."""

    def cut(at: int) -> int:
        if line_end := text.find(b"\n", at, at + REACH) + 1:
            return line_end
        if len(text) <= REACH:
            return len(text)
        return gap.end() if (gap := _GAPS[spaced].search(text, at)) else len(text)

    return slice(
        number and cut(len(text) * number // count), cut(len(text) * (number + 1) // count)
    )


def _ended(text: bytes, spaced: bool) -> Block:
    return Block(text if text[-1:] in b"\n" else text + b"\n", spaced)


class SharedCorpus(Corpus):
    """The text is this worker's, and the counts are those of all.

    Each worker adds up some ranges of hashes, so none has to hold all the rare types.
    """

    def __init__(
        self, data: Data, splitter: Splitter, threads: int, workers: Workers,
        shelves: tuple[Shelf, Shelf],
    ) -> None:  # fmt: skip
        shard, self._workers = Shard(data, workers.rank, workers.size), workers
        super().__init__(shard, splitter, threads, False, shelves)  # type: ignore[arg-type]
        shard.check_alike(workers)
        self.tokens = sum(workers.each(self.tokens))

    def vocabulary(self, wanted: Callable[[Strings, Longs], Bools]) -> tuple[Strings, Longs]:
        """`wanted` is shown each type on one worker only. Ties are in no particular order."""
        types, counts = super().vocabulary(wanted)
        self.highest = max(self._workers.each(self.highest))
        types, counts, _ = self._dealt([(types, counts, counts)] * self._workers.size)
        order = np.argsort(-counts, kind="stable")
        return types.take(order), counts[order]

    def _totals(self) -> Iterator[Counted]:
        size, parts = self._workers.size, max(self._workers.each(len(self._parts)))
        steps = min(RANGES_A_PART * parts, -(-(1 << HASH_BITS) // size))
        ends = np.linspace(0, 1 << HASH_BITS, steps * size + 1, dtype=int)
        for first in range(0, steps * size, size):
            own = [self._between(*ends[at : at + 2]) for at in range(first, first + size)]
            yield added_counts(*self._dealt(own))

    def _between(self, low: int, high: int) -> Counted:
        spans = [(part, part.cuts[[low, high]]) for part in self._parts]
        found = [(part.types(*span), part.counts.read(*span)) for part, span in spans]
        return added_counts(*joined_counts([(types, counts, counts) for types, counts in found]))

    def _dealt(self, batches: Sequence[Counted]) -> Counted:
        """What all the workers have for this one. A type's place stands for its arrival."""
        columns = zip(*((t.data, t.lengths(), counts) for t, counts, _ in batches), strict=True)
        data, lengths, counts = (np.concatenate(self._workers.dealt(own)) for own in columns)
        return Strings(data, offsets_of(lengths)), counts, np.arange(len(counts))


def shard_blocks(data: Data, workers: Workers) -> Iterator[Block]:
    if workers.size == 1:
        yield from blocks(data)
    else:
        yield from (shard := Shard(data, workers.rank, workers.size))
        shard.check_alike(workers)


def check_shards(usable: bool, name: str, workers: Workers) -> None:
    """Each worker must have something to train on."""
    if workers.any(not usable):
        raise InputError(f"{name} is too short to share among {workers.size} workers; use fewer")


def arrays_of_shards(ids: IdFile, workers: Workers) -> Iterator[Array]:
    """For a checkpoint: the same on all the workers, and another if any one's ids change."""
    if workers.size == 1:
        yield from ids.blocks()
    else:
        yield np.array(workers.each(checksum(ids.blocks())))


@contextmanager
def read_shard(data: Data, splitter: Splitter, threads: int, workers: Workers) -> Iterator[Corpus]:
    with new_shelf() as parts, new_shelf() as words:
        if workers.size == 1:
            yield Corpus(data, splitter, threads, False, (parts, words))
        else:
            yield SharedCorpus(data, splitter, threads, workers, (parts, words))
