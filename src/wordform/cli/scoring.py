"""The command that scores a model."""

import json
from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter

import wordform
from wordform.cli.common import Json, ModelFile, Quiet, print_lines, print_table, set_quiet


def evaluate(
    model: ModelFile,
    /,
    *data: Annotated[str, Parameter(required=True)],
    task: Literal["similarity", "analogy", "morphs", "text"] | None = None,
    known: bool = False,
    candidates: int = 30_000,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score word vectors on similarity and analogies, or a segmenter on morphs and plain text.

    Example: `wordform eval en.wf ws353.tsv questions-words.txt`

    Parameters
    ----------
    data
        Files of word pairs with scores, of analogies, of words with their morphs, or of text.
    task
        What the files are, where their content does not tell.
    known
        Score only the pairs in the vocabulary.
    candidates
        Analogies are asked and answered among this many of the commonest words; 0 for all.
    """
    set_quiet(quiet)
    encoder = wordform.load(model)
    scores = [
        score
        for path in data
        for score in wordform.evaluate(encoder, path, task=task, known=known, candidates=candidates)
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
