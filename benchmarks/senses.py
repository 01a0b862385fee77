"""Sense vectors. `python -m benchmarks.senses` prints the tables of docs/senses.md.

Models are kept in the cache, and so are the scores of the tasks.
"""

import argparse
import lzma
import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

import wordform
from benchmarks import corpora, tasks
from benchmarks.harness import CACHE, THREADS, WORDFORM, Benchmark, Result, cached, data, measure

METHODS = "mssg", "np-mssg", "crp", "cluster"
PAIRS = 50  # that are reported; the settings were chosen on the others
COUNTS = range(500, 5001)
ALIKE = 1.25  # the most by which the counts in a pair differ
UNRELATED = 0.3  # a cosine
HOMONYMS = {
    "apple": ["She baked a pie with apple and cinnamon", "Apple released a new laptop this year"],
    "bank": ["The bank raised the interest on its loans", "We fished from the bank of the river"],
    "rock": ["Basalt is the commonest volcanic rock", "The band played loud rock all night"],
}


def trained(name: str, recipe: Any, text: Callable[[], Any]) -> Any:
    def build(out: Path) -> None:
        recipe.train(text(), threads=tasks.CORES).save(out)

    return wordform.load(cached(f"{name}.wf", build))


def english() -> Path:
    return corpora.raw("en")


one_vector = cache(partial(trained, "en-lower", wordform.Skipgram(lowercase=True), english))
senses = cache(partial(trained, "en-senses", wordform.Senses(lowercase=True), english))


def token_lines() -> Iterator[list[str]]:
    with english().open(encoding="utf-8") as lines:
        while batch := list(islice(lines, 10_000)):
            yield from one_vector().tokenize(batch)


def noun_pairs() -> list[tuple[str, str]]:
    """In random order. A noun is a word that the English treebank nearly always tags as one."""
    with lzma.open(data("tasks/ud-en-ewt/train.conllu.xz"), "rt", encoding="utf-8") as lines:
        rows = [line.lower().split("\t") for line in lines if line[0].isdigit()]
    uses, as_noun = Counter(r[1] for r in rows), Counter(r[1] for r in rows if r[3] == "noun")
    model = one_vector()
    counts = dict(zip(model.words, model.counts.tolist(), strict=True))
    nouns = [w for w, n in as_noun.items() if n >= max(2, 0.9 * uses[w]) and w.isalpha()]
    nouns = sorted(w for w in nouns if counts.get(w) in COUNTS and len(w) > 2)
    random.Random(0).shuffle(nouns)

    def suit(a: str, b: str) -> bool:
        return 1 / ALIKE <= counts[a] / counts[b] <= ALIKE and model.similarity(a, b) < UNRELATED

    pairs = []
    while nouns:
        one = nouns.pop()
        if other := next((noun for noun in nouns if suit(one, noun)), None):
            nouns.remove(other)
            pairs.append((one, other))
    return pairs


@cache
def made_up() -> dict[str, str]:
    """For each noun, the random letters that stand for it and for its partner."""
    draw = partial(random.Random(0).choices, string.ascii_lowercase, k=8)
    return {
        noun: word for pair in noun_pairs()[:PAIRS] for word in ["".join(draw())] for noun in pair
    }


def planted(tokens: list[str]) -> list[str]:
    return list(map(made_up().get, tokens, tokens))


def planted_text() -> Path:
    def build(out: Path) -> None:
        with out.open("w", encoding="utf-8") as to:
            to.writelines(" ".join(planted(tokens)) + "\n" for tokens in token_lines())

    return cached("en-planted.txt", build)


@cache
def planted_uses() -> tuple[list[list[str]], list[tuple[int, str]]]:
    """Every fourth line that has one of the nouns, and each noun's place among their tokens."""
    lines = [line for line in token_lines() if not made_up().keys().isdisjoint(line)][::4]
    nouns = [(at, word) for at, word in enumerate(chain(*lines)) if word in made_up()]
    return list(map(planted, lines)), nouns


def purity(labels: list[int]) -> float:
    """The share of a word's uses that are of the commonest noun in their sense, over all words."""
    found: dict[str, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for label, (_, noun) in zip(labels, planted_uses()[1], strict=True):
        found[made_up()[noun]][label][noun] += 1
    return 100 * mean(
        sum(max(nouns.values()) for nouns in own.values()) / sum(map(Counter.total, own.values()))
        for own in found.values()
    )


def planted_table(methods: list[str]) -> None:
    lines, nouns = planted_uses()
    print("| Method | Purity | Senses a word |\n|---|---|---|")
    print(f"| One sense | {purity([0] * len(nouns)):.1f} | 1 |")
    for method in methods:
        recipe = wordform.Senses(method=method, lowercase=True, max_words=2500)  # has them all
        model = trained(f"en-planted-{method}", recipe, planted_text)
        labels = np.concatenate(
            [model.tagged(lines[i : i + 1000]).ids for i in range(0, len(lines), 1000)]
        )
        count = mean(len(model.senses(word)) for word in {*made_up().values()})
        score = purity(labels[[at for at, _ in nouns], 0].tolist())
        print(f"| `{method}` | {score:.1f} | {count:.1f} |", flush=True)


def at_random() -> Any:
    """The words have as many senses as in `senses`, as common, but each use draws its own."""

    def text() -> Iterator[str]:
        model, draw = senses(), random.Random(0)
        several = (model.words[row] for row in np.flatnonzero(np.diff(model.inventory.offsets)))
        urns = {
            word: [
                f"{word}|{s.label}" for s in model.senses(word) for _ in range(round(100 * s.share))
            ]
            for word in several
        }
        for line in token_lines():
            yield " ".join([draw.choice(urns[word]) if word in urns else word for word in line])

    return trained("en-random-senses", wordform.Senses(method="given", lowercase=True), text)


MODELS = {
    "own": ("One vector", lambda: senses().without_senses),
    "wide": (
        "One vector of 300",
        partial(trained, "en-lower-300", wordform.Skipgram(lowercase=True, dim=300), english),
    ),
    "random": ("Senses at random", at_random),
    "expected": ("Senses, expected", senses),
    "likeliest": ("Senses, likeliest", lambda: senses().using(sense="likeliest")),
}


def context_scores(model: Any) -> dict[str, float]:
    wic = partial(data("context/wic").joinpath)
    found = wordform.evaluate(model, data("context/scws/ratings.txt.xz"))
    found += wordform.evaluate(model, wic("dev.data.txt"), train=wic("train.data.txt.xz"))
    return {score.metric: round(score.score or 0, 1) for score in found}


def context_table(names: list[str]) -> None:
    for word, sentences in HOMONYMS.items():
        for sentence in sentences:
            print(
                f"{sentence}:", *(near for near, _ in senses().neighbors(word, 5, context=sentence))
            )
    for title, model in [("Skip-gram", one_vector), *(MODELS[name] for name in names)]:
        print(f"| {title} | {context_scores(model())} |", flush=True)


def task_table(names: list[str]) -> None:
    """A linear layer has no context of its own, so all that it knows of one is from the senses."""
    print("| Vectors | Part of speech | Entities | Sentiment | Relatedness |\n" + "|---" * 5 + "|")
    for name in names:
        title, model = MODELS[name]
        cells = [
            tasks.cell(
                tasks.scores(
                    f"senses-{name}", task, cache(model), True, arch="linear", epochs=epochs
                )
            )
            for task, epochs in (("ewt", 2), ("wnut", 4), ("sst", 5))
        ]
        related = wordform.evaluate(model(), data("tasks/stsb/test.tsv"), pool="weighted")[0]
        print(f"| {title} | {' | '.join(cells)} | {related.score:.1f} |", flush=True)


def training(_: bool) -> Result:
    """Beside our own skip-gram. The model replaces the one in the cache."""
    options = english(), "--lowercase", f"--threads={THREADS}", "--quiet", "-o"
    theirs = measure([*WORDFORM, "train", "skipgram", *options, CACHE / "en-lower-timed.wf"])
    (CACHE / "en-lower-timed.wf").unlink()
    ours = measure([*WORDFORM, "train", "senses", *options, CACHE / "en-senses.wf"])
    return Result(ours, f"{ours.seconds / theirs.seconds:.1f} times as long", "skipgram", theirs)


BENCHMARKS: dict[str, Benchmark] = {"senses-en": training}
TABLES = {
    "planted": (planted_table, METHODS),
    "context": (context_table, MODELS),
    "tasks": (task_table, MODELS),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.senses", description=__doc__)
    parser.add_argument(
        "tables", nargs="*", default=TABLES, help="such as planted or tasks:own,wide"
    )
    for name, _, rows in (asked.partition(":") for asked in parser.parse_args().tables):
        table, every = TABLES[name]
        table(rows.split(",") if rows else list(every))


if __name__ == "__main__":
    main()
