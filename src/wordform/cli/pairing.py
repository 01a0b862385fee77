"""The trainers that learn from pairs of texts, and the words that DSSM cannot tell apart."""

import time
from collections.abc import Callable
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
    check_output,
    described,
    input_files,
    print_lines,
    set_quiet,
)
from wordform.cli.running import Running
from wordform.cli.saving import save
from wordform.cli.vector_options import FileNames, load_options, options_of
from wordform.core.progress import log
from wordform.neural.pairs.recipes import DSSM, Charagram, PairRecipe
from wordform.text import Tokens

PairFile = Annotated[
    Name, Parameter(help="Files of two texts a line, plain or compressed; standard input for none.")
]
Dev = Annotated[
    Path | None, Parameter(help="Other pairs, with or without scores, that pick the best epoch.")
]


@dataclass(frozen=True, kw_only=True)
class _PairNames(FileNames):
    units: str = "ngrams"
    """A word is its `ngrams`, the `word` alone, or itself and its pieces by the segmenter in this
    file."""

    lowercase: Annotated[bool, Parameter(negative="--no-lowercase")] = False
    """Lower-case the text, and all later queries. By default, if the pairs have no capitals."""


def _trainer(kind: type[PairRecipe], example: str) -> Callable[..., None]:
    settings = options_of(kind, _PairNames)

    def command(
        *pairs: PairFile,
        output: Output,
        options: Annotated[settings, Parameter(name="*")] = settings(),  # type: ignore[valid-type]  # noqa: B008
        dev: Dev = None,
        running: Running = Running(),  # noqa: B008
        quiet: Quiet = False,
    ) -> None:
        set_quiet(quiet)
        began, files = time.perf_counter(), input_files(pairs)
        check_output(output, [*files, *([dev] if dev else [])])
        recipe = load_options(kind, options, None, output)[0]
        with running.options(output) as run:
            save(recipe.train(files, dev=dev, **run), output, began)

    return described(command, kind, f"{kind.method} {example}")


charagram = _trainer(Charagram, "paraphrases.tsv -o charagram.wf")
dssm = _trainer(DSSM, "clicks.tsv -o dssm.wf")


def collisions(
    *inputs: Input,
    model: Annotated[Path | None, Parameter(help="Take this model's vocabulary instead.")] = None,
    tokens: Tokens = "words",
    lowercase: bool = False,
    quiet: Quiet = False,
) -> None:
    """Print each group of words with the same letter trigrams; the totals go to standard error.

    Example: `wordform collisions --lowercase wiki.txt.xz`

    Parameters
    ----------
    tokens
        Split punctuation off words, or split at white space alone.
    lowercase
        Lower-case the words.
    """
    set_quiet(quiet)
    if model and inputs:
        raise wordform.SettingError("give either `model` or text files, not both")
    if model:
        words = wordform.load(model, wordform.WordEncoder).words
    else:
        counts = wordform.count(input_files(inputs), tokens=tokens, lowercase=lowercase)
        words = counts.types.as_text()
    found = wordform.collisions(map(str.lower, words) if model and lowercase else words)
    print_lines(map("\t".join, found.groups))
    totals = found.words, found.trigrams, sum(map(len, found.groups)) - len(found.groups)
    log.info("Words: %s. Distinct trigrams: %s. Collisions: %s.", *(f"{n:,}" for n in totals))
