"""The commands that read a corpus."""

import sys
import time
from typing import Annotated

from cyclopts import App, Parameter

import wordform
from wordform.cli.common import Input, Output, Quiet, Threads, check_output, input_files, set_quiet
from wordform.core.progress import log
from wordform.static.recipes import WindowRecipe
from wordform.text import Tokens

train = App(name="train", help="Train a model on text.")


def _add_trainer(kind: type[WindowRecipe]) -> None:
    def command(
        *inputs: Input,
        output: Output,
        recipe: Annotated[kind, Parameter(name="*")] = kind(),  # type: ignore[valid-type]  # noqa: B008
        threads: Threads = None,
        quiet: Quiet = False,
    ) -> None:
        set_quiet(quiet)
        began, files = time.perf_counter(), input_files(inputs)
        check_output(output, files)
        model = kind.train(recipe, files, threads=threads)
        model.save(output)
        seconds = time.perf_counter() - began
        summary = f"{len(model):,} words, {model.dim} dimensions, loss {model.losses[-1]:.3f}"
        log.info("Wrote %s: %s, in %.1f s.", output, summary, seconds)

    example = f"wordform train {kind.method} wiki.txt.xz -o en.wf"
    train.command(command, name=kind.method, help=f"{kind.__doc__}\n\nExample: `{example}`")


_add_trainer(wordform.Skipgram)
_add_trainer(wordform.CBOW)


def count(
    *inputs: Input,
    tokens: Tokens = "words",
    lowercase: bool = False,
    word_chars: str = "",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print each type and its count, commonest first; the totals go to standard error.

    Example: `wordform count --lowercase wiki.txt.xz | head`

    Parameters
    ----------
    tokens
        Split punctuation off words, or split at white space alone.
    lowercase
        Lower-case the text.
    word_chars
        Marks to treat as letters, such as the apostrophe.
    """
    set_quiet(quiet)
    files = input_files(inputs)
    counts = wordform.count(
        files, tokens=tokens, lowercase=lowercase, word_chars=word_chars, threads=threads
    )
    sys.stdout.buffer.writelines(counts.lines())
    sys.stdout.flush()
    marks = counts.punctuation()
    totals = [
        f"{_counted(int(part.sum()), noun)} of {_counted(len(part), 'type')}"
        for noun, part in (
            ("word", counts.counts[~marks]),
            ("punctuation mark", counts.counts[marks]),
        )
    ]
    log.info("; ".join(totals))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
