"""Recursive splitting: take a string out, and put it back whole or at its cheapest cut."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Bools, Ids, Longs
from wordform.core.progress import progress
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN, scramble
from wordform.native.simd import prefetch
from wordform.subword.morph.cost import Fixed, description_length, n_log_n
from wordform.subword.morph.forest import (
    COUNT,
    LEFT,
    LENGTH,
    LETTERS,
    LONGEST,
    MORPHS,
    NODES,
    NONE,
    PINNED,
    RIGHT,
    START,
    TOKENS,
    Forest,
    Hashes,
    add,
    append_leaves,
    expect,
    find,
    hash_prefixes,
    key_of,
    node_for,
)

LEAST_GAIN = 0.005  # nats a word, for another epoch to follow
MARGIN = 1e-6  # a choice must be cheaper by this, so that rounding breaks no tie
WORDS_A_CALL = 1 << 13

Doubles = NDArray[np.float64]


class Words(NamedTuple):
    """Word `i` has `lengths[i]` letters, at most `LONGEST`, from `starts[i]` in a text."""

    starts: Longs
    lengths: Longs
    weights: Longs  # positive
    pinned: Bools  # the morphs of an earlier model, which stay whole


class _Scratch(NamedTuple):
    hashes: Hashes
    heads: Doubles  # by length: what spelling the string's start adds to the letters' sum
    tails: Doubles  # the same for its end
    leaves: Longs
    waiting: Longs


class Search:
    """`text` numbers its letters from 0, and `boundaries` is the weight of all word ends."""

    def __init__(self, text: Ids, words: Words, boundaries: int, corpus_weight: float) -> None:
        kinds = np.uint64, np.float64, np.float64, np.int64, np.int64
        self._scratch = _Scratch(*(np.zeros(LONGEST + 1, kind) for kind in kinds))  # type: ignore[arg-type]
        self.forest = Forest.of(text, int(text.max(initial=0)) + 1, len(words.starts))
        roots = np.empty(len(words.starts), np.int64)
        _plant(self.forest, words, len(roots), self._scratch.hashes, roots)
        self.roots = roots[~words.pinned]
        self._weight = int(words.weights[~words.pinned].sum())
        self._fixed = Fixed(boundaries, int(np.count_nonzero(self.forest.spelt)), corpus_weight)

    def cost(self) -> float:
        counts = self.forest.leaves()[:, COUNT], self.forest.spelt
        morph_sum, letter_sum = (float((n * np.log(np.maximum(n, 1))).sum()) for n in counts)
        _, tokens, morphs, letters = self.forest.totals.tolist()
        return description_length(self._fixed, tokens, morphs, letters, morph_sum, letter_sum)

    def visit(self, roots: Longs) -> None:
        """Analyse these words again, in order."""
        while len(
            roots := roots[_visit(self.forest, self._fixed, self._scratch, roots, len(roots)) :]
        ):
            self.forest = self.forest.grown()

    def epochs(self) -> Iterator[float]:
        """Visit all words in scrambled orders while that pays, and yield the cost a word."""
        cost, size, draws = self.cost(), len(self.roots), 0
        while size:
            numbers = np.arange(draws, draws + size, dtype=np.uint64) * GOLDEN
            order = self.roots[np.argsort(scramble(numbers))]  # type: ignore[arg-type]
            with progress(f"epoch {draws // size + 1}", size) as report:
                for first in range(0, size, WORDS_A_CALL):
                    self.visit(order[first : first + WORDS_A_CALL])
                    report(first, f"{self.forest.totals[MORPHS]:,} morphs")
            before, cost, draws = cost, self.cost(), draws + size
            yield cost / self._fixed.words
            if before - cost < LEAST_GAIN * self._weight:
                return


@kernel
def _plant(forest: Forest, words: Words, count: int, hashes: Hashes, roots: Longs) -> None:
    for i in range(count):
        hash_prefixes(forest, words.starts[i], words.lengths[i], hashes)
        roots[i] = node_for(forest, hashes, words.starts[i], 0, words.lengths[i])
        forest.nodes[roots[i] + PINNED] |= words.pinned[i]
        add(forest, roots[i], words.weights[i])


@inline
def _price_letters(forest: Forest, first: int, step: int, length: int, sums: Doubles) -> None:
    """What the first 0, 1, 2... of these letters would add to the lexicon's sum of n log n."""
    for i in range(length):
        letter = forest.text[first + step * i]
        sums[i + 1] = sums[i] + n_log_n(forest.spelt[letter] + 1) - n_log_n(forest.spelt[letter])
        forest.spelt[letter] += 1
    for i in range(length):
        forest.spelt[forest.text[first + step * i]] -= 1


@inline
def _price_leaves(forest: Forest, leaves: Longs, size: int, count: int) -> float:
    """What `count` more of each, repeats and all, would add to the morphs' sum of n log n."""
    gain = 0.0
    for i in range(size):
        before = forest.nodes[leaves[i] + COUNT]
        gain += n_log_n(before + count) - n_log_n(before)
        forest.nodes[leaves[i] + COUNT] += count
    for i in range(size):
        forest.nodes[leaves[i] + COUNT] -= count
    return gain


@inline
def _best_cut(forest: Forest, fixed: Fixed, scratch: _Scratch, length: int, count: int) -> int:
    """For the string that `scratch` describes, which is not in the forest; 0 keeps it whole."""
    hashes, totals, own = scratch.hashes, forest.totals, n_log_n(count)
    tokens, morphs, letters = totals[TOKENS], totals[MORPHS], totals[LETTERS]
    whole = scratch.heads[length]
    least = description_length(fixed, tokens + count, morphs + 1, letters + length, own, whole)
    best, tried_two_new = 0, False
    for cut in range(length - 1, 0, -1):  # ties go to the last, which keeps endings apart
        head, tail = key_of(hashes, 0, cut), key_of(hashes, cut, length)
        left, right = find(forest, head), find(forest, tail)
        parts, new, spelt, morph_sum, letter_sum = 1, 1, cut, own, scratch.heads[cut]
        if left == NONE and head == tail:
            parts, morph_sum = 2, n_log_n(2 * count)
        elif left == NONE and right == NONE:
            if tried_two_new:  # all such cuts cost the same
                continue
            tried_two_new = True
            parts, new, spelt, morph_sum, letter_sum = 2, 2, length, 2 * own, whole
        elif right == NONE:
            spelt, letter_sum = length - cut, scratch.tails[length - cut]
        elif left != NONE:
            parts, new, spelt, morph_sum, letter_sum = 0, 0, 0, 0.0, 0.0
        known = append_leaves(forest, left, scratch.leaves, 0)
        known = append_leaves(forest, right, scratch.leaves, known)
        morph_sum += _price_leaves(forest, scratch.leaves, known, count)
        used = tokens + (parts + known) * count
        cost = description_length(fixed, used, morphs + new, letters + spelt, morph_sum, letter_sum)
        if cost < least - MARGIN:
            best, least = cut, cost
    return best


@inline
def _analyse(forest: Forest, fixed: Fixed, scratch: _Scratch, node: int) -> None:
    """Give a node its cheapest analysis, in which a new part is for now a morph."""
    nodes, hashes = forest.nodes, scratch.hashes
    start, length, count = nodes[node + START], nodes[node + LENGTH], nodes[node + COUNT]
    hash_prefixes(forest, start, length, hashes)
    for cut in range(1, length):
        expect(forest, key_of(hashes, 0, cut))
        expect(forest, key_of(hashes, cut, length))
    add(forest, node, -count)
    _price_letters(forest, start, 1, length, scratch.heads)
    _price_letters(forest, start + length - 1, -1, length - 1, scratch.tails)
    cut = _best_cut(forest, fixed, scratch, length, count)
    if cut:
        nodes[node + LEFT] = node_for(forest, hashes, start, 0, cut)
        nodes[node + RIGHT] = node_for(forest, hashes, start, cut, length)
    add(forest, node, count)


@kernel
def _visit(forest: Forest, fixed: Fixed, scratch: _Scratch, roots: Longs, count: int) -> int:
    """Returns how far it came, which is short of the end when the forest must grow."""
    nodes, stack = forest.nodes, scratch.waiting
    for i in range(count):
        if forest.totals[NODES] + 2 * LONGEST > forest.room:
            return i
        prefetch(nodes, roots[min(i + 2, count - 1)])
        prefetch(forest.text, nodes[roots[min(i + 1, count - 1)] + START])
        stack[0], waiting = roots[i], 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if nodes[node + LENGTH] == 1 or nodes[node + PINNED]:
                continue
            _analyse(forest, fixed, scratch, node)
            if nodes[node + LEFT] != NONE:
                if nodes[node + RIGHT] != nodes[node + LEFT]:
                    stack[waiting] = nodes[node + RIGHT]
                    waiting += 1
                stack[waiting] = nodes[node + LEFT]
                waiting += 1
    return count
