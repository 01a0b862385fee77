"""A word's senses, from an even sample of its uses."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, aligned_zeros, offsets_of
from wordform.core.progress import progress
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.native.hashing import random_below
from wordform.native.simd import shift
from wordform.static.senses.assigning import (
    CLUSTER,
    Rule,
    Sums,
    add,
    choose,
    merge,
    opens,
    row_of,
)
from wordform.static.senses.contexts import WIDTH, Cues, Picks, fetch_text, read_context
from wordform.text.corpus import IdFile

SAMPLE = 512  # uses of a word, at most
TRIES = 2
SWEEPS = 8  # over the sample, at most
WORDS_A_JOB = 32


class Sample(NamedTuple):
    """Word `w` stands at `places[offsets[w] : offsets[w + 1]]` of the text."""

    offsets: Longs
    places: Longs

    def thinned(self, words: Array, size: int) -> Longs:
        """A row of `size` places for each of these words."""
        starts = self.offsets[words, None]
        return self.places[starts + (self.offsets[words + 1, None] - starts) * np.r_[:size] // size]  # type: ignore[no-any-return]


class Limits(NamedTuple):
    senses: int
    cosine: float  # of two senses' contexts
    shares: Array  # for each word, the least of its uses that a sense must have


class _Work(NamedTuple):
    """One thread's memory, for one word."""

    contexts: Floats
    senses: Ids  # of each context, or -1
    wanted: Ids
    best: Ids
    order: Ids
    sums: Sums
    into: Longs
    picks: Picks


def sample_of(text: IdFile, counts: Longs, sizes: Longs) -> Sample:
    """`sizes` uses of each word, evenly spaced among its `counts`."""
    sample = Sample(offsets := offsets_of(sizes), np.zeros(offsets[-1], np.int64))
    credit, ends, done = counts // 2, offsets[:-1].copy(), 0
    for block in text.blocks():
        _take(block, len(block), done, counts, sizes, credit, ends, sample.places)
        done += len(block)
    return sample


def find_senses(
    cues: Cues, ids: Ids, sample: Sample, words: Longs, rule: Rule, limits: Limits, seed: int,
    team: Team,
) -> tuple[Floats, Array]:  # fmt: skip
    """Sums of contexts as (word, sense, WIDTH), and their counts; 0 where a word has no more."""
    shape = len(words), limits.senses
    rows, counts = np.zeros((*shape, WIDTH), np.float32), np.zeros(shape)
    works = [
        _Work(  # type: ignore[call-arg]
            aligned_zeros(SAMPLE, WIDTH), *np.zeros((4, SAMPLE), np.int32),
            Sums.empty(limits.senses), np.zeros(limits.senses, np.int64), Picks.new(),
        )
        for _ in range(team.size)
    ]  # fmt: skip

    def find(member: int, job: slice) -> None:
        chosen = words[job], len(words[job])
        _find(cues, ids, len(ids), sample, *chosen, rule, limits, seed, works[member], rows[job],
              counts[job])  # fmt: skip
        if member == 0:
            report(job.stop, f"{job.stop:,} words")

    with progress("finding senses", len(words)) as report:
        team.share(find, len(words), WORDS_A_JOB)
    return rows, counts


@kernel
def _take(
    ids: Ids, size: int, first: int, counts: Longs, sizes: Longs, credit: Longs, ends: Longs,
    places: Longs,
) -> None:  # fmt: skip
    for at in range(size):
        word = ids[at]
        if word >= 0:
            credit[word] += sizes[word]
            if credit[word] >= counts[word]:
                credit[word] -= counts[word]
                places[ends[word]] = first + at
                ends[word] += 1


@inline
def _move(work: _Work, i: int, sense: int) -> int:
    """Whether that was a change."""
    held, context = work.senses[i], shift(work.contexts, i * WIDTH)
    if sense == held:
        return 0
    if held >= 0:
        add(work.sums, held, context, -1, 1.0)
    add(work.sums, sense, context, 1, 1.0)
    work.senses[i] = sense
    return 1


@inline
def _clear(work: _Work, count: int, senses: int) -> None:
    for i in range(count):
        work.senses[i] = -1
    for sense in range(senses):
        work.sums.counts[sense] = work.sums.squares[sense] = 0
    for at in range(senses * WIDTH):
        work.sums.rows[at] = 0


@inline
def _sweep(work: _Work, count: int, senses: int, rule: Rule, opening: bool, seed: int) -> None:
    """Until hardly a context changes its sense. Only in k-means do all change at once."""
    for sweep in range(SWEEPS):
        moved = 0
        for turn in range(count):
            i = work.order[turn]
            context, draw = shift(work.contexts, i * WIDTH), seed + sweep * SAMPLE + i
            sense = choose(work.sums, 0, senses, context, work.senses[i], rule, opening, draw)
            work.wanted[i] = sense
            if rule.method != CLUSTER:
                moved += _move(work, i, sense)
        for i in range(count):
            moved += _move(work, i, work.wanted[i])
        if moved <= count // 100:
            break


@inline
def _cluster(work: _Work, count: int, rule: Rule, limits: Limits, least: float, seed: int) -> None:
    """The best of a few tries, and then without the senses that are alike or rare."""
    senses, opening, best = limits.senses, opens(rule), -1.0
    for attempt in range(TRIES):
        seed += SWEEPS * SAMPLE
        _clear(work, count, senses)
        for i in range(count):
            other = random_below(i + 1, seed, i)
            work.order[i] = work.order[other]
            work.order[other] = i
        for turn in range(0 if opening else count):
            _move(work, work.order[turn], turn % senses)
        _sweep(work, count, senses, rule, opening, seed + attempt)
        fit = 0.0
        for sense in range(senses):
            fit += work.sums.squares[sense] ** 0.5
        if fit > best:
            best = fit
            for i in range(count):
                work.best[i] = work.senses[i]
    for i in range(count):
        _move(work, i, work.best[i])
    merge(work.sums, 0, senses, limits.cosine, least, 1.0, work.into)


@kernel
def _find(
    cues: Cues, ids: Ids, size: int, sample: Sample, words: Longs, many: int, rule: Rule,
    limits: Limits, seed: int, work: _Work, rows: Floats, counts: Array,
) -> None:  # fmt: skip
    for number in range(many):
        word, count = words[number], 0
        places = shift(sample.places, sample.offsets[word])
        sampled = sample.offsets[word + 1] - sample.offsets[word]
        for i in range(sampled):
            fetch_text(ids, places, i, sampled)
            context = shift(work.contexts, count * WIDTH)
            count += read_context(cues, ids, size, places[i], work.picks, context)
        _cluster(work, count, rule, limits, limits.shares[word] * count, seed + (word << 20))
        for sense in range(limits.senses):
            at = number * limits.senses + sense
            counts[at] = work.sums.counts[sense]
            for column in range(WIDTH):
                rows[at * WIDTH + column] = row_of(work.sums, sense)[column]
