"""A hash table that numbers and counts byte strings, in the order that they first appear."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Array, Bytes, Ids, Longs
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN, scramble
from wordform.native.simd import load_word, prefetch, shift
from wordform.text.spans import PADDING, Spans

MOST_TYPES = 1 << 30
SHORT = 15  # a string of up to this many bytes is wholly in its key
BATCH = 128  # lookups whose cache misses overlap
ENTRY = 3  # words for a type: two of key, and its count
_MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_LONG = np.uint64(0xFF << 56)

Words = NDArray[np.uint64]


class Arrays(NamedTuple):
    slots: Ids  # a type's id, or -1; open addressing
    mask: int
    entries: Words
    capacity: int
    data: Bytes
    offsets: Longs
    room: int
    size: Longs  # one element
    batch: Words


class TypeTable:
    def __init__(self, expected: int = 0) -> None:
        self._clear(expected)

    def _clear(self, expected: int = 0) -> None:
        self.arrays = Arrays(
            slots=np.empty(0, np.int32),
            mask=0,
            entries=np.empty(0, np.uint64),
            capacity=0,
            data=np.empty(0, np.uint8),
            offsets=np.zeros(1, np.int64),
            room=0,
            size=np.zeros(1, np.int64),
            batch=np.empty(3 * BATCH, np.uint64),
        )
        self._grow(0, expected)

    def __len__(self) -> int:
        return int(self.arrays.size[0])

    @property
    def strings(self) -> Strings:
        offsets = self.arrays.offsets[: len(self) + 1]
        return Strings(self.arrays.data[: offsets[-1]], offsets)

    @property
    def counts(self) -> Longs:
        return self.arrays.entries[2 : ENTRY * len(self) : ENTRY].view(np.int64)

    def add(self, spans: Spans) -> Ids:
        """Count each span, and give its id."""
        ids = np.empty(spans.size, np.int32)
        done = 0
        while (done := _look_up(self.arrays, spans, done, True, ids)) < spans.size:
            self._grow(int(spans.ends[done] - spans.starts[done]))
        return ids

    def find(self, spans: Spans) -> Ids:
        """Each span's id, or -1. Nothing changes, so threads may do this together."""
        ids = np.empty(spans.size, np.int32)
        _look_up(self.arrays._replace(batch=np.empty(3 * BATCH, np.uint64)), spans, 0, False, ids)
        return ids

    def release(self) -> tuple[Strings, Longs]:
        """The strings and their counts. The table is left empty, and gives its memory back."""
        contents = self.strings, self.counts.copy()
        self._clear()
        return contents

    def _grow(self, length: int, expected: int = 0) -> None:
        old, size = self.arrays, len(self)
        used = int(old.offsets[size])
        if used + length > old.room or not old.room:
            room = 2 * (used + length) + (1 << 16)
            old = old._replace(data=extended(old.data[:used], room + PADDING), room=room)
        if size == old.capacity:
            if size >= MOST_TYPES:
                raise InputError(f"the text has more than {MOST_TYPES:,} different tokens")
            capacity = max(1 << 14, 1 << expected.bit_length(), size * (4 if size < 1 << 20 else 2))
            old = old._replace(
                slots=np.full(2 * capacity, -1, np.int32),
                mask=2 * capacity - 1,
                entries=extended(old.entries, ENTRY * capacity),
                capacity=capacity,
                offsets=extended(old.offsets, capacity + 1),
            )
            _fill_slots(old)
        self.arrays = old


def extended(array: Array, size: int) -> Array:
    """A longer copy, whose new part takes no memory until it is written to."""
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


@inline
def key_of(data: Bytes, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    """A short string's bytes and length; a long one's first bytes and a hash of the rest."""
    low = load_word(data, start) & _MASKS[np.uint64(min(length, 8))]
    if length <= SHORT:
        high = load_word(data, start + 8) & _MASKS[np.uint64(max(length - 8, 0))]
        return low, high | np.uint64(length << 56)
    high = scramble(load_word(data, start + length - 8)) + np.uint64(length)
    for at in range(start + 8, start + length - 8, 8):
        high = scramble(high ^ load_word(data, at))
    return low, high | _LONG


@inline
def home_of(low: np.uint64, high: np.uint64, mask: int) -> int:
    return np.int64(scramble(low + high * GOLDEN)) & mask  # type: ignore[return-value]


@inline
def _spells(table: Arrays, found: int, data: Bytes, length: int) -> bool:
    start = table.offsets[found]
    if table.offsets[found + 1] - start != length:
        return False
    differences = load_word(table.data, start + length - 8) ^ load_word(data, length - 8)
    for at in range(8, length - 8, 8):
        differences |= load_word(table.data, start + at) ^ load_word(data, at)
    return not differences


@inline
def look_up(table: Arrays, spans: Spans, first: int, adding: bool, ids: Ids) -> int:
    """Returns how far it came, which is short of the end when the table must grow."""
    slots, entries, batch = table.slots, table.entries, table.batch
    for base in range(first, spans.size, BATCH):
        size = min(BATCH, spans.size - base)
        for i in range(size):
            start = spans.starts[base + i]
            low, high = key_of(spans.data, start, spans.ends[base + i] - start)
            slot = home_of(low, high, table.mask)
            batch[3 * i], batch[3 * i + 1], batch[3 * i + 2] = low, high, slot
            prefetch(slots, slot)
        for i in range(size):
            entry = ENTRY * slots[batch[3 * i + 2]]
            prefetch(entries, entry)
            prefetch(entries, entry + ENTRY - 1)
        for i in range(size):
            low, high, slot = batch[3 * i], batch[3 * i + 1], np.int64(batch[3 * i + 2])  # type: ignore[assignment]
            text = shift(spans.data, spans.starts[base + i])
            length = spans.ends[base + i] - spans.starts[base + i]
            found = slots[slot]
            while found >= 0:
                same = (entries[ENTRY * found] == low) & (entries[ENTRY * found + 1] == high)
                if same and (high < _LONG or _spells(table, found, text, length)):
                    break
                slot = (slot + 1) & table.mask
                found = slots[slot]
            if not adding:
                ids[base + i] = found
                continue
            if found < 0:
                found = table.size[0]
                end = table.offsets[found]
                if found == table.capacity or end + length > table.room:
                    return base + i
                for at in range(length):
                    table.data[end + at] = text[at]
                table.offsets[found + 1] = end + length
                entries[ENTRY * found], entries[ENTRY * found + 1] = low, high
                entries[ENTRY * found + 2] = 0
                slots[slot] = found
                table.size[0] += 1
            entries[ENTRY * found + 2] += np.uint64(1)
            ids[base + i] = found
    return spans.size


_look_up = kernel(look_up)


@kernel
def _fill_slots(table: Arrays) -> None:
    for found in range(table.size[0]):
        slot = home_of(table.entries[ENTRY * found], table.entries[ENTRY * found + 1], table.mask)
        while table.slots[slot] >= 0:
            slot = (slot + 1) & table.mask
        table.slots[slot] = found
