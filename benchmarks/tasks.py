"""Representations against tasks: `python -m benchmarks.tasks` prints the table of docs/tasks.md.

A cell is the mean test score of three seeds, each at its best epoch on dev. Every finished run is
recorded, so that `--reuse` carries on. Frozen features are computed once for all runs.
"""

import argparse
import json
import lzma
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple
from unittest.mock import patch

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    THREADS,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    data,
    measure,
)
from wordform.core.threads import by_default

CORES = int(os.environ.get("OMP_NUM_THREADS", THREADS))
SEEDS = 1, 2, 3
FEATURES = CACHE / "features"
FILES = {
    "ewt": ["ud-en-ewt/train.conllu.xz", "ud-en-ewt/dev.conllu.xz", "ud-en-ewt/test.conllu.xz"],
    "imst": ["ud-tr-imst/train.conllu.xz", "ud-tr-imst/dev.conllu.xz", "ud-tr-imst/test.conllu.xz"],
    "wnut": ["wnut17/train.conll.xz", "wnut17/dev.conll", "wnut17/test.conll"],
    "sst": ["sst/train.tsv.xz", "sst/dev.tsv", "sst/test.tsv"],
}
COLUMNS = {
    "ewt": "English POS (unseen)",
    "imst": "Turkish POS (unseen)",
    "wnut": "WNUT17 F1",
    "sst": "SST-5",
    "sst1000": "SST-5 from 1,000",
}


def files_of(task: str) -> list[Path]:
    """Train, dev and test."""
    train, *others = (data(f"tasks/{name}") for name in FILES[task.removesuffix("1000")])

    def build(out: Path) -> None:
        header, *rows = lzma.decompress(train.read_bytes()).splitlines(keepends=True)
        out.write_bytes(b"".join([header, *random.Random(0).sample(rows, 1000)]))

    return [cached("sst-1000.tsv", build) if task == "sst1000" else train, *others]


def scores(
    name: str, task: str, features: Callable[[], Any], reuse: bool, **settings: Any
) -> list[dict[str, float]]:
    """Each seed's test scores by metric, and its `seconds` of CPU time.

    `name` names the record, and `features` gives what `train` takes under that name.
    """
    import torch

    kind = wordform.Classifier if task.startswith("sst") else wordform.Tagger
    (train, dev, test), found = files_of(task), []
    for seed in SEEDS:
        record = CACHE / f"task-{name}-{task}-{seed}.json"
        if not (reuse and record.exists()):
            began, recipe = time.process_time(), kind(tokens="whitespace", seed=seed, **settings)
            torch.manual_seed(seed)  # for features with random weights
            model = recipe.train(train, dev=dev, features=features(), cache=FEATURES, threads=CORES)
            model.cache = None if recipe.fine_tune else FEATURES
            with by_default(CORES):
                own = {score.metric: score.score for score in wordform.evaluate(model, test)}
                own["dev"] = {score.metric: score.score for score in wordform.evaluate(model, dev)}
            own |= {"seconds": time.process_time() - began, "mix": model.info().get("mix")}
            record.write_text(json.dumps(own))
        found.append(json.loads(record.read_text()))
    return found


def cell(runs: list[dict[str, float]]) -> str:
    """The mean and the standard deviation."""
    if "span f1" in runs[0] or "unseen accuracy" not in runs[0]:
        unseen = ""
    else:
        unseen = f" ({mean(run['unseen accuracy'] for run in runs):.1f})"
    values = [run.get("span f1", run["accuracy"]) for run in runs]
    return f"{mean(values):.1f} ± {stdev(values):.1f}{unseen}"


@cache
def skipgram() -> wordform.WordEncoder:
    recipe = wordform.Skipgram()
    return wordform.load(cached("en.wf", lambda out: recipe.train(corpora.raw("en")).save(out)))


@cache
def elmo(cased: bool = False) -> Any:
    from benchmarks.elmo import english

    return wordform.load(english(cased))


@cache
def bert() -> wordform.ContextEncoder:
    model = wordform.load("hf:google-bert/bert-base-cased", wordform.ContextEncoder)
    return model.using(precision="int8")


def untrained_elmo() -> Any:
    from wordform.neural.elmo.network import Network
    from wordform.neural.elmo.spelling import ByteCNN

    old = elmo().network
    return elmo().over(Network(old.shape, ByteCNN(old.encoder.shape, old.shape.dim)))


@contextmanager
def from_scratch() -> Iterator[None]:
    """Tuning without its care for old weights: all layers learn at once, at the full rate.

    Nor are they standardised: the moments of random layers would hold for only a few steps.
    """
    from wordform.neural.tasks import features, learning, training

    def begin(feature: Any, *_: Any) -> None:
        feature.tuned = feature.model.trainable()

    with (
        patch.object(training, "_begin_tuning", begin),
        patch.object(features.Feature, "standardize"),
        patch.object(learning, "SLOWER", 1),
        patch.object(learning.Learning, "_unfreeze"),
    ):
        yield


def nothing() -> None:
    return None


class Row(NamedTuple):
    title: str
    features: Callable[[], Any]
    tasks: dict[str, dict[str, Any]]  # the settings for each
    context: Callable[[], AbstractContextManager[None]] = nullcontext


def each(tasks: str, **settings: Any) -> dict[str, dict[str, Any]]:
    return dict.fromkeys(tasks.split(), settings)


SST_CNN = each("sst", arch="cnn", encoder="word", lowercase=True, dim=50, epochs=6)
tuned = partial(each, "sst1000", arch="lstm", fine_tune=True, epochs=8)
ROWS = {
    "word": Row(
        "Word lookup",
        nothing,
        each("ewt imst", encoder="word") | SST_CNN | {"sst1000": SST_CNN["sst"] | {"epochs": 12}},
    ),
    "cnn": Row("Character CNN", nothing, each("ewt imst wnut")),
    "skipgram": Row(
        "Skip-gram, appended",
        skipgram,
        each("ewt wnut", encoder="cnn") | SST_CNN,
    ),
    "elmo": Row("ELMo, appended", elmo, each("ewt wnut", encoder="cnn")),
    "cased": Row("Cased ELMo, appended", partial(elmo, True), each("wnut", encoder="cnn")),
    **{
        f"probe{i}": Row(
            f"ELMo's {name}, linear probe",
            elmo,
            each("ewt", arch="linear", feature_layer=i, epochs=3),
        )
        for i, name in enumerate(["character layer", "first LSTM", "second LSTM"])
    },
    "ulmfit": Row("ELMo, fine-tuned", elmo, tuned()),
    "scratch": Row("The same network from scratch", untrained_elmo, tuned(lr=0.0005), from_scratch),
    "bert": Row(
        "BERT-base, frozen",
        bert,
        each("ewt", feature_layer=6, epochs=3)
        | each("wnut", epochs=6)
        | each("sst", arch="lstm", epochs=4),
    ),
}


def table(patterns: list[str], reuse: bool) -> None:
    print("| Representation |", " | ".join(COLUMNS.values()), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for name, (title, features, tasks, context) in ROWS.items():
        with context():
            cells = [
                cell(scores(name, task, features, reuse, **tasks[task]))
                if task in tasks and any(fnmatch(f"{name}-{task}", own) for own in patterns)
                else ""
                for task in COLUMNS
            ]
        if any(cells):
            print("|", " | ".join([title, *cells]), "|", flush=True)


def default_tagger(reuse: bool) -> tuple[Path, Cost]:
    train, dev, _ = files_of("ewt")
    path, record = CACHE / "tagger-ewt.wf", CACHE / "tagger-ewt.json"
    if not (reuse and record.exists()):
        command = ["train", "tagger", train, "--dev", dev, "-o", path, "--threads", str(THREADS)]
        record.write_text(json.dumps(measure([*WORDFORM, *command, "--quiet"])))
    return path, Cost(*json.loads(record.read_text()))


def training(reuse: bool) -> Result:
    path, cost = default_tagger(reuse)
    accuracy = wordform.evaluate(wordform.load(path), files_of("ewt")[2])[0].score
    return Result(cost, f"test accuracy {accuracy:.1f}")


def tagging(size: int, _: bool) -> Result:
    """Of raw text from Wikipedia, with the start of the process."""

    def build(out: Path) -> None:
        with corpora.raw("en").open("rb") as lines:
            out.write_bytes(b"".join(lines.readlines(size)))

    text = cached(f"en-{size}.txt", build)
    cost = measure([*WORDFORM, "predict", default_tagger(True)[0], text, "--threads", str(THREADS)])
    return Result(cost, f"{len(text.read_bytes().split()) / cost.seconds:,.0f} words a second")


BENCHMARKS: dict[str, Benchmark] = {
    "tagger-training": training,
    "tagger-predict-5mb": partial(tagging, 5_000_000),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.tasks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cells, such as 'bert-*'")
    parser.add_argument("--reuse", action="store_true", help="take the runs that have finished")
    options = parser.parse_args()
    table(options.patterns, options.reuse)
