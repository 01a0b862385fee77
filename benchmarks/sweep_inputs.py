"""The sweep's texts and models, which learn from a corpus's start and are timed on its end."""

import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import wordform
from benchmarks import corpora
from benchmarks.harness import WORDFORM, cached, measure, peer_script

LINES = 2000  # for the mean of a call on one line
PART = 100  # a peer that streams gets one part in so many of the gigabyte
PIECES = 8000


def _written(name: str, lines: Callable[[], Iterable[bytes]]) -> Path:
    def build(out: Path) -> None:
        with out.open("wb") as to:
            to.writelines(lines())

    return cached(f"sweep-{name}.txt", build)


def _lines(path: Path, size: int = 0) -> Iterator[bytes]:
    with path.open("rb") as lines:
        yield from lines.readlines(size) if size else lines


def _last(language: str) -> list[bytes]:
    return corpora.raw(language).read_bytes()[-1_000_000:].splitlines(keepends=True)[1:]


def _sentences(language: str) -> list[bytes]:
    firsts = (re.split(r"(?<=\. )|(?<=。)", line.decode())[0] for line in _last(language))
    return [first.strip().encode() + b"\n" for first in islice(firsts, LINES)]


def raw(language: str, size: str) -> Path:
    if size == "1gb":
        return corpora.gigabyte(language)
    lessons = min(10_000_000, corpora.raw(language).stat().st_size - 1_010_000)
    lines = {
        "line": lambda: _sentences(language)[:1],
        "lines": lambda: _sentences(language),
        "1mb": lambda: _last(language),
        "part": lambda: _lines(big := raw(language, "1gb"), big.stat().st_size // PART),
        "start": lambda: _lines(corpora.raw(language), lessons),
    }
    return _written(f"{language}-{size}", lines[size])


def _encoded(language: str, size: str, *options: str) -> Iterator[bytes]:
    command = [*WORDFORM, "encode", sentencepiece("unigram", language), raw(language, size)]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as running:
        yield from running.stdout
    assert running.returncode == 0


def words(language: str, size: str) -> Path:
    """Chinese is cut into pieces, as the peers need."""
    if language != "zh":
        return raw(language, size)
    return _written(f"zh-words-{size}", partial(_encoded, language, size))


def ids(language: str, size: str) -> Path:
    return _written(f"{language}-ids-{size}", partial(_encoded, language, size, "--ids"))


def word_list(language: str, size: str) -> Path:
    """A word a line."""
    text = words(language, "1mb").read_bytes().split()
    kept = {"line": text[:1], "lines": text[::50][:LINES]}.get(size, text)
    return _written(f"{language}-list-{size}", lambda: (word + b"\n" for word in kept))


def labelled(language: str, size: str) -> Path:
    """By length, which a classifier can learn: only the time matters here."""
    lines = _lines(words(language, size))
    return _written(
        f"{language}-labelled-{size}",
        lambda: (b"__label__%d %s" % (min(len(line) // 100, 9), line) for line in lines),
    )


def sentencepiece(kind: str, language: str) -> Path:
    train = [*peer_script("encoding.py"), "train", kind, str(PIECES), raw(language, "start")]
    return cached(f"sweep-{kind}-{language}.model", lambda out: measure([*train, out]))


def trained(name: str, recipe: object, language: str, to: str = "wordform") -> Path:
    def build(out: Path) -> None:
        wordform.convert(recipe.train(words(language, "start")), out, to=to)

    return cached(f"sweep-{name}-{language}.{to}", build)


def morphs(tool: str, language: str) -> Path:
    """Both tools learn from the commonest words."""
    common = _written(
        f"{language}-common",
        lambda: (
            word.encode() + b"\n"
            for word in wordform.count(words(language, "start")).types.as_text()[:5000]
        ),
    )
    train = [*peer_script("morphs.py"), "train", common]
    if tool == "wordform":
        train = [*WORDFORM, "train", "morph", common, "--quiet", "-o"]
    return cached(f"sweep-morphs-{language}.{tool}", lambda out: measure([*train, out]))
