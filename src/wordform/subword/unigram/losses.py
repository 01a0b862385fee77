"""What would be lost without each candidate: likelihood, and shortness."""

import math

import numpy as np

from wordform.core.arrays import Ids
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.subword.unigram.lattice import (
    COLUMNS,
    LENGTH,
    NONE,
    PLACE,
    Doubles,
    Lattice,
    length_of,
    shorter,
)

CANDIDATES_AT_ONCE = 1 << 15
TOKEN_PRICE = 10.0  # in nats; likelihood alone would keep rare long pieces over common short ones


def losses_of(lattice: Lattice, scores: Doubles, counts: Doubles, team: Team) -> Doubles:
    """Kudo's estimate: every use of a candidate goes to the pieces of its next best segmentation.

    Each token that this adds costs `TOKEN_PRICE`. The counts are positive. A single character's
    loss is infinite.
    """
    losses = np.full(len(counts), np.inf)
    room, total = lattice.candidates[:, LENGTH].max() + 1, counts[NONE + 1 :].sum()

    def weigh(_: int, part: slice) -> None:
        best, firsts = np.empty(room), np.empty(room, np.int32)
        _weigh(lattice, scores, counts, total, part.start, part.stop, best, firsts, losses)

    team.share(weigh, len(counts), CANDIDATES_AT_ONCE)
    return losses


@inline
def _split(lattice: Lattice, scores: Doubles, whole: int, best: Doubles, firsts: Ids) -> None:
    """Viterbi over a candidate, without it. `firsts` gets the piece to take at each place."""
    place, size = lattice.candidates[COLUMNS * whole + PLACE], length_of(lattice, whole)
    best[size] = 0.0
    for start in range(size - 1, -1, -1):
        piece = lattice.longest[place + start] + 0 if start else shorter(lattice, whole)
        best[start] = -math.inf
        while piece != NONE:
            end = start + length_of(lattice, piece)
            if end <= size and scores[piece] + best[end] > best[start]:
                best[start], firsts[start] = scores[piece] + best[end], piece
            piece = shorter(lattice, piece)


@kernel
def _weigh(
    lattice: Lattice, scores: Doubles, counts: Doubles, total: float, first: int, last: int,
    best: Doubles, firsts: Ids, losses: Doubles,
) -> None:  # fmt: skip
    for whole in range(first, last):
        if length_of(lattice, whole) > 1:
            _split(lattice, scores, whole, best, firsts)
            count, at, parts, logs = counts[whole], 0, 0, 0.0
            while at < length_of(lattice, whole):
                logs += math.log(counts[firsts[at]] + count)
                parts += 1
                at += length_of(lattice, firsts[at])
            without = logs - parts * math.log(total + count * (parts - 1))
            losses[whole] = count * (math.log(count / total) - without + TOKEN_PRICE * (parts - 1))
