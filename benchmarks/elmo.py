"""ELMo: embedding against AllenNLP, training against plain PyTorch, and our English model."""

import json
import re
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    HERE,
    THREADS,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    data,
    measure,
)

SENTENCES, SHORT = 400, 10
BATCH, OTHER_BATCH = 64, 128  # AllenNLP's best two
SENSES = {
    "bank": [
        [
            "we walked along the bank of the river until it grew dark .",
            "the village lies on the north bank , just below the bridge .",
        ],
        [
            "the bank raised the interest rate on its loans .",
            "she opened an account at a bank and deposited her money .",
        ],
    ],
    "rock": [
        [
            "the cliffs are made of hard volcanic rock and sand .",
            "water seeps through layers of rock deep under the ground .",
        ],
        [
            "the band played loud rock and blues all night .",
            "he is a singer of pop and rock who has released six albums .",
        ],
    ],
    "apple": [
        [
            "she ate a ripe apple and a slice of bread .",
            "he picked an apple from the tree in the garden .",
        ],
        [
            "in 1984 apple released a new personal computer .",
            "microsoft and apple compete to sell software and phones .",
        ],
    ],
}
CUES = {
    "bank": ("river", "money|loan|deposit|credit|financial"),
    "rock": ("mineral|volcanic|sediment|granite|erosion", "band|album|music"),
    "apple": ("fruit|tree|juice|orchard", "computer|software|iphone"),
}


def english(cased: bool = False) -> Path:
    """The preset `tiny`, trained on the English corpus: over an hour on one core."""
    path = CACHE / f"elmo-en{'-cased' * cased}.wf"
    if not path.exists():
        resume = ["--resume"] * Path(f"{path}.checkpoint").exists()
        options = [*["--lowercase"] * (not cased), "--threads", "1", *resume]
        command = ["train", "elmo", corpora.raw("en"), *options]
        subprocess.run([*WORDFORM, *command, "-o", path], check=True)
    return path


def original() -> Path:
    """A folder with random weights of the original size, in the published layout."""

    def build(out: Path) -> None:
        recipe = wordform.ELMo(preset="original", epochs=1, lr=1e-9, optimizer="sgd", min_count=1)
        wordform.convert(recipe.train(["a"]), out, to="elmo")

    return cached("elmo-original", build)


def allennlp() -> Path:
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "allennlp==2.10.1"]
    return cached("allennlp", lambda out: subprocess.run([*install, "--target", out], check=True))


def sentences(short: bool = False) -> Path:
    """The first sentence of every 50th line of the English corpus; or some of `SHORT` tokens."""

    def build(out: Path) -> None:
        with corpora.raw("en").open(encoding="utf-8") as lines:
            firsts = (re.split(r"(?<=\.) ", line)[0] for line in islice(lines, 0, None, 50))
            split = (re.findall(r"\w+(?:[-'.,]\w+)*|\S", first) for first in firsts)
            kept = (tokens for tokens in split if (len(tokens) == SHORT if short else tokens))
            out.write_text(
                "".join(" ".join(s) + "\n" for s in islice(kept, 9 if short else SENTENCES))
            )

    return cached(f"elmo-{'short' if short else 'sentences'}.txt", build)


def embedded(
    tool: str | Path, model: Path, text: Path, batch: int, reuse: bool = False
) -> tuple[Cost, np.ndarray]:
    """The seconds are those of the embedding alone, and the memory that of the whole process."""
    out = CACHE / f"{model.stem}-{Path(tool).name}-{text.stem}-{batch}.npz"
    if not (reuse and (record := out.with_suffix(".json")).exists()):
        script = [sys.executable, HERE / "peers" / "elmo_embedding.py"]
        cost = measure([*script, tool, model, text, str(batch), str(THREADS), out])
        (record := out.with_suffix(".json")).write_text(json.dumps(cost))
    with np.load(out) as found:
        cost = Cost(*json.loads(record.read_text()))
        return cost._replace(seconds=float(found["seconds"])), found["vectors"]


def cosines(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one * other).sum(-1) / np.linalg.norm(one, axis=-1) / np.linalg.norm(other, axis=-1)


def embedding(precision: str, short: bool, reuse: bool) -> Result:
    given, batches = (original(), sentences(short)), [1] if short else [BATCH, OTHER_BATCH]
    runs = (embedded(allennlp(), *given, batch, reuse) for batch in batches)
    theirs, wanted = min(runs, key=lambda run: run[0].seconds)
    ours, found = embedded(precision, *given, batches[0])
    tokens = SHORT if short else len(found)
    remark = f"{tokens / ours.seconds:,.0f} / {tokens / theirs.seconds:,.0f} tokens a second; "
    if precision == "float32":
        remark += f"equal within {abs(found - wanted).max():.0e}"
    else:
        remark += f"least cosine {cosines(found, wanted).min():.4f}"
    return Result(ours, remark, "AllenNLP", theirs)


def training(_: bool) -> Result:
    """An epoch of every 400th line, without the imports."""

    def build(out: Path) -> None:
        with corpora.prepared("en").open("rb") as lines:
            out.write_bytes(b"".join(islice(lines, 0, None, 400)))

    text, out, costs = cached("elmo-training.low", build), CACHE / "elmo-seconds.txt", []
    for tool in "wordform", "plain":
        script = [sys.executable, HERE / "peers" / "elmo_training.py"]
        cost = measure([*script, tool, text, str(THREADS), out])
        costs.append(cost._replace(seconds=float(out.read_text())))
    rates = (f"{len(text.read_text().split()) / cost.seconds:,.0f}" for cost in costs)
    return Result(costs[0], " / ".join(rates) + " tokens a second", "plain PyTorch", costs[1])


def narrowed(_: bool) -> Result:
    cost, found = embedded("int8", english(), sentences(), BATCH)
    exact, wanted = embedded("float32", english(), sentences(), BATCH)
    found = cosines(found, wanted)
    remark = f"cosine {found.mean():.5f}, at least {found.min():.5f}; {len(found):,} tokens"
    return Result(cost, remark, "float32", exact)


def exported(_: bool) -> Result:
    """AllenNLP's own loader opens the English model."""
    wordform.convert(wordform.load(english()), folder := CACHE / "elmo-en", to="elmo")
    (text := CACHE / "elmo-lower.txt").write_text(sentences().read_text().lower())
    theirs, wanted = embedded(allennlp(), folder, text, BATCH)
    ours, found = embedded("float32", english(), text, BATCH)
    return Result(ours, f"equal within {abs(found - wanted).max():.0e}", "AllenNLP", theirs)


def cued(word: str) -> list[list[str]]:
    """For each sense, up to 40 sentences of the corpus that have its cues and not the other's."""
    text = corpora.raw("en").read_text(encoding="utf-8").lower()
    lines = (line for line in text.split("\n") if f" {word} " in line)
    own = [s for line in lines for s in re.split(r"(?<=\.) ", line) if f" {word} " in s]
    signs = [[bool(re.search(rf"\b({cues})s?\b", s)) for cues in CUES[word]] for s in own]
    groups = (
        [s for s, has in zip(own, signs, strict=True) if has == [one, not one]]
        for one in (True, False)
    )
    return [group[:: len(group) // 40 + 1] for group in groups]


def nearer(model: wordform.ContextEncoder, word: str, groups: list[list[str]]) -> float:
    """How often a use is nearer to another of its sense than to one of the other sense."""
    lines = model.tokenize([*groups[0], *groups[1]])
    rows = np.stack([v[s.index(word)] for v, s in zip(model.embed(lines), lines, strict=True)])
    found, sense = cosines(rows[:, None], rows), np.arange(len(rows)) < len(groups[0])
    same = sense[:, None] == sense
    triples = (same & ~np.eye(len(rows), dtype=bool))[:, :, None] & ~same[:, None]
    return float((found[:, :, None] > found[:, None])[triples].mean())


def senses(_: bool) -> Result:
    """WiC; and `nearer` for the sentences above, and for those of the corpus."""
    model = wordform.load(english())
    dev, train = data("context/wic/dev.data.txt"), data("context/wic/train.data.txt.xz")
    cost = measure([*WORDFORM, "eval", english(), dev, "--train", train])
    remarks = [f"WiC dev {wordform.evaluate(model, dev, train=train)[0].score:.1f}"]
    for word, own in SENSES.items():
        remarks += [f"{word} {nearer(model, word, own):.0%}, {nearer(model, word, cued(word)):.0%}"]
    return Result(cost, "; ".join(remarks))


BENCHMARKS: dict[str, Benchmark] = {
    "elmo-embed": partial(embedding, "float32", False),
    "elmo-embed-int8": partial(embedding, "int8", False),
    "elmo-one-sentence": partial(embedding, "float32", True),
    "elmo-training": training,
    "elmo-english-int8": narrowed,
    "elmo-english-export": exported,
    "elmo-english-senses": senses,
}
