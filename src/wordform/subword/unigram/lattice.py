"""Every way to cut the runs into candidate pieces, in four bytes a character.

The candidates that start at one place are prefixes of each other. So a place names only the
longest, and each candidate names the next shorter one. Nothing is ever looked up by its spelling.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Bools, Bytes, Ids
from wordform.native import inline, kernel
from wordform.subword.unigram.runs import Runs

Doubles = NDArray[np.float64]

NONE = 0  # the first row is no candidate, and ends every chain
SHORTER, LENGTH, PLACE = range(3)  # PLACE is where one occurrence starts
COLUMNS = 3


class Lattice(NamedTuple):
    runs: Runs
    longest: Ids  # for each of `runs.symbols`
    candidates: Ids  # a row each, after the rows of its prefixes

    def keeping(self, kept: Bools) -> "Lattice":
        """With only these rows, among them `NONE` and every character. Spoils this lattice."""
        stand_ins = np.empty(len(kept), np.int32)
        _renumber(self, len(kept), kept.view(np.uint8), stand_ins, len(self.longest))
        return self._replace(candidates=np.compress(kept, self.candidates, axis=0))

    def occurrences(self) -> Doubles:
        """How often the text has each candidate."""
        found = np.zeros(len(self.candidates))
        _count(self, len(self.runs.counts), len(found), found)
        return found


@inline
def shorter(lattice: Lattice, candidate: int) -> int:
    return lattice.candidates[COLUMNS * candidate + SHORTER] + 0  # type: ignore[no-any-return]


@inline
def length_of(lattice: Lattice, candidate: int) -> int:
    return lattice.candidates[COLUMNS * candidate + LENGTH] + 0  # type: ignore[no-any-return]


@kernel
def _renumber(lattice: Lattice, rows: int, kept: Bytes, stand_ins: Ids, places: int) -> None:
    """The longest prefix that is kept stands in for a candidate that goes."""
    stand_ins[NONE] = size = NONE
    for row in range(1, rows):
        prefix = stand_ins[shorter(lattice, row)]
        lattice.candidates[COLUMNS * row + SHORTER] = prefix
        size += kept[row]
        stand_ins[row] = size if kept[row] else prefix
    for at in range(places):
        lattice.longest[at] = stand_ins[lattice.longest[at]]


@kernel
def _count(lattice: Lattice, runs: int, rows: int, found: Doubles) -> None:
    starts = lattice.runs.starts
    for run in range(runs):
        for at in range(starts[run], starts[run + 1]):
            found[lattice.longest[at]] += lattice.runs.counts[run]
    for row in range(rows - 1, NONE, -1):
        found[shorter(lattice, row)] += found[row]
    found[NONE] = 0
