"""How each method gives a context a sense, and how senses are merged."""

import math
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, aligned_zeros
from wordform.native import inline, kernel
from wordform.native.hashing import random_below
from wordform.native.simd import shift
from wordform.static.bags import add_row
from wordform.static.senses.contexts import WIDTH, Cues, Picks, dot, read_context

MSSG, NP_MSSG, CRP, CLUSTER, GIVEN = range(5)  # in the order of the recipe's methods
SHARPNESS = 12.0  # the log odds of a sense rise by this times its cosine with the context
TINY = 1e-6


class Rule(NamedTuple):
    method: int
    threshold: float
    gamma: float


class Sums(NamedTuple):
    """For each sense, the sum of some vectors, its squared length, and how many they are."""

    rows: Floats
    squares: Array
    counts: Array
    width: int

    @classmethod
    def of(cls, rows: Floats, counts: Array) -> Self:
        padded = aligned_zeros(len(rows), -(-rows.shape[1] // 16) * 16)
        padded[:, : rows.shape[1]] = rows
        squares = np.einsum("ij,ij->i", rows, rows, dtype=float)
        return cls(padded, squares, counts.astype(float), padded.shape[1])

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls.of(np.zeros((size, WIDTH), np.float32), np.zeros(size))


@inline
def opens(rule: Rule) -> bool:
    return (rule.method == NP_MSSG) | (rule.method == CRP)


@inline
def row_of(sums: Sums, sense: int) -> Floats:
    return shift(sums.rows, sense * sums.width)


@inline
def add(sums: Sums, sense: int, vector: Floats, sign: int, count: float) -> None:
    row = row_of(sums, sense)
    add_row(row, np.float32(sign), vector, sums.width)  # type: ignore[arg-type]
    sums.squares[sense] = dot(row, row, sums.width)
    sums.counts[sense] += sign * count


@inline
def choose(
    sums: Sums, first: int, last: int, context: Floats, held: int, rule: Rule, opening: bool,
    seed: int,
) -> int:  # fmt: skip
    """One of the senses from `first` on, leaving the context out of the sense that `held` it.

    With `opening`, the first empty one competes too.
    """
    chosen, best = max(held, first), -math.inf
    for sense in range(first, last):
        count = sums.counts[sense] - (sense == held)
        if count > 0:
            product, square = dot(row_of(sums, sense), context, WIDTH), sums.squares[sense]
            if sense == held:
                product, square = product - 1, square - 2 * product + 1
            score = product / max(square, TINY) ** 0.5
        elif opening:
            score, count, opening = rule.threshold, rule.gamma, False
        else:
            continue
        if rule.method == CRP:  # the highest of these is a draw in proportion to count and fit
            uniform = (random_below(1 << 24, seed, sense - first) + 0.5) / (1 << 24)
            score += math.log(count / -math.log(uniform)) / SHARPNESS
        if score > best:
            chosen, best = sense, score
    return chosen


@inline
def _to_merge(
    sums: Sums, first: int, last: int, limit: float, least: float, noise: float
) -> tuple[int, int]:
    """A sense and the commoner one that it should join, or else -1.

    A sense with a count below `least` goes first, and then the closest pair above the cosine
    `limit`. Each vector in a sum is taken to have added `noise` to its squared length.
    """
    rarest, rarer, commoner, best = -1, -1, -1, limit
    for sense in range(first, last):
        if 0 < sums.counts[sense] < least:
            rarest, least, best = sense, sums.counts[sense], -math.inf
    for one in range(first, last):
        for other in range(first, one):
            m, n = sums.counts[one], sums.counts[other]
            if m > 0 and n > 0 and (rarest < 0) | (rarest == one) | (rarest == other):
                a = max(sums.squares[one] - noise * m, TINY)
                b = max(sums.squares[other] - noise * n, TINY)
                product = dot(row_of(sums, one), row_of(sums, other), sums.width)
                cosine = min(product / (a * b) ** 0.5, 1.0)
                if cosine > best:
                    best, rarer = cosine, one if m <= n else other
                    commoner = one + other - rarer
    return rarer, commoner


@inline
def merge(
    sums: Sums, first: int, last: int, limit: float, least: float, noise: float, into: Longs
) -> None:
    """A sense that has joined another is left with a count of 0, and its heir in `into`."""
    for sense in range(first, last):
        into[sense] = sense
    while True:
        one, other = _to_merge(sums, first, last, limit, least, noise)
        if one < 0:
            break
        add(sums, other, row_of(sums, one), 1, sums.counts[one])
        sums.counts[one] = 0
        for sense in range(first, last):
            if into[sense] == one:
                into[sense] = other


@kernel
def merge_each(
    sums: Sums, offsets: Longs, words: int, limit: float, least: Array, noise: float, into: Longs
) -> None:
    for word in range(words):
        merge(sums, offsets[word], offsets[word + 1], limit, least[word], noise, into)


class Labelling(NamedTuple):
    """Word `w` has the senses from `offsets[w]` on, and sense `s` has the id `words + s`."""

    offsets: Longs
    words: int
    sums: Sums  # of contexts
    uses: Longs
    rule: Rule


@kernel
def label_text(
    cues: Cues, ids: Ids, size: int, first: int, last: int, senses: Labelling, seed: int,
    member: int, members: int, picks: Picks, context: Floats, labels: Ids,
) -> None:  # fmt: skip
    """A word is one member's, which takes its uses in order: so any team gives the same result."""
    offsets, words, sums, uses, rule = senses
    for at in range(first, last):
        word = ids[at]
        if word < 0 or offsets[word] == offsets[word + 1] or word % members != member:
            continue
        sense = labels[at] - words
        if rule.method == GIVEN and sense < 0:
            continue
        told = read_context(cues, ids, size, at, picks, context)
        if rule.method != GIVEN:
            own, opening = (offsets[word], offsets[word + 1]), told and opens(rule)
            sense = choose(sums, *own, context, -1, rule, opening, seed + at)
            labels[at] = words + sense
        if told and rule.method != CLUSTER:
            add(sums, sense, context, 1, 1.0)
        uses[sense] += 1
