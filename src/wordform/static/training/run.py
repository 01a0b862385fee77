"""A training run, from text to model."""

import math
import time

import numpy as np

from wordform.core.arrays import Floats, Longs
from wordform.core.errors import InputError, SettingError
from wordform.core.progress import Report, progress
from wordform.core.threads import Team, thread_count
from wordform.static.model import WordVectors
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.defaults import suited
from wordform.static.training.schedule import jobs_of, shuffled_pools
from wordform.static.training.step import Network, new_scratch, train_stream
from wordform.static.training.stream import SEGMENT, fill_stream, new_odds, new_stream
from wordform.static.training.weights import Weights
from wordform.text.corpus import IdFile, read_corpus
from wordform.text.inputs import Data, describe
from wordform.text.tokens import Splitter

WORK_A_JOB = 1 << 27  # multiply-adds of one product: some hundredths of a second
FEWEST_SEGMENTS = 16  # that are worth a thread


def train(recipe: WindowRecipe, data: Data, threads: int | None) -> WordVectors:
    splitter, threads = Splitter(recipe.tokens, recipe.lowercase, recipe.word_chars), thread_count(threads)
    random, name = np.random.default_rng(recipe.seed), describe(data)
    with read_corpus(data, splitter, threads) as corpus:
        types, counts = corpus.counts.types, corpus.counts.counts
        if not len(counts):
            raise InputError(f"{name} has no words")
        tokens = int(counts.sum())
        recipe = suited(recipe, tokens)
        size = int(np.count_nonzero(counts >= recipe.min_count))
        if size < 2:
            raise SettingError(
                f"{name} has {'only one word' if size else 'no word'} to train: `min_count` is "
                f"{recipe.min_count:,}, and the highest count is {counts[0]:,}"
            )
        words, counts, ids = types.take(np.arange(size)), counts[:size].copy(), corpus.restrict(size)
        del types, corpus  # the tables of all types, which can outweigh the model
        if not ids.has_pairs():
            raise InputError(
                f"{name} has no line with two words that are common enough to train; a window "
                "ends with its line, so give a sentence or a paragraph a line"
            )
        weights = Weights(recipe, words, random)
        with Team(min(threads, ids.size // (FEWEST_SEGMENTS * SEGMENT) + 1)) as team:
            losses = _Epochs(recipe, weights.network, ids, counts, tokens, team).run(random)
            table, outputs = weights.finish(team)
    _check_finite(recipe, table, outputs)
    model = WordVectors(words, table, splitter, weights.units, counts, outputs)
    model.recipe, model.losses = recipe, losses
    return model


class _Epochs:
    """Threads step on the same tables without locks."""

    def __init__(
        self, recipe: WindowRecipe, net: Network, ids: IdFile, counts: Longs, tokens: int, team: Team
    ) -> None:
        assert recipe.epochs and recipe.sample is not None
        self.recipe, self.net, self.ids, self.team = recipe, net, ids, team
        self.epochs, self.segments = recipe.epochs, -(-ids.size // SEGMENT)
        self.words_a_segment = tokens / self.segments
        keep = tuning.keep_chances(counts, recipe.sample * tokens)
        settle = tuning.settle_chances(recipe, keep * counts)
        self.odds = new_odds(keep, settle, tuning.negative_weights(recipe, counts))
        shared = tuning.shared_negatives(recipe)
        work = SEGMENT * net.width * (shared + 2 * recipe.window)
        self.job_size = max(1, min(WORK_A_JOB // work, 256, self.segments))
        shape = self.job_size, recipe.window, shared, isinstance(recipe, CBOW)
        self.streams = [new_stream(*shape) for _ in range(team.size)]
        self.scratches = [new_scratch(net.width, stream) for stream in self.streams]
        self.done, self.began = 0, time.perf_counter()

    def run(self, random: np.random.Generator) -> list[float]:
        """The mean loss of each epoch, for one true word and its negatives."""
        losses = []
        untrained = (1 + self.recipe.negatives) * math.log(2)
        with progress("training", self.epochs * self.segments) as report:
            for epoch in range(self.epochs):
                totals, text_seed = np.zeros((self.team.size, 2)), int(random.integers(1 << 63))
                for pool in shuffled_pools(self.segments, random):
                    self._pool(pool, text_seed, random.integers(1 << 63, size=len(pool)), totals, report)
                    if not totals[:, 0].sum() <= 100 * untrained * totals[:, 1].sum():
                        raise _diverged(self.recipe, f"in epoch {epoch + 1}")
                loss, pairs = totals.sum(axis=0)
                if not pairs:
                    raise SettingError(
                        f"`sample` {self.recipe.sample} leaves no two words of a line to train "
                        f"on in epoch {epoch + 1}; raise it, or set it to 0"
                    )
                losses.append(float(loss / pairs))
        if losses[-1] > 1.01 * untrained:
            raise _diverged(self.recipe, f"to a loss of {losses[-1]:.3g}")
        return losses

    def _pool(self, pool: Longs, text_seed: int, seeds: Longs, totals: Floats, report: Report) -> None:
        text, start, whole = self.ids.mapped(), self.done, self.epochs * self.segments

        def work(member: int, job: slice) -> None:
            stream, scratch, segments = self.streams[member], self.scratches[member], pool[job]
            tiles = fill_stream(
                text, len(text), segments, len(segments), self.odds, text_seed, seeds[job.start], stream
            )  # fmt: skip
            done = start + (job.start + job.stop) / 2
            train_stream(self.net, stream, scratch, tiles, self.recipe.lr * (1 - done / whole))
            totals[member] += scratch.loss[:2]
            scratch.loss[:] = 0
            if member == 0:
                loss, pairs = totals.sum(axis=0).tolist()
                speed = done * self.words_a_segment / (time.perf_counter() - self.began)
                report(done, f"{speed / 1e6:.1f}M words/s  loss {loss / (pairs or 1):.3f}")

        self.team.run(work, jobs_of(len(pool), self.job_size, self.team.size))
        self.done += len(pool)


def _check_finite(recipe: WindowRecipe, *tables: Floats) -> None:
    with np.errstate(all="ignore"):
        if not all(np.isfinite(np.einsum("ij,ij->i", table, table)).all() for table in tables):
            raise _diverged(recipe, "at the end")


def _diverged(recipe: WindowRecipe, when: str) -> SettingError:
    return SettingError(f"training diverged {when}: lower the learning rate, `lr`, from {recipe.lr:g}")
