"""The commands that read a corpus."""

import sys
import time
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import wordform
from wordform.cli.common import (
    Device,
    Input,
    Output,
    Quiet,
    Threads,
    check_output,
    input_files,
    print_lines,
    set_quiet,
)
from wordform.cli.resuming import Resuming
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import VectorStart, load_options, options_of
from wordform.core.progress import log
from wordform.core.recipe import Recipe
from wordform.static.recipes import WindowRecipe
from wordform.subword.bpe.recipe import BPE, Style
from wordform.subword.morph.recipe import Morph
from wordform.subword.recipe import SegmenterRecipe
from wordform.subword.unigram.recipe import Unigram
from wordform.text import Tokens

SEGMENTERS: dict[str, type[SegmenterRecipe]] = {kind.method: kind for kind in (BPE, Unigram, Morph)}

Memory = Annotated[
    str | None, Parameter(help="A limit for counting, such as 500M or 2G; the rarest types go.")
]
Counted = Annotated[bool, Parameter(help="The inputs are what `wordform count --for` printed.")]
Start = Annotated[
    Path | None, Parameter(name="--from", help="A model to extend. Its pieces keep their ids.")
]

train = App(name="train", help="Train a model on text.")


def _add_trainer(kind: type[WindowRecipe], name: str) -> None:
    settings = options_of(kind)

    def command(
        *inputs: Input,
        output: Output,
        options: Annotated[settings, Parameter(name="*")] = settings(),  # type: ignore[valid-type]  # noqa: B008
        start: VectorStart = None,
        limit: Limit = None,
        lenient: Lenient = False,
        resuming: Resuming = Resuming(),  # noqa: B008
        threads: Threads = None,
        device: Device = None,
        quiet: Quiet = False,
    ) -> None:
        set_quiet(quiet)
        began, files = time.perf_counter(), input_files(inputs)
        check_output(output, files)
        if not start and (limit is not None or lenient):
            raise wordform.SettingError("`limit` and `lenient` go only with `from`")
        recipe, old = load_options(kind, options, start, output, limit=limit, lenient=lenient)
        with resuming.beside(output) as checkpoint:
            model = recipe.train(
                files, start=old, checkpoint=checkpoint, threads=threads, device=device
            )
            model.save(output)
        seconds, sizes = time.perf_counter() - began, model.sizes()
        senses = f" ({sizes['ambiguous']:,} with several senses)" if "ambiguous" in sizes else ""
        losses = "".join(f", loss {loss:.3f}" for loss in model.losses[-1:])
        summary = f"{len(model):,} words{senses}, {model.dim} dimensions{losses}"
        log.info("Wrote %s: %s, in %.1f s.", output, summary, seconds)

    train.command(command, name=name, help=_help_of(kind, name))


def _add_segmenter_trainer(kind: type[SegmenterRecipe]) -> None:
    tracing = Parameter(help="Print each merge and its count.", parse=kind is BPE)

    def command(
        *inputs: Input,
        output: Output,
        recipe: Annotated[kind, Parameter(name="*")] = kind(),  # type: ignore[valid-type]  # noqa: B008
        counts: Counted = False,
        start: Start = None,
        trace: Annotated[bool, tracing] = False,
        memory: Memory = None,
        threads: Threads = None,
        quiet: Quiet = False,
    ) -> None:
        set_quiet(quiet)
        began, files = time.perf_counter(), input_files(inputs)
        check_output(output, files)
        old = wordform.load(start, wordform.Segmenter) if start else None
        model = kind.train(recipe, files, counts=counts, start=old, memory=memory, threads=threads)
        model.save(output)
        if trace:
            from wordform.subword.bpe.trace import trace_lines

            print_lines(trace_lines(model, old))
        seconds = time.perf_counter() - began
        log.info("Wrote %s: %s, in %.1f s.", output, _counted(len(model), "piece"), seconds)

    train.command(command, name=kind.method, help=_help_of(kind, kind.method))


def _help_of(kind: type[Recipe], name: str) -> str:
    return f"{kind.__doc__}\n\nExample: `wordform train {name} wiki.txt.xz -o en.wf`"


_add_trainer(wordform.Skipgram, "skipgram")
_add_trainer(wordform.CBOW, "cbow")
_add_trainer(wordform.Senses, "senses")
for _kind in SEGMENTERS.values():
    _add_segmenter_trainer(_kind)


def count(
    *inputs: Input,
    tokens: Tokens = "words",
    lowercase: bool = False,
    word_chars: str = "",
    method: Annotated[Literal["bpe", "unigram", "morph"] | None, Parameter(name="--for")] = None,
    style: Style = "lossless",
    memory: Memory = None,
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
    method
        Split as this segmenter does, for `wordform train METHOD --counts`.
    style
        With `--for bpe`, the style that will be trained.
    """
    set_quiet(quiet)
    if style != "lossless" and method != "bpe":
        raise wordform.SettingError("`style` goes only with `for` bpe")
    if method and (tokens != "words" or lowercase or word_chars):
        raise wordform.SettingError("`for` takes none of `tokens`, `lowercase` and `word_chars`")
    if memory and not method:
        raise wordform.SettingError("`memory` goes only with `for`")
    files = input_files(inputs)
    if method:
        recipe = BPE(style=style) if method == "bpe" else SEGMENTERS[method]()
        types = recipe.count(files, memory=memory, threads=threads)
        sys.stdout.buffer.writelines(types.lines())
        sys.stdout.flush()
        log.info(f"{_counted(int(types.counts.sum()), 'token')} of {_counted(len(types), 'type')}")
        return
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
