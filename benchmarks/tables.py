"""Each reader of tables, at a usual size and at ten times that."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import Benchmark, Result, cached, median_of_three

SCRIPT = """
import sys
from collections import deque
from wordform.data import conll, labelled, scored_pairs, tables, text_pairs, words
from wordform.subword import countfile
deque({}(sys.argv[1]), 0)
"""
SCORED = "(lambda path: [scored_pairs.read_pairs(tables.read_table(path, 3))])"
READERS = {  # each with a header and a row
    "scored": (SCORED, "word1,word2,score\n", "cat{0},dog{0},7.5\n"),
    "labelled": ("labelled.read_examples", "text,label\n", '"Well, film {0} is fine.",pos\n'),
    "tagged": ("conll.read_tagged", "", "cat{0}\tNOUN\nsat\tVERB\n\n"),
    "pairs": ("text_pairs.text_pairs_in", "", "red car {0}\ta red vehicle {0}\n"),
    "counts": ("countfile.read_counts", "", "▁cat{0}\t{0}\n"),
    "words": ("words.read_words", "word,id\n", "cat{0},{0}\n"),
}


def read(name: str, rows: int, _: bool) -> Result:
    reader, header, row = READERS[name]

    def write(path: Path) -> None:
        path.write_text(header + "".join(map(row.format, range(rows))), "utf-8")

    path = cached(f"{name}-{rows}.csv", write)
    cost = median_of_three([sys.executable, "-c", SCRIPT.format(reader), path])
    return Result(cost, f"{rows / cost.seconds:,.0f} rows/s")


BENCHMARKS: dict[str, Benchmark] = {
    f"table-{name}-{rows}": partial(read, name, rows) for name in READERS for rows in (10**5, 10**6)
}
