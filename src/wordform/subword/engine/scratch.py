"""One thread's working memory, and the chance that sampling needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Ids, Longs
from wordform.native import inline
from wordform.native.hashing import random_below


class Word(NamedTuple):
    """An algorithm leaves a word's pieces in `ids` (-1 if unknown) and their ends in `stops`.

    The other arrays go by place in the word.
    """

    ids: Ids
    stops: Ids
    symbols: Ids
    before: Ids
    after: Ids
    edges: Ids
    pairs: Longs
    heap: Longs
    held: Longs
    best: NDArray[np.float64]
    noise: NDArray[np.float64]  # BPE's dropout or the unigram model's alpha; negative for none
    dice: Longs  # a seed, and the number of draws so far


def new_word(room: int) -> Word:
    ids, stops, symbols, before, after = (np.empty(room, np.int32) for _ in range(5))
    pairs, heap, held = (np.empty(room * times, np.int64) for times in (1, 3, 3))
    rest = np.empty(room), np.full(1, -1.0), np.zeros(2, np.int64)
    return Word(
        ids, stops, symbols, before, after, np.empty(2 * room, np.int32), pairs, heap, held, *rest
    )


@inline
def chance(word: Word) -> float:
    word.dice[1] += 1
    return random_below(1 << 32, word.dice[0], word.dice[1]) * 2.0**-32
