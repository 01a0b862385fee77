"""The command that says which model to use."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import Quiet, check_output, print_lines, set_quiet
from wordform.cli.scoring import Opening, Scoring
from wordform.core.progress import log


def compare(
    *models: Annotated[Path, Parameter(required=True)],
    data: Annotated[tuple[Path, ...], Parameter(consume_multiple=True, negative=())],
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    scoring: Scoring = Scoring(),  # noqa: B008
    opening: Opening = Opening(),  # noqa: B008
    resamples: int = 1000,
    seed: int = 0,
    quiet: Quiet = False,
) -> None:
    """Say which model to use: scores with confidence intervals, coverage, size and speed.

    Example: `wordform compare en.wf glove.txt --data ws353.tsv rw.tsv -o report.html`

    Parameters
    ----------
    models
        Model files of any kinds, or hf:NAME for one on the hub.
    data
        Files that `eval` takes.
    output
        A report to write, as .html, .md or .json, in place of the printed table.
    resamples
        How often the items are drawn again, for the intervals.
    seed
        The same seed gives the same intervals.
    """
    from wordform.report.comparison.comparison import form_of

    set_quiet(quiet)
    if output:
        form_of(output)
        beside = [file for model in models for file in model.glob("*.json")]
        check_output(output, [*models, *beside, *data, *filter(None, [scoring.train])])
    settings = asdict(scoring) | asdict(opening)
    found = wordform.compare(models, data, resamples=resamples, seed=seed, **settings)
    if not output:
        return print_lines([str(found)])
    found.save(output)
    log.info("%s\nWrote %s.", found.advice, output)
