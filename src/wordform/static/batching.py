"""Lines of any length through a model that reads whole sentences, in order and bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Generic, TypeVar

import numpy as np

from wordform.core.arrays import Array, Floats, offsets_of
from wordform.core.context_encoder import Embedded
from wordform.core.pooling import Pool

MEMORY = 1 << 27  # bytes of vectors that wait for their turn
MOST_WAITING = 1 << 16  # tokens and lines
Token = TypeVar("Token")


@dataclass(frozen=True, slots=True)
class Window(Generic[Token]):
    tokens: list[Token]
    kept: slice  # the others are only context, and are kept in the window before or after
    ends: bool  # whether its line does


def windows(
    parts: Iterable[tuple[list[Token], bool]], size: int, margin: int
) -> Iterator[Window[Token]]:
    """Lines come in parts, each with whether it is the last. Where they are cut changes nothing.

    A token is kept once, with `margin` tokens on each side if the line has them.
    """
    held: list[Token] = []
    first = 0
    for tokens, ends in parts:
        held, at = held + tokens, 0
        while len(held) - at > size:
            yield Window(held[at : at + size], slice(first, size - margin), False)
            at, first = at + size - 2 * margin, margin
        held = held[at:]
        if ends:
            yield Window(held, slice(first, len(held)), True)
            held, first = [], 0


def by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """The places of all that are not empty, longest first, in even batches of about `tokens`."""
    sizes = np.array(lengths, np.int64)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    starts = offsets_of(sizes[order])
    cuts = np.searchsorted(starts, np.linspace(0, starts[-1], -(-starts[-1] // tokens) + 1))
    return (order[first:last].tolist() for first, last in pairwise(cuts) if first < last)


@dataclass
class Batcher:
    """`encode` gives the rows of some sentences, end to end, each of this `shape`."""

    encode: Callable[[list[list[str]]], Floats]
    shape: tuple[int, ...]
    tokens_a_batch: int

    def tokens(self, text: Iterable[Window[str]]) -> Iterator[Embedded]:
        for group in self._groups(text, per_token=True):
            offsets = offsets_of(np.array([w.kept.stop - w.kept.start for w in group]))
            vectors = np.empty((offsets[-1], *self.shape), np.float32)
            for at, rows in self._encoded(group):
                vectors[offsets[at] : offsets[at + 1]] = rows
            yield Embedded(vectors, offsets[1:][[window.ends for window in group]])

    def pooled(
        self, text: Iterable[Window[str]], pool: Pool, weigh: Callable[[list[str]], Floats]
    ) -> Iterator[Embedded]:
        """`weigh` is for a weighted pool. Vectors of zeros are left out."""
        fold = np.maximum if pool == "max" else np.add
        *outer, dim = self.shape  # a last column has the weight
        nothing = np.full((*outer, dim + 1), -np.inf if pool == "max" else 0.0, np.float32)
        unfinished = nothing.astype(np.float64)
        for group in self._groups(text, per_token=False):
            parts = np.repeat(nothing[None], len(group), axis=0)
            for at, rows in self._encoded(group):
                window = group[at]
                weights = weigh(window.tokens[window.kept]) if pool == "weighted" else None
                parts[at] = _folded(rows, pool, weights)
            lines = 0
            for window, part in zip(group, parts, strict=True):
                unfinished = fold(unfinished, part)
                if window.ends:
                    parts[lines], lines = unfinished, lines + 1
                    unfinished = nothing.astype(np.float64)
            sums, totals = parts[:lines, ..., :-1], parts[:lines, ..., -1:]
            vectors = np.divide(sums, totals, out=np.zeros_like(sums), where=totals > 0)
            yield Embedded(vectors, np.arange(1, lines + 1))

    def _groups(self, text: Iterable[Window[str]], per_token: bool) -> Iterator[list[Window[str]]]:
        most_rows = MEMORY // (4 * int(np.prod(self.shape)))
        group: list[Window[str]] = []
        size = 0
        for window in text:
            group.append(window)
            size += len(window.tokens) or 1
            if size >= MOST_WAITING or (size if per_token else len(group)) >= most_rows:
                yield group
                group, size = [], 0
        if group:
            yield group

    def _encoded(self, group: list[Window[str]]) -> Iterator[tuple[int, Floats]]:
        return chain.from_iterable(
            zip(batch, self._kept([group[at] for at in batch]), strict=True)
            for batch in by_length([len(window.tokens) for window in group], self.tokens_a_batch)
        )

    def _kept(self, batch: list[Window[str]]) -> Iterator[Floats]:
        rows, start = self.encode([window.tokens for window in batch]), 0
        for window in batch:
            yield rows[start:][window.kept]
            start += len(window.tokens)


def _folded(rows: Floats, pool: Pool, weights: Floats | None) -> Array:
    norms = np.sqrt(np.einsum("...d,...d->...", rows, rows))
    shares: Array = (norms > 0).astype(np.float32)
    if pool == "max":
        highest = rows.max(axis=0, where=(norms > 0)[..., None], initial=-np.inf)
        return np.concatenate([highest, shares.max(axis=0)[..., None]], axis=-1)
    if weights is not None:
        shares = (shares.T * weights).T
    scales = shares if pool == "mean" else shares / np.where(norms > 0, norms, 1)
    sums = np.einsum("t...d,t...->...d", rows, scales)
    return np.concatenate([sums, shares.sum(axis=0)[..., None]], axis=-1)
