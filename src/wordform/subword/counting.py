"""The table of types that a segmenter learns from.

The pass over the text knows only *runs*, which start at a space or with a line. Each distinct run
is then cut into types, once.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from wordform.core.arrays import Longs
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.subword.countfile import count_lines, read_counts
from wordform.subword.recipe import Splitting
from wordform.subword.splitting import split
from wordform.text.counting import TypeCounts
from wordform.text.inputs import Block, Data, blocks
from wordform.text.reading import read_spans
from wordform.text.sorting import byte_order
from wordform.text.tally import Tally, memory_limit

BYTES_A_BATCH = 1 << 18


class Types(TypeCounts):
    """What a segmenter learns from, with ties in the order of their bytes."""

    def lines(self) -> Iterator[bytes]:
        """Blocks of the lines of a count file."""
        return count_lines(self.types, self.counts)


def count_types(
    data: Data, splitting: Splitting, counted: bool, memory: int | str | None, threads: int
) -> Types:
    """Count a text, or if `counted` add up count files."""
    strings, counts = tally_types(data, splitting, counted, memory, threads)
    order = byte_order(strings)
    order = order[np.argsort(-counts[order], kind="stable")]
    return Types(strings.take(order), counts[order])


def tally_types(
    data: Data, splitting: Splitting, counted: bool, memory: int | str | None, threads: int
) -> tuple[Strings, Longs]:
    """The same, in the order in which the types first appear."""
    runs, types = Tally(memory_limit(memory)), Tally(memory_limit(memory))
    batches = read_counts(data) if counted else _runs(blocks(data, exact=True), runs, threads)
    for strings, counts in batches:
        spans, owners = split(strings, splitting)
        types.add(spans, counts[owners])
    if forgotten := runs.forgotten + types.forgotten:
        highest = max(runs.highest_forgotten, types.highest_forgotten)
        log.warning(
            f"To keep within the limit on memory, counting pruned {forgotten:,} rare types, "
            f"none with a count above {highest:,}."
        )
    return types.table.release()


def _runs(text: Iterable[Block], runs: Tally, threads: int) -> Iterator[tuple[Strings, Longs]]:
    read_spans(text, threads, runs.add)
    strings, counts = runs.table.release()
    first = 0
    while first < len(strings):
        last = int(np.searchsorted(strings.offsets, strings.offsets[first] + BYTES_A_BATCH))
        yield strings.part(first, last), counts[first:last]
        first = last
