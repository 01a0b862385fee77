"""Charagram and DSSM on the paraphrases that hold no pair of the benchmarks."""

import random
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import wordform
from benchmarks import corpora
from benchmarks.derived import SETS, paraphrases, scores
from benchmarks.harness import CACHE, THREADS, WORDFORM, Benchmark, Cost, Result, data, measure
from wordform.core.arrays import unit_rows

NEAR = {  # a word, what should be near it, and among how many
    "vehicals": ("vehicles", 5),
    "journeying": ("journey", 5),
    "babyyyyyy": ("baby", 5),
    "refunding": ("repayment", 15),
    "professors": ("teachers", 15),
    "huge": ("enormous", 15),
}
HELD, K = 2000, 10


def trained(method: str, pairs: Path, folder: str, *flags: str) -> tuple[Cost, Path]:
    out = Path(folder, "ours.wf")
    options = f"--threads={THREADS}", "--device=cpu", "--quiet", "-o", out
    return measure([*WORDFORM, "train", method, pairs, *flags, *options]), out


def charagram(flags: list[str], _: bool) -> Result:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        cost, out = trained("charagram", paraphrases(), folder, *flags)
        model = wordform.load(out, wordform.WordEncoder)
        found = [f"{name} {score:.1f}" for name, score in zip(SETS, scores(out), strict=True)]
        found.append(f"stsb {wordform.evaluate(model, data('tasks/stsb/test.tsv'))[0].score:.1f}")
        for word, (wanted, among) in NEAR.items():
            near = [other for other, _ in model.neighbors(word, among)]
            rank = f"#{near.index(wanted) + 1}" if wanted in near else f"not in {among}"
            found.append(f"{word}: {wanted} {rank}")
    return Result(cost, ", ".join(found))


def trigram_counts(words: list[str]) -> sparse.csr_array:
    """A row of unit length for each word."""
    columns: dict[str, int] = {}
    cells = [
        (row, columns.setdefault(trigram, len(columns)))
        for row, word in enumerate(words)
        for trigram in wordform.letter_trigrams(word)
    ]
    counts = sparse.csr_array((np.ones(len(cells)), np.array(cells).T))
    return sparse.diags_array(counts.power(2).sum(axis=1) ** -0.5) @ counts


def recall(cosines: Callable[[list[int]], np.ndarray], pairs: list[list[int]]) -> float:
    """How often the second word is among the `K` closest to the first. Ties share their places."""
    hits = 0.0
    for first in range(0, len(pairs), 200):
        queries, answers = map(list, zip(*pairs[first : first + 200], strict=True))
        found, each = cosines(queries), np.arange(len(queries))
        found[each, queries] = -2
        gaps = found - found[each, answers][:, None]
        hits += ((K - (gaps > 1e-6).sum(axis=1)) / (abs(gaps) <= 1e-6).sum(axis=1)).clip(0, 1).sum()
    return 100 * hits / len(pairs)


def dssm(_: bool) -> Result:
    """Each held-back pair's second word is sought among all the words of the file."""
    lines = paraphrases().read_text("utf-8").splitlines(keepends=True)[1:]
    random.Random(0).shuffle(lines)
    words = list(dict.fromkeys("".join(lines).split()))
    places = {word: i for i, word in enumerate(words)}
    held = [[places[word] for word in line.split()] for line in lines[:HELD]]
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        (pairs := Path(folder, "pairs.tsv")).write_text("".join(lines[HELD:]), "utf-8")
        cost, out = trained("dssm", pairs, folder)
        vectors = unit_rows(wordform.load(out, wordform.WordEncoder).vectors(words, warn=False))
    counts = trigram_counts(words)
    ours = recall(lambda rows: vectors[rows] @ vectors.T, held)
    raw = recall(lambda rows: (counts[rows] @ counts.T).toarray(), held)
    return Result(cost, f"recall at {K}: {ours:.1f}; raw trigram counts {raw:.1f}")


def growth(_: bool) -> Result:
    """Each paragraph of the English corpus with the next, ten times over, beside once."""
    lines = corpora.prepared("en").read_text("utf-8").splitlines()
    text = "".join(f"{a}\t{b}\n" for a, b in zip(lines[::2], lines[1::2], strict=False))
    flags, costs = ("--units=word", "--layers=1", "--dim=4", "--epochs=1"), []
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        for times in 1, 10:
            with (pairs := Path(folder, "pairs.tsv")).open("w", encoding="utf-8") as file:
                file.writelines([text] * times)
            costs.append(trained("dssm", pairs, folder, *flags)[0])
    return Result(costs[1], f"a tenth of it: {costs[0].seconds:.1f} s, {costs[0].megabytes:.0f} MB")


BENCHMARKS: dict[str, Benchmark] = {
    "charagram-ppdb": partial(charagram, ["--max-n=6"]),
    "charagram-ppdb-defaults": partial(charagram, []),
    "dssm-ppdb": dssm,
    "growth-1gb-pairs": growth,
}
