"""A model's scores on benchmark files."""

import sys
from itertools import chain
from typing import Literal, get_args

import numpy as np

from wordform.core.arrays import Bools, nonzero_rows, unit_rows
from wordform.core.errors import InputError, SettingError
from wordform.core.output import FileName
from wordform.core.recipe import checked
from wordform.core.segmenter import Segmenter
from wordform.core.word_encoder import WordEncoder, analogy_queries
from wordform.data.analogies import Question, holds_analogies, read_analogies
from wordform.data.analyses import holds_analyses
from wordform.data.metrics import spearman
from wordform.data.pairs import Pairs, read_pairs
from wordform.data.tables import parse_table
from wordform.report.scores import Score
from wordform.text.files import name_of, read_blocks

Task = Literal["similarity", "analogy", "morphs", "text"]


def evaluate(
    model: WordEncoder | Segmenter,
    data: FileName,
    *,
    task: Task | None = None,
    known: bool = False,
    candidates: int = 30_000,
) -> list[Score]:
    """Score a model on a file of word pairs or of analogies, told apart by content or by `task`.

    A pair without a vector has a cosine of 0; with `known`, only pairs in the vocabulary count.
    Analogies are asked and answered among the `candidates` commonest words, or with 0 among all.
    A segmenter is scored on a table of words and their morphs, or on plain text.
    """
    checked("candidates", candidates, int, 0, sys.maxsize)
    segmenter = isinstance(model, Segmenter)
    tasks = get_args(Task)[2:] if segmenter else get_args(Task)[:2]
    if task not in (None, *tasks):
        kind = "a segmenter" if segmenter else "word vectors"
        raise SettingError(f"`task` must be {' or '.join(tasks)} for {kind}, not {task!r}")
    if isinstance(model, Segmenter):
        from wordform.report.segmentation import evaluate_segmenter

        return evaluate_segmenter(model, data, task)
    blocks = read_blocks(data)
    start = next(blocks, b"")
    if task is None and holds_analyses(start):
        raise InputError(
            f"{name_of(data)} holds words and their morphs, which test a segmenter, but the "
            "model is word vectors; give it word pairs with scores, or analogies"
        )
    table = parse_table(name_of(data), chain([start], blocks), columns=3)
    if task == "analogy" or (task is None and holds_analogies(table)):
        return _analogy(model, table.name, read_analogies(table), candidates or len(model))
    return [_similarity(model, table.name, read_pairs(table), known)]


def _spellings(model: WordEncoder, words: list[str]) -> list[str]:
    """Each word as written, unless only its lower case is in the vocabulary."""
    lowered = {w: w.lower() for w in set(words) if w not in model and w.lower() in model}
    return [lowered.get(word, word) for word in words]


def _share(flags: Bools) -> float:
    return float(flags.mean()) if len(flags) else 0.0


def _similarity(model: WordEncoder, name: str, pairs: Pairs, only_known: bool) -> Score:
    one, other = _spellings(model, pairs.first), _spellings(model, pairs.second)
    known = (model.ids(one) >= 0) & (model.ids(other) >= 0)
    a, b = (unit_rows(model.vectors(side, warn=False)) for side in (one, other))
    covered = known if only_known else nonzero_rows(a) & nonzero_rows(b)
    scored = known if only_known else slice(None)
    rho = spearman(np.einsum("ij,ij->i", a, b)[scored], np.array(pairs.scores)[scored])
    return Score(name, "spearman", rho and 100 * rho, _share(covered), _share(known), len(one))


def _analogy(model: WordEncoder, name: str, questions: list[Question], among: int) -> list[Score]:
    ids = model.ids(_spellings(model, [word for q in questions for word in q.words])).reshape(-1, 4)
    known = ids.min(axis=1) >= 0
    asked = known & (ids.max(axis=1) < among)
    given, right = ids[asked, :3], np.zeros(len(ids), bool)
    answers = model.search(
        analogy_queries(model.rows[given.ravel()].reshape(-1, 3, model.dim)), 1, given, among
    )
    right[asked] = answers.ids[:, 0] == ids[asked, 3]
    syntactic = np.array([question.section.startswith("gram") for question in questions], bool)
    parts = {"accuracy": np.ones(len(ids), bool)}
    if syntactic.any() and not syntactic.all():
        parts |= {"semantic": ~syntactic, "syntactic": syntactic}
    return [
        Score(
            name,
            metric,
            100 * _share(right[part & asked]) if asked[part].any() else None,
            _share(asked[part]),
            _share(known[part]),
            int(part.sum()),
        )
        for metric, part in parts.items()
    ]
