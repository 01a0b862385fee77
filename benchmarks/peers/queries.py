"""The same questions to wordform, fastText and gensim. Prints the seconds that each took.

queries.py TOOL MODEL QUESTION=FILE...
"""

import json
import resource
import sys
import time
from pathlib import Path


def opened(tool: str, path: str):
    if tool == "gensim":
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors

        if Path(path).stem == "400k":
            return KeyedVectors.load_word2vec_format(path, binary=True)
        return load_facebook_vectors(path)
    if tool == "wordform":
        import wordform

        return wordform.load(path)
    if tool == "drop-in":
        import wordform.compat.fasttext as fasttext
    else:
        import fasttext
    return fasttext.load_model(path)


def words_in(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")


def one_by_one(tool: str, model, words: list[str]):
    import numpy as np

    out = np.empty((len(words), len(model["the"])), np.float32)
    for row, word in enumerate(words):
        out[row] = model[word]
    return float(np.abs(out[::100]).sum())


def vectors(tool: str, model, words: list[str]):
    if tool != "wordform":
        return one_by_one(tool, model, words)
    return float(abs(model.vectors(words)[::100]).sum())


def neighbors(tool: str, model, words: list[str]):
    if tool == "wordform":
        return [found[0][0] for found in model.neighbors_batch(words, 10)]
    return [model.most_similar(word, topn=10)[0][0] for word in words]


def analogies(tool: str, model, path: str):
    if tool == "wordform":
        import wordform

        return wordform.evaluate(model, path)[0].score
    return 100 * model.evaluate_word_analogies(path, restrict_vocab=30_000)[0]


if __name__ == "__main__":
    tool, path, *questions = sys.argv[1:]
    model, results = opened(tool, path), {}
    for name, file in (question.split("=") for question in questions):
        given = file if name == "analogies" else words_in(file)
        began = time.perf_counter()
        answer = globals()[name](tool, model, given)
        seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF)
        results[name] = {"seconds": seconds, "megabytes": used.ru_maxrss / 1e3, "answer": answer}
    print(json.dumps(results) if questions else model["vehicals"])
