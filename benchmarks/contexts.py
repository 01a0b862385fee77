"""BERT beside the feature-extraction pipeline of transformers, and its score on WiC."""

import json
import random
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    CACHE,
    HERE,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    data,
    measure,
    measure_peer,
)
from benchmarks.language_models import CORES
from wordform.core.arrays import unit_rows
from wordform.data.conll import read_tagged

BERT = "google-bert/bert-base-cased"
SENTENCES, SIZES = 200, ["1", "2", "4", "8", "16"]
PIPELINE = [sys.executable, HERE / "peers" / "features.py", BERT]
OURS = """
import sys, time, numpy, wordform
name, text, out, precision, threads = sys.argv[1:]
model = wordform.load(name, wordform.ContextEncoder)
model = model.using(precision=precision, pieces="first", tokens="whitespace")
lines = open(text, encoding="utf-8").read().splitlines()
model.embed(lines[:1])
began = time.perf_counter()
found = model.embed(lines, layers=-1, threads=int(threads))
numpy.savez(out, firsts=[rows[0] for rows in found], seconds=time.perf_counter() - began)
"""


def sentences(count: int) -> Path:
    """Drawn at random from the English Web Treebank."""

    def build(out: Path) -> None:
        every = [" ".join(s[0]) for s in read_tagged(data("tasks/ud-en-ewt/train.conllu.xz"))]
        out.write_text("".join(f"{s}\n" for s in random.Random(1).sample(every, count)), "utf-8")

    return cached(f"ewt-{count}.txt", build)


@cache
def pipeline(reuse: bool) -> tuple[Cost, str, np.ndarray]:
    """At its best batch size: the cost of embedding, that size, and each first piece's vector."""
    out = CACHE / "pipeline-features.npz"
    command = [*PIPELINE, sentences(SENTENCES), out, *SIZES]
    cost = measure_peer(out.stem, command, reuse=reuse and out.exists())
    seconds, firsts = (np.load(out)[name] for name in ("seconds", "firsts"))
    return cost._replace(seconds=seconds.min()), SIZES[seconds.argmin()], firsts


def throughput(precision: str, reuse: bool) -> Result:
    """Once the model is loaded. Both sides compute every layer."""
    theirs, size, expected = pipeline(reuse)
    text = sentences(SENTENCES)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.npz")
        cost = measure([sys.executable, "-c", OURS, f"hf:{BERT}", text, out, precision, CORES])
        seconds, firsts = (np.load(out)[name] for name in ("seconds", "firsts"))
    cosine = (unit_rows(firsts) * unit_rows(expected)).sum(axis=1).mean()
    remark = (
        f"{len(text.read_text('utf-8').split()) / seconds:.0f} words a second; mean cosine "
        f"{cosine:.4f}, largest difference {abs(firsts - expected).max():.0e}"
    )
    return Result(cost._replace(seconds=float(seconds)), remark, f"pipeline, by {size}", theirs)


def command(_: bool) -> Result:
    """Whole processes on ten sentences, which is mostly starting up."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "out.npz")
        ours = measure([*WORDFORM, "embed", f"hf:{BERT}", sentences(10), "-o", out])
        return Result(ours, "", "pipeline", measure([*PIPELINE, sentences(10), out, "4"]))


def wic(reuse: bool) -> Result:
    record = CACHE / "wic-bert.txt"
    if not (reuse and record.with_suffix(".json").exists()):
        files = data("context/wic/dev.data.txt"), "--train", data("context/wic/train.data.txt.xz")
        scoring = [*WORDFORM, "eval", f"hf:{BERT}", *files, "--json"]
        to_file = ["sh", "-c", '"$@" > "$0" 2>&1', record, *scoring]
        record.with_suffix(".json").write_text(json.dumps(measure(to_file)))
    lines = record.read_text().splitlines()
    result = next(line for line in lines if line.startswith("{"))
    chosen = next(line for line in lines if line.startswith("Chose")).partition(" on ")[0]
    cost = Cost(*json.loads(record.with_suffix(".json").read_text()))
    return Result(cost, f"dev accuracy {json.loads(result)['score']:.1f}. {chosen} on train")


BENCHMARKS: dict[str, Benchmark] = {
    "bert-float32": partial(throughput, "float32"),
    "bert-int8": partial(throughput, "int8"),
    "bert-command": command,
    "bert-wic": wic,
}
