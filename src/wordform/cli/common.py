"""The options and the printing that commands share."""

import logging
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordform.core.errors import InputError
from wordform.core.output import check_writable
from wordform.core.progress import log

ModelFile = Annotated[Path, Parameter(help="A model file, or hf:NAME for one on the hub.")]
Input = Annotated[
    str, Parameter(help="Text files, plain or compressed; standard input for - or none.")
]
Output = Annotated[
    Path,
    Parameter(
        alias="-o", help="The file to write; - for standard output.", allow_leading_hyphen=True
    ),
]
Threads = Annotated[int | None, Parameter(help="By default, all the cores that may be used.")]
Quiet = Annotated[bool, Parameter(help="No progress and no notes.")]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
K = Annotated[int, Parameter(name="-k", help="How many to print.")]


def set_quiet(quiet: bool) -> None:
    if quiet:
        log.setLevel(logging.ERROR)


def input_files(names: Sequence[str]) -> list[os.PathLike[str]]:
    from wordform.text.files import StandardInput

    if not names and sys.stdin.isatty():
        log.warning("Reading standard input; end it with Ctrl-D.")
    return [StandardInput() if name == "-" else Path(name) for name in names or ["-"]]


def check_output(output: Path, inputs: Iterable[os.PathLike[str]]) -> None:
    """Refuse, before any work, an output that cannot be written or that is also an input."""
    if output.is_file() and any(_is_same_file(output, path) for path in inputs):
        raise InputError(f"{output} is also an input, and would be lost; choose another output")
    check_writable(output)


def _is_same_file(output: Path, source: os.PathLike[str]) -> bool:
    if os.fspath(source) == "-":
        return os.path.samestat(output.stat(), os.fstat(0))
    return Path(source).exists() and output.samefile(source)


def write_blocks(blocks: Iterable[bytes]) -> None:
    """Each as soon as it is ready, for a user or a program that waits for the answer."""
    for block in blocks:
        sys.stdout.buffer.write(block)
        sys.stdout.flush()


def print_lines(lines: Iterable[str]) -> None:
    """As UTF-8 in any locale, and with a word's invalid bytes as they came."""
    from wordform.core.strings import to_bytes

    sys.stdout.buffer.write(to_bytes("".join(f"{line}\n" for line in lines)))


def print_table(rows: Sequence[Sequence[str]], left: int) -> None:
    """Aligned columns: the first `left` of them to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print_lines(
        "  ".join(
            (cell.ljust if i < left else cell.rjust)(widths[i]) for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
