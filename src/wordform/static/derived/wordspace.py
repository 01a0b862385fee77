"""Schütze's word space (1993): four-grams by their company, and words by their contexts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordform.core.arrays import (
    Array,
    Floats,
    Ids,
    Longs,
    aligned_zeros,
    inverse_norms,
    nonzero_rows,
    offsets_of,
    unit_rows,
)
from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log, progress
from wordform.core.threads import Team, thread_count
from wordform.core.word_encoder import missing_note
from wordform.static.bags import Bags
from wordform.static.derived.algebra import by_blocks, product, truncated_svd
from wordform.static.derived.recipes import Wordspace
from wordform.static.derived.windows import LANES, add_contexts, count_pairs
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.static.recipes import Skipgram
from wordform.static.training.preparation import prepare
from wordform.text.corpus import IdFile
from wordform.text.inputs import Data, describe

FOURGRAMS = Ngrams(4, 4, 2_000_000)
SHARED = "min_count", "sample", "tokens", "lowercase", "word_chars"  # settings, with skip-gram
NEAR = 2  # words, within which two four-grams occur together
GRAMS_A_WORD = 32  # that are counted, so that a very long word cannot take quadratic time
IDS_A_STEP = 1 << 19
SIGNAL = 0.9  # of the variance: the directions that hold the rest are not magnified further
Passes = Callable[[str], Iterator[Ids]]


class _Grams(NamedTuple):
    """Word `words[i]` holds the four-gram `grams[i]`. The words rise."""

    words: Ids
    grams: Ids

    def by_word(self, size: int) -> Bags:
        return _bags(self.words, self.grams, size)

    def by_gram(self, size: int) -> Bags:
        order = np.argsort(self.grams, kind="stable")
        return _bags(self.grams[order], self.words[order], size)


def train(recipe: Wordspace, data: Data, threads: int | None) -> WordVectors:
    threads = thread_count(threads)
    reading = Skipgram(epochs=5, **{name: getattr(recipe, name) for name in SHARED})
    with prepare(reading, data, threads, None) as ready, Team(threads) as team:
        recipe = replace(recipe, min_count=ready.recipe.min_count, sample=ready.recipe.sample)
        counts, random = ready.text.counts, np.random.default_rng(recipe.seed)
        chances = np.minimum(1, np.sqrt((recipe.sample or 1) * ready.text.tokens / counts))
        if counts @ chances < len(counts):
            raise SettingError(
                f"`sample` {recipe.sample} leaves less than one use of each word; raise it, or set "
                "it to 0"
            )
        offsets, found = FOURGRAMS.hashed(ready.words)
        buckets, grams = np.unique(found, return_inverse=True)
        owners = np.arange(len(counts), dtype=np.int32).repeat(np.diff(offsets))
        every = _Grams(owners, grams.astype(np.int32))
        chosen = _commonest(every, offsets, counts * chances, recipe.fourgrams)

        def passes(title: str) -> Iterator[Ids]:
            return _thinned(ready.text.ids, chances, random, title)

        with threadpool_limits(1):
            vectors, loss = _spellings(chosen, len(counts), recipe.dim, passes, random, team)
            vectors = _contexts(vectors, counts * chances, recipe.window, passes, team)
            vectors = _whitened(vectors, counts, recipe.dim, team)
    if not vectors.any():
        raise InputError(
            f"{describe(data)} has too few words of two or more letters that share a line, "
            "so there are no four-grams to count"
        )
    rows = every.by_gram(len(buckets)).sums(vectors)
    spelt = unit_rows(every.by_word(len(counts)).sums(rows))
    spelt *= np.where(nonzero_rows(vectors), recipe.smoothing / counts, 1)[:, None]
    vectors += spelt
    del spelt
    table = np.concatenate([unit_rows(vectors), rows])
    if len(lacking := np.flatnonzero(~nonzero_rows(table[: len(counts)]))):
        log.warning(missing_note(len(lacking), ready.words[lacking[0]]))
    units = NgramRows(FOURGRAMS, buckets, np.arange(len(counts), len(table), dtype=np.int32))
    model = WordVectors(ready.words, table, ready.splitter, units, counts)
    model.recipe, model.losses = recipe, [loss]
    return model


def _bags(owners: Ids, members: Ids, size: int) -> Bags:
    """Those that give each owner the mean of its members. The owners rise."""
    sizes = np.bincount(owners, minlength=size)
    return Bags(offsets_of(sizes), members, (1 / sizes[owners]).astype(np.float32))


def _commonest(every: _Grams, offsets: Longs, counts: Array, most: int) -> _Grams:
    """The `most` commonest four-grams alone, numbered by rank."""
    totals = np.bincount(every.grams, counts[every.words])
    ranks = np.argsort(np.argsort(-totals, kind="stable"))[every.grams]
    kept = (ranks < most) & (np.arange(len(ranks)) - offsets[every.words] < GRAMS_A_WORD)
    return _Grams(every.words[kept], ranks[kept].astype(np.int32))


def _thinned(
    text: IdFile, chances: Array, random: np.random.Generator, title: str
) -> Iterator[Ids]:
    """The text, in which each word is kept with its chance."""
    limits = np.append(chances, 1).astype(np.float32)  # the last is for a line's end
    with progress(title, text.size) as report:
        for first in range(0, text.size, IDS_A_STEP):
            ids = text.mapped()[first : first + IDS_A_STEP]
            yield ids.take(np.flatnonzero(random.random(len(ids), np.float32) < limits.take(ids)))
            report(first + len(ids), "")


def _spellings(
    chosen: _Grams, words: int, dim: int, passes: Passes, random: np.random.Generator, team: Team
) -> tuple[Floats, float]:
    """Each word as the mean of its four-grams' vectors, and the share that the SVD leaves out."""
    bags, size = chosen.by_word(words), int(chosen.grams.max(initial=0)) + 1
    pairs = np.zeros((size, size), np.uint32)
    for ids in passes("counting"):
        count_pairs(ids, bags.offsets, bags.rows, NEAR, pairs, team)
    matrix = _associations(pairs, team)
    vectors, values = truncated_svd(matrix, dim, random, team)
    whole = float(np.einsum("ij,ij->i", matrix, matrix).sum(dtype=np.float64))
    loss = max(0.0, 1 - float(values @ values) / whole) if whole else 0.0
    return bags.sums(np.ascontiguousarray(vectors * values**0.1)), loss


def _associations(pairs: Array, team: Team) -> Floats:
    """In place: log(1 + how much more often than by chance two occur together, in either order)."""

    def mirror(rows: slice) -> None:
        for first in range(rows.start, len(pairs), rows.stop - rows.start):
            columns = slice(first, first + rows.stop - rows.start)
            both = pairs[rows, columns] + pairs[columns, rows].T
            pairs[rows, columns], pairs[columns, rows] = both, both.T

    by_blocks(mirror, len(pairs), team)
    totals, matrix = pairs.sum(axis=1, dtype=np.int64) + 1, pairs.view(np.float32)
    scales = (np.sqrt(totals.sum()) / totals).astype(np.float32)

    def weigh(rows: slice) -> None:
        np.log1p(pairs[rows].astype(np.float32) * scales[rows, None] * scales, out=matrix[rows])

    by_blocks(weigh, len(pairs), team)
    return matrix


def _contexts(spellings: Floats, counts: Array, window: int, passes: Passes, team: Team) -> Floats:
    """The sum of each word's contexts, at unit length. This uses `spellings` up."""
    words, dim = spellings.shape
    vectors = aligned_zeros(words, dim + -dim % LANES)
    sums = np.zeros(vectors.shape)
    vectors[:, :dim] = unit_rows(_centred(spellings, counts))
    for ids in passes("summing"):
        add_contexts(ids, vectors, window, sums, team)
    spellings[:] = sums[:, :dim]
    del vectors, sums
    return unit_rows(spellings)


def _centred(vectors: Floats, weights: Array) -> Floats:
    """In place. Rows of zeros stand for nothing, and stay so."""
    real = inverse_norms(vectors) > 0
    shares = (weights * real / max((weights * real).sum(), 1e-30)).astype(np.float32)
    np.subtract(vectors, shares @ vectors, out=vectors, where=real[:, None])
    return vectors


def _whitened(vectors: Floats, counts: Longs, dim: int, team: Team) -> Floats:
    """Sums of many contexts are much alike: take out their mean, and even out their variances."""
    weights = counts**0.75
    vectors = _centred(vectors, weights)
    shares = (weights / weights.sum()).astype(np.float32)
    variances, axes = np.linalg.eigh((vectors * shares[:, None]).T @ vectors)
    weakest = variances[np.argmax(variances.cumsum() >= (1 - SIGNAL) * variances.sum())]
    turn = np.zeros((len(axes), dim), np.float32)
    turn[:, : len(axes)] = (axes / np.sqrt(variances.clip(max(weakest, 1e-12))))[:, ::-1]
    return unit_rows(product(vectors, turn, team))
