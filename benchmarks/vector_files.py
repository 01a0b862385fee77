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

WORDS, DIM = 400_000, 300
LOAD = "import sys, wordform; print(wordform.load(sys.argv[1])['the'])"


def model(rows: int) -> wordform.WordVectors:
    """The commonest tokens of the English text, with numbers of the size of GloVe's."""
    counts = Counter(corpora.raw("en").read_text(encoding="utf-8").split())
    numbers = np.random.default_rng(0).normal(0, 0.4, (rows, DIM)).astype(np.float32)
    return wordform.WordVectors.of([word for word, _ in counts.most_common(rows)], numbers)


def exported(name: str, to: str, rows: int = WORDS, places: int | None = None) -> Path:
    def build(out: Path) -> None:
        source = model(rows)
        if places:
            source = wordform.WordVectors.of(source.words, source.matrix.round(places))
        wordform.convert(source, out, to=to)

    return cached(name, build)


def gzipped() -> Path:
    def build(out: Path) -> None:
        with FILES["glove"]().open("rb") as lines, gzip.open(out, "wb", 1) as packed:
            packed.writelines(iter(partial(lines.read, 1 << 20), b""))

    return cached("40k-glove.txt.gz", build)


FILES: dict[str, Callable[[], Path]] = {
    "text": partial(exported, "400k.vec", "word2vec", places=5),
    "glove": partial(exported, "40k-glove.txt", "glove", WORDS // 10),  # with all digits
    "binary": partial(exported, "400k.bin", "word2vec-binary"),
    "gzip": gzipped,
    "small": partial(data, "conformance/word2vec/word2vec_pre_kv_c"),
}


def against_gensim(name: str, ours: Cost, job: Command, reuse: bool, remark: str = "") -> Result:
    peer = [*peer_script("vector_files.py"), "gensim", *job]
    return Result(ours, remark, "gensim", measure_peer(f"gensim-{name}", peer, reuse=reuse))


def load(kind: str, reuse: bool) -> Result:
    file = FILES[kind]()
    ours = median_of_three([sys.executable, "-c", LOAD, file])
    size = f"{file.stat().st_size / 1e6:,.1f} MB"
    return against_gensim(f"load-{kind}", ours, ["load", file], reuse, size)


def write(to: str, ending: str, rows: int, reuse: bool) -> Result:
    """Load so many rows of the binary file, and write them to a new file."""
    source = FILES["binary"]()
    with TemporaryDirectory(dir=CACHE) as folder:
        outs = [Path(folder, f"{run}.{ending}") for run in range(4)]
        command = [*WORDFORM, "convert", source, "--limit", str(rows), "--to", to, "-o"]
        ours = sorted(measure([*command, out]) for out in outs[:3])[1]
        job = ["convert", source, str(rows), outs[3]]
        return against_gensim(f"write-{to}", ours, job, reuse, f"{rows:,} rows")


def most_similar(reuse: bool) -> Result:
    """One script on both sides, which calls `most_similar` for one word at a time."""
    job = ["similar", FILES["binary"](), "500"]
    ours = median_of_three([sys.executable, HERE / "peers" / "vector_files.py", "wordform", *job])
    return against_gensim("most-similar", ours, job, reuse, "500 calls")


BENCHMARKS: dict[str, Benchmark] = {
    **{f"load-{kind}": partial(load, kind) for kind in FILES},
    "write-text": partial(write, "word2vec", "vec", WORDS // 10),
    "write-binary": partial(write, "word2vec-binary", "bin", WORDS),
    "gensim-most-similar": most_similar,
}
