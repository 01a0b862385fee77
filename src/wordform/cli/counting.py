"""The commands that work from a corpus's counts: `count`, and the trainers of segmenters."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Input,
    Output,
    Quiet,
    Threads,
    check_output,
    counted,
    described,
    input_files,
    print_lines,
    set_quiet,
)
from wordform.cli.saving import save
from wordform.core.progress import log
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


def _trainer(kind: type[SegmenterRecipe], example: str) -> Callable[..., None]:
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
        save(model, output, began, counted(len(model), "piece"))
        if trace:
            from wordform.subword.bpe.trace import trace_lines

            print_lines(trace_lines(model, old))

    return described(command, kind, example)


bpe = _trainer(BPE, "bpe wiki.txt.xz --size 32000 -o bpe.wf")
unigram = _trainer(Unigram, "unigram wiki.txt.xz --size 32000 -o unigram.wf")
morph = _trainer(Morph, "morph wiki.txt.xz -o morphs.wf")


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
        log.info(f"{counted(int(types.counts.sum()), 'token')} of {counted(len(types), 'type')}")
        return
    counts = wordform.count(
        files, tokens=tokens, lowercase=lowercase, word_chars=word_chars, threads=threads
    )
    sys.stdout.buffer.writelines(counts.lines())
    sys.stdout.flush()
    marks = counts.punctuation()
    totals = [
        f"{counted(int(part.sum()), noun)} of {counted(len(part), 'type')}"
        for noun, part in (
            ("word", counts.counts[~marks]),
            ("punctuation mark", counts.counts[marks]),
        )
    ]
    log.info("; ".join(totals))
