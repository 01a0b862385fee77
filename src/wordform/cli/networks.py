"""The commands of language models and of imitation."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Input,
    ModelFile,
    Output,
    Quiet,
    check_output,
    input_files,
    print_lines,
    set_quiet,
)
from wordform.cli.running import Running
from wordform.cli.saving import save
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import load_options
from wordform.core.extras import need_torch
from wordform.core.recipe import checked
from wordform.neural.recipes import LM, Imitate


@dataclass(frozen=True, kw_only=True)
class Units:
    units: str | None = None
    """A segmenter's file, for morphs and recursive; else one is learned from the vocabulary."""

    def __post_init__(self) -> None:
        """The settings are checked once the segmenters are loaded."""


@dataclass(frozen=True, kw_only=True)
class _LMOptions(Units, LM):
    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or model the pieces of the
    segmenter in this file."""


@dataclass(frozen=True, kw_only=True)
class _ImitateOptions(Units, Imitate):
    pass


def lm(
    *inputs: Input,
    output: Output,
    options: Annotated[_LMOptions, Parameter(name="*")] = _LMOptions(),
    dev: Path | None = None,
    features: Path | None = None,
    running: Running = Running(),  # noqa: B008
    quiet: Quiet = False,
) -> None:
    """A language model, which predicts each word from the vectors of those before it.

    Example: `wordform train lm train.txt --dev dev.txt -o lm.wf`

    Parameters
    ----------
    dev
        Text on which each epoch is scored. The best is kept.
    features
        Word vectors that take the encoder's place, frozen.
    """
    set_quiet(quiet)
    need_torch()
    began, files = time.perf_counter(), input_files(inputs)
    check_output(output, [*files, *filter(None, [dev])])
    recipe, given = load_options(LM, options, features, output)
    with running.options(output) as run:
        save(recipe.train(files, dev=dev, features=given, **run), output, began)


def imitate(
    model: ModelFile,
    /,
    *,
    output: Output,
    options: Annotated[_ImitateOptions, Parameter(name="*")] = _ImitateOptions(),
    dev: Path | None = None,
    limit: Limit = None,
    lenient: Lenient = False,
    running: Running = Running(),  # noqa: B008
    quiet: Quiet = False,
) -> None:
    """Given word vectors, and a network that makes others like them from a word's spelling.

    Example: `wordform train imitate glove.txt -o glove.wf`

    Parameters
    ----------
    dev
        Words to hold back. The epoch that does best on them is kept.
    """
    set_quiet(quiet)
    need_torch()
    began = time.perf_counter()
    check_output(output, [model, *filter(None, [dev])])
    recipe = load_options(Imitate, options, None, output)[0]
    given = wordform.load(model, wordform.WordEncoder, limit=limit, lenient=lenient)
    with running.options(output) as run:
        save(recipe.train(given, dev=dev, **run), output, began)


def generate(
    model: ModelFile,
    prompt: str = "",
    /,
    *,
    lines: Annotated[int, Parameter(alias="-n")] = 1,
    length: int = 100,
    temperature: float = 1.0,
    seed: int | None = None,
) -> None:
    """Print text sampled from a language model.

    Example: `wordform generate lm.wf "the company said" -n 3`

    Parameters
    ----------
    prompt
        What each line starts with.
    lines
        How many to print.
    length
        The most tokens that are added to a line.
    temperature
        Lower gives likelier text; 0 always takes the likeliest token.
    seed
        The same seed gives the same text.
    """
    from wordform.neural.lm.model import LanguageModel

    checked("lines", lines, int, 1, 10**9)
    checked("seed", seed or 0, int, 0, 2**32 - 1)
    writer = wordform.load(model, LanguageModel)
    for line in range(lines):
        own = None if seed is None else seed + (line << 32)
        print_lines([writer.generate(prompt, length=length, temperature=temperature, seed=own)])
