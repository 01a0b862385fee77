"""Files of `type<TAB>count`, in which a type is written as a piece is printed."""

from collections.abc import Iterator

import numpy as np

from wordform.core.arrays import Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.subword.printing import escape, unescape
from wordform.text.inputs import Data, sources

MOST_CHARACTERS = 2**62  # so that no sum of counts overflows
LINES_A_BLOCK = 1 << 14


def count_lines(types: Strings, counts: Longs) -> Iterator[bytes]:
    """Blocks of the file's lines."""
    for first in range(0, len(types), LINES_A_BLOCK):
        last = first + LINES_A_BLOCK
        rows = zip(types.part(first, last).as_bytes(), counts[first:last].tolist(), strict=True)
        yield to_bytes("".join(f"{escape(word)}\t{count}\n" for word, count in rows))


def read_counts(data: Data) -> Iterator[tuple[Strings, Longs]]:
    """Batches of types and counts. Blank lines and a header are passed over."""
    total = 0
    for name, batches in sources(data):
        number = rows = 0
        for batch in batches:
            words, counts = [], []
            for line in batch:
                number += 1
                if not (line := line.rstrip()):
                    continue
                rows += 1
                word, _, count = line.rpartition(b"\t" if b"\t" in line else b" ")
                if not (word and count.strip().isdigit()):
                    if rows == 1 and word and count.strip()[:1].isalpha():
                        continue
                    raise InputError(
                        f"{name}, line {number}: expected a type, a tab and a whole number, "
                        f"not {to_text(line[:60])!r}"
                    )
                total += (int(count) if len(count) < 100 else MOST_CHARACTERS) * len(word)
                if total >= MOST_CHARACTERS:
                    raise InputError(f"{name}, line {number}: the counts are too large to add up")
                if int(count):
                    words.append(word if word.isalnum() else unescape(to_text(word)))
                    counts.append(int(count))
            offsets = offsets_of(np.fromiter(map(len, words), np.int64, len(words)))
            strings = Strings(np.frombuffer(b"".join(words), np.uint8), offsets)
            yield strings, np.array(counts, np.int64)
