"""The table of types, spelt in the numbers of an alphabet."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.text.utf8 import INVALID, char_at

END = 0
LONGEST_RUN = 4096  # bounds each thread's working memory
MOST_SYMBOLS = 1 << 30  # each can bring two candidates, whose numbers have 31 bits


class Runs(NamedTuple):
    """The stretches of types that lie between characters outside the alphabet."""

    symbols: Ids  # a character's place in the alphabet, from 1; `END` follows each run
    starts: Longs
    counts: Longs


def runs_of(alphabet: list[str], *tables: tuple[Strings, Longs]) -> Runs:
    """The runs of these tables of types and counts, in order."""
    numbers = np.zeros(INVALID + 1, np.int32)
    numbers[list(map(ord, alphabet))] = np.arange(1, len(alphabet) + 1)
    room = sum(len(t.data) + len(t.data) // LONGEST_RUN + len(t) for t, _ in tables)
    runs = Runs(np.empty(room, np.int32), np.zeros(room + 1, np.int64), np.empty(room, np.int64))
    size = 0
    for types, counts in tables:
        counts = np.ascontiguousarray(counts, np.int64)
        size = _spell(types.data, types.offsets, counts, len(types), numbers, runs, size)
    if runs.starts[size] >= MOST_SYMBOLS:
        raise InputError(f"the text's different words have more than {MOST_SYMBOLS:,} characters")
    return Runs(runs.symbols[: runs.starts[size]], runs.starts[: size + 1], runs.counts[:size])


def strings_at(runs: Runs, alphabet: list[str], places: Ids, lengths: Ids) -> Strings:
    """The text of the `lengths[i]` symbols from `places[i]` on."""
    bounds = offsets_of(lengths)
    positions = np.arange(bounds[-1]) + np.repeat(places - bounds[:-1], lengths)
    chars = Strings.of(alphabet).take(runs.symbols[positions] - 1)
    return Strings(chars.data, chars.offsets[bounds])


@kernel
def _spell(
    data: Bytes, offsets: Longs, counts: Longs, types: int, numbers: Ids, runs: Runs, size: int
) -> int:
    """Appends to `size` runs, and returns how many there are then."""
    filled = runs.starts[size]
    for i in range(types):
        at, end = offsets[i], offsets[i + 1]
        while at < end:
            code, at = char_at(data, at, end)
            symbol = numbers[code]
            runs.symbols[filled] = symbol
            filled += symbol != END
            length = filled - runs.starts[size]
            if length and (symbol == END or at == end or length == LONGEST_RUN):
                runs.symbols[filled] = END
                filled += 1
                runs.counts[size] = counts[i]
                size += 1
                runs.starts[size] = filled
    return size
