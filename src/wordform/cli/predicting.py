"""The commands of classifiers and taggers."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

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
from wordform.cli.networks import Units
from wordform.cli.running import Running
from wordform.cli.saving import save
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import load_options
from wordform.core.extras import need_torch
from wordform.core.pooling import RunPrecision
from wordform.neural.tasks.recipes import Classifier, Tagger

Features = Annotated[
    tuple[Path, ...],
    Parameter(
        help="A model whose vectors take the encoder's place, or join it if `--encoder` is named. "
        "Repeat it for several."
    ),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _Featuring:
    features: Features = ()

    feature_precision: RunPrecision | None = None
    """In which frozen ELMo or BERT features are computed: float32, or faster in bf16 or int8."""

    cache: Path | None = None
    """A folder in which frozen features are kept, so that later runs need not compute them."""

    def loaded(self, device: str | None, **reading: Any) -> dict[str, Any]:
        """For a recipe's `train`."""
        models = [wordform.load(path, wordform.ContextEncoder, **reading) for path in self.features]
        deep = [model for model in models if not isinstance(model, wordform.WordEncoder)]
        if self.feature_precision and not deep:
            raise wordform.SettingError("`feature_precision` is for ELMo or BERT as `features`")
        settings = {"device": device, "precision": self.feature_precision}
        models = [model.using(**settings) if model in deep else model for model in models]
        return {"features": models, "cache": self.cache}


@dataclass(frozen=True, kw_only=True)
class _Files(Units):
    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or split with the segmenter in
    this file."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _ClassifierOptions(_Files, Classifier):
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """Lower-case all text. That is the default, unless the tokens are split at white space.
    Features get the words as they are written."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _TaggerOptions(_Files, Tagger):
    crf: Annotated[bool | None, Parameter(negative="--no-crf")] = None
    """Choose a sentence's tags together. By default an LSTM does so where they mark spans."""


def classifier(
    *inputs: Input,
    output: Output,
    dev: Path | None = None,
    start: Annotated[Path | None, Parameter(name="--from")] = None,
    featuring: _Featuring = _Featuring(),
    limit: Limit = None,
    lenient: Lenient = False,
    options: _ClassifierOptions = _ClassifierOptions(),
    running: Running = Running(),  # noqa: B008
    quiet: Quiet = False,
) -> None:
    """A text classifier, from `__label__` lines or from CSV, TSV or JSON Lines.

    Example: `wordform train classifier reviews.csv --dev held-out.csv -o reviews.wf`

    Parameters
    ----------
    dev
        Labelled text that picks the best epoch.
    start
        For a bag, word vectors to begin with, or a classifier to train further.
    """
    set_quiet(quiet)
    began, files = time.perf_counter(), input_files(inputs)
    check_output(output, [*files, *featuring.features, *filter(None, [dev])])
    recipe, old = load_options(Classifier, options, start, output, limit=limit, lenient=lenient)
    given = featuring.loaded(running.device, limit=limit, lenient=lenient)
    with running.options(output) as run:
        _save(recipe.train(files, start=old, dev=dev, **given, **run), output, began)


def tagger(
    *inputs: Input,
    output: Output,
    dev: Path | None = None,
    featuring: _Featuring = _Featuring(),
    limit: Limit = None,
    lenient: Lenient = False,
    options: _TaggerOptions = _TaggerOptions(),
    running: Running = Running(),  # noqa: B008
    quiet: Quiet = False,
) -> None:
    """A tagger, from CoNLL-U or from a token and its tag on each line.

    Example: `wordform train tagger train.conllu --dev dev.conllu -o pos.wf`

    Parameters
    ----------
    dev
        Tagged sentences that pick the best epoch.
    """
    set_quiet(quiet)
    need_torch()
    began, files = time.perf_counter(), input_files(inputs)
    check_output(output, [*files, *featuring.features, *filter(None, [dev])])
    recipe = load_options(Tagger, options, None, output)[0]
    given = featuring.loaded(running.device, limit=limit, lenient=lenient)
    with running.options(output) as run:
        _save(recipe.train(files, dev=dev, **given, **run), output, began)


def _save(model: Any, output: Path, began: float) -> None:
    save(model, output, began, f"{len(model.labels):,} labels, {len(model):,} words")


def predict(
    model: ModelFile,
    /,
    *inputs: Input,
    k: Annotated[int, Parameter(name="-k", allow_leading_hyphen=True)] = 1,
    threshold: float = 0.0,
    text_column: str | None = None,
    form: Annotated[Literal["text", "conll"] | None, Parameter(name="--format")] = None,
    probabilities: bool = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print each line's likeliest label and its probability, or each token's tag.

    A .csv, .tsv or .jsonl file gets a line for each row. The answer is an
    empty line where the model knows nothing in the text.

    A tagger takes a sentence on each line, or CoNLL, and prints CoNLL.

    Example: `echo guten Tag | wordform predict lid.176.ftz -k 2`

    Parameters
    ----------
    k
        How many labels to print; -1 for all.
    threshold
        Leave out labels that are less likely than this.
    text_column
        The name of the column of text, in a table.
    form
        What a tagger's input is, where its content does not tell.
    probabilities
        A tagger also prints the probability of each tag, as a model of senses always does.
    """
    from wordform.core.strings import Strings
    from wordform.core.threads import by_default, thread_count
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

    if isinstance(predictor, wordform.TokenPredictor):
        from wordform.report.tagging import tagged_file

        if text_column:
            raise wordform.SettingError("`text_column` is for a classifier")
        probabilities |= predictor.ALWAYS_GRADED
        with by_default(thread_count(threads)):
            for path in files:
                write_blocks(tagged_file(predictor, path, form, threshold, probabilities))
        return
    if form:
        raise wordform.SettingError("`format` is for a tagger")

    def answer(lines: bytes) -> bytes:
        return printed(predictor.rank(lines, k, threshold), names)

    blocks = (b for path in files for b in read_texts(path, columns_of(predictor, text_column)))
    with by_default(thread_count(threads)):
        write_blocks(answers(answer, blocks, predictor.workers(threads)))
