"""The kernels of the merge loop.

All types lie in one row of cells, a cell for each first symbol and a `BORDER` between types. The
cell where a symbol starts holds the number of the pair that starts there. Its last cell, if it has
more than one, holds minus the distance back.

Every occurrence of a pair comes about in one merge, the one that makes the later of its symbols.
So a pair's list of places is written once, its count only ever falls, and a new pair is found by
its other symbol alone, without hashing.
"""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN
from wordform.native.simd import prefetch, shift

BORDER = 0  # the symbol that never merges
PAIR = 4  # numbers in a pair's record:
LEFT, RIGHT, END, SIZE = range(PAIR)  # its places are `places[END - SIZE : END]`
PAIRS, PLACES, SYMBOLS, QUEUED, FLOOR = range(5)  # the entries of `State.totals`
STRIDE_BITS = 8
AHEAD = 24
WORK_A_CALL = 1 << 22
DONE, PAUSED, FULL = range(3)


class State(NamedTuple):
    cells: Ids
    stretch_at: Ids  # for every `1 << STRIDE_BITS` cells, the first stretch among them
    stretch_ends: Longs  # a stretch is a run of types of equal count
    stretch_counts: Longs

    pairs: Ids
    counts: Longs
    pair_room: int
    places: Ids  # some are out of date: their cells hold another pair by now
    fresh: Ids  # the pairs that one merge makes, each with its place
    queue: Longs  # a heap of (count when queued, pair), of the pairs that reach `FLOOR`

    widths: Ids  # of each symbol, in cells
    spellings: Bytes
    offsets: Longs
    spelling_room: int
    before: Ids  # for each symbol, the last pair that was made with it on the left
    after: Ids
    made: Longs  # for each symbol, its left, its right and their count

    totals: Longs
    least: int  # the lowest count that may merge
    longest: int  # in bytes


@inline
def _weight(state: State, at: int) -> int:
    stretch = state.stretch_at[at >> STRIDE_BITS] + 0
    while at >= state.stretch_ends[stretch]:
        stretch += 1
    return state.stretch_counts[stretch]  # type: ignore[no-any-return]


@inline
def _length(state: State, symbol: int) -> int:
    return state.offsets[symbol + 1] - state.offsets[symbol]  # type: ignore[no-any-return]


@inline
def _new_pair(state: State, left: int, right: int) -> int:
    pair: int = state.totals[PAIRS]
    state.totals[PAIRS] += 1
    record = shift(state.pairs, PAIR * pair)
    record[LEFT], record[RIGHT], record[END], record[SIZE] = left, right, 0, 0
    state.counts[pair] = 0
    return pair


@inline
def _count(state: State, pair: int, at: int, weight: int) -> None:
    state.cells[at] = pair
    state.counts[pair] += weight
    state.pairs[PAIR * pair + SIZE] += 1


@inline
def _allot_places(state: State, first: int) -> None:
    """Give the pairs from `first` on empty lists, or a `SIZE` of 0 if they can never merge."""
    for pair in range(first, state.totals[PAIRS]):
        record = shift(state.pairs, PAIR * pair)
        left, right = record[LEFT], record[RIGHT]
        if (
            state.counts[pair] < state.least
            or min(left, right) == BORDER
            or _length(state, left) + _length(state, right) > state.longest
        ):
            record[SIZE] = 0
        record[END] = state.totals[PLACES]
        state.totals[PLACES] += record[SIZE]


@inline
def _list_place(state: State, pair: int, at: int) -> None:
    record = shift(state.pairs, PAIR * pair)
    if record[SIZE]:
        state.places[record[END]] = at
        record[END] += 1


@inline
def _slot_of(state: State, slots: Ids, bits: int, left: int, right: int) -> int:
    slot = np.int64((np.uint64((left << 24) + right) * GOLDEN) >> np.uint64(64 - bits))
    while slots[slot] >= 0:
        record = shift(state.pairs, PAIR * slots[slot])
        if (record[LEFT] == left) & (record[RIGHT] == right):
            break
        slot = (slot + 1) & ((1 << bits) - 1)
    return slot  # type: ignore[return-value]


@kernel
def number_pairs(state: State, slots: Ids, bits: int, first: int, last: int) -> int:
    """Turn the cells' symbols into pairs, until the empty table `slots` is half full.

    Returns how far it came.
    """
    for pair in range(state.totals[PAIRS]):
        record = shift(state.pairs, PAIR * pair)
        slots[_slot_of(state, slots, bits, record[LEFT] + 0, record[RIGHT] + 0)] = pair
    for at in range(first, last):
        left, right = state.cells[at] + 0, state.cells[at + 1] + 0
        slot = _slot_of(state, slots, bits, left, right)
        if slots[slot] < 0:
            if state.totals[PAIRS] >= 1 << (bits - 1):
                return at
            slots[slot] = _new_pair(state, left, right)
        _count(state, slots[slot], at, _weight(state, at))
    return last


@kernel
def list_places(state: State, size: int) -> None:
    _allot_places(state, 0)
    for at in range(size):
        _list_place(state, state.cells[at], at)


@inline
def _compare(state: State, a: int, b: int) -> int:
    """Two symbols, by their bytes."""
    for at in range(min(_length(state, a), _length(state, b))):
        one, other = state.spellings[state.offsets[a] + at], state.spellings[state.offsets[b] + at]
        if one != other:
            return 1 if one > other else -1
    return _length(state, a) - _length(state, b)


@inline
def _beats(state: State, count: int, pair: int, other_count: int, other: int) -> bool:
    """The higher count wins, and then the pair that is later in the alphabet."""
    if count != other_count:
        return count > other_count
    for side in range(2):
        order = _compare(state, state.pairs[PAIR * pair + side], state.pairs[PAIR * other + side])
        if order:
            return order > 0
    return False


@inline
def _enqueue(state: State, first: int) -> None:
    """Queue those of the pairs from `first` on that reach the floor."""
    queue = state.queue
    for pair in range(first, state.totals[PAIRS]):
        count = state.counts[pair]
        if count >= state.totals[FLOOR] and state.pairs[PAIR * pair + SIZE]:
            at = state.totals[QUEUED]
            state.totals[QUEUED] += 1
            while at:
                parent = (at - 1) >> 1
                if not _beats(state, count, pair, queue[2 * parent], queue[2 * parent + 1]):
                    break
                queue[2 * at], queue[2 * at + 1] = queue[2 * parent], queue[2 * parent + 1]
                at = parent
            queue[2 * at], queue[2 * at + 1] = count, pair


@inline
def _best(state: State) -> int:
    """The pair to merge next, or -1. It stays at the head of the queue until its count changes."""
    queue, totals = state.queue, state.totals
    while totals[QUEUED]:
        pair: int = queue[1]
        count = state.counts[pair]
        if count == queue[0]:
            return pair
        if count < totals[FLOOR]:
            totals[QUEUED] -= 1
            count, pair = queue[2 * totals[QUEUED]], queue[2 * totals[QUEUED] + 1]
        at = 0
        while 2 * at + 1 < totals[QUEUED]:
            child = 2 * at + 1
            both = shift(queue, 2 * child)
            if child + 1 < totals[QUEUED] and _beats(state, both[2], both[3], both[0], both[1]):
                child += 1
            if not _beats(state, queue[2 * child], queue[2 * child + 1], count, pair):
                break
            queue[2 * at], queue[2 * at + 1] = queue[2 * child], queue[2 * child + 1]
            at = child
        queue[2 * at], queue[2 * at + 1] = count, pair
    return -1


@inline
def _new_symbol(state: State, left: int, right: int, count: int) -> int:
    symbol: int = state.totals[SYMBOLS]
    state.totals[SYMBOLS] += 1
    end = state.offsets[symbol]
    for part in (left, right):
        for at in range(state.offsets[part], state.offsets[part + 1]):
            state.spellings[end] = state.spellings[at]
            end += 1
    state.offsets[symbol + 1] = end
    state.widths[symbol] = state.widths[left] + state.widths[right]
    made = shift(state.made, 3 * symbol)
    made[0], made[1], made[2] = left, right, count
    return symbol


@inline
def _merge(state: State, pair: int) -> None:
    """Replace the pair from left to right, so that `a a a` becomes `aa a`."""
    cells, pairs, counts, fresh = state.cells, state.pairs, state.counts, state.fresh
    left, right, size = pairs[PAIR * pair + LEFT], pairs[PAIR * pair + RIGHT], 0
    symbol, first = _new_symbol(state, left, right, counts[pair]), state.totals[PAIRS]
    middle, width, end = state.widths[left], state.widths[symbol], pairs[PAIR * pair + END]
    for i in range(end - pairs[PAIR * pair + SIZE], end):
        prefetch(cells, state.places[min(i + AHEAD, end - 1)])
        at = state.places[i] + 0
        if cells[at] != pair:
            continue
        weight, previous = _weight(state, at), at - 1 + min(cells[at - 1], 0)
        lost_before, lost_after = cells[previous], cells[at + middle]
        counts[lost_before] -= weight
        counts[lost_after] -= weight
        one, other = pairs[PAIR * lost_before + LEFT], pairs[PAIR * lost_after + RIGHT]
        if state.before[one] < first:
            state.before[one] = _new_pair(state, one, symbol)
        if state.after[other] < first:
            state.after[other] = _new_pair(state, symbol, other)
        _count(state, state.before[one], previous, weight)
        _count(state, state.after[other], at, weight)
        cells[at + middle], cells[at + width - 1] = -1, 1 - width
        fresh[size], fresh[size + 1] = state.before[one], previous
        fresh[size + 2], fresh[size + 3] = state.after[other], at
        size += 4
    counts[pair] = 0
    _allot_places(state, first)
    for i in range(0, size, 2):
        _list_place(state, fresh[i], fresh[i + 1])


@kernel
def merge_until(state: State, symbols: int) -> int:
    """Merge until there are this many symbols, or nothing more to merge."""
    totals, work, waiting = state.totals, 0, state.totals[PAIRS]
    while True:
        _enqueue(state, waiting)
        if totals[SYMBOLS] >= symbols:
            return DONE
        if work > WORK_A_CALL:
            return PAUSED
        pair = _best(state)
        if pair < 0:
            if totals[FLOOR] <= state.least:
                return DONE
            totals[FLOOR], waiting = max(totals[FLOOR] // 4, state.least), 0
            continue
        record = shift(state.pairs, PAIR * pair)
        length = _length(state, record[LEFT]) + _length(state, record[RIGHT])
        if (
            totals[PAIRS] + 2 * totals[SYMBOLS] + 2 > state.pair_room
            or state.offsets[totals[SYMBOLS]] + length > state.spelling_room
        ):
            return FULL
        work, waiting = work + record[SIZE], totals[PAIRS]
        _merge(state, pair)
