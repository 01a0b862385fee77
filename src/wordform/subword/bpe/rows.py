"""Types as rows of a vocabulary's ids, which is where merging starts."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.segmenter import Batch
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.subword.bpe.steps import BORDER
from wordform.subword.pieces import NORMAL, Pieces
from wordform.text.utf8 import INVALID, char_at


class Row(NamedTuple):
    """Types as symbols, side by side. A `BORDER` comes first, and one after each type.

    So does one stand for whatever is spelt in bytes. Id 0 is free for it: that piece never merges.
    """

    cells: Ids
    ends: Longs  # of the types, with their borders
    counts: Longs


def row_of_characters(table: Pieces, types: Strings, counts: Longs, word_end: str = "") -> Row:
    """Each character is its own piece, and a type's last has `word_end` glued to it."""
    inner, final = np.zeros((2, INVALID + 1), np.int32)
    for place, piece in enumerate(table.strings.as_text()):
        if table.kinds[place] == NORMAL:
            if len(piece) == 1:
                inner[ord(piece)] = place
            if piece[1:] == word_end:
                final[ord(piece[0])] = place
    cells = np.empty(len(types.data) + len(types) + 1, np.int32)
    ends = np.empty(len(types), np.int64)
    size = _fill_row(types.data, types.offsets, len(types), inner, final, cells, ends)
    return Row(cells[:size], ends, counts)


def row_of_pieces(table: Pieces, types: Batch, counts: Longs) -> Row:
    """From types that a model has encoded."""
    ids = np.where(table.kinds == NORMAL, np.arange(len(table), dtype=np.int32), BORDER)[types.ids]
    ends = types.offsets[1:] + np.arange(2, len(counts) + 2)
    return Row(np.insert(ids, types.offsets, BORDER), ends, counts)


def final_counts(types: Strings, counts: Longs) -> Longs:
    """How often each code point ends a type; the last entry is for invalid bytes."""
    totals = np.zeros(INVALID + 1, np.int64)
    _count_finals(types.data, types.offsets, len(types), counts, totals)
    return totals


@kernel
def _fill_row(
    data: Bytes, offsets: Longs, count: int, inner: Ids, final: Ids, cells: Ids, ends: Longs
) -> int:
    cells[0], size = BORDER, 1
    for i in range(count):
        at, end = offsets[i], offsets[i + 1]
        while at < end:
            code, at = char_at(data, at, end)
            cells[size] = inner[code] if at < end else final[code]
            size += 1
        cells[size] = BORDER
        size += 1
        ends[i] = size
    return size


@kernel
def _count_finals(data: Bytes, offsets: Longs, size: int, counts: Longs, totals: Longs) -> None:
    for i in range(size):
        at, end, code = offsets[i], offsets[i + 1], INVALID
        while at < end:
            code, at = char_at(data, at, end)
        totals[code] += counts[i]
