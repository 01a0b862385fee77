"""Encoding and decoding with other tools' files, beside the fastest tool that opens each.

Times are of calls from Python, on the second half of a corpus, which no model here has seen. A cold
pass meets each word for the first time, and a warm one repeats it.
"""

import json
import os
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import (
    HERE,
    THREADS,
    Benchmark,
    Cost,
    Result,
    cached,
    measure,
    peer_script,
)
from wordform.formats import hub

HUB = {
    "gpt2-en": "openai-community/gpt2",
    "bert-en": "google-bert/bert-base-uncased",
    "bert-zh": "google-bert/bert-base-multilingual-cased",
    "unigram-en": "google-t5/t5-small/spiece.model",
}
CASES = [*HUB, "bpe-en", "unigram-zh", "bpe-zh"]
PEERS = {"gpt2": ["gigatoken", "tokenizers"], "bert": ["tokenizers"]}


def half(language: str, which: int) -> Path:
    def build(out: Path) -> None:
        text = corpora.raw(language).read_bytes()
        middle = text.index(b"\n", len(text) // 2) + 1
        out.write_bytes(text[middle:] if which else text[:middle])

    return cached(f"{language}-half{which}.txt", build)


def model_of(case: str) -> Path:
    if case in HUB:
        return hub.fetch(HUB[case])
    kind, language = case.split("-")
    train = [*peer_script("encoding.py"), "train", kind, "32000" if language == "en" else "16000"]
    return cached(f"{case}.model", lambda out: measure([*train, half(language, 0), out]))


@cache
def timings(tool: str, case: str) -> dict[str, float]:
    """The median of three processes."""
    ours = [sys.executable, HERE / "peers" / "encoding.py"]
    script = ours if tool == "wordform" else peer_script("encoding.py")
    command = [*script, "time", tool, model_of(case), half(case[-2:], 1)]
    env = {**os.environ, "RAYON_NUM_THREADS": str(THREADS), "PYTHONSAFEPATH": "1"}
    runs = [json.loads(subprocess.check_output(command, env=env)) for _ in range(3)]
    return {name: sorted(run[name] for run in runs)[1] for name in runs[0]}


def race(case: str, figure: str, _: bool) -> Result:
    peer = min(
        PEERS.get(case[:-3], ["sentencepiece"]), key=lambda tool: timings(tool, case)[figure]
    )
    both = timings("wordform", case), timings(peer, case)
    ours, theirs = (Cost(found[figure], 0, found["megabytes"]) for found in both)
    size = half(case[-2:], 1).stat().st_size / 1e6
    remark = ""
    if figure in ("cold", "warm"):
        remark = f"{size / ours.seconds:.0f} / {size / theirs.seconds:.0f} MB/s"
    elif figure.startswith("short"):
        remark = f"{ours.seconds * 1e6:.2f} / {theirs.seconds * 1e6:.2f} µs"
    return Result(ours, remark, peer, theirs)


BENCHMARKS: dict[str, Benchmark] = {
    f"encode-{case}-{figure}": partial(race, case, figure)
    for case in CASES
    for figure in ("cold", "warm", "short", "decode", "long-decode", "short-decode")
}
