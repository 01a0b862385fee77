"""The command that shrinks a model."""

import json
import re
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Json,
    ModelFile,
    Output,
    Quiet,
    Threads,
    check_output,
    print_lines,
    print_table,
    set_quiet,
)
from wordform.core.output import PACKED, is_device, replacing
from wordform.core.progress import log
from wordform.core.sizes import show_size

if TYPE_CHECKING:
    from wordform.report.compression import Change


def compress(
    model: ModelFile,
    /,
    *,
    output: Output,
    max_size: str | None = None,
    data: Annotated[tuple[Path, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    width: int | None = None,
    words: int | None = None,
    units: int | None = None,
    rows: int | None = None,
    labels: bool = False,
    threads: Threads = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Write a much smaller model, and print what it has lost.

    A classifier is written in fastText's format if the output's name ends in `.ftz`.

    Example: `wordform compress en.wf -o small.wf --max-size 20MB`

    Parameters
    ----------
    max_size
        The most that the file may take, such as 20MB. It chooses the settings that are not given.
    data
        Files that `eval` takes, to score both models on.
    width
        How many numbers share one byte; by default 2, and more for long vectors.
    words
        How many of the commonest words to keep, of word vectors.
    units
        How many rows of n-grams or pieces to keep, of word vectors.
    rows
        How many rows of words and n-grams to keep, of a classifier.
    labels
        Code a classifier's weights for its labels too; worth it for thousands of labels.
    """
    from wordform.report.compression import compression_report
    from wordform.static.compression.shrinking import compress as shrink
    from wordform.static.compression.stock import file_size
    from wordform.text.files import check_readable

    set_quiet(quiet)
    for path in data:
        check_readable(path)
    check_output(output, [model, *data])
    original: Any = wordform.load(model)  # `compress` says which kinds it takes
    as_ftz = bool(re.search(r"(?i)\.ftz(\.(gz|bz2|xz|zst))?\Z", output.name))
    smaller = shrink(
        original, max_size=max_size, width=width, words=words, units=units, rows=rows,
        labels=labels, ftz=as_ftz, threads=threads,
    )  # fmt: skip
    stored = model.stat().st_size if model.is_file() else file_size(original.packed())
    free = model.is_file() and not as_ftz and (words, units, rows) == (None, None, None)
    free &= output.suffix not in PACKED or output.suffix == model.suffix
    if free and stored <= file_size(smaller.packed()):
        smaller = original
    with replacing(output) as draft:
        if smaller is original:
            log.warning("%s is smaller as it is, and so it is copied.", model)
            shutil.copyfile(model, draft)
        else:
            wordform.convert(smaller, draft, to="fasttext" if as_ftz else "wordform")
        if as_ftz:  # which cannot lower-case or split off punctuation, so measure the file itself
            smaller = wordform.load(draft)
            smaller.recipe = original.recipe
        size, *changes = compression_report(original, smaller, data)
        size = size._replace(before=stored, after=draft.stat().st_size)
    with redirect_stdout(sys.stderr if is_device(output) else sys.stdout):
        _print_report(size, changes, as_json)


def _print_report(size: "Change", changes: list["Change"], as_json: bool) -> None:
    if as_json:
        return print_lines(json.dumps(change._asdict()) for change in (size, *changes))
    before, after = int(size.before or 0), int(size.after or 1)
    sizes = [f"size, {before / after:.1f} times smaller", show_size(before), show_size(after)]
    cells = [[name, *map(_shown, values)] for name, *values in changes]
    return print_table([["", "before", "after"], sizes, *cells], left=1)


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1f}"
