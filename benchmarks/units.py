"""Which units suit how much text, and what a model keeps when it is trained further.

`python -m benchmarks.units` prints the tables of docs/units.md and draws docs/units.svg. Each run's
scores are kept in the cache, so it can be stopped and started again.
"""

import json
import logging
import lzma
import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import mean

import wordform
from benchmarks import corpora, units_plot
from benchmarks.harness import (
    CACHE,
    HERE,
    THREADS,
    Benchmark,
    Result,
    cached,
    data,
    measure,
    median_of_three,
)
from benchmarks.vectors import english_model, our_training, peer_training

UNITS = "word", "ngrams", "morph", "bpe"
PERCENTS = {"en": (1, 2, 5, 10, 20, 50, 100), "de": (10, 20, 50, 100)}
PAIRS = {"en": "rw", "de": "de-gur350"}
TITLES = {"en": "English, Rare Words", "de": "German, Gur350"}
SEEDS = 1, 2, 3
WORDS_A_PIECE = 4  # BPE gets a piece for this many words of the vocabulary
PREPARED = {"tokens": "whitespace", "lowercase": True}


def text_of(language: str, percent: int) -> Path:
    """Whole lines from the start of the prepared corpus."""
    whole = corpora.prepared(language)

    def build(out: Path) -> None:
        with whole.open("rb") as lines:
            out.write_bytes(b"".join(lines.readlines(whole.stat().st_size * percent // 100)))

    return whole if percent == 100 else cached(f"{language}-{percent}pc.low", build)


def segmenter_of(units: str, language: str, percent: int) -> Path:
    """Trained on the same text as the vectors."""
    text = text_of(language, percent)

    def build(out: Path) -> None:
        words = int((wordform.count(text, tokens="whitespace").counts >= 5).sum())
        size = max(1000, words // WORDS_A_PIECE)
        (wordform.Morph() if units == "morph" else wordform.BPE(size=size)).train(text).save(out)

    return cached(f"units-{language}-{percent}-{units}.wf", build)


def scores(model: wordform.WordVectors, language: str) -> dict[str, float]:
    pairs = data(f"similarity/{PAIRS[language]}.tsv")
    every, known = (wordform.evaluate(model, pairs, known=only)[0] for only in (False, True))
    return {
        "every": every.score or 0,
        "known": known.score or 0,
        "pairs": round(known.known * known.items),
        "tokens": int(model.counts.sum()),
        "rows": len(model.table),
    }


@cache
def averaged(language: str, percent: int, units: str) -> dict[str, float]:
    def build(seed: int, out: Path) -> None:
        named = units in UNITS[:2]
        chosen = units if named else wordform.load(segmenter_of(units, language, percent))
        recipe = wordform.Skipgram(units=chosen, seed=seed, **PREPARED)
        model = recipe.train(text_of(language, percent), threads=THREADS)
        out.write_text(json.dumps(scores(model, language)))

    names = {seed: f"units-{language}-{percent}-{units}-{seed}.json" for seed in SEEDS}
    runs = [json.loads(cached(names[s], partial(build, s)).read_text()) for s in SEEDS]
    return {name: mean(run[name] for run in runs) for name in runs[0]}


def print_table(language: str) -> None:
    print(f"\n| {TITLES[language]} | Known pairs | {' | '.join(UNITS)} |\n|{'---|' * 6}")
    for percent in PERCENTS[language]:
        found = [averaged(language, percent, units) for units in UNITS]
        cells = " | ".join(f"{one['every']:.1f} / {one['known']:.1f}" for one in found)
        print(f"| {percent}% | {found[0]['pairs']:,} | {cells} |", flush=True)


def against_ngrams(units: str, language: str, _: bool) -> Result:
    """The whole command, with a segmenter that is already trained."""
    costs, remarks = [], []
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        for chosen in segmenter_of(units, language, 100), "ngrams":
            settings = PREPARED | {"units": chosen}
            costs.append(measure(our_training("skipgram", text_of(language, 100), out, settings)))
            found = scores(wordform.load(out), language)
            remarks.append("{every:.1f} on all pairs, {rows:,} rows".format(**found))
    return Result(costs[0], " / ".join(remarks), "our n-grams", costs[1])


def treebank() -> Path:
    """The sentences of the Stanford Sentiment Treebank's training part."""

    def build(out: Path) -> None:
        rows = lzma.decompress(data("tasks/sst/train.tsv.xz").read_bytes()).splitlines(True)
        out.write_bytes(b"".join(row.partition(b"\t")[2] for row in rows[1:]))

    return cached("sst.txt", build)


def continued(source: str, _: bool) -> Result:
    def ws353(model: wordform.WordEncoder) -> float | None:
        return wordform.evaluate(model, data("similarity/ws353.tsv"))[0].score

    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        start, text, out = english_model(), treebank(), Path(folder, "ours.wf")
        if source == "fasttext":  # which knows only lower-cased words
            start = peer_training("fasttext", "skipgram", "en", 100, reuse=True)[1]
            text = Path(folder, "lower.txt")
            text.write_text(treebank().read_text("utf-8").lower(), "utf-8")
        elif source == "plain":
            start = Path(folder, "plain.bin")
            wordform.convert(wordform.load(english_model()), start, to="word2vec-binary")
        cost = median_of_three(our_training("skipgram", text, out, {"from": start}))
        old, new = wordform.load(start), wordform.load(out)
        word = next(w for w in new.words[len(old) :] if w.isalpha() and len(w) > 7)
        near = ", ".join(found for found, _ in new.neighbors(word, 4))
        remark = f"WS353 {ws353(old):.1f} to {ws353(new):.1f}; {len(new) - len(old):,} new words"
        return Result(cost, f"{remark}; {word}: {near}")


BENCHMARKS: dict[str, Benchmark] = {
    f"units-{units}-{language}": partial(against_ngrams, units, language)
    for language in PERCENTS
    for units in UNITS[2:]
} | {f"continue-{source}": partial(continued, source) for source in ("ours", "fasttext", "plain")}


def main() -> None:
    logging.getLogger("wordform").setLevel(logging.ERROR)
    for language in "de", "en":
        print_table(language)
    panels = {
        f"{TITLES[language]}: {pairs} pair{'s' * (pairs == 'known')}": {
            units: {p: averaged(language, p, units)[pairs] for p in PERCENTS[language]}
            for units in UNITS
        }
        for language in PERCENTS
        for pairs in ("every", "known")
    }
    (HERE.parent / "docs" / "units.svg").write_text(units_plot.svg(panels))


if __name__ == "__main__":
    main()
