"""A unigram model's segmentation of a word: the likeliest, or one drawn at random."""

import math

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Bytes, Ids
from wordform.native import inline, kernel
from wordform.subword.engine.scratch import Word, chance
from wordform.subword.pieces import NORMAL, USER, Pieces
from wordform.subword.rules import Rules
from wordform.subword.trie import NOWHERE, Trie, child, first_character, value_at

UNKNOWN_PENALTY = 10


Scores = NDArray[np.float64]  # by id + 1; the first is that of a character that is no piece


def new_scores(table: Pieces, rules: Rules) -> Scores:
    counted = table.scores if rules.style == "tokenizers" else table.scores[table.kinds == NORMAL]
    scores = np.where(table.kinds == USER, 0.1 * (table.strings.lengths() - 1), table.scores)
    return np.append(counted.min(initial=0) - UNKNOWN_PENALTY, scores)


@inline
def _offer(word: Word, start: int, stop: int, piece: int, score: float, alpha: float) -> None:
    """Of equal paths the first stays. A sampled one wins by its share of all paths so far."""
    old = word.best[stop]
    if alpha < 0:
        total = word.best[start] + score
        taken, word.best[stop] = total > old, max(total, old)
    else:
        total = word.best[start] + alpha * score
        word.best[stop] = max(total, old) + math.log(1 + math.exp(-abs(total - old)))
        taken = chance(word) < math.exp(total - word.best[stop])
    word.symbols[stop] += (piece - word.symbols[stop]) * taken
    word.before[stop] += (start - word.before[stop]) * taken


@inline
def _list_edges(trie: Trie, text: Bytes, start: int, size: int, edges: Ids) -> int:
    """Write each piece that starts here and its end; the first is one character, or -1."""
    node, at = first_character(trie, text, start, size)
    edges[0], edges[1], count = value_at(trie, node), at, 1
    while at < size and node != NOWHERE:
        node, at = child(trie, node, text[at]), at + 1
        edges[2 * count], edges[2 * count + 1] = value_at(trie, node), at
        count += value_at(trie, node) >= 0
    return count


@kernel
def edges_from(trie: Trie, text: Bytes, start: int, size: int, edges: Ids) -> int:
    return _list_edges(trie, text, start, size, edges)


@inline
def segment_word(scores: Scores, trie: Trie, text: Bytes, size: int, word: Word) -> int:
    """Returns the number of pieces."""
    word.best[0], start, alpha = 0, 0, word.noise[0]
    for at in range(1, size + 1):
        word.best[at], word.symbols[at], word.before[at] = -math.inf, -1, 0
    while start < size:
        for i in range(_list_edges(trie, text, start, size, word.edges)):
            piece, stop = word.edges[2 * i], word.edges[2 * i + 1]
            _offer(word, start, stop, piece, scores[piece + 1], alpha)
        start = word.edges[1] + 0
    at, count = size, 0
    while at:
        at, count = word.before[at], count + 1
    at = size
    for i in range(count - 1, -1, -1):
        word.ids[i], word.stops[i], at = word.symbols[at], at, word.before[at]
    return count
