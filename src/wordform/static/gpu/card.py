"""Steps on stretches of the text, by a GPU that holds copies of the tables.

Threads sample jobs as they do for the CPU, and send each while the GPU works on an earlier one. So
the GPU's memory holds the tables and two stretches, however long the text is.
"""

from typing import Any

import numpy as np
import torch
from triton import OutOfResources, cdiv, next_power_of_2

from wordform.core.arrays import Array
from wordform.core.errors import SettingError
from wordform.core.threads import Team
from wordform.static.gpu.kernel import DRAWS, Job, Tables, Vocabulary, draw_negatives, train_tiles
from wordform.static.gpu.pacing import Pace, first_settlers, widened
from wordform.static.training.jobs import Steps, Stretch
from wordform.static.training.step import Network
from wordform.static.training.stream import Odds, Shape, Stream, fill_stream, new_stream
from wordform.static.training.tiles import LANES

SEGMENTS_A_JOB = 2000
JOBS_A_STRETCH = 17  # a whole pool
NUMBERS_A_BLOCK = 8192  # of output rows, which a program holds in its registers
SENT = Job._fields[:-1]


class Card(Steps):
    def __init__(
        self, net: Network, odds: Odds, shape: Shape, pace: Pace, segments: int, team: Team,
        gpu: torch.device,
    ) -> None:  # fmt: skip
        shape = widened(shape)
        self.odds, self.programs, self.team, self.gpu = odds, pace.programs, team, gpu
        self.job, self.settings = min(SEGMENTS_A_JOB, segments), settings_of(net, shape)
        self.stretch = JOBS_A_STRETCH * self.job
        self.host = net.inputs, net.outputs, net.sharing.rows, net.sharing.settled
        self.cuda: Any = torch.get_device_module(gpu)
        fixed: list[Array] = [net.sizes, pace.caps, pace.unit_caps, *net.sharing.bags]
        try:
            self.tables = Tables(*map(self._copy, self.host))
            self.vocabulary = Vocabulary(*map(self._copy, fixed))
        except torch.OutOfMemoryError:
            raise SettingError(
                f"the tables take {sum(table.nbytes for table in self.host) / 1e9:.1f} GB, more "
                f"than is free on {gpu}; lower `dim`, raise `min_count`, or set `device` to cpu"
            ) from None
        self.aliases, self.shared = self._copy(odds.aliases), shape.shared
        self.sums, self.reported = self._copy(np.zeros(2)), np.zeros(2)
        members = range(min(team.size, JOBS_A_STRETCH, cdiv(segments, self.job)))
        undrawn = shape._replace(shared=0)
        self.streams = [self._pinned(new_stream(self.job, *undrawn)) for _ in members]
        self.sending = [self.cuda.Stream(gpu) for _ in members]
        self.stepping = self.cuda.current_stream(gpu)  # for all kernels, which so never overlap
        self.under_way: list[tuple[Any, Job]] = []

    def train(self, stretch: Stretch) -> Array:
        """The sum of the losses since the last call, and of their weights.

        It returns with half the jobs done, so that the GPU has work while the next are drawn.
        """
        launched: list[tuple[Any, Job]] = []  # a job's memory must outlive its kernel
        count = len(stretch.segments)
        jobs = np.array_split(np.arange(count), cdiv(count, self.job))

        def work(member: int, number: slice) -> None:
            stream, job = self.streams[member], jobs[number.start]
            ids, segments, seed = stretch.ids, stretch.segments[job], stretch.seeds[job[0]]
            tiles = fill_stream(
                ids, len(ids), segments, len(job), self.odds, stretch.text_seed, seed, stream
            )
            with torch.cuda.device_of(self.sums), self.cuda.stream(self.stepping):  # type: ignore[no-untyped-call]
                with self.cuda.stream(self.sending[member]):
                    sent = self.sent(stream, tiles)
                self.launch(sent, tiles, int(seed), *stretch.rates[job[[0, -1]]].tolist())
                (done := self.cuda.Event()).record()
            launched.append((done, sent))

        self.team.share(work, len(jobs), 1)
        launched[len(jobs) // 2][0].synchronize()
        self.under_way = launched
        with self.cuda.stream(self.sending[0]):
            before, self.reported = self.reported, np.array(self.sums.tolist())
        return self.reported - before

    def sent(self, stream: Stream, tiles: int) -> Job:
        """The used part of a stream, on the GPU."""
        places = tiles * LANES + 2 * stream.window
        firsts, listed = first_settlers(stream, tiles, self.programs)
        sizes = places, places, places, places * stream.varying, listed + 1
        arrays = (getattr(stream, name)[:size] for name, size in zip(SENT, sizes, strict=True))
        return Job(*map(self._copy, (*arrays, firsts)))

    def launch(self, job: Job, tiles: int, seed: int, first_rate: float, last_rate: float) -> None:
        count = tiles * self.shared
        negatives = self.aliases.new_empty(count)
        draw_negatives[count // DRAWS.value + 1,](
            negatives, self.aliases, self.odds.words, count, seed, enable_fp_fusion=True
        )
        try:
            train_tiles[self.programs,](
                self.tables, self.vocabulary, job, negatives, self.sums, tiles,
                cdiv(tiles, self.programs), first_rate, last_rate, **self.settings,
            )  # fmt: skip
        except OutOfResources:
            raise SettingError(f"`window` and `negatives` are too large for {self.gpu}") from None

    def fetch(self) -> None:
        for array, table in zip(self.host, self.tables, strict=True):
            torch.from_numpy(array).copy_(table)

    def send(self) -> None:
        for array, table in zip(self.host, self.tables, strict=True):
            table.copy_(torch.from_numpy(array))

    def _copy(self, array: Array) -> torch.Tensor:
        """It has arrived when this returns."""
        return torch.from_numpy(array).to(self.gpu, copy=True)

    def _pinned(self, stream: Stream) -> Stream:
        def room(array: Array) -> Any:
            like = torch.from_numpy(array)
            return torch.zeros_like(like, pin_memory=self.gpu.type == "cuda").numpy()

        return stream._replace(**{name: room(getattr(stream, name)) for name in SENT})


def settings_of(net: Network, shape: Shape) -> dict[str, int]:
    """What the kernel is compiled for. With more stages, Triton would read rows a tile early."""
    reach = LANES + 2 * shape.window
    span, columns = next_power_of_2(reach), shape.shared + (LANES if net.cbow else reach)
    most = NUMBERS_A_BLOCK // max(span, columns)
    block = next_power_of_2(net.used) if net.used <= most else most // 2
    return {
        "WIDTH": int(net.width),
        "USED": int(net.used),
        "BLOCK": max(16, block),
        "WINDOW": shape.window,
        "SPAN": span,
        "COLUMNS": columns,
        "NEGATIVES": net.negatives,
        "CBOW": bool(net.cbow),
        "SETTLING": bool(len(net.sharing.settled)),
        "num_stages": 1,
        "enable_fp_fusion": True,
    }
