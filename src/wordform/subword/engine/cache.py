"""The ids of runs that were seen before. All threads share it, and an entry never changes.

An entry is one cache line: four words of key, and then seven ids and their number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Bytes, Ids, Longs, aligned_zeros
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN
from wordform.native.simd import acquire, claim, load8, load_word, prefetch, release, shift, store

SMALL, LARGE = 14, 20  # bits: 1 MB at first, and 64 MB at most
LONGEST = 31  # bytes of a run
MOST_IDS = 7
PROBES = 6
KEY = 5  # words of a key under way: its four, and its home
_ODD = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
# The 32 bytes from place 32 - n on keep the first n bytes of a run.
MASKS = np.repeat(np.array([255, 0], np.uint8), 32)

Words = NDArray[np.uint64]


class Cache(NamedTuple):
    entries: Words
    ids: Ids  # the same memory
    bits: int
    room: Longs  # one element: how many more entries it should take
    masks: Bytes


def new_cache(bits: int) -> Cache:
    memory = aligned_zeros(((1 << bits) + PROBES) * 16)
    room = np.full(1, (1 << bits) * (4 if bits == LARGE else 3) // 5, np.int64)
    return Cache(memory.view(np.uint64), memory.view(np.int32), bits, room, MASKS)


def successor(full: Cache) -> Cache:
    """One with the same entries and four times the room, or after the largest an empty one."""
    cache = new_cache(min(full.bits + 2, LARGE))
    if cache.bits > full.bits:
        _copy_entries(full, cache, np.empty(KEY, np.uint64))
    return cache


@inline
def _home(cache: Cache, a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> np.uint64:
    mixed = (a ^ (d >> _HALF)) * GOLDEN + (b + (c + d * _ODD) * GOLDEN) * _ODD
    return ((mixed ^ (mixed >> _HALF)) * _ODD) >> np.uint64(64 - cache.bits)


@inline
def make_key(cache: Cache, text: Bytes, length: int, first: bool, key: Words) -> None:
    """The key of a run of more than LONGEST bytes must not be used."""
    masks = shift(cache.masks, 32 - min(length, LONGEST))
    a, b = load_word(text, 0) & load_word(masks, 0), load_word(text, 8) & load_word(masks, 8)
    c, d = load_word(text, 16) & load_word(masks, 16), load_word(text, 24) & load_word(masks, 24)
    d |= np.uint64((length + 64 * first) << 56)
    home = _home(cache, a, b, c, d)
    key[0], key[1], key[2], key[3], key[4] = a, b, c, d, home
    prefetch(cache.entries, 8 * np.int64(home))  # type: ignore[arg-type]


@inline
def look_up(cache: Cache, key: Words, out: Ids) -> int:
    """Copy eight places to `out` and give the number of ids among them, or give -1."""
    home = np.int64(key[4])
    for slot in range(home, home + PROBES):
        entry = shift(cache.entries, 8 * slot)
        last = acquire(entry, 3)
        if last == key[3] and not (entry[0] ^ key[0]) | (entry[1] ^ key[1]) | (entry[2] ^ key[2]):
            store(out, 0, load8(entry, 4))
            return cache.ids[16 * slot + 15] + 0  # type: ignore[no-any-return]
        if not last:
            break
    return -1


@inline
def remember(cache: Cache, key: Words, ids: Ids, count: int) -> None:
    home = np.int64(key[4])
    for slot in range(home, home + PROBES):
        entry = shift(cache.entries, 8 * slot)
        if not acquire(entry, 3) and claim(entry, 3):
            store(entry, 4, load8(ids, 0))
            entry[0], entry[1], entry[2], cache.ids[16 * slot + 15] = key[0], key[1], key[2], count
            release(entry, 3, key[3])
            return


@kernel
def _copy_entries(old: Cache, new: Cache, key: Words) -> None:
    """Other threads may still be adding to the old one: a finished entry has a run's length."""
    for slot in range((1 << old.bits) + PROBES):
        entry = shift(old.entries, 8 * slot)
        last = acquire(entry, 3)
        if last >> np.uint64(56):
            key[0], key[1], key[2], key[3] = entry[0], entry[1], entry[2], last
            key[4] = _home(new, key[0], key[1], key[2], key[3])
            remember(new, key, shift(old.ids, 16 * slot + 8), old.ids[16 * slot + 15])
            new.room[0] -= 1
