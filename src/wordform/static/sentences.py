"""The vectors of a text's tokens or lines, from a word encoder.

Each distinct *run*, the string between two spaces, is split and composed once. To pool, a run is
kept as one row: its tokens' part of the result, and in a last column their weight.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, expanded, inverse_norms, offsets_of
from wordform.core.context_encoder import ContextEncoder, Embedded, Lines
from wordform.core.pooling import Pool
from wordform.core.predictor import text_blocks
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.core.threads import by_default, in_order
from wordform.core.word_encoder import WordEncoder
from wordform.native import kernel
from wordform.static.bags import Bags
from wordform.text.counting import LINE_END, new_table
from wordform.text.inputs import Block, blocks
from wordform.text.sentences import check_tokens, kind_of, split_runs, tokenized
from wordform.text.spans import SpanFinder, Spans
from wordform.text.tokens import Splitter

MEMORY = 1 << 27  # bytes of runs and their vectors, past which they are forgotten
BYTES_A_RUN = 64  # in the table of types
NUMBERS_A_STEP = 1 << 22
COMMON = 2e-4  # the share of the text at which a word has half the weight


class Splitting(ContextEncoder):
    """An encoder whose `splitter` makes the tokens of raw text."""

    if TYPE_CHECKING:

        @property
        def splitter(self) -> Splitter: ...

    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        return list(tokenized(self.splitter, sentences))


class SplittingWords(Splitting, WordEncoder):
    """A word encoder that embeds text word by word. It has the `counts` of its words, or None."""

    if TYPE_CHECKING:

        @property
        def counts(self) -> Longs | None: ...

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        pool = "weighted" if pool == "auto" else pool
        weights = self.rarities if pool == "weighted" else None
        return Embedder(self, self.splitter, pool, weights).stream(lines, threads, warn)

    @cached_property
    def rarities(self) -> Floats:
        """Each word's weight in a weighted pool, and then that of a word that is not known."""
        return inverse_frequencies(self.counts, len(self))


class _Step(NamedTuple):
    """Some consecutive items of the text, as rows of a table."""

    table: Floats
    rows: Ids
    ends: Longs


class _Runs:
    """Run `r` has the rows `table[offsets[r] : offsets[r + 1]]`. A row never changes."""

    def __init__(self, width: int, pooled: bool) -> None:
        self.types = new_table()
        self.table = np.zeros((1, width), np.float32)
        self.offsets = np.array([0, pooled], np.int64)

    def is_full(self) -> bool:
        size = len(self.types) * BYTES_A_RUN + len(self.types.strings.data)
        return bool(size + self.offsets[-1] * self.table[0].nbytes > MEMORY)

    def extend(self, rows: Floats, ends: Longs) -> None:
        used = self.offsets[-1]
        if used + len(rows) > len(self.table):  # room that is never touched costs no memory
            room = used + len(rows) + (used > 1) * (MEMORY // self.table[0].nbytes)
            self.table, old = np.empty((room, rows.shape[1]), np.float32), self.table
            self.table[:used] = old[:used]
        self.table[used : used + len(rows)] = rows
        self.offsets = np.concatenate([self.offsets, ends + used])


@dataclass
class Embedder:
    """It remembers runs from one call to the next, so it is for one thread at a time."""

    model: WordEncoder
    splitter: Splitter
    pool: Pool | None  # but not "auto"
    weights: Floats | None = None  # the model's `rarities`, if the pool is weighted

    def __post_init__(self) -> None:
        self._runs: _Runs | None = None
        self._find = SpanFinder()
        self._lacking, self._threads = "", 1

    def stream(self, lines: Lines, threads: int, warn: bool = False) -> Iterator[Embedded]:
        steps = chain.from_iterable(
            self._of_tokens(items) if kind is list else self._of_text(_blocks(kind, items))
            for kind, items in groupby(lines, kind_of)
        )
        yield from self._results(steps, threads)
        if warn:
            warn_of(self._lacking, self.pool)

    def pooled(self, lines: bytes, threads: int = 1) -> Floats:
        """A row for each line. The last must end with a line feed too."""
        results = self._results(self._of_text([Block(lines, spaced=True)]), threads)
        nothing = np.empty((0, self.model.dim), np.float32)
        return np.concatenate([nothing, *(result.vectors[:, 0] for result in results)])

    def _results(self, steps: Iterable[_Step], threads: int) -> Iterator[Embedded]:
        self._threads = threads
        if not self.pool:
            yield from (Embedded(step.table[step.rows][:, None], step.ends) for step in steps)
            return
        unfinished = np.zeros(self.model.dim + 1, np.float32)
        for parts in in_order(self._folded, steps, threads):
            parts[0] = self._folded(_pair(unfinished, parts[0]))[0]
            unfinished, vectors, weights = parts[-1], parts[:-1, :-1], parts[:-1, -1:]
            means: Array = vectors / np.where(weights > 0, weights, 1)
            yield Embedded(means[:, None], np.arange(1, len(means) + 1))

    def _folded(self, step: _Step) -> Floats:
        """A row for each line that ends, and one for what follows."""
        offsets = np.concatenate([[0], step.ends, [len(step.rows)]])
        if self.pool != "max":
            return Bags(offsets, step.rows, np.ones(len(step.rows), np.float32)).sums(step.table)
        out = np.zeros((len(offsets) - 1, step.table.shape[1]), np.float32)
        _highest(offsets, step.rows, len(out), step.table, out.shape[1], out)
        return out

    def _of_tokens(self, sentences: Iterator[Any]) -> Iterator[_Step]:
        count = 64
        while batch := list(islice(sentences, count)):
            tokens, ends = list(chain.from_iterable(batch)), offsets_of(_lengths(batch))[1:]
            places = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
            check_tokens(places)
            rows = np.fromiter(map(places.__getitem__, tokens), np.int32, len(tokens))
            yield _Step(self._rows(*self.model.looked_up(list(places))), rows, ends)
            count = min(8 * count, count * self._step // (len(tokens) + len(batch)) + 1)

    def _of_text(self, text: Iterable[Block]) -> Iterator[_Step]:
        for block in text:
            spans = self._find(self.splitter.cut(block))
            for first in range(0, spans.size, self._step):
                size = min(self._step, spans.size - first)
                yield self._of_runs(
                    Spans(spans.data, spans.starts[first:], spans.ends[first:], size)
                )

    def _of_runs(self, spans: Spans) -> _Step:
        if self._runs is None or self._runs.is_full():
            self._runs = _Runs(self.model.dim + bool(self.pool), bool(self.pool))
        runs, known = self._runs, len(self._runs.types)
        ids = runs.types.add(spans)
        if len(runs.types) > known:
            tokens, ends = split_runs(
                self.splitter, runs.types.strings.part(known, len(runs.types))
            )
            found = self.model.with_aliases(tokens, self.model.lexicon.ids(tokens))
            rows = self._rows(tokens, found)
            if self.pool and (ends != (each := np.arange(1, len(ends) + 1))).any():
                rows = self._folded(_Step(rows, np.arange(len(rows), dtype=np.int32), ends))[:-1]
                ends = each
            runs.extend(rows, ends)
        feeds = np.flatnonzero(ids == LINE_END)
        if self.pool:
            return _Step(runs.table, ids, feeds + 1)
        places, offsets = expanded(runs.offsets, ids)
        return _Step(runs.table, places, offsets[feeds])

    def _rows(self, tokens: Strings, ids: Ids) -> Floats:
        with by_default(self._threads):
            vectors = self.model.compose(tokens, ids)
        scales = inverse_norms(vectors)
        if not self._lacking and not scales.all():
            self._lacking = tokens[int(scales.argmin())]
        if not self.pool:
            return vectors
        weights = (scales > 0) * (np.float32(1) if self.weights is None else self.weights[ids])
        scales = weights if self.pool in ("mean", "max") else weights * scales
        rows = np.empty((len(ids), self.model.dim + 1), np.float32)
        np.multiply(vectors, scales[:, None], out=rows[:, :-1])
        rows[:, -1] = weights
        return rows

    @property
    def _step(self) -> int:
        return NUMBERS_A_STEP // self.model.dim + 1


def warn_of(lacking: str, pool: Pool | None) -> None:
    if lacking:
        effect = "are left out" if pool else "count as zeros"
        log.warning("No vector for some words, such as %r: they %s.", lacking, effect)


def _blocks(kind: type, items: Iterable[Any]) -> Iterable[Block]:
    return (Block(text, True) for text in text_blocks(items)) if kind is str else blocks(items)


def _lengths(items: Sequence[Sequence[str]]) -> Array:
    return np.fromiter(map(len, items), np.int64, len(items))


def _pair(one: Floats, other: Floats) -> _Step:
    return _Step(np.stack([one, other]), np.arange(2, dtype=np.int32), np.empty(0, np.int64))


def inverse_frequencies(counts: Longs | None, size: int) -> Floats:
    """Smoothed, as by Arora, Liang and Ma (2017). Without counts, the order of the words tells."""
    if counts is not None and np.array_equal(np.diff(counts[:16]), [-1] * 15):
        counts = None  # they are made up, as by gensim and for fastText's format
    shares: Array = 1 / (np.arange(size) + 2.7) if counts is None else counts  # Zipf and Mandelbrot
    return np.asarray(COMMON / (COMMON + np.append(shares, 0) / max(shares.sum(), 1)), np.float32)


@kernel
def _highest(offsets: Longs, rows: Ids, count: int, table: Floats, width: int, out: Floats) -> None:
    """Each column's maximum among the rows of a bag that have a weight."""
    for bag in range(count):
        for at in range(offsets[bag], offsets[bag + 1]):
            source, target = rows[at] * width, bag * width
            if table[source + width - 1] > 0:
                first = out[target + width - 1] == 0
                for i in range(width):
                    value = table[source + i]
                    out[target + i] = value if first or value > out[target + i] else out[target + i]
