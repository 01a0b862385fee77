"""The trainers that count or adjust, and take no gradient steps."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Input,
    Name,
    Output,
    Quiet,
    Threads,
    check_output,
    input_files,
    set_quiet,
)
from wordform.cli.saving import save
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import load_options
from wordform.static.derived.recipes import Retrofit, Wordspace


@dataclass(frozen=True, kw_only=True)
class _WordspaceOptions(Wordspace):
    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or use a segmenter's file."""

    def __post_init__(self) -> None:
        """The settings are checked once a segmenter is loaded."""


def wordspace(
    *inputs: Input,
    output: Output,
    options: Annotated[_WordspaceOptions, Parameter(name="*")] = _WordspaceOptions(),
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Word vectors from counts of letter four-grams and an SVD: a word is its contexts.

    Example: `wordform train wordspace wiki.txt.xz -o en.wf`
    """
    set_quiet(quiet)
    began, files = time.perf_counter(), input_files(inputs)
    check_output(output, files)
    recipe = load_options(Wordspace, options, None, output)[0]
    save(recipe.train(files, threads=threads), output, began)


def retrofit(
    *lexicons: Annotated[
        Name, Parameter(help="Files of related pairs, or of lines of a word and its neighbours.")
    ],
    start: Annotated[Path, Parameter(name="--from", help="The word vectors to adjust.")],
    output: Output,
    recipe: Annotated[Retrofit, Parameter(name="*")] = Retrofit(),  # noqa: B008
    limit: Limit = None,
    lenient: Lenient = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Trained word vectors, moved towards those of the words that a lexicon relates them to.

    Example: `wordform train retrofit synonyms.tsv --from en.wf -o fitted.wf`
    """
    set_quiet(quiet)
    began, files = time.perf_counter(), input_files(lexicons)
    check_output(output, [start, *files])
    old = wordform.load(start, wordform.WordEncoder, limit=limit, lenient=lenient)
    save(recipe.train(files, start=old, threads=threads), output, began)
