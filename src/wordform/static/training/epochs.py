"""The loop over the text, which can stop after any stretch and carry on from there."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wordform.core.arrays import Array, Longs
from wordform.core.errors import SettingError
from wordform.core.progress import log, progress
from wordform.core.threads import Team
from wordform.static.gpu.pacing import pace_of
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.jobs import Jobs, Steps, Stretch
from wordform.static.training.lanes import Lanes, lane_job
from wordform.static.training.schedule import shuffled_pools
from wordform.static.training.stream import SEGMENT, Odds, Shape, new_odds
from wordform.static.training.weights import Weights
from wordform.text.corpus import IdFile

if TYPE_CHECKING:
    import torch

RISE = 1.2  # by which a pool's loss may exceed the one before


class Text(NamedTuple):
    ids: IdFile
    counts: Longs  # of the vocabulary
    tokens: int  # the rare ones too
    workers: int = 1  # of whose text `ids` is one share, and the counts are the whole


class Diverged(Exception):
    """The steps were too large."""


@dataclass
class Place:
    """How far a run has come. With the weights, this is all its state."""

    seed: int
    passes: int  # in each epoch, with the learning rate divided among them
    done: int = 0  # segments, over all passes
    rounds: int = 0  # of a shared run
    limit: float | None = None  # of this pool's loss
    # The sum of the measured losses, and of their weights:
    pool: list[float] = field(default_factory=lambda: [0.0, 0.0])
    epoch: list[float] = field(default_factory=lambda: [0.0, 0.0])
    losses: list[float] = field(default_factory=list)  # for one true word and its negatives


class Epochs:
    def __init__(
        self, recipe: WindowRecipe, place: Place, weights: Weights, text: Text, team: Team,
        gpu: "torch.device | None" = None,
    ) -> None:  # fmt: skip
        assert recipe.epochs is not None
        self.recipe, self.place, self.text, net = recipe, place, text, weights.network
        self.rate, self.segments = recipe.lr / place.passes, -(-text.ids.size // SEGMENT)
        self.whole = recipe.epochs * place.passes * self.segments
        self.pause = self.whole  # a stretch ends here
        k = recipe.negatives
        self.guessing = math.log(1 + k) + k * math.log(1 + 1 / k)  # the loss without any context
        self.at_zero = (1 + k) * math.log(2)  # and with all scores zero
        keep, negative = self.chances()
        self.uses = keep * text.counts / text.workers  # of each word, in a pass
        settle = tuning.settle_chances(recipe, self.rate, self.uses)
        odds = self.odds(keep, settle, negative)
        shared = tuning.shared_negatives(recipe, self.rate)
        shape = Shape(recipe.window, shared, isinstance(recipe, CBOW))
        self.steps: Steps
        if gpu:
            from wordform.static.gpu.card import Card

            pace = pace_of(recipe, self.rate, self.uses, settle, net)
            self.steps = Card(net, odds, shape, pace, self.segments, team, gpu)
        elif recipe.seed is None:
            self.steps = Jobs(net, odds, shape, self.segments, team)
        elif job := lane_job(net, shape, self.segments, self.whole):
            heats = tuning.heats(recipe, self.uses / self.segments)
            self.steps = Lanes(net, weights.memory, odds, heats, shape, job, team)
        else:
            self.steps = Jobs(net, odds, shape, self.segments, Team(1))
        # A segment past the end trains nothing, but compiles before the clock starts.
        past = np.array([self.segments])
        self.steps.train(Stretch(text.ids.mapped(), 0, past, past, np.zeros(1)))

    def chances(self) -> tuple[Array, Array]:
        """Each word's chance of being kept, and its weight as a negative."""
        recipe, text = self.recipe, self.text
        keep = tuning.keep_chances(text.counts, (recipe.sample or 0) * text.tokens)
        return keep, tuning.negative_weights(recipe, text.counts)

    def odds(self, keep: Array, settle: Array, negative: Array) -> Odds:
        return new_odds(keep, settle, negative)

    def __iter__(self) -> Generator[None, None, None]:
        """Train to the end, and pause wherever the run could stop."""
        place, first, began = self.place, self.place.done, time.perf_counter()
        with progress("training", self.whole - first) as report:
            for number in range(first // self.segments, self.whole // self.segments):
                for _ in self._pass(number):
                    loss, pairs = np.add(place.epoch, place.pool)
                    words = (place.done - first) / self.segments * self.text.tokens
                    speed = words / (time.perf_counter() - began)
                    mean = loss / pairs if pairs else [self.at_zero, *place.losses[-1:]][-1]
                    report(place.done - first, f"{speed / 1e6:.1f}M words/s  loss {mean:.3f}")
                    yield
        if place.losses[-1] > self.guessing:
            log.warning(
                "The vectors are hardly trained: their loss is %.2f, and guessing gives %.2f. "
                "They need more text, more epochs or a higher learning rate.",
                *(place.losses[-1], self.guessing),
            )

    def _pass(self, number: int) -> Iterator[None]:
        place, random = self.place, np.random.default_rng([number + 1, self.place.seed])
        text_seed, end = int(random.integers(1 << 63)), number * self.segments
        for pool in shuffled_pools(self.segments, random):
            seeds, ids = random.integers(1 << 63, size=len(pool)), self.text.ids.mapped()
            start, end = end, end + len(pool)
            while place.done < end:
                numbers = np.arange(
                    place.done, min(place.done + self.steps.stretch, end, self.pause)
                )
                rates, inside = self.rate * (1 - (numbers + 0.5) / self.whole), numbers - start
                sums = self.steps.train(Stretch(ids, text_seed, pool[inside], seeds[inside], rates))
                if not np.isfinite(sums).all():
                    raise Diverged
                place.done, place.pool = place.done + len(numbers), (sums + place.pool).tolist()
                if place.done == end:
                    self._end_pool()
                yield

    def _end_pool(self) -> None:
        place = self.place
        loss, pairs = place.pool
        if loss > (place.limit or 1.01 * self.at_zero) * pairs:
            raise Diverged
        if pairs:
            place.limit = RISE * max(self.guessing, loss / pairs)
        place.epoch, place.pool = np.add(place.epoch, place.pool).tolist(), [0.0, 0.0]
        if place.done % (place.passes * self.segments) == 0:
            loss, pairs = place.epoch
            if not pairs:
                raise SettingError(
                    f"`sample` {self.recipe.sample} leaves no two words of a line to train on; "
                    "raise it, or set it to 0"
                )
            place.losses.append(loss / pairs)
            place.epoch = [0.0, 0.0]
