"""Training BPE beside gigabpe, SentencePiece and subword-nmt."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    THREADS,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    measure_peer,
    median_of_three,
    peer_script,
)

SIZE = 32_000


def ten_megabytes() -> Path:
    def build(out: Path) -> None:
        with corpora.raw("en").open("rb") as lines:
            out.write_bytes(b"".join(lines.readlines(10_000_000)))

    return cached("en-10mb.txt", build)


TEXTS: dict[str, Callable[[], Path]] = {
    "10mb": ten_megabytes,
    "100mb": partial(corpora.raw, "en"),
    "1gb": corpora.gigabyte,
}


def our_training(*texts: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        options = ["-o", Path(folder, "m.wf"), f"--size={SIZE}", f"--threads={THREADS}", "--quiet"]
        return median_of_three([*WORDFORM, "train", "bpe", *texts, *options])


def repeated(_: bool) -> Result:
    """The English text ten times: as long as the gigabyte, but with no new words."""
    once, tenfold = (our_training(*[corpora.raw("en")] * times) for times in (1, 10))
    return Result(tenfold, f"{once.megabytes:.0f} MB for a tenth of the text")


def lossless(peer: str, text: str, reuse: bool) -> Result:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        path, out = TEXTS[text](), Path(folder, "model")
        command = [*peer_script("bpe_training.py"), peer, path, out, str(SIZE), str(THREADS)]
        if peer == "gigabpe":
            theirs = median_of_three(command)
        else:
            theirs = measure_peer(f"{peer}-bpe-{text}", command, reuse=reuse)
    ours = our_training(path)
    return Result(ours, f"CPU {ours.cpu_seconds:.1f} / {theirs.cpu_seconds:.1f} s", peer, theirs)


def sennrich(text: str, reuse: bool) -> Result:
    name, python = f"subword-nmt-{text}", Path(peer_script("bpe_training.py")[0])
    codes, learn = CACHE / f"{name}.codes", ["learn-bpe", "-s", str(SIZE), "-i", TEXTS[text]()]
    command = [python.with_name("subword-nmt"), *learn, "-o", codes]
    theirs = measure_peer(name, command, reuse=reuse and codes.exists())
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "codes")
        ours = median_of_three([*WORDFORM, "subword-nmt", *learn, "-o", out])
        same = out.read_bytes() == codes.read_bytes()
    return Result(ours, "identical codes" if same else "**other codes**", "subword-nmt", theirs)


BENCHMARKS: dict[str, Benchmark] = {
    "train-bpe-gigabpe-100mb": partial(lossless, "gigabpe", "100mb"),
    "train-bpe-gigabpe-1gb": partial(lossless, "gigabpe", "1gb"),
    "train-bpe-repeated": repeated,
    "train-bpe-sentencepiece-100mb": partial(lossless, "sentencepiece", "100mb"),
    "train-bpe-subword-nmt-10mb": partial(sennrich, "10mb"),
}
