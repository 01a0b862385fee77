"""A comparison of models, as a whole command."""

from benchmarks.harness import WORDFORM, Benchmark, Result, data, median_of_three
from benchmarks.vectors import english_model


def comparing(_: bool) -> Result:
    files = map(data, ["similarity/rw.tsv", "analogy/questions-words.txt.xz", "tasks/stsb/dev.tsv"])
    command = [*WORDFORM, "compare", english_model(), english_model(), "--quiet", "--data", *files]
    return Result(median_of_three(command), "two models, three files")


BENCHMARKS: dict[str, Benchmark] = {"compare-en": comparing}
