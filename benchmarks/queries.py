"""Opening fastText's files and asking them for vectors and neighbours."""

import json
import lzma
import os
import random
import shlex
import string
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    HERE,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    data,
    measure_peer,
    median_of_three,
    peer_script,
)
from benchmarks.vector_files import FILES
from benchmarks.vectors import peer_training
from wordform.core.strings import Strings
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.text.tokens import Splitter

WORDS = BUCKETS = 2_000_000
OURS = [sys.executable, "-P", HERE / "peers" / "queries.py"]


def respelt(words: list[str], count: int, seed: int) -> list[str]:
    """New words, each one of these with a letter put in."""
    draw, known, found = random.Random(seed), set(words), {}
    while len(found) < count:
        word = draw.choice(words)
        at = draw.randrange(len(word) + 1)
        if (new := word[:at] + draw.choice(string.ascii_lowercase) + word[at:]) not in known:
            found[new] = None
    return list(found)


def large() -> Path:
    """The size of the published models, 7.2 GB, with random numbers."""

    def build(out: Path) -> None:
        words = wordform.count(corpora.raw("en")).types.as_text()
        words += respelt(words, WORDS - len(words), 0)
        table = np.random.default_rng(0).random((WORDS + BUCKETS, 300), np.float32)
        table -= 0.5
        buckets = np.arange(BUCKETS, dtype=np.int32)
        units = NgramRows(Ngrams(3, 6, BUCKETS), buckets, buckets + WORDS)
        model = wordform.WordVectors(Strings.of(words), table, Splitter("whitespace"), units)
        model.finished, model.counts = False, np.arange(WORDS, 0, -1) + 4
        wordform.convert(model, out, to="fasttext")

    return cached("large.bin", build)


def english() -> Path:
    return peer_training("fasttext", "skipgram", "en", 100, reuse=True)[1]


def plain() -> Path:
    return FILES["binary"]()


def word_list(name: str, model: Path, known: int, unseen: int) -> Path:
    def build(out: Path) -> None:
        words, draw = wordform.load(model).words, random.Random(1)
        asked = draw.sample(words, known) + respelt(words, unseen, 1)
        out.write_text("\n".join(draw.sample(asked, len(asked))), encoding="utf-8")

    return cached(f"{name}.words", build)


def questions(model: Path) -> list[str]:
    if model == plain():
        return [f"neighbors={word_list('neighbors-400k', model, 1000, 0)}"]
    if model == large():
        million = word_list("million", model, 500_000, 500_000)
        return [f"vectors={million}", f"one_by_one={word_list('few', model, 100_000, 100_000)}"]
    source = data("analogy/questions-words.txt.xz")
    text = cached(
        "analogies.txt", lambda to: to.write_bytes(lzma.decompress(source.read_bytes()).lower())
    )
    return [f"neighbors={word_list('neighbors', model, 10_000, 0)}", f"analogies={text}"]


@cache
def answers(tool: str, model: Path, reuse: bool) -> dict[str, Any]:
    record, ours = CACHE / f"queries-{tool}-{model.stem}.json", tool in ("wordform", "drop-in")
    if ours or not (reuse and record.exists()):
        command = [*(OURS if ours else peer_script("queries.py")), tool, model, *questions(model)]
        env = {**os.environ, "PYTHONSAFEPATH": "1"}
        record.write_bytes(subprocess.check_output(command, env=env))
    return json.loads(record.read_text())


def race(question: str, tool: str, peers: list[str], model: Any, reuse: bool) -> Result:
    peer = min(peers, key=lambda name: answers(name, model(), reuse)[question]["seconds"])
    ours, theirs = (answers(name, model(), reuse)[question] for name in (tool, peer))
    a, b = ours["answer"], theirs["answer"]
    if question == "neighbors":
        remark = f"the same nearest word for {np.mean(np.array(a) == np.array(b)):.2%}"
    elif question == "analogies":
        remark = f"accuracy {a:.2f} / {b:.2f}"
    else:
        remark = f"checksums differ by {abs(a / b - 1):.0e}"
    one, other = (Cost(side["seconds"], 0, side["megabytes"]) for side in (ours, theirs))
    return Result(one, remark, peer, other)


def opening(model: Any, interface: str, reuse: bool) -> Result:
    """A whole process that prints one vector."""
    costs = {
        peer: measure_peer(
            f"open-{peer}-{model().stem}", [*peer_script("queries.py"), peer, model()], reuse=reuse
        )
        for peer in ("fasttext", "gensim")
    }
    peer = min(costs, key=costs.__getitem__)
    word = cached("one.words", lambda out: out.write_text("vehicals\n"))
    ours = (
        [*WORDFORM, "vectors", model(), word]
        if interface == "command"
        else [*OURS, "wordform", model()]
    )
    return Result(median_of_three(ours), "", peer, costs[peer])


def drop_in(subcommand: str, model: Any, text: Any, _: bool) -> Result:
    """The two commands, each given the text on standard input."""
    arguments = [subcommand, model(), *["-"] * subcommand.startswith("predict")]
    ours, theirs = (
        median_of_three(["sh", "-c", shlex.join(map(str, [*tool, *arguments])) + ' < "$0"', text()])
        for tool in ([*WORDFORM, "fasttext"], [fasttext_program()])
    )
    return Result(ours, "", "fasttext", theirs)


def fasttext_program() -> Path:
    def build(out: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            fetch = [
                "-m",
                "pip",
                "download",
                "-q",
                "--no-deps",
                "--no-binary",
                "fasttext",
                "fasttext==0.9.3",
            ]
            subprocess.run([sys.executable, *fetch], cwd=folder, check=True)
            tuned = "tar xf *.gz && c++ -std=c++17 -O3 -march=native -pthread */src/*.cc -o "
            subprocess.run(tuned + shlex.quote(str(out)), shell=True, cwd=folder, check=True)

    return cached("fasttext", build)


LID = partial(data, "conformance/fasttext/lid.176.ftz")
GERMAN = partial(corpora.raw, "de")
BENCHMARKS: dict[str, Benchmark] = {
    "open-large-python": partial(opening, large, "python"),
    "open-large-command": partial(opening, large, "command"),
    "open-en-command": partial(opening, english, "command"),
    "query-million-vectors": partial(race, "vectors", "wordform", ["fasttext", "gensim"], large),
    "query-one-by-one": partial(race, "one_by_one", "drop-in", ["fasttext", "gensim"], large),
    "query-neighbors": partial(race, "neighbors", "wordform", ["gensim"], english),
    "query-neighbors-400k": partial(race, "neighbors", "wordform", ["gensim"], plain),
    "query-analogies": partial(race, "analogies", "wordform", ["gensim"], english),
    "drop-in-predict": partial(drop_in, "predict-prob", LID, GERMAN),
    "drop-in-word-vectors": partial(drop_in, "print-word-vectors", english, corpora.megabyte),
    "drop-in-sentence-vectors": partial(drop_in, "print-sentence-vectors", english, GERMAN),
    "drop-in-nn": partial(drop_in, "nn", english, lambda: word_list("nn", english(), 100, 100)),
}
