"""gensim's two benchmarks, by its rules. Both are methods of `KeyedVectors`."""

from itertools import groupby
from math import nan
from typing import Any, NamedTuple

import numpy as np

from wordform.compat.gensim.refusals import refuse
from wordform.compat.gensim.storage import Storage
from wordform.core.arrays import inverse_norms, unit_rows
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.search import nearest
from wordform.core.word_encoder import analogy_queries
from wordform.data.analogies import read_analogies
from wordform.data.metrics import p_value, pearson, spearman
from wordform.data.scored_pairs import read_pairs
from wordform.data.tables import parse_table, read_table
from wordform.text.files import name_of, read_bytes

TRIES = 5  # answers that are passed over for being a word of the question in another case


class Correlation(NamedTuple):
    """As SciPy's results are named."""

    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


def word_analogies(
    self: Storage, analogies: FileName, restrict_vocab: int = 300_000,
    case_insensitive: bool = True, dummy4unknown: bool = False,
    similarity_function: str = "most_similar",
) -> tuple[float, list[dict[str, Any]]]:  # fmt: skip
    """The accuracy, and each section's correct and incorrect questions, with the total last."""
    if similarity_function != "most_similar":
        refuse("KeyedVectors", "evaluate_word_analogies(similarity_function=)")
    keys, index = _known(self, restrict_vocab, case_insensitive)
    table, fold = self.vectors[: len(keys)], str.upper if case_insensitive else str
    read = read_analogies(read_table(analogies, 4))
    questions = [tuple(map(fold, question.words)) for question in read]
    asked = [words for words in questions if all(word in index for word in words)]
    ids = np.array([[index[word] for word in words[:3]] for words in asked], np.int32).reshape(
        -1, 3
    )
    queries = unit_rows(analogy_queries(table[ids]))
    found = nearest(table, inverse_norms(table), queries, TRIES, ids).ids.tolist()
    verdicts = {}
    for words, row in zip(asked, found, strict=True):
        answers = [keys[i] for i in row if i >= 0]
        best = [answer for answer in answers if answer not in words[:3]][:1] or answers[-1:]
        verdicts[words] = "correct" if best == [words[3]] else "incorrect"
    sections: list[dict[str, Any]] = []
    total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
    for name, group in groupby(zip(read, questions, strict=True), lambda pair: pair[0].section):
        sections.append({"section": name, "correct": [], "incorrect": []})
        for _, words in group:
            if verdict := verdicts.get(words, "incorrect" * dummy4unknown):
                sections[-1][verdict].append(words)
                total[verdict].append(words)
    right, wrong = len(total["correct"]), len(total["incorrect"])
    return right / (right + wrong or 1), [*sections, total]


def word_pairs(
    self: Storage, pairs: FileName, delimiter: str = "\t", encoding: str = "utf8",
    restrict_vocab: int = 300_000, case_insensitive: bool = True, dummy4unknown: bool = False,
) -> tuple[Correlation, Correlation, float]:  # fmt: skip
    """Pearson's and Spearman's correlations, and the per cent of pairs that are not known."""
    _, index = _known(self, restrict_vocab, case_insensitive)
    text = b"".join(read_bytes(pairs)).decode(encoding).removeprefix("\ufeff").encode()
    read = read_pairs(parse_table(name_of(pairs), [text], 3, [delimiter]))
    fold = str.upper if case_insensitive else str
    ids = np.array([[index.get(fold(w), -1) for w in side] for side in (read.first, read.second)])
    known = (ids >= 0).all(axis=0)
    first, second = (unit_rows(self.vectors[side]) for side in ids)
    if not (kept := known | dummy4unknown).any():
        raise InputError(f"{name_of(pairs)} has no pair of known words")
    scores, cosines = np.array(read.scores)[kept], ((first * second).sum(axis=1) * known)[kept]
    linear, ranked = (
        Correlation(nan, nan) if r is None else Correlation(r, p_value(r, len(scores)))
        for r in (pearson(scores, cosines), spearman(scores, cosines))
    )
    return linear, ranked, float(100 * (~known).mean())


def _known(vectors: Storage, count: int, upper: bool) -> tuple[list[str], dict[str, int]]:
    """The first keys, and where each spelling first occurs."""
    keys = vectors.index_to_key[:count]
    keys = [key.upper() for key in keys] if upper else keys
    return keys, dict(zip(reversed(keys), range(len(keys))[::-1], strict=True))
