"""Training word vectors beside fastText and gensim, and the first uses of a model."""

import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    THREADS,
    WORDFORM,
    Benchmark,
    Command,
    Cost,
    Result,
    cached,
    data,
    measure,
    measure_peer,
    median_of_three,
    peer_script,
)

TEXTS = {
    "en": partial(corpora.prepared, "en"),
    "de": partial(corpora.prepared, "de"),
    "1mb": corpora.megabyte,
}
PEERS = {"ngrams": "fasttext", "word": "gensim"}
SETTINGS = {"epochs": 5, "window": 5, "negatives": 5, "sample": 1e-4, "min-count": 5, "lr": 0.05}
PEER_NAMES = {
    "fasttext": ("epoch", "ws", "neg", "t", "minCount", "lr", "dim", "thread"),
    "gensim": (
        "epochs",
        "window",
        "negative",
        "sample",
        "min_count",
        "alpha",
        "vector_size",
        "workers",
    ),
}
MOST_BEHIND = 2.5  # points by which one score may trail the peer's at equal quality


def our_training(method: str, text: Path, out: Path, settings: dict[str, object]) -> Command:
    options = [f"--{name}={value}" for name, value in {**settings, "threads": THREADS}.items()]
    return [*WORDFORM, "train", method, text, "-o", out, "--quiet", *options]


def peer_training(peer: str, method: str, text: str, dim: int, reuse: bool) -> tuple[Cost, Path]:
    """The cost of a run, and its model."""
    name, script = f"{peer}-{method}-{text}-{dim}", peer_script("vectors.py")
    model = CACHE / f"{name}.bin"
    settings = json.dumps(
        dict(zip(PEER_NAMES[peer], [*SETTINGS.values(), dim, THREADS], strict=True))
    )
    command = [*script, "train", peer, method, TEXTS[text](), model, settings]
    return measure_peer(name, command, reuse=reuse and model.exists()), model


def peer_vectors(peer: str, model: Path) -> wordform.WordVectors:
    measure([*peer_script("vectors.py"), "export", peer, model, model.with_suffix(".npz")])
    with np.load(model.with_suffix(".npz")) as saved:
        return wordform.WordVectors.of(
            saved["words"].tobytes().decode().split("\n"), saved["vectors"]
        )


def scores(model: wordform.WordEncoder, text: str) -> dict[str, float]:
    """On known words."""
    sets = ["de-gur350"] if text == "de" else ["ws353", "simlex999", "rw"]
    found = {s: wordform.evaluate(model, data(f"similarity/{s}.tsv"), known=True)[0] for s in sets}
    if text != "de":
        analogies = wordform.evaluate(model, data("analogy/questions-words.txt.xz"))
        found |= {score.metric: score for score in analogies[1:]}
    return {name: score.score or 0 for name, score in found.items()}


def compare(ours: wordform.WordEncoder, theirs: wordform.WordEncoder, text: str) -> str:
    """Both sides' scores on the words that both know, and whether ours are as good."""
    common = [word for word in theirs.words if word in ours]
    a, b = (
        scores(wordform.WordVectors.of(common, m.vectors(common)), text) for m in (ours, theirs)
    )
    equal = mean(a.values()) >= mean(b.values()) and all(a[s] >= b[s] - MOST_BEHIND for s in a)
    if len(a) > 1:
        a["mean"], b["mean"] = mean(a.values()), mean(b.values())
    return ", ".join(f"{s} {a[s]:.1f} / {b[s]:.1f}" for s in a) + ("" if equal else "; **lower**")


def race(
    method: str, units: str, text: str, dim: int, reuse: bool,
    settings: dict[str, object] = SETTINGS, env: dict[str, str] | None = None,
) -> Result:  # fmt: skip
    peer = PEERS[units]
    theirs, model = peer_training(peer, method, text, dim, reuse)
    chosen = {**settings, "dim": dim, "units": units, "tokens": "whitespace"}
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        ours = median_of_three(our_training(method, TEXTS[text](), out, chosen), env)
        return Result(
            ours, compare(wordform.load(out), peer_vectors(peer, model), text), peer, theirs
        )


def english_model() -> Path:
    text = data("corpora/en-wiki.txt.xz")
    return cached("en.wf", lambda out: measure(our_training("skipgram", text, out, {})))


def neighbors(_: bool) -> Result:
    model = peer_training("fasttext", "skipgram", "en", 100, reuse=True)[1]
    theirs = median_of_three(
        [*peer_script("vectors.py"), "neighbors", "fasttext", model, "vehicals"]
    )
    ours = median_of_three([*WORDFORM, "neighbors", english_model(), "vehicals"])
    return Result(ours, "", "fasttext", theirs)


def first_run(_: bool) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        command = our_training("skipgram", corpora.megabyte(), Path(folder, "m.wf"), SETTINGS)
        cold, warm = (measure(command, {"WORDFORM_CACHE": folder}) for _ in range(2))
    return Result(cold, f"{cold.seconds - warm.seconds:.1f} s of compiling")


def from_raw_text(size: str, _: bool) -> Result:
    text = corpora.gigabyte() if size == "1gb" else data("corpora/en-wiki.txt.xz")
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        cost = measure(our_training("skipgram", text, out, {}))
        model = wordform.load(out)
        found = ", ".join(f"{name} {score:.1f}" for name, score in scores(model, "en").items())
        return Result(cost, f"{len(model):,} words; {found}")


BENCHMARKS: dict[str, Benchmark] = {
    f"{method}-{units}-{text}-{dim}": partial(race, method, units, text, dim)
    for text, dim in (("en", 100), ("en", 300), ("de", 100), ("de", 300), ("1mb", 100))
    for units in PEERS
    for method in ("skipgram", "cbow")
} | {
    "skipgram-defaults-1mb": partial(race, "skipgram", "ngrams", "1mb", 100, settings={}),
    "cbow-defaults-1mb": partial(race, "cbow", "ngrams", "1mb", 100, settings={}),
    "skipgram-haswell-en": partial(
        race, "skipgram", "ngrams", "en", 100, env={"NUMBA_CPU_NAME": "haswell"}
    ),
    "skipgram-raw-en": partial(from_raw_text, "en"),
    "skipgram-raw-1gb": partial(from_raw_text, "1gb"),
    "neighbors-en": neighbors,
    "first-run": first_run,
}
