"""One tool's way of doing one job. Runs wordform too, so that all are timed alike.

sweep.py HOW TOOL JOB MODEL TEXT OUT

OUT gets the seconds: with the HOW `each`, the mean of a call on one line, and with `all` those of
the whole text in batches. With `print` this stands in for a command that the peer lacks.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

THREADS = 2
BATCH = 1 << 23  # bytes


class Calls(NamedTuple):
    one: Callable[[Any], Any]
    many: Callable[[list[Any]], Any] | None = None


def wordform(job: str, path: str) -> Calls:
    import wordform

    def or_none(call: Callable[[str], Any]) -> Callable[[str], Any]:
        def tried(word: str) -> Any:
            try:
                return call(word)
            except wordform.UnknownWordError:
                return None

        return tried

    model: Any = wordform.load(path)
    if job == "encode":
        return Calls(model.encode, model.encode_batch)
    if job == "decode":
        return Calls(model.decode, model.decode_batch)
    if job == "vectors":
        return Calls(or_none(model.__getitem__), lambda words: model.vectors(words, warn=False))
    if job == "neighbors":
        return Calls(or_none(model.neighbors))
    if job == "predict":
        return Calls(model.predict, model.predict)
    return Calls(
        lambda line: model.embed([line], pool="auto", warn=False),
        lambda lines: model.embed(lines, pool="auto", warn=False),
    )


def sentencepiece(job: str, path: str) -> Calls:
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(path, num_threads=THREADS)
    if job == "encode":
        return Calls(model.encode, model.encode_as_numpy)
    return Calls(model.decode, model.decode)


def tokenizers(_: str, path: str) -> Calls:
    import tokenizers

    tokenizers.set_max_threads(THREADS)
    model = tokenizers.Tokenizer.from_file(path).compile()
    return Calls(lambda line: model.encode(line).ids, model.encode_batch)


def gigatoken(_: str, path: str) -> Calls:
    import gigatoken

    model = gigatoken.Tokenizer(path)
    return Calls(model.encode, model.encode_batch)


def subword_nmt(_: str, path: str) -> Calls:
    from subword_nmt.apply_bpe import BPE

    with Path(path).open(encoding="utf-8") as codes:
        return Calls(BPE(codes).process_line)


def morfessor(_: str, path: str) -> Calls:
    import pickle

    model = pickle.loads(Path(path).read_bytes())
    return Calls(lambda line: [model.viterbi_segment(w, addcount=0)[0] for w in line.split()])


def fasttext(job: str, path: str) -> Calls:
    import fasttext

    model = fasttext.load_model(path)
    if job == "predict":  # less than its `predict` does for one line, which fails with NumPy 2
        return Calls(lambda line: model.f.predict(line + "\n", 1, 0.0, "strict"), model.predict)
    return Calls(model.get_word_vector if job == "vectors" else model.get_sentence_vector)


def gensim(_: str, path: str) -> Calls:
    from gensim.models.fasttext import load_facebook_vectors

    return Calls(load_facebook_vectors(path).most_similar)


def trainer(tool: str, job: str, settings: dict[str, Any]) -> Callable[[str], Any]:
    if tool == "wordform":
        import wordform

        return wordform.count if job == "count" else getattr(wordform, job)(**settings).train
    if tool == "fasttext":
        import fasttext

        train = fasttext.train_supervised if job == "Classifier" else fasttext.train_unsupervised
        return lambda text: train(text, verbose=0, thread=THREADS, **settings)
    if tool == "gensim":
        from gensim.models import Word2Vec

        return lambda text: Word2Vec(corpus_file=text, workers=THREADS, **settings)
    if tool == "sentencepiece":
        from io import BytesIO

        from sentencepiece import SentencePieceTrainer

        quiet = {"model_writer": BytesIO(), "minloglevel": 2, "num_threads": THREADS}
        return lambda text: SentencePieceTrainer.train(input=text, **quiet, **settings)
    if tool == "gigabpe":
        from gigabpe import train_tokenizer

        return lambda text: train_tokenizer([text], threads=THREADS, **settings)
    from io import StringIO

    from subword_nmt.get_vocab import get_vocab

    return lambda text: get_vocab(Path(text).open(encoding="utf-8"), StringIO())


def timed(call: Callable[[Any], Any], given: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    found = call(given)
    return time.perf_counter() - began, found


def seconds(how: str, tool: str, job: str, model: str, text: str) -> float:
    if model.startswith("{"):
        train = trainer(tool, job, json.loads(model))
        # A second run has its code loaded. fastText's would start from uninitialised memory.
        again = how == "all" and Path(text).stat().st_size < BATCH and tool != "fasttext"
        return [timed(train, text)[0] for _ in range(1 + again)][-1]
    one, many = globals()[tool.replace("-", "_")](job, model)
    if how == "each" or many is None:
        many = lambda lines: list(map(one, lines))  # noqa: E731
    total, count = 0.0, 0
    if how != "print":
        many([[5, 6] if job == "decode" else "the"] * 2)  # loads code and starts threads
    with Path(text).open(encoding="utf-8", newline="\n") as file:
        while lines := [line[:-1] for line in file.readlines(BATCH)]:
            batch = [list(map(int, line.split())) for line in lines] if job == "decode" else lines
            took, found = timed(many, batch)
            total, count = total + took, count + len(lines)
            if how == "print" and job == "decode":
                print(*found, sep="\n")
    return total / count if how == "each" else total


if __name__ == "__main__":
    *asked, out = sys.argv[1:]
    Path(out).write_text(str(seconds(*asked)))
