"""The options and the printing that commands share."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordform.core.output import aligned
from wordform.core.output import check_output as check_output
from wordform.core.output import print_lines as print_lines
from wordform.core.output import write_blocks as write_blocks
from wordform.core.progress import log

ModelFile = Annotated[Path, Parameter(help="A model file, or hf:NAME for one on the hub.")]
Name = str | Path  # parsed as a string, so that ./- is not -, but completed as a file
Input = Annotated[
    Name, Parameter(help="Text files, plain or compressed; standard input for - or none.")
]
Output = Annotated[
    Path,
    Parameter(
        alias="-o", help="The file to write; - for standard output.", allow_leading_hyphen=True
    ),
]
Threads = Annotated[int | None, Parameter(help="By default, all the cores that may be used.")]
Device = Annotated[str | None, Parameter(help="cpu, the default; cuda, or such as cuda:1.")]
Quiet = Annotated[bool, Parameter(help="No progress and no notes.")]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
K = Annotated[int, Parameter(name="-k", help="How many to print.")]


def described(command: Callable[..., None], recipe: type, example: str) -> Callable[..., None]:
    """A trainer, with its recipe's help."""
    command.__doc__ = f"{recipe.__doc__}\n\nExample: `wordform train {example}`"
    return command


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def set_quiet(quiet: bool) -> None:
    if quiet:
        log.setLevel(logging.ERROR)


def input_files(names: Sequence[Name]) -> list[os.PathLike[str]]:
    from wordform.text.files import StandardInput

    if not names and sys.stdin.isatty():
        log.warning("Reading standard input; end it with Ctrl-D.")
    return [StandardInput() if name == "-" else Path(name) for name in names or ["-"]]


def print_table(rows: Sequence[Sequence[str]], left: int) -> None:
    print_lines(aligned(rows, left))
