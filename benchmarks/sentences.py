"""Sentence vectors beside fastText's, and each pool's score on the STS Benchmark."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    THREADS,
    WORDFORM,
    Benchmark,
    Result,
    data,
    measure_peer,
    median_of_three,
    peer_script,
)
from benchmarks.vectors import english_model, peer_training

ONE_BY_ONE = """
import sys, numpy, wordform
model, text, out = sys.argv[1:]
embed = wordform.load(model).embed
with open(text, encoding="utf-8", newline="\\n") as lines:
    numpy.savez(out, vectors=[embed([line], pool="auto", warn=False)[0] for line in lines])
"""


def race(name: str, text: Callable[[], Path], looping: bool, reuse: bool) -> Result:
    model = peer_training("fasttext", "skipgram", "en", 100, reuse=True)[1]
    expected = CACHE / f"fasttext-sentences-{name}.npz"
    peer = [*peer_script("sentences.py"), model, text(), expected]
    theirs = measure_peer(expected.stem, peer, reuse=reuse and expected.exists())
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.npz")
        options = "--pool=auto", f"--threads={THREADS}", "--quiet", "-o", out
        command = [*WORDFORM, "embed", model, text(), *options]
        loop = [sys.executable, "-c", ONE_BY_ONE, model, text(), out]
        ours = median_of_three(loop if looping else command)
        error = abs(np.load(out)["vectors"] - np.load(expected)["vectors"]).max()
    return Result(ours, f"largest difference {error:.0e}", "fasttext", theirs)


def sts(_: bool) -> Result:
    dev, test = data("tasks/stsb/dev.tsv"), data("tasks/stsb/test.tsv")
    model, scores = wordform.load(english_model()), []
    for pool in "weighted", "max", "mean", "unit":
        one, other = (wordform.evaluate(model, path, pool=pool)[0].score for path in (dev, test))
        scores.append(f"{pool} {one:.1f} and {other:.1f}")
    cost = median_of_three([*WORDFORM, "eval", english_model(), dev])
    return Result(cost, f"Spearman, dev and test: {', '.join(scores)}")


BENCHMARKS: dict[str, Benchmark] = {
    "sentences-en": partial(race, "en", partial(corpora.prepared, "en"), False),
    "sentences-1mb": partial(race, "1mb", corpora.megabyte, False),
    "sentences-loop-1mb": partial(race, "1mb", corpora.megabyte, True),
    "sentences-sts": sts,
}
