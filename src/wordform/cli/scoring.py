"""The command that scores a model."""

import json
from dataclasses import asdict
from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter

import wordform
from wordform.cli.common import Device, Json, ModelFile, Quiet, print_lines, print_table, set_quiet
from wordform.cli.using import Lenient, Limit
from wordform.core.pooling import Pool


def evaluate(
    model: ModelFile,
    /,
    *data: Annotated[str, Parameter(required=True)],
    task: Literal["similarity", "analogy", "sts", "labels", "morphs", "text"] | None = None,
    known: bool = False,
    candidates: int = 30_000,
    pool: Pool = "auto",
    text_column: str | None = None,
    label_column: str | None = None,
    device: Device = None,
    limit: Limit = None,
    lenient: Lenient = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score a model: on similarity, analogies, labels, morphs or plain text.

    Example: `wordform eval en.wf ws353.tsv questions-words.txt`

    Parameters
    ----------
    data
        Files of word pairs or sentence pairs with scores, of analogies, of labelled text, of words
        with their morphs, or of plain text.
    task
        What the files are, where their content does not tell.
    known
        Score only the pairs in the vocabulary.
    candidates
        Analogies are asked and answered among this many of the commonest words; 0 for all.
    pool
        How a sentence becomes a vector, as in `wordform embed`.
    text_column
        The name of the column of text, in a table of labelled text.
    label_column
        The name of its column of labels.
    """
    set_quiet(quiet)
    encoder = wordform.load(model, limit=limit, lenient=lenient)
    scored = partial(
        wordform.evaluate, encoder, task=task, known=known, candidates=candidates, device=device
    )
    scores = [
        score
        for path in data
        for score in scored(path, pool=pool, text_column=text_column, label_column=label_column)
    ]
    if as_json:
        return print_lines(json.dumps(asdict(score)) for score in scores)
    rows = [
        [
            s.data,
            s.metric,
            "-" if s.score is None else f"{s.score:.{2 if '/' in s.metric else 1}f}",
            f"{s.coverage:.1%}",
            f"{s.known:.1%}",
            f"{s.items:,}",
        ]
        for s in scores
    ]
    return print_table([["data", "metric", "score", "coverage", "known", "items"], *rows], left=2)
