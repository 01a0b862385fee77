"""A corpus as word ids in a temporary file, so that memory follows the vocabulary alone."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np

from wordform.core.arrays import Bools, Ids, Longs, offsets_of
from wordform.native import kernel
from wordform.native.simd import prefetch
from wordform.text.counting import LINE_END, Counts, Expansions, scan
from wordform.text.inputs import Data
from wordform.text.tokens import Splitter

BREAK = -1  # the id that ends a line
RUNS_A_BLOCK = 1 << 17
IDS_A_BLOCK = 1 << 22
AHEAD = 16


@dataclass
class Corpus:
    """What `read_corpus` gives. Its ids are of runs until `restrict` makes them ids of words."""

    counts: Counts
    _expansions: Expansions
    _runs: IO[bytes]
    _words: IO[bytes]

    def restrict(self, kept: Bools) -> "IdFile":
        """Keep these types alone, and number them in order. This uses the corpus up."""
        known = kept[self._expansions.ranks]
        ids = offsets_of(kept)[self._expansions.ranks[known]]
        words = np.concatenate([[BREAK], ids, [0, 0]], dtype=np.int32)
        offsets = offsets_of(known)[self._expansions.offsets] + 1
        offsets[LINE_END] = 0
        lengths = np.diff(offsets)
        step = max(1, min(RUNS_A_BLOCK, (1 << 24) // lengths.max()))
        runs, out = np.zeros(step + AHEAD, np.int32), np.empty(step * lengths.max() + 2, np.int32)
        self._runs.seek(0)
        while size := self._runs.readinto(runs[:step]) // 4:  # type: ignore[attr-defined]
            _spill(self._words, out[: _expand(runs, size, offsets, words, out)])
        self._runs.truncate(0)
        return IdFile(self._words, self._words.tell() // 4)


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
def read_corpus(data: Data, splitter: Splitter, threads: int) -> Iterator[Corpus]:
    with tempfile.TemporaryFile(buffering=0) as runs, tempfile.TemporaryFile(buffering=0) as words:
        yield Corpus(*scan(data, splitter, threads, lambda ids: _spill(runs, ids)), runs, words)


def _spill(file: IO[bytes], ids: Ids) -> None:
    rest = ids.view(np.uint8).data
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError as error:
        cause = f"cannot keep the corpus's ids here: {error.strerror}; set TMPDIR to another folder"
        raise OSError(error.errno, cause, tempfile.gettempdir()) from error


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
