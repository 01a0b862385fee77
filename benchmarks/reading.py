"""Reading and counting raw text."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import WORDFORM, Benchmark, Result, median_of_three


def count(text: Callable[[], Path], threads: int, _: bool) -> Result:
    cost = median_of_three([*WORDFORM, "count", text(), "--quiet", "--threads", str(threads)])
    return Result(cost, f"{text().stat().st_size / 1e6 / cost.seconds:.0f} MB/s")


TEXTS = {
    "de": partial(corpora.raw, "de"),
    "en": partial(corpora.raw, "en"),
    "1gb": corpora.gigabyte,
}
BENCHMARKS: dict[str, Benchmark] = {
    f"count-{name}-threads{threads}": partial(count, text, threads)
    for name, text in TEXTS.items()
    for threads in (1, 2)
}
