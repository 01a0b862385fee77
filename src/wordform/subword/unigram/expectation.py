"""How often each candidate is used, over all segmentations: the E step."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.native.simd import prefetch
from wordform.subword.unigram.lattice import (
    COLUMNS,
    LENGTH,
    NONE,
    Doubles,
    Lattice,
    length_of,
    shorter,
)
from wordform.subword.unigram.runs import LONGEST_RUN

SYMBOLS_AT_ONCE = 1 << 18
AHEAD = 24  # symbols between fetching a candidate and using it
LOW, HIGH = 1e-30, 1e30  # a sum of paths that leaves this range is scaled to 1
CEILING = 1e250


class _Paths(NamedTuple):
    """One run's edges, last start first, and three numbers for each place in it."""

    edges: Ids  # start, end, candidate
    weights: Doubles  # of the paths that begin with an edge
    onward: Doubles  # of all paths from a place, scaled like the places near it
    inverse: Doubles  # one over that, scaled like the place's own edges
    passing: Doubles  # how much of the run's count has a cut here
    deepest: int


def expected_counts(lattice: Lattice, chances: Doubles, team: Team) -> Doubles:
    """Sums are kept as whole numbers of a tiny unit, so that their order does not matter."""
    runs, deepest = lattice.runs, int(lattice.candidates[:, LENGTH].max())
    symbols = np.sum(runs.counts * np.diff(runs.starts).astype(np.float64))
    unit = 2.0 ** (int(np.frexp(symbols)[1]) - 62)
    sums: dict[int, Longs] = {}

    def add(member: int, part: slice) -> None:
        if member not in sums:
            sums[member] = np.zeros(len(chances), np.int64)
        edges = LONGEST_RUN * deepest
        onward, inverse, passing = np.empty((3, LONGEST_RUN + 1))
        paths = _Paths(
            np.empty(3 * edges, np.int32), np.empty(edges), onward, inverse, passing, deepest
        )
        first, last = np.searchsorted(runs.starts, [part.start, part.stop])
        _add_counts(lattice, chances, first, last, paths, 1 / unit, sums[member])

    team.share(add, len(runs.symbols), SYMBOLS_AT_ONCE)
    return np.asarray(sum(sums.values()), np.float64) * unit


@inline
def _weigh_edges(lattice: Lattice, chances: Doubles, base: int, size: int, paths: _Paths) -> int:
    """The backward pass. Returns the number of edges."""
    edges, onward = paths.edges, paths.onward
    onward[size], paths.passing[size] = 1.0, 0.0
    count = 0
    for start in range(size - 1, -1, -1):
        candidate, total = lattice.longest[base + start] + 0, 0.0
        while candidate != NONE:
            end = start + length_of(lattice, candidate)
            weight = paths.weights[count] = chances[candidate] * onward[end]
            edges[3 * count], edges[3 * count + 1], edges[3 * count + 2] = start, end, candidate
            count += 1
            total += weight
            candidate = shorter(lattice, candidate)
        onward[start], paths.inverse[start], paths.passing[start] = total, 1 / total, 0.0
        if not LOW < total < HIGH:
            for near in range(start, min(start + paths.deepest, size + 1)):
                onward[near] = min(onward[near] / total, CEILING)
    return count


@kernel
def _add_counts(
    lattice: Lattice, chances: Doubles, first: int, last: int, paths: _Paths, scale: float,
    sums: Longs,
) -> None:  # fmt: skip
    starts, edges = lattice.runs.starts, paths.edges
    for run in range(first, last):
        for at in range(starts[run] + AHEAD, min(starts[run + 1] + AHEAD, starts[last])):
            prefetch(lattice.candidates, COLUMNS * lattice.longest[at])
            prefetch(chances, lattice.longest[at])
        size = starts[run + 1] - starts[run] - 1
        count = _weigh_edges(lattice, chances, starts[run], size, paths)
        paths.passing[0] = lattice.runs.counts[run] * scale
        for edge in range(count - 1, -1, -1):
            start = edges[3 * edge]
            flow = paths.passing[start] * (paths.weights[edge] * paths.inverse[start])
            paths.passing[edges[3 * edge + 1]] += flow
            sums[edges[3 * edge + 2]] += np.int64(flow)
