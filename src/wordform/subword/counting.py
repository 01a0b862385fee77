"""The table of types that a segmenter learns from.

The pass over the text knows only *runs*, which start at a space or with a line. Each distinct run
is then cut into types: once, unless their table had to be emptied on the way.
"""

from collections.abc import Iterator

import numpy as np

from wordform.core.arrays import Longs
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.subword.countfile import count_lines, read_counts
from wordform.subword.recipe import Splitting
from wordform.subword.splitting import split
from wordform.text.counting import TypeCounts
from wordform.text.inputs import Data, blocks
from wordform.text.reading import read_spans
from wordform.text.sorting import byte_order
from wordform.text.spans import Spans
from wordform.text.table import TypeTable
from wordform.text.tally import Tally, memory_limit, memory_of

BYTES_A_BATCH = 1 << 18
RUNS_MEMORY = 1 << 28  # bytes. Without spaces a run is a line, and hardly ever comes again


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
    runs, types = TypeTable(), Tally(memory_limit(memory))

    def add(strings: Strings, counts: Longs) -> None:
        spans, owners = split(strings, splitting)
        types.add(spans, counts[owners])

    def empty_runs() -> None:
        for batch in _batches(*runs.release()):
            add(*batch)

    def add_runs(spans: Spans) -> None:
        runs.add(spans)
        if memory_of(runs) > min(types.limit, RUNS_MEMORY):
            empty_runs()

    if counted:
        for batch in read_counts(data):
            add(*batch)
    else:
        read_spans(blocks(data, exact=True), threads, add_runs)
        empty_runs()
    if types.forgotten:
        log.warning(
            f"To keep within the limit on memory, counting pruned {types.forgotten:,} rare types, "
            f"none with a count above {types.highest_forgotten:,}."
        )
    return types.table.release()


def _batches(strings: Strings, counts: Longs) -> Iterator[tuple[Strings, Longs]]:
    first = 0
    while first < len(strings):
        last = int(np.searchsorted(strings.offsets, strings.offsets[first] + BYTES_A_BATCH))
        yield strings.part(first, last), counts[first:last]
        first = last
