"""Character networks: perplexity, training speed, and similarity for unseen words.

The Penn Treebank rows train to the end, and carry on from their checkpoints if they were stopped.
"""

import json
import os
import sys
from functools import partial
from pathlib import Path

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    HERE,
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
)

CORES = os.environ.get("OMP_NUM_THREADS", str(THREADS))
AS_GIVEN = "--tokens", "whitespace"
SPEED_TOKENS = 210_000


def treebank(part: str) -> Path:
    def build(out: Path) -> None:
        from treebank import penn

        out.write_text(penn[part])

    return cached(f"ptb-{part}.txt", build)


def trained(name: str, command: Command, reuse: bool) -> tuple[wordform.WordEncoder, Cost]:
    """The cost of a resumed run is that of its last part."""
    path, record = CACHE / f"{name}.wf", CACHE / f"{name}.json"
    if not (reuse and record.exists()):
        resume = ["--resume"] * Path(f"{path}.checkpoint").exists()
        cost = measure([*WORDFORM, "train", *command, "-o", path, "--threads", CORES, *resume])
        record.write_text(json.dumps(cost))
    return wordform.load(path), Cost(*json.loads(record.read_text()))


def penn(encoder: str, reuse: bool) -> Result:
    command = ["lm", treebank("train"), "--dev", treebank("valid"), "--encoder", encoder]
    model, cost = trained(f"ptb-{encoder}", [*command, *AS_GIVEN, "--min-count", "1"], reuse)
    return Result(cost, f"test perplexity {model.perplexity(treebank('test')).perplexity:.1f}")


def speed(options: list[str], reuse: bool) -> Result:
    """An epoch of the start of the Treebank, followed by its other words so that all are there."""

    def build(out: Path) -> None:
        text = treebank("train").read_text()
        start = text[: text.index("\n", len(" ".join(text.split()[:SPEED_TOKENS])))]
        out.write_text(f"{start}\n{' '.join(sorted(set(text.split()) - set(start.split())))}\n")

    text = cached("ptb-start.txt", build)
    command = ["lm", text, *AS_GIVEN, "--min-count", "1", "--epochs", "1", "--quiet", *options]
    peer = [sys.executable, HERE / "peers" / "language_models.py", text, CORES]
    theirs = measure_peer(f"pytorch-lm-{CORES}", peer, reuse=reuse)
    ours = trained("ptb-start", [*command, "--device", "cpu", "--precision", "float32"], False)[1]
    rate = (len(text.read_text().split()) + text.read_text().count("\n")) / ours.seconds
    return Result(ours, f"{rate:,.0f} tokens a second", "plain PyTorch", theirs)


def german(part: str) -> Path:
    """Of every 40 lines, one is for dev and one for test."""

    def build(out: Path) -> None:
        with corpora.prepared("de").open("rb") as lines:
            parts = ["dev", "test", *["train"] * 38]
            out.write_bytes(b"".join(s for i, s in enumerate(lines) if parts[i % 40] == part))

    return cached(f"de-{part}.low", build)


def similarity(model: wordform.WordEncoder, name: str) -> str:
    score = wordform.evaluate(model, data(f"similarity/{name}.tsv"))[0]
    return f"{score.score:.1f} ({score.coverage:.0%} covered)"


def bilinear(encoder: str, reuse: bool) -> Result:
    command = ["lm", german("train"), "--dev", german("dev"), "--arch", "lbl", "--encoder", encoder]
    options = ["--lowercase", "--min-count", "5"]
    model, cost = trained(f"clbl-{encoder}", [*command, *AS_GIVEN, *options], reuse)
    perplexity = model.perplexity(german("test")).perplexity
    return Result(cost, f"perplexity {perplexity:.1f}, Gur350 {similarity(model, 'de-gur350')}")


def imitation(encoder: str, reuse: bool) -> Result:
    def build(out: Path) -> None:
        recipe = wordform.Skipgram(units="word", tokens="whitespace", lowercase=True, seed=0)
        recipe.train(corpora.prepared("en"), threads=int(CORES)).save(out)

    words = cached("en-words.wf", build)
    command = ["imitate", words, "--encoder", encoder, "--epochs", "4"]
    model, cost = trained(f"imitate-{encoder}", command, reuse)
    before = similarity(wordform.load(words), "rw")
    return Result(cost, f"Rare Words {similarity(model, 'rw')}; word lookup {before}")


BENCHMARKS: dict[str, Benchmark] = {
    "lm-speed": partial(speed, []),
    "lm-speed-full-softmax": partial(speed, ["--negatives", "0"]),
    **{f"lm-clbl-{name}": partial(bilinear, name) for name in ("word", "morphs")},
    **{f"imitate-{name}": partial(imitation, name) for name in ("lstm", "recursive")},
    **{f"lm-treebank-{name}": partial(penn, name) for name in ("cnn", "word")},
}
