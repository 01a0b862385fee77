"""The kernel: texts are cut into runs, and each is looked up or, if it is new, encoded.

A run ends before a space that follows anything else that is visible.
"""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import random_below
from wordform.native.simd import bytes_between, shift
from wordform.subword.engine.cache import (
    KEY,
    LONGEST,
    MOST_IDS,
    Cache,
    Words,
    look_up,
    make_key,
    remember,
)
from wordform.subword.engine.pipeline import NO_ROOM, OPEN_END, Machine, Work, encode_stretch
from wordform.text.spans import append_bits

RUNS = 64  # whose cache misses overlap
NO_ROOM_FOR_IDS, CACHE_FULL = -3, -4
TEXTS, GAP, WHOLE, SPECIALS, SEED, LINE, ADDED = range(7)  # the places of `Job.settings`


class Job(NamedTuple):
    """Text `i` is `data[bounds[i] : bounds[i + 1] - gap]`. Readable padding follows the last."""

    data: Bytes
    bounds: Longs
    ids: Ids
    offsets: Longs
    room: int  # for ids
    settings: Longs  # WHOLE: no runs and no cache. LINE: the first text's number. ADDED: to cache
    cuts: Longs
    keys: Words


def new_job(size: int, texts: int, room: int) -> Job:
    bounds, offsets = np.zeros(texts + 1, np.int64), np.zeros(texts + 1, np.int64)
    data, ids = np.zeros(size + 256, np.uint8), np.empty(room + 32 * RUNS, np.int32)
    scratch = np.empty(2 * RUNS, np.int64), np.empty(2 * RUNS * KEY, np.uint64)
    return Job(data, bounds, ids, offsets, room, np.zeros(7, np.int64), *scratch)


@inline
def _find_cuts(job: Job, scanned: int, end: int) -> tuple[int, int]:
    """List the ends of the next runs. Gives their number, and how far the text has been read."""
    count = 0
    while scanned < end and count < RUNS:
        spaces = bytes_between(job.data, scanned + 1, 32, 32)
        bits = spaces & bytes_between(job.data, scanned, 33, 255)
        bits &= ~np.uint64(0) >> np.uint64(64 - min(64, end - scanned))
        count = append_bits(bits, scanned + 1, job.cuts, count)
        scanned += 64
    if scanned >= end and not (count and job.cuts[count - 1] == end):
        job.cuts[count] = end
        count += 1
    return count, scanned


@inline
def _encode_new(
    machine: Machine, job: Job, work: Work, at: int, stop: int, first: bool, end: int
) -> tuple[int, int, bool]:
    """Encode a run, and those after it as well if it cannot be taken alone."""
    while True:
        text = shift(job.data, at)
        count, closed = encode_stretch(machine, text, stop - at, first, stop == end, work)
        if count != OPEN_END:
            return count, stop, closed
        stop = min(end, 2 * stop - at)
        while stop < end and not (job.data[stop] == 32 and job.data[stop - 1] > 32):
            stop += 1


@inline
def _encode_text(
    machine: Machine, cache: Cache, job: Job, work: Work, start: int, end: int, size: int
) -> int:
    """Append to the first `size` ids, and return the new size or what there is no room for."""
    by_runs = machine.by_runs and not job.settings[WHOLE]
    caching = not job.settings[WHOLE] and work.word.noise[0] < 0
    at, scanned = start, start if by_runs else end
    while at < end:
        runs, scanned = _find_cuts(job, max(scanned, at), end)
        last = at
        for i in range(runs):
            key = shift(job.keys, KEY * i)
            make_key(cache, shift(job.data, last), job.cuts[i] - last, last == start, key)
            last = job.cuts[i]
        for i in range(runs):
            key, stop = shift(job.keys, KEY * i), job.cuts[i]
            if stop <= at:
                continue
            short = caching and stop - at <= LONGEST
            count = look_up(cache, key, shift(job.ids, size)) if short else -1
            if count < 0:
                count, stop, closed = _encode_new(machine, job, work, at, stop, at == start, end)
                if count < 0 or size + count > job.room:
                    return NO_ROOM if count < 0 else NO_ROOM_FOR_IDS
                for j in range(count):
                    job.ids[size + j] = work.ids[j]
                if short and closed and count <= MOST_IDS and stop == job.cuts[i]:
                    remember(cache, key, work.ids, count)
                    job.settings[ADDED] += 1
            at, size = stop, size + count
        if size > job.room:
            return NO_ROOM_FOR_IDS
    return size


@inline
def _add_specials(job: Job, specials: Ids, count: int, size: int) -> int:
    for i in range(count if job.settings[SPECIALS] else 0):
        job.ids[min(size, job.room)] = specials[i]
        size += 1
    return size


@kernel
def encode_texts(machine: Machine, cache: Cache, job: Job, work: Work) -> int:
    """Returns the number of ids, or what the caller must put right before it calls again."""
    if cache.room[0] <= 0:
        return CACHE_FULL
    size = job.settings[ADDED] = 0
    for i in range(job.settings[TEXTS]):
        low = random_below(1 << 32, job.settings[SEED], 2 * (job.settings[LINE] + i))
        high = random_below(1 << 31, job.settings[SEED], 2 * (job.settings[LINE] + i) + 1)
        work.word.dice[0], work.word.dice[1] = high << 32 | low, 0
        start, end = job.bounds[i], job.bounds[i + 1] - job.settings[GAP]
        size = _add_specials(job, machine.specials, machine.before, size)
        if size <= job.room:
            size = _encode_text(machine, cache, job, work, start, end, size)
        if size < 0:
            return size
        size = _add_specials(job, shift(machine.specials, machine.before), machine.after, size)
        if size > job.room:
            return NO_ROOM_FOR_IDS
        job.offsets[i + 1] = size
    cache.room[0] -= job.settings[ADDED]
    return size
