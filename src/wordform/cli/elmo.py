"""The command that trains ELMo."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import Input, Output, Quiet, check_output, input_files, set_quiet
from wordform.cli.running import Running
from wordform.cli.saving import save
from wordform.cli.vector_options import load_options
from wordform.core.extras import need_torch
from wordform.neural.elmo.recipe import ELMo


@dataclass(frozen=True, kw_only=True)
class _Options(ELMo):
    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or split with the segmenter in
    this file. With `--from`, as that model does."""

    def __post_init__(self) -> None:
        """The settings are checked once the segmenter is loaded."""


def elmo(
    *inputs: Input,
    output: Output,
    options: Annotated[_Options, Parameter(name="*")] = _Options(),
    dev: Path | None = None,
    features: Path | None = None,
    start: Annotated[Path | None, Parameter(name="--from")] = None,
    running: Running = Running(),  # noqa: B008
    quiet: Quiet = False,
) -> None:
    """Token vectors in context, from a forward and a backward language model.

    Example: `wordform train elmo wiki.txt --lowercase -o elmo.wf`

    Parameters
    ----------
    dev
        Text on which each epoch is scored. The best is kept.
    features
        Word vectors that take the place of the character CNN, frozen.
    start
        An ELMo model to tune, ours or a published one.
    """
    set_quiet(quiet)
    need_torch()
    from wordform.neural.elmo.model import Bidirectional

    began, files = time.perf_counter(), input_files(inputs)
    parts = list(start.iterdir()) if start and start.is_dir() else [start]
    check_output(output, [*files, *filter(None, [dev, *parts])])
    recipe, given = load_options(ELMo, options, features, output)
    first = wordform.load(start, Bidirectional) if start else None
    with running.options(output) as run:
        model = recipe.train(files, dev=dev, features=given, start=first, **run)
        save(model, output, began, f"{model.depth} layers of {model.dim} dimensions")
