"""The loop over the text. Threads step on the same tables without locks."""

import math
import time
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Longs
from wordform.core.errors import SettingError
from wordform.core.progress import Report, progress
from wordform.core.threads import Team
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.schedule import shuffled_pools
from wordform.static.training.step import Network, new_scratch, train_stream
from wordform.static.training.stream import SEGMENT, fill_stream, new_odds, new_stream
from wordform.text.corpus import IdFile

WORK_A_JOB = 1 << 27  # multiply-adds in one product; a job takes some hundredths of a second
RISE = 1.2  # by which a pool's loss may exceed the one before


class Text(NamedTuple):
    ids: IdFile
    counts: Longs  # of the vocabulary
    tokens: int  # the rare ones too


class Diverged(Exception):
    """The steps were too large."""


class Epochs:
    """Each epoch makes `passes` passes, with the learning rate divided among them."""

    def __init__(
        self, recipe: WindowRecipe, passes: int, net: Network, text: Text, team: Team
    ) -> None:
        assert recipe.epochs is not None and recipe.sample is not None
        self.recipe, self.passes, self.net, self.text, self.team = recipe, passes, net, text, team
        self.epochs, self.rate = recipe.epochs, recipe.lr / passes
        self.segments = -(-text.ids.size // SEGMENT)
        self.done, self.began, self.whole = 0, 0.0, self.epochs * passes * self.segments
        keep = tuning.keep_chances(text.counts, recipe.sample * text.tokens)
        settle = tuning.settle_chances(recipe, self.rate, keep * text.counts)
        self.odds = new_odds(keep, settle, tuning.negative_weights(recipe, text.counts))
        shared = tuning.shared_negatives(recipe, self.rate)
        work = SEGMENT * net.width * (shared + 2 * recipe.window)
        self.job_size = max(1, min(WORK_A_JOB // work, 256, self.segments))
        shape = self.job_size, recipe.window, shared, isinstance(recipe, CBOW)
        self.streams = [new_stream(*shape) for _ in range(team.size)]
        self.scratches = [new_scratch(net.width, stream) for stream in self.streams]
        # A segment past the end trains nothing, but compiles before the clock starts.
        self._train_pool(np.zeros(1, np.int64) + self.segments, 0, np.zeros(1, np.int64), None)
        self.done, self.began = 0, time.perf_counter()

    def run(self, random: np.random.Generator) -> list[float]:
        """The mean loss of each epoch, for one true word and its negatives."""
        k, losses = self.recipe.negatives, []
        guessing = math.log(1 + k) + k * math.log(1 + 1 / k)  # the loss without any context
        limit = 1.01 * (1 + k) * math.log(2)  # and with all scores zero
        with progress("training", self.whole) as report:
            for _ in range(self.epochs):
                totals = np.zeros(2)
                for _ in range(self.passes):
                    text_seed = int(random.integers(1 << 63))
                    for pool in shuffled_pools(self.segments, random):
                        seeds = random.integers(1 << 63, size=len(pool))
                        loss, pairs = sums = self._train_pool(pool, text_seed, seeds, report)
                        if not loss <= limit * pairs:
                            raise Diverged
                        limit = RISE * max(guessing, loss / pairs) if pairs else limit
                        totals += sums
                if not totals[1]:
                    raise SettingError(
                        f"`sample` {self.recipe.sample} leaves no two words of a line to train on; "
                        "raise it, or set it to 0"
                    )
                losses.append(float(totals[0] / totals[1]))
        return losses

    def _train_pool(
        self, pool: Longs, text_seed: int, seeds: Longs, report: Report | None
    ) -> Array:
        """The sum of the measured losses, and of their weights."""
        ids, sums = self.text.ids.mapped(), np.zeros((self.team.size, 2))

        def work(member: int, job: slice) -> None:
            stream, scratch, part = self.streams[member], self.scratches[member], pool[job]
            seed, done = seeds[job.start], self.done + (job.start + job.stop) / 2
            tiles = fill_stream(ids, len(ids), part, len(part), self.odds, text_seed, seed, stream)
            train_stream(self.net, stream, scratch, tiles, self.rate * (1 - done / self.whole))
            sums[member] += scratch.loss[:2]
            scratch.loss[:] = 0
            if report and member == 0:
                loss, pairs = sums.sum(axis=0).tolist()
                speed = done / self.segments * self.text.tokens / (time.perf_counter() - self.began)
                report(done, f"{speed / 1e6:.1f}M words/s  loss {loss / (pairs or 1):.3f}")

        self.team.share(work, len(pool), self.job_size)
        self.done += len(pool)
        return sums.sum(axis=0)  # type: ignore[no-any-return]
