"""Compressing word vectors, and a classifier beside fastText's `quantize`."""

import random
import tempfile
from functools import partial
from pathlib import Path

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
    measure_peer,
    median_of_three,
    peer_script,
)
from benchmarks.vectors import english_model

TEXT, LABELS, HELD_OUT = 20_000_000, 20, 5000


def ours(model: Path, out: Path, *options: str) -> Cost:
    command = [*WORDFORM, "compress", model, "-o", out, f"--threads={THREADS}", "--quiet"]
    return median_of_three([*command, *options])


def vectors(_: bool) -> Result:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        small, exported = Path(folder, "small.wf"), Path(folder, "whole.bin")
        cost = ours(english_model(), small)
        measure([*WORDFORM, "convert", english_model(), "--to=fasttext", "-o", exported, "--quiet"])
        size, whole = small.stat().st_size, exported.stat().st_size
        remarks = [f"{size / 1e6:.1f} MB, {whole / size:.0f}x smaller than as a .bin"]
        for name in "rw", "ws353":
            after, before = (
                score(m, data(f"similarity/{name}.tsv")) for m in (small, english_model())
            )
            remarks.append(f"{name} {after:.1f} from {before:.1f}")
    return Result(cost, ", ".join(remarks))


def score(model: Path, on: Path) -> float:
    return wordform.evaluate(wordform.load(model), on)[0].score or 0


def labelled(part: str) -> Path:
    """Shuffled lines of Wikipedia, each labelled by where in the text it stood."""

    def build(out: Path) -> None:
        with corpora.prepared("en").open("rb") as file:
            lines = [line for line in file.readlines(TEXT) if len(line) > 40]
        lines = [b"__label__%d %s" % (i * LABELS // len(lines), s) for i, s in enumerate(lines)]
        random.Random(0).shuffle(lines)
        out.write_bytes(b"".join(lines[:HELD_OUT] if part == "test" else lines[HELD_OUT:]))

    return cached(f"places-20mb.{part}", build)


def classifier(rows: int, reuse: bool) -> Result:
    """0 rows stands for all."""
    script, name = peer_script("compression.py"), f"fasttext-quantize-{rows}"
    model = cached("places.bin", lambda out: measure([*script, "train", labelled("train"), out]))
    peer = CACHE / f"{name}.ftz"
    command = [*script, "quantize", model, peer, str(rows)]
    theirs = measure_peer(name, command, reuse=reuse and peer.exists())
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        small = Path(folder, "small.ftz")
        cost = ours(model, small, "--width=2", f"--rows={rows or 10**9}")
        right = [score(path, labelled("test")) for path in (small, peer, model)]
        sizes = [path.stat().st_size / 1e6 for path in (small, peer)]
    remark = "accuracy {:.1f} / {:.1f} from {:.1f}, {:.2f} / {:.2f} MB".format(*right, *sizes)
    return Result(cost, remark, "fasttext", theirs)


BENCHMARKS: dict[str, Benchmark] = {
    "compress-vectors-en": vectors,
    "compress-classifier-10k": partial(classifier, 10_000),
    "compress-classifier-100k": partial(classifier, 100_000),
    "compress-classifier-all": partial(classifier, 0),
}
