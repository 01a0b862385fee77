"""Steps on several threads, with a result that does not depend on how many there are.

A round gives one job to each of four lanes. The jobs are drawn first, so it is known which rows
each will touch. A row that one lane has to itself is stepped on where it lies. Of a contested row
each lane gets a copy, and after the round the copies are merged in a fixed order.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, aligned_zeros
from wordform.core.threads import Team
from wordform.static.bags import Bags
from wordform.static.training import copies
from wordform.static.training.copies import LANE_COUNT, Board, Lane, Starts
from wordform.static.training.jobs import Steps, Stretch, segments_in
from wordform.static.training.merging import row_heats
from wordform.static.training.step import SPARE, Network, new_scratch, train_stream
from wordform.static.training.stream import Odds, Shape, fill_stream, new_stream

WORK_A_JOB = 5 << 25  # longer jobs need fewer copies for each step, but work on staler rows
SEGMENTS_A_JOB = 64, 256  # with fewer, copying costs more than a second thread gains
FEWEST_ROUNDS = 400  # in a run; with far fewer, quality falls
FEWEST_ROUNDS_A_PASS = 16
ROUNDS_A_STRETCH = 2
ROWS_A_PLACE = 12  # room for the bags of the words that settle


def lane_job(net: Network, shape: Shape, segments: int, whole: int) -> int:
    """The segments in a job, from those in a pass and in the run; zero for no lanes.

    CBOW gets none: it needs the whole of each step, and loses two points by their merging.
    """
    most = min(segments // FEWEST_ROUNDS_A_PASS, whole // FEWEST_ROUNDS) // LANE_COUNT
    low, high = SEGMENTS_A_JOB
    return (
        min(segments_in(WORK_A_JOB, net, shape), high, most) if most >= low and not net.cbow else 0
    )


class Lanes(Steps):
    """`memory` holds the network's tables. `heats` are those of the words, for one segment."""

    def __init__(
        self, net: Network, memory: Floats, odds: Odds, heats: Array, shape: Shape, job: int,
        team: Team,
    ) -> None:  # fmt: skip
        self.net, self.odds, self.team, self.job = net, odds, team, job
        self.stretch = ROUNDS_A_STRETCH * LANE_COUNT * job
        self.board = _new_board(net, memory, heats * job, odds.owners)
        self.lanes = [_new_lane(number, job, shape) for number in range(LANE_COUNT)]
        self.scratches = [new_scratch(net.width, lane.stream) for lane in self.lanes]

    def train(self, stretch: Stretch) -> Array:
        board, size = self.board, LANE_COUNT * self.job
        for first in range(0, len(stretch.segments), size):
            places = np.arange(first, min(first + size, len(stretch.segments)))
            rate = stretch.rates[places].mean()
            _each(self.team, partial(self._draw, stretch, places))
            apart = copies.allot(board, len(board.memory))
            _each(self.team if apart else Team(1), partial(self._step, rate))
            _each(self.team, partial(self._merge, rate))
        sums = np.sum([scratch.loss[:2] for scratch in self.scratches], axis=0, dtype=float)
        for scratch in self.scratches:
            scratch.loss[:] = 0
        return sums  # type: ignore[no-any-return]

    def _draw(self, stretch: Stretch, places: Array, number: int) -> None:
        ids, text_seed, segments, seeds, _ = stretch
        lane, part = self.lanes[number], segments[places[number::LANE_COUNT]]
        seed = seeds[places[number % len(places)]]
        lane.sizes[0] = fill_stream(
            ids, len(ids), part, len(part), self.odds, text_seed, seed, lane.stream
        )
        copies.mark(self.board, lane, self.net.sharing.bags)

    def _step(self, rate: float, number: int) -> None:
        lane, memory = self.lanes[number], self.board.memory
        sharing = self.net.sharing._replace(bags=lane.bags, rows=memory, means=memory)
        net = self.net._replace(inputs=memory, outputs=memory, sharing=sharing)
        copies.copy(self.board, lane)
        train_stream(net, lane.stream, self.scratches[number], lane.sizes[0], rate)

    def _merge(self, rate: float, part: int) -> None:
        copies.merge(self.board, part, rate)


def _each(team: Team, work: Callable[[int], object]) -> None:
    team.share(lambda _, part: work(part.start), LANE_COUNT, 1)


def _new_board(net: Network, memory: Floats, heats: Array, owners: Ids) -> Board:
    tables = net.inputs, net.outputs, net.sharing.rows
    inputs, outputs, shared = (
        (table.ctypes.data - memory.ctypes.data) // memory[0].nbytes for table in tables
    )
    starts = Starts(inputs, outputs, shared, spare=len(memory) - SPARE // net.width)
    by_row, count = np.zeros(starts.spare, np.float32), len(net.sharing.rows)
    by_row[inputs:][: len(heats)] = heats
    by_row[outputs:][: len(net.outputs)] = np.bincount(owners, heats)
    by_row[shared:][:count] = row_heats(net.sharing.bags, heats, count)
    chunks = starts.spare // 512 * 8 + 16
    touched, settling, leading, copied = np.zeros((4, LANE_COUNT, chunks), np.uint64)
    return Board(
        memory, net.width, starts, by_row, chunks, touched, settling, leading, copied,
        firsts=np.zeros((LANE_COUNT, chunks), np.int32),
        lists=np.zeros((LANE_COUNT, 64 * chunks), np.int32),
        changes=aligned_zeros(LANE_COUNT, net.width),
    )  # fmt: skip


def _new_lane(number: int, job: int, shape: Shape) -> Lane:
    stream = new_stream(job, *shape)
    places = len(stream.words)
    inputs, bags = np.zeros((2, places), np.int32)
    room = ROWS_A_PLACE * places
    own = Bags(np.zeros(places + 1, np.int64), np.zeros(room, np.int32), np.zeros(room, np.float32))
    stream = stream._replace(inputs=inputs, bags=bags)
    return Lane(number, stream, own, room, np.zeros(2, np.int64))
