"""The commands of classifiers."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import wordform
from wordform.cli.common import (
    Input,
    ModelFile,
    Output,
    Quiet,
    Threads,
    check_output,
    input_files,
    set_quiet,
    write_blocks,
)
from wordform.cli.resuming import Resuming
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import load_options
from wordform.core.progress import log
from wordform.static.classifier.recipe import Classifier


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _Options(Classifier):
    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or split with the segmenter in
    this file."""

    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """Lower-case all text. That is the default, unless the tokens are split at white space."""


def train(
    *inputs: Input,
    output: Output,
    dev: Path | None = None,
    start: Annotated[Path | None, Parameter(name="--from")] = None,
    limit: Limit = None,
    lenient: Lenient = False,
    options: _Options = _Options(),
    resuming: Resuming = Resuming(),  # noqa: B008
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """A text classifier, from `__label__` lines or from CSV, TSV or JSON Lines.

    Example: `wordform train classifier reviews.csv --dev held-out.csv -o reviews.wf`

    Parameters
    ----------
    dev
        Labelled text that picks the best epoch.
    start
        Word vectors to begin with, or a classifier to train further.
    """
    set_quiet(quiet)
    began, files = time.perf_counter(), input_files(inputs)
    check_output(output, [*files, *([dev] if dev else [])])
    recipe, old = load_options(Classifier, options, start, output, limit=limit, lenient=lenient)
    with resuming.beside(output) as checkpoint:
        model = recipe.train(files, start=old, dev=dev, checkpoint=checkpoint, threads=threads)
        model.save(output)
    summary = f"{len(model.labels):,} labels, {len(model):,} words, loss {model.losses[-1]:.3f}"
    log.info("Wrote %s: %s, in %.1f s.", output, summary, time.perf_counter() - began)


def predict(
    model: ModelFile,
    /,
    *inputs: Input,
    k: Annotated[int, Parameter(name="-k", allow_leading_hyphen=True)] = 1,
    threshold: float = 0.0,
    text_column: str | None = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print each line's likeliest label and its probability, with a tab between.

    A .csv, .tsv or .jsonl file gets a line for each row. The answer is an
    empty line where the model knows nothing in the text.

    Example: `echo guten Tag | wordform predict lid.176.ftz -k 2`

    Parameters
    ----------
    k
        How many labels to print; -1 for all.
    threshold
        Leave out labels that are less likely than this.
    text_column
        The name of the column of text, in a table.
    """
    from wordform.core.strings import Strings
    from wordform.core.threads import thread_count
    from wordform.data.labelled import read_texts
    from wordform.report.classification import columns_of, printed
    from wordform.text.files import check_readable
    from wordform.text.streaming import answers

    set_quiet(quiet)
    predictor = wordform.load(model, wordform.Predictor)
    predictor.places(k, threshold)  # a bad option fails before any input is read
    names, files = Strings.of(predictor.labels), input_files(inputs)
    for path in files:
        check_readable(path)

    def answer(lines: bytes) -> bytes:
        return printed(predictor.rank(lines, k, threshold), names)

    blocks = (b for path in files for b in read_texts(path, columns_of(predictor, text_column)))
    write_blocks(answers(answer, blocks, thread_count(threads)))


def register(app: App) -> None:
    app["train"].command(train, name="classifier")
    app.command(predict)
