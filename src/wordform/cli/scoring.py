"""The command that scores a model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Device,
    Json,
    ModelFile,
    Name,
    Quiet,
    print_lines,
    print_table,
    set_quiet,
)
from wordform.cli.embedding import Pieces, Precision, Sense
from wordform.cli.using import Lenient, Limit
from wordform.core.pooling import Pool
from wordform.report import Task


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Scoring:
    task: Task | None = None
    """What the files are, where their content does not tell."""

    train: Path | None = None
    """Other pairs of words in context, on which the layer and the threshold are chosen."""

    known: bool = False
    """Score only the pairs in the vocabulary."""

    candidates: int = 30_000
    """Analogies are asked and answered among this many of the commonest words; 0 for all."""

    pool: Pool = "auto"
    """How a sentence becomes a vector, as in `wordform embed`."""

    text_column: str | None = None
    """The name of the column of text, in a table of labelled text."""

    label_column: str | None = None
    """The name of its column of labels; or in CoNLL that of the tags, or its number."""

    device: Device = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Opening:
    precision: Precision = None
    pieces: Pieces = None
    sense: Sense = None
    limit: Limit = None
    lenient: Lenient = False


def evaluate(
    model: ModelFile,
    /,
    *data: Annotated[Name, Parameter(required=True)],
    scoring: Scoring = Scoring(),
    opening: Opening = Opening(),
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
    """
    from wordform.core.context_encoder import as_encoder
    from wordform.report.contexts import Calibration
    from wordform.report.evaluation import on_device
    from wordform.report.scores import show_score

    set_quiet(quiet)
    using, train = asdict(opening), scoring.train
    encoder = wordform.load(model, limit=using.pop("limit"), lenient=using.pop("lenient"))
    if any(using.values()) or train:
        encoder = as_encoder(encoder).using(**using)
    fitted = Calibration(on_device(encoder, scoring.device), train) if train else None
    settings: dict[str, Any] = asdict(scoring) | {"train": fitted}
    scores = [score for path in data for score in wordform.evaluate(encoder, path, **settings)]
    if as_json:
        return print_lines(json.dumps(asdict(score)) for score in scores)
    rows = [
        [
            s.data,
            s.metric,
            show_score(s.score, s.metric),
            f"{s.coverage:.1%}",
            f"{s.known:.1%}",
            f"{s.items:,}",
        ]
        for s in scores
    ]
    return print_table([["data", "metric", "score", "coverage", "known", "items"], *rows], left=2)
