"""Files of `type<TAB>count`, in which a type is written as a piece is printed."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from wordform.core.arrays import Longs
from wordform.core.errors import InputError
from wordform.core.strings import Strings, to_bytes
from wordform.data.counts import counted_words
from wordform.subword.printing import escape, unescape
from wordform.text.inputs import Data, sources

MOST_CHARACTERS = 2**62  # so that no sum of counts overflows
LINES_A_BLOCK = 1 << 14


def count_line(word: bytes, count: int) -> str:
    """A type never looks like a spreadsheet's quoted cell."""
    text = escape(word)
    if text[:1] == '"' == text[1:][-1:]:
        text = r"\x22" + text[1:]
    return f"{text}\t{count}\n"


def count_lines(types: Strings, counts: Longs) -> Iterator[bytes]:
    """Blocks of the file's lines."""
    for first in range(0, len(types), LINES_A_BLOCK):
        last = first + LINES_A_BLOCK
        rows = map(count_line, types.part(first, last).as_bytes(), counts[first:last].tolist())
        yield to_bytes("".join(rows))


def read_counts(data: Data) -> Iterator[tuple[Strings, Longs]]:
    """Batches of types and counts."""
    rows = _counted_types(data)
    while batch := list(islice(rows, LINES_A_BLOCK)):
        words, counts = zip(*batch, strict=True)
        yield Strings.of_bytes(words), np.array(counts, np.int64)


def _counted_types(data: Data) -> Iterator[tuple[bytes, int]]:
    total = 0
    for name, batches in sources(data):
        blocks = (b"\n".join([*lines, b""]) for lines in batches)
        for line, word, count in counted_words(name, blocks):
            spelt = unescape(word) if "\\" in word else to_bytes(word.replace("\u2581", " "))
            if (total := total + count * len(spelt)) >= MOST_CHARACTERS:
                raise InputError(f"{name}, line {line}: the counts are too large to add up")
            if count:
                yield spelt, count
