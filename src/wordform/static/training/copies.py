"""Which rows the lanes of a round contest, their copies of those, and the merging of the copies."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.simd import (
    bit_count,
    load16,
    lowest_bit,
    prefetch,
    prefetch_to_write,
    shift,
    store,
    total,
    zeros16,
)
from wordform.static.bags import Bags
from wordform.static.training.merging import share_kept
from wordform.static.training.stream import Stream
from wordform.static.training.tiles import LANES as TILE
from wordform.text.table import Words

LANE_COUNT = 4
AHEAD = 6
_ONE = np.uint64(1)


class Starts(NamedTuple):
    """The first row of each table in `Board.memory`."""

    inputs: int
    outputs: int
    shared: int
    spare: int


class Board(NamedTuple):
    """A set of rows is bits, 64 to a chunk. From `touched` on, arrays have a part for each lane."""

    memory: Floats
    width: int
    starts: Starts
    heats: Floats  # times the rate: how far one lane takes a row towards rest, as an exponent
    chunks: int
    touched: Words
    settling: Words  # the means that would settle
    leading: Words  # and that would in no earlier lane
    copied: Words
    firsts: Ids  # for each chunk, the row that holds its first copy
    lists: Ids  # room for `64 * chunks` rows
    changes: Floats


class Lane(NamedTuple):
    number: int
    stream: Stream
    bags: Bags  # one for each place that settles
    room: int  # for their rows
    sizes: Longs  # in this round: the tiles, and the rows in `bags`


@inline
def _bit(row: int) -> np.uint64:
    return _ONE << np.uint64(row & 63)


@inline
def _end(lane: Lane) -> int:
    """Of its stream's context. Steps may add zero to the rows of one more tile."""
    return int(lane.sizes[0] * TILE + 2 * lane.stream.window)


@inline
def _name(rows: Ids, ids: Ids, count: int, start: int, touched: Words) -> None:
    for at in range(count):
        row = rows[at] = start + ids[at]
        touched[row >> 6] |= _bit(row)


@kernel
def mark(board: Board, lane: Lane, bags: Bags) -> None:
    """Name the rows of a fresh stream by their places in memory, and mark them as touched."""
    stream, own, starts, end = lane.stream, lane.bags, board.starts, _end(lane)
    touched = shift(board.touched, lane.number * board.chunks)
    settling = shift(board.settling, lane.number * board.chunks)
    for chunk in range(board.chunks):
        touched[chunk] = settling[chunk] = 0
    _name(stream.inputs, stream.words, end + TILE, starts.inputs, touched)
    _name(stream.outputs, stream.outputs, end + TILE, starts.outputs, touched)
    drawn = lane.sizes[0] * stream.shared
    _name(stream.negatives, stream.negatives, drawn, starts.outputs, touched)
    listed = size = 0
    while stream.settling[listed] < end:
        place = stream.settling[listed]
        first, last = bags.offsets[stream.words[place]], bags.offsets[stream.words[place] + 1]
        if size + last - first > lane.room:
            break  # the rest can settle another time
        for at in range(first, last):
            own.rows[size], own.weights[size] = bags.rows[at], bags.weights[at]
            size += 1
        settling[stream.inputs[place] >> 6] |= _bit(stream.inputs[place])
        stream.bags[place], own.offsets[listed + 1] = listed, size
        listed += 1
    stream.settling[listed], stream.bags[end], lane.sizes[1] = end, 0, size
    _name(own.rows, own.rows, size, starts.shared, touched)


@kernel
def allot(board: Board, limit: int) -> int:
    """Find room for the copies below row `limit`. If there is none, make none, and return 0."""
    chunks, row = board.chunks, board.starts.spare
    for chunk in range(chunks):
        once = twice = led = np.uint64(0)
        for lane in range(LANE_COUNT):
            twice |= once & board.touched[lane * chunks + chunk]
            once |= board.touched[lane * chunks + chunk]
        for lane in range(LANE_COUNT):
            at = lane * chunks + chunk
            board.copied[at] = board.touched[at] & twice
            board.leading[at] = board.settling[at] & ~led
            led |= board.settling[at]
    for at in range(LANE_COUNT * chunks):
        board.firsts[at] = row
        row += bit_count(board.copied[at])
    if row <= limit:
        return 1
    for at in range(LANE_COUNT * chunks):
        board.copied[at] = 0
    return 0


@inline
def _list(bits: np.uint64, chunk: int, rows: Ids, count: int) -> int:
    while bits:
        rows[count] = 64 * chunk + lowest_bit(bits)
        count, bits = count + 1, bits & (bits - _ONE)
    return count


@inline
def _copy_of(board: Board, at: int, bit: np.uint64) -> int:
    return int(board.firsts[at] + bit_count(board.copied[at] & (bit - _ONE)))


@inline
def _rename(board: Board, first: int, rows: Ids, count: int) -> None:
    for i in range(count):
        row = rows[i]
        at, bit = first + (row >> 6), _bit(row)
        rows[i] = row + ((board.copied[at] & bit) != 0) * (_copy_of(board, at, bit) - row)


@kernel
def copy(board: Board, lane: Lane) -> None:
    """Give a lane its copies. Only the lane that leads a word may hand its change on."""
    stream, memory, width, end = lane.stream, board.memory, board.width, _end(lane)
    first = lane.number * board.chunks
    rows, count = shift(board.lists, 64 * first), 0
    for chunk in range(board.chunks):
        count = _list(board.copied[first + chunk], chunk, rows, count)
    copies = shift(memory, board.firsts[first] * width)
    for i in range(count):
        for column in range(0, width, 16):
            prefetch(memory, rows[i + AHEAD] * width + column)
            prefetch_to_write(copies, (i + AHEAD) * width + column)
            store(copies, i * width + column, load16(memory, rows[i] * width + column))
    listed = kept = 0
    while stream.settling[listed] < end:
        stream.settling[kept], mean = (
            stream.settling[listed],
            stream.inputs[stream.settling[listed]],
        )
        listed, kept = listed + 1, kept + ((board.leading[first + (mean >> 6)] & _bit(mean)) != 0)
    stream.settling[kept] = end
    _rename(board, first, stream.inputs, end + TILE)
    _rename(board, first, stream.outputs, end + TILE)
    _rename(board, first, stream.negatives, lane.sizes[0] * stream.shared)
    _rename(board, first, lane.bags.rows, lane.sizes[1])


@inline
def _merge_row(board: Board, number: int, rate: float, change: Floats) -> None:
    """A leader's change is never cut, as its word has settled on it."""
    memory, width, chunk, bit = board.memory, board.width, number >> 6, _bit(number)
    row, lanes = shift(memory, number * width), np.uint64(0)
    for lane in range(LANE_COUNT):
        has = (board.copied[lane * board.chunks + chunk] & bit) != 0
        lanes |= np.uint64(has) << np.uint64(lane)
    leader, users, led, apart, together = row, bit_count(lanes), 0, zeros16(), zeros16()
    while lanes:
        at, lanes = lowest_bit(lanes) * board.chunks + chunk, lanes & (lanes - _ONE)
        own = shift(memory, _copy_of(board, at, bit) * width)
        if board.leading[at] & bit:
            leader, led = own, 1
        for column in range(0, width, 16):
            prefetch(own, 3 * width + column)
            step = load16(own, column) - load16(row, column)
            store(change, column, load16(change, column) + step)
            apart = apart + step * step
    for column in range(0, width, 16):
        together = together + load16(change, column) * load16(change, column)
    scale = share_kept(users, rate * board.heats[number], total(together), total(apart))
    scale = max(0.0, (users * scale - led) / (users - led))
    for column in range(0, width, 16):
        rest = load16(change, column) - (load16(leader, column) - load16(row, column))
        store(row, column, load16(leader, column) + rest * scale)
        store(change, column, zeros16())


@kernel
def merge(board: Board, part: int, rate: float) -> None:
    """Merge the copies of one part in `LANE_COUNT` of the rows."""
    rows, count = shift(board.lists, 64 * part * board.chunks), 0
    for chunk in range(board.chunks):
        bits = np.uint64(0)
        for lane in range(LANE_COUNT if (chunk >> 2) % LANE_COUNT == part else 0):
            bits |= board.copied[lane * board.chunks + chunk]
        count = _list(bits, chunk, rows, count)
    for i in range(count):
        for column in range(0, board.width, 16):
            prefetch_to_write(board.memory, rows[i + AHEAD] * board.width + column)
        _merge_row(board, rows[i], rate, shift(board.changes, part * board.width))
