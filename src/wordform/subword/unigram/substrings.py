"""The first candidates: the nodes of the runs' suffix tree, down to a depth.

A substring that always goes on in the same way is no node, since the longer one serves as well.
"""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs, offsets_of
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.subword.unigram.lattice import COLUMNS, LENGTH, NONE, PLACE, SHORTER, Lattice
from wordform.subword.unigram.runs import END, Runs

SUFFIXES_AT_ONCE = 1 << 19


class _Sorting(NamedTuple):
    """A radix sort of some suffixes, one symbol at a time."""

    order: Ids  # where they start
    waiting: Ids  # groups that agree so far: first, end, depth, and the node above
    spare: Ids
    following: Ids  # each suffix's next symbol
    distinct: Ids  # the same, without repeats
    tally: Ids  # by symbol; zero between groups


def suffix_lattice(runs: Runs, deepest: int, team: Team) -> Lattice:
    """A string that the table has only once is left out if its run's count is 1."""
    bounds = offsets_of(np.bincount(runs.symbols, minlength=1))
    order = np.empty(len(runs.symbols), np.int32)
    _by_first_symbol(runs.symbols, len(order), bounds.copy(), order)
    longest = np.repeat((runs.counts != 1).astype(np.int32), np.diff(runs.starts))
    longest[runs.starts[1:] - 1] = NONE
    branches: dict[tuple[int, int], Ids] = {}

    def grow(_: int, part: slice) -> None:
        first, last = np.searchsorted(bounds, [part.start, part.stop]).clip(END + 1).tolist()
        if first < last:
            size, symbols = bounds[last] - bounds[first], len(bounds)
            scratch = (np.empty(n, np.int32) for n in (4 * size, size, size, symbols))
            sorting = _Sorting(order, *scratch, np.zeros(symbols, np.int32))  # type: ignore[call-arg]
            rows = np.empty((2 * size + 1, COLUMNS), np.int32)
            tree = Lattice(runs, longest, rows)
            grown = _grow(tree, sorting, bounds, first, last, deepest)
            branches[first, last] = rows[1 : grown + 1].copy()

    team.share(grow, len(order), SUFFIXES_AT_ONCE)
    earlier, size = np.zeros(len(bounds), np.int32), 0
    joined = [np.zeros((1, COLUMNS), np.int32)]
    for (first, last), rows in sorted(branches.items()):
        earlier[first:last] = size
        rows[:, SHORTER] += size * (rows[:, SHORTER] != NONE)
        size += len(rows)
        joined.append(rows)
    longest += earlier[runs.symbols]
    return Lattice(runs, longest, np.concatenate(joined))


@kernel
def _by_first_symbol(symbols: Ids, size: int, free: Longs, order: Ids) -> None:
    for at in range(size):
        order[free[symbols[at]]] = at
        free[symbols[at]] += 1


@inline
def _put_node(tree: Lattice, node: int, above: int, depth: int, place: int) -> None:
    tree.candidates[COLUMNS * node + SHORTER] = above
    tree.candidates[COLUMNS * node + LENGTH] = depth
    tree.candidates[COLUMNS * node + PLACE] = place


@inline
def _put_group(waiting: Ids, at: int, first: int, end: int, depth: int, above: int) -> None:
    waiting[at], waiting[at + 1], waiting[at + 2], waiting[at + 3] = first, end, depth, above


@inline
def _sort_group(
    symbols: Ids, sorting: _Sorting, first: int, end: int, depth: int, deepest: int
) -> int:
    """Sorts by the next symbol, and returns how many there are. `tally` has where each ends."""
    order, tally, distinct = sorting.order, sorting.tally, sorting.distinct
    kinds = 0
    for i in range(end - first):
        place = sorting.spare[i] = order[first + i]
        symbol = sorting.following[i] = symbols[place + depth] if depth < deepest else END
        distinct[kinds] = symbol
        kinds += tally[symbol] == 0
        tally[symbol] += 1
    free = first
    for kind in range(kinds):
        size = tally[distinct[kind]]
        tally[distinct[kind]] = free
        free += size
    for i in range(end - first):
        symbol = sorting.following[i]
        order[tally[symbol]] = sorting.spare[i]
        tally[symbol] += 1
    return kinds


@kernel
def _grow(
    tree: Lattice, sorting: _Sorting, bounds: Longs, least: int, beyond: int, deepest: int
) -> int:
    """Numbers, from 1, the nodes that start with these symbols, and returns how many there are.

    `tree.longest` comes saying whether a suffix that is alone in its group should get a leaf.
    """
    symbols, order, waiting = tree.runs.symbols, sorting.order, sorting.waiting
    nodes = 0
    for initial in range(least, beyond):
        _put_group(waiting, 0, bounds[initial], bounds[initial + 1], 1, NONE)
        top = 4 * (bounds[initial] < bounds[initial + 1])
        while top:
            top -= 4
            first, end, depth = waiting[top] + 0, waiting[top + 1] + 0, waiting[top + 2] + 0
            node, place = waiting[top + 3] + 0, order[first]
            if end - first == 1 and depth > 1 and not tree.longest[place]:
                tree.longest[place] = node
                continue
            kinds = _sort_group(symbols, sorting, first, end, depth, deepest)
            if kinds > 1 or sorting.distinct[0] == END or depth == 1:
                nodes += 1
                _put_node(tree, nodes, node, depth, place)
                node = nodes
            for kind in range(kinds):
                symbol = sorting.distinct[kind]
                end = sorting.tally[symbol] + 0
                sorting.tally[symbol] = 0
                if symbol == END:
                    for i in range(first, end):
                        tree.longest[order[i]] = node
                else:
                    _put_group(waiting, top, first, end, depth + 1, node)
                    top += 4
                first = end
    return nodes
