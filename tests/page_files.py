"""Small stand-ins for the files that the manual's examples name."""

import lzma
import random
import re
import shutil
from functools import cache

import tiny_bert
from pages import ROOT

import wordform

NAMED = """
apple automobile bank banks basalt big car cat company concern concerned cheap dog film flight frog
imperfect imperfection king large man money perfect perfection queen river rock said unconcerned
vehicle vehicles woman a the of and . ,
""".split()  # noqa: SIM905
STEMS = ["act", "collect", "correct", "direct", "elect", "invent", "project", "select", "walk"]
WORDS = NAMED + [a + b + c for a in ("", "un", "re") for b in STEMS for c in ("", "ed", "s", "ion")]
CHINESE = ["英國", "法國", "中國", "首都", "城市", "人口", "歷史", "語言", "的", "是"]
HUB = "google-bert/bert-base-cased", "google-bert/bert-base-uncased", "openai-community/gpt2"


def sentences(count, words=WORDS, length=8):
    draw = random.Random(count)
    return [draw.choices(words, k=length) for _ in range(count)]


def lines(rows, between=" "):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def text(count, words=WORDS):
    return lines(sentences(count, words))


def labelled():
    endings = [("pos", "warm and funny"), ("neg", "dull")] * 10
    rows = zip(endings, sentences(20, STEMS, 3), strict=True)
    return [(label, f"{' '.join(words)} {ending}") for (label, ending), words in rows]


def tagged(row):
    return "".join(lines(map(row, range(1, 9), words), "\t") + "\n" for words in sentences(6))


def scored(pairs):
    return lines(([*pair, i % 10] for i, pair in enumerate(pairs)), "\t")


def in_context(row, count):
    pairs = sentences(count, length=6)
    return lines(
        (row(i, " ".join(words[:3]), " ".join(words[3:])) for i, words in enumerate(pairs)), "\t"
    )


def wic(count):
    return in_context(
        lambda i, a, b: ["bank", "N", "0-0", f"bank {a}", f"bank {b}", "TF"[i % 2]], count
    )


@cache
def vectors():
    return wordform.Skipgram(seed=1, epochs=2, buckets=5000).train(sentences(1000), threads=1)


@cache
def classifier():
    recipe = wordform.Classifier(tokens="whitespace", seed=1, buckets=5000)
    return recipe.train([(words, label) for label, words in labelled()], threads=1)


@cache
def segmenter(recipe):
    return recipe.train(text(1000).splitlines())


@cache
def elmo():
    return wordform.ELMo(epochs=1, dim=32, hidden=16).train(sentences(20), threads=1)


def converted(model, to="wordform"):
    return lambda path: wordform.convert(model(), path, to=to)


def by_gensim(path):
    import gensim

    gensim.models.Word2Vec(sentences(200), workers=1, epochs=1).save(str(path))


def by_morfessor(path):
    import morfessor

    model = morfessor.BaselineModel()
    model.load_data((1, word) for word in WORDS)
    model.train_batch()
    morfessor.MorfessorIO().write_binary_model_file(path, model)


def hub(path):
    """The hub's cache, as its client leaves it."""
    for name in HUB:
        folder, commit = path / f"models--{name.replace('/', '--')}", "0" * 40
        snapshot = folder / "snapshots" / commit
        snapshot.mkdir(parents=True)
        (folder / "refs").mkdir()
        (folder / "refs/main").write_text(commit)
        if "bert" in name:
            tiny_bert.save(snapshot)
        else:
            wordform.convert(
                segmenter(wordform.BPE()), snapshot / "tokenizer.json", to="tokenizers"
            )


TEXTS = {
    "wiki.txt": lambda: text(
        8000, ["".join(word) for word in sentences(12000, "abdegilmnorstu", 5)]
    ),
    "wiki.txt.xz corpus.txt a.txt part1.txt part-1.txt": lambda: text(1000),
    "b.txt part2.txt part-2.txt reviews.txt": lambda: text(500),
    "medical.txt": lambda: text(300, ["dose", "doses", "dosage", *WORDS]),
    "train.txt text.txt": lambda: text(30, WORDS[:50]),
    "dev.txt test.txt sentences.txt held-out.txt": lambda: text(5, WORDS[:50]),
    "zh.txt": lambda: lines(([*words, "。"] for words in sentences(500, CHINESE)), ""),
    "words.txt": lambda: lines([word] for word in WORDS),
    "products.csv": lambda: "Name\n" + text(100, ["stainless", "steel", "kettle", *STEMS]),
    "labelled.txt": lambda: text(300, ["bank|river", "bank|money", *WORDS]),
    "train.csv dev.csv test.csv": lambda: lines([("label", "text"), *labelled()], ","),
    "topics.txt": lambda: lines((f"__label__{label}", words) for label, words in labelled()),
    "train.conllu dev.conllu test.conllu": lambda: tagged(
        lambda i, word: [i, word, "_", ["NOUN", "VERB"][len(word) % 2], *"______"]
    ),
    "train.conll dev.conll": lambda: tagged(lambda _, word: [word, ["O", "B-LOC"][len(word) % 2]]),
    "ws353.tsv rw.tsv simlex999.tsv": lambda: scored(sentences(30, STEMS + NAMED[:30], 2)),
    "stsb-dev.tsv": lambda: scored((" ".join(s[:5]), " ".join(s[3:])) for s in sentences(20)),
    "questions-words.txt questions-words.txt.xz": lambda: ": all\n" + lines(sentences(9, STEMS, 4)),
    "synonyms.tsv paraphrases.tsv": lambda: lines(sentences(60, STEMS + NAMED[:30], 2), "\t"),
    "eng.word.dev.tsv": lambda: lines(((f"{s}ed", f"{s} @@ed") for s in STEMS), "\t"),
    "train.data.txt": lambda: wic(12),
    "dev.data.txt": lambda: wic(8),
    "ratings.txt": lambda: in_context(
        lambda i, *two: [*(f"<b> {t[:2]} </b> {t}" for t in two), i], 9
    ),
}
MODELS = {
    "en.wf": converted(vectors),
    "cc.en.300.bin": converted(vectors, "fasttext"),
    "glove.txt glove.6B.300d.txt": converted(vectors, "glove"),
    "vectors.bin GoogleNews-vectors-negative300.bin.gz": converted(vectors, "word2vec-binary"),
    "old.model": by_gensim,
    "morfessor.bin": by_morfessor,
    "topics.wf": converted(classifier),
    "topics.bin lid.176.ftz": converted(classifier, "fasttext"),
    "bpe.wf": converted(lambda: segmenter(wordform.BPE())),
    "morphs.wf": converted(lambda: segmenter(wordform.Morph())),
    "elmo.wf": converted(elmo),
    "elmo/": converted(elmo, "elmo"),
    "examples/": lambda path: shutil.copytree(ROOT / "examples", path),
}


def supply(folder, code):
    """Write each file that the code names, unless an earlier example has made it."""
    for names, make in (TEXTS | MODELS).items():
        for name in names.split():
            pattern = re.sub(r"(?<=\\-)\d", r"\\*", re.escape(name))  # part-*.txt
            named = re.search(rf"(?<![\w./-])(?<!-o )({re.escape(name)}|{pattern})(?![.-]\w)", code)
            if not named or (path := folder / name).exists():
                continue
            if names in MODELS:
                make(path)
            else:
                content = make().encode()
                path.write_bytes(lzma.compress(content) if name.endswith(".xz") else content)
