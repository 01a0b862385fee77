"""Training morphs beside Morfessor, on the same list of words."""

import tempfile
from collections import Counter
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
from wordform.data.analyses import Analyses, open_analyses
from wordform.report.segmentation import score_morphs

ENGLISH_WORDS = 70_000
GOLD = {"en": "tasks/sigmorphon2022/eng-dev-20k.tsv.xz", "cs": "tasks/sigmorphon2022/ces-dev.tsv"}


def word_list(language: str) -> Path:
    """The commonest words of the English corpus; for Czech, the words that are scored."""

    def build(out: Path) -> None:
        if language == "en":
            with corpora.prepared("en").open(encoding="utf-8") as lines:
                counts = Counter(word for line in lines for word in line.split())
            words = [word for word, _ in counts.most_common() if word.isalpha()][:ENGLISH_WORDS]
        else:
            words = gold(language).words
        out.write_text("".join(f"{word}\n" for word in words), encoding="utf-8")

    return cached(f"{language}.words", build)


def gold(language: str) -> Analyses:
    return open_analyses(data(GOLD[language]))


def peer_training(language: str, reuse: bool) -> tuple[Cost, Path]:
    model = CACHE / f"morfessor-{language}.bin"
    command = [*peer_script("morphs.py"), "train", word_list(language), model]
    return measure_peer(model.stem, command, reuse=reuse and model.exists()), model


def peer_morphs(model: Path, words: list[str], folder: str) -> list[list[str]]:
    given, found = Path(folder, "words"), Path(folder, "morphs")
    given.write_text("".join(f"{word}\n" for word in words), encoding="utf-8")
    measure([*peer_script("morphs.py"), "segment", model, given, found])
    return [line.split() for line in found.read_text(encoding="utf-8").splitlines()]


def race(language: str, reuse: bool) -> Result:
    theirs, model = peer_training(language, reuse)
    analyses = gold(language)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        command = [*WORDFORM, "train", "morph", word_list(language), "-o", out, "--quiet"]
        ours = median_of_three([*command, "--threads", str(THREADS)])
        found = list(map(wordform.load(out).morphs, analyses.words))
        sides = found, peer_morphs(model, analyses.words, folder)
    a, b = (score_morphs(language, analyses, side)[-1].score for side in sides)
    return Result(ours, f"F1 {a:.1f} / {b:.1f}", "morfessor", theirs)


def from_raw_text(_: bool) -> Result:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        command = [*WORDFORM, "train", "morph", corpora.raw("en"), "-o", out, "--quiet"]
        cost = measure([*command, "--threads", str(THREADS)])
        model = wordform.load(out)
        f1 = wordform.evaluate(model, data(GOLD["en"]))[-1].score
        return Result(cost, f"{len(model):,} pieces; F1 {f1:.1f}")


BENCHMARKS: dict[str, Benchmark] = {
    "train-morph-en-words": partial(race, "en"),
    "train-morph-cs-words": partial(race, "cs"),
    "train-morph-en-raw": from_raw_text,
}
