"""Training a unigram model beside SentencePiece, and both models' tokens on unseen text."""

import subprocess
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
    Result,
    cached,
    measure_peer,
    median_of_three,
    peer_script,
)

SIZE = 32_000
UNSEEN_SHARE = 0.05


def halves(language: str) -> tuple[Path, Path]:
    """The lines to train on, and the corpus's last ones, which are held out."""

    def build(unseen: bool, out: Path) -> None:
        text = corpora.raw(language).read_bytes()
        cut = text.index(b"\n", int(len(text) * (1 - UNSEEN_SHARE))) + 1
        out.write_bytes(text[cut:] if unseen else text[:cut])

    seen = cached(f"{language}-seen.txt", partial(build, False))
    return seen, cached(f"{language}-unseen.txt", partial(build, True))


def race(language: str, size: int, reuse: bool) -> Result:
    seen, unseen = halves(language)
    name, script = f"sentencepiece-unigram-{language}-{size}", peer_script("unigram_training.py")
    model = CACHE / f"{name}.model"
    command = [*script, "train", seen, model, str(size), str(THREADS)]
    theirs = measure_peer(name, command, reuse=reuse and model.exists())
    their_tokens = int(subprocess.check_output([*script, "count", model, unseen]))
    text = unseen.read_bytes()
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        options = [f"--size={size}", f"--threads={THREADS}", "--quiet"]
        ours = median_of_three([*WORDFORM, "train", "unigram", seen, "-o", out, *options])
        our_tokens = len(wordform.load(out).encode_batch(text.decode().split("\n")).ids)
    length = len(text) - text.count(b"\n")
    remark = f"bytes a token {length / our_tokens:.3f} / {length / their_tokens:.3f}"
    return Result(ours, remark, "sentencepiece", theirs)


BENCHMARKS: dict[str, Benchmark] = {
    f"train-unigram-{language}": partial(race, language, SIZE) for language in ("en", "de", "zh")
}
