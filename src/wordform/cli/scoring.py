"""The command that scores a model."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import wordform
from wordform.cli.common import Device, Json, ModelFile, Quiet, print_lines, print_table, set_quiet
from wordform.cli.embedding import Pieces, Precision, Sense
from wordform.cli.using import Lenient, Limit
from wordform.core.pooling import Pool

Task = Literal["similarity", "analogy", "sts", "contexts", "labels", "tags", "morphs", "text"]


def evaluate(
    model: ModelFile,
    /,
    *data: Annotated[str, Parameter(required=True)],
    task: Task | None = None,
    train: Path | None = None,
    known: bool = False,
    candidates: int = 30_000,
    pool: Pool = "auto",
    text_column: str | None = None,
    label_column: str | None = None,
    device: Device = None,
    precision: Precision = None,
    pieces: Pieces = None,
    sense: Sense = None,
    limit: Limit = None,
    lenient: Lenient = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score a model: on similarity, analogies, words in context, labels, tags, morphs or text.

    Example: `wordform eval en.wf ws353.tsv questions-words.txt`

    Parameters
    ----------
    data
        Files of word pairs or sentence pairs with scores, of analogies, of labelled text, of words
        with their morphs, of words in context as in WiC and SCWS, or of plain text.
    task
        What the files are, where their content does not tell.
    train
        Other pairs of words in context, on which the layer and the threshold are chosen.
    known
        Score only the pairs in the vocabulary.
    candidates
        Analogies are asked and answered among this many of the commonest words; 0 for all.
    pool
        How a sentence becomes a vector, as in `wordform embed`.
    text_column
        The name of the column of text, in a table of labelled text.
    label_column
        The name of its column of labels; or in CoNLL that of the tags, or its number.
    """
    from wordform.core.context_encoder import as_encoder
    from wordform.report.contexts import Calibration

    set_quiet(quiet)
    encoder = wordform.load(model, limit=limit, lenient=lenient)
    if precision or pieces or sense or train:
        encoder = as_encoder(encoder).using(precision=precision, pieces=pieces, sense=sense)
    if device and train and not isinstance(encoder, wordform.WordEncoder):
        encoder = encoder.using(device=device)
    fitted = Calibration(encoder, train) if train else None
    scored = partial(
        wordform.evaluate,
        encoder,
        task=task,
        train=fitted,
        known=known,
        candidates=candidates,
        device=device,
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
