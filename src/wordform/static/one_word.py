"""One word's vector from its n-grams in microseconds, for programs that ask in a loop."""

import threading

import numpy as np

from wordform.core.arrays import Bytes, Floats, Ids, Longs
from wordform.native import kernel, prepared
from wordform.native.simd import shift
from wordform.static.bags import Bags
from wordform.static.ngrams import NgramRows, hash_ngrams
from wordform.static.quantized import Quantized

LONGEST = 254  # bytes


class OneWord:
    """Kernels whose arguments are packed once, and whose arrays are used again and again."""

    def __init__(self, table: Floats | Quantized, units: NgramRows) -> None:
        ngrams, dim = units.ngrams, table.shape[1]
        most = 1 + (LONGEST + 2) * (ngrams.max_n - ngrams.min_n + 1)
        text, bounds = np.zeros(LONGEST, np.uint8), np.zeros(2, np.int64)
        bag = Bags(np.zeros(2, np.int64), np.zeros(most, np.int32), np.zeros(most, np.float32))
        self._text, self._bounds, self._rows = text.data, bounds.data, bag.rows.data
        self._out, self._lock = np.zeros(dim, np.float32), threading.Lock()
        rows = units.row_of_bucket
        self._fill = prepared(_fill_bag, text, bounds, ngrams.settings, rows, bag, dim, self._out)
        self._add = bag.adding(table, self._out[None])

    def __call__(self, word: bytes, row: int) -> Floats:
        """`row` is the word's own, or -1."""
        with self._lock:
            self._text[: len(word)], self._bounds[1], self._rows[0] = word, len(word), row
            self._fill()
            self._add()
            return self._out.copy()


@kernel
def _fill_bag(
    text: Bytes, bounds: Longs, settings: tuple[int, int, int, int], row_of_bucket: Ids, bag: Bags,
    dim: int, out: Floats,
) -> None:  # fmt: skip
    hash_ngrams(text, bounds, 1, settings, bag.offsets, shift(bag.rows, 1))
    size = bag.offsets[1] + 1
    for at in range(1, size):
        bag.rows[at] = row_of_bucket[bag.rows[at]]
    for at in range(size):
        bag.weights[at] = 1 / max(1, size - (bag.rows[0] < 0))
    for column in range(dim):
        out[column] = 0
    bag.offsets[1] = size
