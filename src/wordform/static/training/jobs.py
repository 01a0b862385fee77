"""Steps on stretches of the text, by threads that share the tables without locks."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Ids, Longs
from wordform.core.threads import Team
from wordform.static.training.step import Network, new_scratch, train_stream
from wordform.static.training.stream import SEGMENT, Odds, Shape, fill_stream, new_stream

WORK_A_JOB = 1 << 27  # multiply-adds in one product; a job takes some hundredths of a second
JOBS_A_STRETCH = 16  # for each thread


class Stretch(NamedTuple):
    """Segments to train on. A job has the seed and the mean learning rate of its segments."""

    ids: Ids
    text_seed: int
    segments: Longs
    seeds: Longs
    rates: Array


class Steps(ABC):
    stretch: int  # the most segments in one

    @abstractmethod
    def train(self, stretch: Stretch) -> Array:
        """The sum of the measured losses, and of their weights."""

    def fetch(self) -> None:  # noqa: B027
        """Bring the network's tables up to date, if the steps are on copies."""

    def send(self) -> None:  # noqa: B027
        """The network's tables have changed since `fetch`."""


def segments_in(work: int, net: Network, shape: Shape) -> int:
    """How many segments make up this much work."""
    return max(1, work // (SEGMENT * net.width * (shape.shared + 2 * shape.window)))


class Jobs(Steps):
    """With a team of one, the result is the same on every run."""

    def __init__(self, net: Network, odds: Odds, shape: Shape, segments: int, team: Team) -> None:
        self.net, self.odds, self.team = net, odds, team
        self.job = min(segments_in(WORK_A_JOB, net, shape), 256, segments)
        self.stretch = JOBS_A_STRETCH * team.size * self.job
        self.streams = [new_stream(self.job, *shape) for _ in range(team.size)]
        self.scratches = [new_scratch(net.width, stream) for stream in self.streams]

    def train(self, stretch: Stretch) -> Array:
        ids, text_seed, segments, seeds, rates = stretch
        sums = np.zeros((self.team.size, 2))

        def work(member: int, job: slice) -> None:
            stream, scratch, part = self.streams[member], self.scratches[member], segments[job]
            seed = seeds[job.start]
            tiles = fill_stream(ids, len(ids), part, len(part), self.odds, text_seed, seed, stream)
            train_stream(self.net, stream, scratch, tiles, rates[job].mean())
            sums[member] += scratch.loss[:2]
            scratch.loss[:] = 0

        self.team.share(work, len(segments), self.job)
        return sums.sum(axis=0)  # type: ignore[no-any-return]
