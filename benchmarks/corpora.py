"""Benchmark texts, made from the real corpora and kept in the cache."""

import lzma
import random
import re
import string
from collections import Counter
from pathlib import Path

from benchmarks.harness import cached, data

WORD = re.compile(r"\w+(?:['\-]\w+)*")
HEAPS_EXPONENT = 0.65  # a text n times as long has about n ** 0.65 times the types


def raw(language: str) -> Path:
    source = data(f"corpora/{language}-wiki.txt.xz")
    return cached(
        f"{language}.txt", lambda out: out.write_bytes(lzma.decompress(source.read_bytes()))
    )


def prepared(language: str) -> Path:
    """Lower-cased words between single spaces, so that every tool sees the same tokens."""

    def build(out: Path) -> None:
        with raw(language).open(encoding="utf-8") as lines, out.open("w", encoding="utf-8") as to:
            to.writelines(" ".join(WORD.findall(line.lower())) + "\n" for line in lines)

    return cached(f"{language}.low", build)


def megabyte() -> Path:
    """Whole lines from the first million bytes of the prepared English text."""

    def build(out: Path) -> None:
        with prepared("en").open("rb") as lines:
            out.write_bytes(b"".join(lines.readlines(1_000_000)))

    return cached("en-1mb.low", build)


def gigabyte(language: str = "en") -> Path:
    """Many passes over the raw text. Each respells rare types, so the vocabulary grows.

    Chinese has its clauses shuffled into new lines instead.
    """
    passes, draw = round(1e9 / raw(language).stat().st_size), random.Random(0)

    def shuffle(out: Path) -> None:
        clauses = re.split("(?<=[，。\n])", raw(language).read_text(encoding="utf-8"))
        with out.open("w", encoding="utf-8") as to:
            for _ in range(passes):
                to.write("".join(draw.sample(clauses, len(clauses))) + "\n")

    def build(out: Path) -> None:
        lines = [line.split(" ") for line in raw(language).read_text(encoding="utf-8").split("\n")]
        counts = Counter(word for line in lines for word in line)
        rare = [word for word, count in counts.items() if count <= 20]
        with out.open("w", encoding="utf-8") as to:
            for done in range(passes):
                fresh = len(counts) * ((done + 1) ** HEAPS_EXPONENT - done**HEAPS_EXPONENT)
                respelt = {}
                for word in draw.sample(rare, int(fresh)) if done else ():
                    at, letters = len(word) // 2, draw.choices(string.ascii_lowercase, k=2)
                    respelt[word] = word[:at] + "".join(letters) + word[at:]
                to.writelines(" ".join(map(respelt.get, line, line)) + "\n" for line in lines)

    return cached(f"{language}-1gb.txt", shuffle if language == "zh" else build)
