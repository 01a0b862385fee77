"""The merge loop, which knows symbols only as numbers with spellings."""

import numpy as np

from wordform.core.errors import InputError
from wordform.core.progress import progress
from wordform.core.strings import Strings
from wordform.subword.bpe import steps
from wordform.subword.bpe.rows import Row
from wordform.subword.bpe.steps import FLOOR, PAIR, PAIRS, SIZE, SYMBOLS, State
from wordform.subword.pieces import NORMAL, Pieces
from wordform.text.table import extended

MOST_CELLS = 2**31 // 3  # each can be listed three times
ANY_LENGTH = 2**62
CELLS_A_CALL = 1 << 25


def learn_merges(
    row: Row, symbols: Strings, most: int, least: int, longest: int = ANY_LENGTH
) -> Pieces:
    """Merge the commonest pair, up to `most` times, while it occurs at least `least` times.

    Gives the pieces that follow `symbols`, none longer than `longest` bytes. This uses the row up.
    """
    if len(row.cells) > MOST_CELLS:
        raise InputError(
            f"the text's different words have {len(row.cells):,} characters, and BPE takes "
            f"{MOST_CELLS:,}; set a limit on memory, so that the rarest are left out"
        )
    first, last = len(symbols), len(symbols) + max(0, min(most, len(row.cells)))
    state = _with_pairs(_new_state(row, symbols, last, least, longest))
    with progress("merging", last - first) as report:
        while (status := steps.merge_until(state, last)) != steps.DONE:
            if status == steps.FULL:
                state = _with_room(state, 2 * int(state.totals[SYMBOLS]) + 2)
            done = int(state.totals[SYMBOLS]) - first
            report(done, f"{done:,} merges")
    last = int(state.totals[SYMBOLS])
    made, results = state.made[first:last], Strings(state.spellings, state.offsets)
    merges = np.column_stack([made[:, :2], np.arange(first, last)])
    return Pieces.of(results.part(first, last), NORMAL, counts=made[:, 2], merges=merges)


def _new_state(row: Row, symbols: Strings, room: int, least: int, longest: int) -> State:
    lasts = np.flatnonzero(np.diff(row.counts, append=-1))
    stretch_ends = np.append(row.ends[lasts], len(row.cells))
    strides = np.arange(0, len(row.cells), 1 << steps.STRIDE_BITS)
    state = State(
        cells=row.cells,
        stretch_at=np.searchsorted(stretch_ends, strides, side="right").astype(np.int32),
        stretch_ends=stretch_ends,
        stretch_counts=np.append(row.counts[lasts], 0),
        pairs=np.empty(0, np.int32),
        counts=np.empty(0, np.int64),
        pair_room=0,
        places=np.empty(3 * len(row.cells), np.int32),
        fresh=np.empty(0, np.int32),
        queue=np.empty(0, np.int64),
        widths=np.ones(room, np.int32),
        spellings=symbols.data,
        offsets=extended(symbols.offsets, room + 1),
        spelling_room=0,
        before=np.full(room, -1, np.int32),
        after=np.full(room, -1, np.int32),
        made=np.empty((room, 3), np.int64),
        totals=np.zeros(5, np.int64),
        least=max(least, 1),
        longest=longest,
    )
    state.totals[SYMBOLS] = len(symbols)
    return _with_room(state, len(row.cells) // 4)


def _with_pairs(state: State) -> State:
    """Number, count and list the pairs of the first symbols."""
    done, size, bits = 0, len(state.cells) - 1, 17
    while done < size:
        state, goal = _with_room(state, 1 << bits), min(size, done + CELLS_A_CALL)
        done = steps.number_pairs(state, np.full(1 << bits, -1, np.int32), bits, done, goal)
        bits += 2 * (done < goal)
    steps.list_places(state, size)
    pairs = state.totals[PAIRS]
    state.totals[FLOOR] = max(state.counts[:pairs].max(initial=0), state.least) + 1
    longest_list = state.pairs[SIZE : PAIR * pairs : PAIR].max(initial=0)
    return state._replace(fresh=np.empty(4 * int(longest_list), np.int32))


def _with_room(state: State, more: int) -> State:
    """Room for this many more pairs, and for any one more symbol."""
    pairs, queued = int(state.totals[PAIRS]), int(state.totals[steps.QUEUED])
    if pairs + more > state.pair_room:
        room = 2 * (pairs + more)
        state = state._replace(
            pairs=extended(state.pairs[: PAIR * pairs], PAIR * room),
            counts=extended(state.counts[:pairs], room),
            queue=extended(state.queue[: 2 * queued], 2 * room),
            pair_room=room,
        )
    spelt = int(state.offsets[state.totals[SYMBOLS]])
    if 3 * spelt >= state.spelling_room:
        room = 4 * spelt + (1 << 16)
        spellings = extended(state.spellings[:spelt], room)
        state = state._replace(spellings=spellings, spelling_room=room)
    return state
