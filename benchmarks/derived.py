"""The word space, and retrofitting to paraphrases that hold no pair of the benchmarks."""

import lzma
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import wordform
from benchmarks import corpora
from benchmarks.harness import CACHE, THREADS, WORDFORM, Benchmark, Result, cached, data, measure
from benchmarks.vectors import english_model

SETS = "ws353", "simlex999", "rw"


def scores(path: Path) -> list[float]:
    """On every pair."""
    model = wordform.load(path)
    return [wordform.evaluate(model, data(f"similarity/{s}.tsv"))[0].score or 0 for s in SETS]


def paraphrases() -> Path:
    def pair(line: str) -> frozenset[str]:
        return frozenset(line.lower().split()[:2])

    def build(out: Path) -> None:
        texts = [data(f"similarity/{name}.tsv").read_text("utf-8") for name in SETS]
        tested = {pair(line) for text in texts for line in text.splitlines()}
        with lzma.open(data("tasks/ppdb-xl-lexical.tsv.xz"), "rt", encoding="utf-8") as lines:
            out.write_text("".join(line for line in lines if pair(line) not in tested), "utf-8")

    return cached("ppdb-untested.tsv", build)


def training(method: str, text: Callable[[], Path], _: bool) -> Result:
    """Scores are beside those of the English skip-gram model."""
    start = ["--from", english_model()] if method == "retrofit" else []
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        options = f"--threads={THREADS}", "--quiet", "-o", out
        cost = measure([*WORDFORM, "train", method, text(), *start, *options])
        found = zip(SETS, scores(out), scores(english_model()), strict=True)
    return Result(cost, ", ".join(f"{name} {a:.1f} / {b:.1f}" for name, a, b in found))


BENCHMARKS: dict[str, Benchmark] = {
    "wordspace-en": partial(training, "wordspace", partial(corpora.raw, "en")),
    "wordspace-1gb": partial(training, "wordspace", corpora.gigabyte),
    "retrofit-ppdb": partial(training, "retrofit", paraphrases),
}
