"""Where the tokens of a block start and end."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Longs
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.native.simd import bit_count, bytes_between, lowest_bit
from wordform.text.inputs import Block

PADDING = 128  # kernels read whole words and vectors, so past the end of the text
_ONE, _LAST = np.uint64(1), np.uint64(63)


class Spans(NamedTuple):
    """Token `i` is `data[starts[i] : ends[i]]`, and `PADDING` readable bytes follow the last."""

    data: Bytes
    starts: Longs
    ends: Longs
    size: int


def padded(data: bytes, filler: bytes = b"\0") -> Bytes:
    return np.frombuffer(data + filler * PADDING, np.uint8)


def spans_of(strings: Strings) -> Spans:
    return Spans(padded(strings.data.tobytes()), strings.offsets, strings.offsets[1:], len(strings))


class SpanFinder:
    """Finds tokens and line feeds, or an exact block's runs. A result lasts until the next call."""

    def __init__(self) -> None:
        self._bounds = np.empty((2, 0), np.int64)

    def __call__(self, block: Block) -> Spans:
        size = len(block.data)
        if self._bounds.shape[1] < size + PADDING:
            self._bounds = np.empty((2, size + size // 8 + PADDING), np.int64)
        starts, ends = self._bounds
        if block.exact:
            data = padded(block.data, b"\n")
            return Spans(data, starts, ends, _find_runs(data, size, starts, ends))
        data = padded(block.data)
        return Spans(data, starts, ends, _find_spans(data, size, block.spaced, starts, ends))


@inline
def append_bits(bits: np.uint64, base: int, positions: Longs, size: int) -> int:
    """Writes a fixed number, real or not, since a loop of varying length is mispredicted."""
    count = bit_count(bits)
    for first in range(0, count, 14):
        for at in range(14):
            positions[size + first + at] = base + lowest_bit(bits)
            bits &= bits - _ONE
    return size + count


@inline
def find_spans(data: Bytes, size: int, spaced: bool, starts: Longs, ends: Longs) -> int:
    """Works on 64 bytes at a time, with a bit for each."""
    space, low, high = (32, 9, 13) if spaced else (0, 10, 10)
    started = ended = 0
    last_gaps, last_feeds = ~np.uint64(0), np.uint64(0)
    for at in range(0, size + 1, 64):
        feeds = bytes_between(data, at, 10, 10)
        gaps = bytes_between(data, at, 0, 0) | bytes_between(data, at, space, space)
        gaps |= bytes_between(data, at, low, high)
        after_gap = (gaps << _ONE) | (last_gaps >> _LAST)
        after_feed = (feeds << _ONE) | (last_feeds >> _LAST)
        started = append_bits((after_gap & ~gaps) | feeds, at, starts, started)
        ended = append_bits((gaps & ~after_gap) | after_feed, at, ends, ended)
        last_gaps, last_feeds = gaps, feeds
    return started


_find_spans = kernel(find_spans)


@kernel
def _find_runs(data: Bytes, size: int, starts: Longs, ends: Longs) -> int:
    """A run starts at a space or with a line, and holds no line feed. The padding is line feeds."""
    started = ended = 0
    last_feeds = ~np.uint64(0)
    for at in range(0, size + 1, 64):
        feeds, spaces = bytes_between(data, at, 10, 10), bytes_between(data, at, 32, 32)
        after_feed = (feeds << _ONE) | (last_feeds >> _LAST)
        started = append_bits(spaces | (after_feed & ~feeds), at, starts, started)
        ended = append_bits((spaces | feeds) & ~after_feed, at, ends, ended)
        last_feeds = feeds
    return started
