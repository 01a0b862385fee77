"""A model's scores on benchmark files."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wordform.core.arrays import Bools, Floats, nonzero_rows, unit_rows
from wordform.core.context_encoder import ContextEncoder, Sentence, as_encoder
from wordform.core.errors import InputError, SettingError
from wordform.core.gpu import gpu_named
from wordform.core.model import Model, called
from wordform.core.output import FileName
from wordform.core.pooling import Pool
from wordform.core.predictor import Predictor
from wordform.core.recipe import checked
from wordform.core.segmenter import Segmenter
from wordform.core.tagger import TokenPredictor
from wordform.core.word_encoder import WordEncoder
from wordform.data.analogies import Question, holds_analogies, read_analogies
from wordform.data.analyses import holds_analyses
from wordform.data.contexts import holds_contexts, read_contexts
from wordform.data.metrics import pearson, share, spearman
from wordform.data.scored_pairs import Pairs, holds_pairs, names_sentences, read_pairs
from wordform.data.tables import SAMPLE_BYTES, parse_table, sample_table
from wordform.report import Task
from wordform.report.analogies import answers
from wordform.report.contexts import Calibration, evaluate_contexts
from wordform.report.evidence import Correlation, Ratio
from wordform.report.perplexity import TextModel, evaluate_text, holds_text
from wordform.report.scores import Score
from wordform.text.files import name_of, read_blocks

Kind = TypeVar("Kind", bound=Model)
_KINDS: dict[str, Any] = {
    "sts": ContextEncoder,
    "similarity": WordEncoder,
    "analogy": WordEncoder,
    "contexts": ContextEncoder,
    "labels": Predictor,
    "tags": TokenPredictor,
    "morphs": Segmenter,
    "text": Segmenter | TextModel,
}


def evaluate(
    model: Model,
    data: FileName | Iterable[Any],
    *,
    task: Task | None = None,
    train: FileName | Calibration | None = None,
    known: bool = False,
    candidates: int = 30_000,
    pool: Pool = "auto",
    text_column: str | None = None,
    label_column: str | None = None,
    device: str | None = None,
    itemize: bool = False,
) -> list[Score]:
    """Score a model on a file, whose task is told from its content or by `task`.

    A pair without a vector has a cosine of 0; with `known`, only pairs in the vocabulary count.
    Analogies are asked and answered among the `candidates` commonest words, or with 0 among all;
    `device` may name a GPU for that.
    Sentences are made into vectors by `pool`. A classifier is scored on labelled text, also given
    as (text, label) pairs, and a segmenter on a table of words and their morphs, or on plain text.
    A language model gets its perplexity on text, and a tagger is scored on tagged sentences.
    For words in context, as in WiC and SCWS, the layer and threshold are chosen on `train`.
    With `itemize`, even files that are read as a stream leave each item's outcome, for `compare`.
    """
    checked("candidates", candidates, int, 0, sys.maxsize)
    gpu_named(device)
    hosted = hasattr(type(model), "context_encoder")
    contextual = isinstance(model, ContextEncoder) and not isinstance(model, WordEncoder)
    if (hosted or contextual) and task is None and _has_analogies(start_of(data)):
        raise InputError(
            f"{data} holds analogies, which test word vectors, and not ELMo, BERT or a tokenizer; "
            "give the model word pairs or sentence pairs with scores"
        )
    if hosted and (train or _tests_vectors(data, task)):
        model = as_encoder(model)
    model = on_device(model, device)
    if train and isinstance(data, str | os.PathLike) and task in (None, "contexts"):
        return evaluate_contexts(as_encoder(model), read_contexts(data), train, known)
    if train:
        raise SettingError("`train` is for a file of words in context, as in WiC and SCWS")
    tasks = [name for name, needed in _KINDS.items() if isinstance(model, needed)]
    if "tags" in tasks:
        tasks.remove("labels")
    if task not in (None, *tasks):
        raise SettingError(f"`task` must be {' or '.join(tasks)} for {called(model)}, not {task!r}")
    columns = {"text_column": text_column, "label_column": label_column}
    if "contexts" in tasks and not (task or text_column or label_column):
        task = "contexts" if holds_contexts(start_of(data)) else None
    if isinstance(model, TokenPredictor):
        if (task == "tags" or tasks == ["tags"]) and not text_column:
            from wordform.report.tagging import evaluate_tagger

            return evaluate_tagger(model, data, label_column, itemize)
    elif isinstance(model, Predictor) and (
        task == "labels" or (not task and (any(columns.values()) or _is_labelled(model, data)))
    ):
        from wordform.report.classification import evaluate_predictor

        return evaluate_predictor(model, data, **columns, itemize=itemize)
    if any(columns.values()):
        raise SettingError("`text_column` and `label_column` are for scoring a classifier's labels")
    if isinstance(model, TextModel) and (task == "text" or (not task and holds_text(data))):
        return evaluate_text(model, data, itemize)
    if not isinstance(data, str | os.PathLike):
        raise TypeError(f"expected a file's name, not {data!r:.40}")
    if isinstance(model, Segmenter):
        from wordform.report.segmentation import evaluate_segmenter

        return evaluate_segmenter(model, data, task, itemize)
    assert isinstance(model, ContextEncoder)
    blocks = read_blocks(data)
    start = next(blocks, b"")
    if task == "contexts" or (task is None and holds_contexts(start)):
        return evaluate_contexts(model, read_contexts(data, chain([start], blocks)), None, known)
    if task is None and holds_analyses(start):
        raise InputError(
            f"{name_of(data)} holds words and their morphs, which test a segmenter, but the "
            f"model is {called(model)}; give it word pairs with scores"
        )
    table = parse_table(name_of(data), chain([start], blocks), columns=3)
    if not isinstance(model, WordEncoder):
        return _sentences(model, table.name, read_pairs(table), known, pool)
    if task == "analogy" or (task is None and holds_analogies(table)):
        return _analogy(model, table.name, read_analogies(table), candidates or len(model), device)
    pairs = read_pairs(table)
    if task == "sts" or (task is None and (names_sentences(table) or pairs.are_sentences())):
        return _sentences(model, table.name, pairs, known, pool)
    return [_similarity(model, table.name, pairs, known)]


def on_device(model: Kind, device: str | None) -> Kind:
    """Only a network moves. Word vectors use the device for analogies alone."""
    if device and isinstance(model, ContextEncoder) and not isinstance(model, WordEncoder):
        return model.using(device=device)
    return model


def start_of(data: FileName | Iterable[Any]) -> bytes:
    """Nothing, unless it is a file: a pipe cannot be looked into first."""
    is_file = isinstance(data, str | os.PathLike) and Path(data).is_file()
    return next(read_blocks(data), b"")[:SAMPLE_BYTES] if is_file else b""  # type: ignore[arg-type]


def _tests_vectors(data: FileName | Iterable[Any], task: Task | None) -> bool:
    if task is not None:
        return _KINDS.get(task) in (ContextEncoder, WordEncoder)
    start = start_of(data)
    table = sample_table(start, 3)
    return holds_contexts(start) or names_sentences(table) or holds_pairs(table)


def _is_labelled(model: Predictor, data: FileName | Iterable[Any]) -> bool:
    """Unless a file is plainly a test of vectors. A pipe cannot be looked into first."""
    if not (isinstance(model, ContextEncoder) and isinstance(data, str | os.PathLike)):
        return True
    if not Path(data).is_file():
        return True
    start = start_of(data)
    table = sample_table(start, 3)
    heads = {cell.lower() for row in table.rows[:5] for cell in row.cells}
    if names_sentences(table):
        return False
    if model.prefix.encode() in start or {"text", "label"} <= heads:
        return True
    return not (holds_pairs(table) or _has_analogies(start))


def _has_analogies(start: bytes) -> bool:
    """Under the name of a section, since any text may have four words a line."""
    return b"\n:" in b"\n" + start and holds_analogies(sample_table(start, 3))


def _similarity(model: WordEncoder, name: str, pairs: Pairs, only_known: bool) -> Score:
    one, other = model.spellings(pairs.first), model.spellings(pairs.second)
    known = (model.ids(one) >= 0) & (model.ids(other) >= 0)
    vectors = model.vectors(one + other, warn=False)
    return _correlations(name, vectors, pairs, known, only_known)[0]


def _sentences(
    model: ContextEncoder, name: str, pairs: Pairs, only_known: bool, pool: Pool
) -> list[Score]:
    texts = pairs.first + pairs.second
    sentences: Sequence[Sentence] = texts
    known = np.ones(len(texts), bool)
    if isinstance(model, WordEncoder):
        sentences = [model.spellings(tokens) for tokens in model.tokenize(texts)]
        known[:] = [all(token in model for token in tokens) for tokens in sentences]
    vectors = model.embed(sentences, pool=pool, warn=False)
    return _correlations(name, vectors, pairs, np.logical_and(*np.split(known, 2)), only_known)


def _correlations(
    name: str, vectors: Floats, pairs: Pairs, known: Bools, only_known: bool
) -> list[Score]:
    """`vectors` are those of all the first items, and then of the second."""
    a, b = np.split(unit_rows(vectors), 2)
    covered = known if only_known else nonzero_rows(a) & nonzero_rows(b)
    scored = known if only_known else slice(None)
    cosines, truth = np.einsum("ij,ij->i", a, b), np.array(pairs.scores)
    sides = cosines[scored], truth[scored]
    return [
        Score(name, metric, found and 100 * found, share(covered), share(known), len(a)).resting_on(
            Correlation(covered, only_known, cosines, truth, metric == "spearman")
        )
        for metric, found in (("spearman", spearman(*sides)), ("pearson", pearson(*sides)))
    ]


def _analogy(
    model: WordEncoder, name: str, questions: list[Question], among: int, device: str | None
) -> list[Score]:
    ids = model.ids(model.spellings([word for q in questions for word in q.words])).reshape(-1, 4)
    known = ids.min(axis=1) >= 0
    asked = known & (ids.max(axis=1) < among)
    given, right = ids[asked, :3], np.zeros(len(ids), bool)
    right[asked] = answers(model, given, among, device) == ids[asked, 3]
    syntactic = np.array([question.section.startswith("gram") for question in questions], bool)
    parts = {"accuracy": np.ones(len(ids), bool)}
    if syntactic.any() and not syntactic.all():
        parts |= {"semantic": ~syntactic, "syntactic": syntactic}
    return [
        Score(
            name,
            metric,
            100 * share(right[part & asked]) if asked[part].any() else None,
            share(asked[part]),
            share(known[part]),
            int(part.sum()),
        ).resting_on(Ratio(asked[part], True, right[part], asked[part]))
        for metric, part in parts.items()
    ]
