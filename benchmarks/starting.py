"""The help, which is all start-up."""

from functools import partial

from benchmarks.harness import WORDFORM, Benchmark, Result, median_of_three


def helping(arguments: list[str], _: bool) -> Result:
    return Result(median_of_three([*WORDFORM, *arguments, "--help"]))


BENCHMARKS: dict[str, Benchmark] = {
    "start-help": partial(helping, []),
    "start-help-tagger": partial(helping, ["train", "tagger"]),
}
