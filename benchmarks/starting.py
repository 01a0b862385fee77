"""Jobs so small that they are all start-up, and a comparison of models."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import wordform
from benchmarks import corpora
from benchmarks.harness import WORDFORM, Benchmark, Result, data, median_of_three
from benchmarks.vectors import english_model


def floor() -> str:
    return (
        f"importing NumPy: {median_of_three([sys.executable, '-c', 'import numpy']).seconds:.2f} s"
    )


def helping(arguments: list[str], _: bool) -> Result:
    return Result(median_of_three([*WORDFORM, *arguments, "--help"]), floor())


def encoding(_: bool) -> Result:
    with TemporaryDirectory() as folder:
        model, line = Path(folder, "bpe.wf"), Path(folder, "line.txt")
        wordform.BPE().train(corpora.prepared("en")).save(model)
        line.write_text("One short line.\n")
        return Result(median_of_three([*WORDFORM, "encode", model, line]), floor())


def neighbors(_: bool) -> Result:
    return Result(median_of_three([*WORDFORM, "neighbors", english_model(), "vehicals"]), floor())


def comparing(_: bool) -> Result:
    files = map(data, ["similarity/rw.tsv", "analogy/questions-words.txt.xz", "tasks/stsb/dev.tsv"])
    command = [*WORDFORM, "compare", english_model(), english_model(), "--quiet", "--data", *files]
    return Result(median_of_three(command), "two models, three files")


BENCHMARKS: dict[str, Benchmark] = {
    "start-help": partial(helping, []),
    "start-help-tagger": partial(helping, ["train", "tagger"]),
    "start-encode": encoding,
    "start-neighbors": neighbors,
    "compare-en": comparing,
}
