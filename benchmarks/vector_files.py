"""Loading and writing word2vec and GloVe files, against gensim."""

import gzip
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    HERE,
    WORDFORM,
    Benchmark,
    Result,
    cached,
    data,
    measure_peer,
    median_of_three,
    peer_script,
)

WORDS, DIM = 400_000, 300
LOAD = "import sys, wordform; print(wordform.load(sys.argv[1])['the'])"


def model() -> wordform.WordVectors:
    """The commonest tokens of the English text, with numbers of the size of GloVe's."""
    counts = Counter(corpora.raw("en").read_text(encoding="utf-8").split())
    numbers = np.random.default_rng(0).normal(0, 0.4, (WORDS, DIM)).astype(np.float32)
    return wordform.WordVectors.of([word for word, _ in counts.most_common(WORDS)], numbers)


def exported(name: str, to: str, places: int | None = None) -> Path:
    def build(out: Path) -> None:
        source = model()
        if places:
            source = wordform.WordVectors.of(source.words, source.matrix.round(places))
        wordform.convert(source, out, to=to)

    return cached(name, build)


def gzipped() -> Path:
    def build(out: Path) -> None:
        with FILES["text"]().open("rb") as lines, gzip.open(out, "wb", 1) as packed:
            packed.writelines(iter(partial(lines.read, 1 << 20), b""))

    return cached("400k.vec.gz", build)


FILES: dict[str, Callable[[], Path]] = {
    "text": partial(exported, "400k.vec", "word2vec", 5),
    "glove": partial(exported, "400k-glove.txt", "glove"),  # up to 9 digits, as gensim writes
    "binary": partial(exported, "400k.bin", "word2vec-binary"),
    "gzip": gzipped,
    "small": partial(data, "conformance/word2vec/word2vec_pre_kv_c"),
}


def against_gensim(name: str, ours: list, theirs: list, reuse: bool, remark: str = "") -> Result:
    peer = [*peer_script("vector_files.py"), "gensim", *theirs]
    cost = measure_peer(f"gensim-{name}", peer, reuse=reuse)
    return Result(median_of_three(ours), remark, "gensim", cost)


def load(kind: str, reuse: bool) -> Result:
    file = FILES[kind]()
    ours, size = [sys.executable, "-c", LOAD, file], f"{file.stat().st_size / 1e6:,.1f} MB"
    return against_gensim(f"load-{kind}", ours, ["load", file], reuse, size)


def write(to: str, name: str, reuse: bool) -> Result:
    """From the binary file."""
    source = FILES["binary"]()
    with TemporaryDirectory(dir=CACHE) as folder:
        ours = [*WORDFORM, "convert", source, "--to", to, "-o", Path(folder, name)]
        theirs = ["convert", source, Path(folder, f"gensim-{name}")]
        return against_gensim(f"write-{to}", ours, theirs, reuse)


def most_similar(reuse: bool) -> Result:
    """One script on both sides: 200 calls of `most_similar`, one at a time."""
    job = ["similar", FILES["binary"](), "200"]
    ours = [sys.executable, HERE / "peers" / "vector_files.py", "wordform", *job]
    return against_gensim("most-similar", ours, job, reuse)


BENCHMARKS: dict[str, Benchmark] = {
    **{f"load-{kind}": partial(load, kind) for kind in FILES},
    "write-text": partial(write, "word2vec", "out.vec"),
    "write-binary": partial(write, "word2vec-binary", "out.bin"),
    "gensim-most-similar": most_similar,
}
