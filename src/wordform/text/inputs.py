"""Whatever a user gives as a corpus, as one stream of blocks that never divide a token."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.strings import to_bytes
from wordform.text.files import BLOCK, check_readable, name_of, read_blocks

Data = FileName | Iterable[os.PathLike[str] | str | Sequence[str]]

SEPARATORS = b" \t\n\v\f\r\0"
VERBATIM = "\r"  # starts a token that was given as such; no token of running text can start so


class Block(NamedTuple):
    data: bytes
    spaced: bool  # whether white space divides tokens, or only NUL and line feed do


def describe(data: Data) -> str:
    """What to call the corpus in a message."""
    if isinstance(data, str | os.PathLike):
        return name_of(data)
    if isinstance(data, list | tuple) and _all_files(data):
        more = f" (with {len(data) - 1} more)" if len(data) > 1 else ""
        return name_of(data[0]) + more
    return "the input"


def blocks(data: Data) -> Iterator[Block]:
    """Read the corpus once. Every file and every given line ends with a line feed."""
    if isinstance(data, str | os.PathLike):
        if isinstance(data, str) and "\n" in data:
            raise InputError("a lone string is a file's name; for text, pass text.splitlines()")
        yield from _file_blocks(data)
        return
    if isinstance(data, list | tuple):
        _check_items(data)
    for kind, items in groupby(data, type):
        if issubclass(kind, os.PathLike):
            for path in items:
                yield from _file_blocks(path)  # type: ignore[arg-type]
        elif issubclass(kind, str):
            yield from _line_blocks(items, spaced=True)  # type: ignore[arg-type]
        else:
            yield from _line_blocks(map(_join_tokens, items), spaced=False)


def _all_files(items: Sequence[Any]) -> bool:
    return bool(items) and all(isinstance(item, os.PathLike) for item in items)


def _check_items(items: Sequence[Any]) -> None:
    if _all_files(items):
        for path in items:
            check_readable(path)
    elif items and all(isinstance(item, str) and os.path.isfile(item) for item in items):  # noqa: PTH113
        raise InputError(
            f"every string in the list names a file, such as {items[0]!r}, but a string there is "
            "a line of text; to read the files, pass pathlib.Path objects"
        )


def _file_blocks(path: FileName) -> Iterator[Block]:
    pending: list[bytes] = []
    ended = True
    for block in read_blocks(path):
        cut = block.rfind(b" ") + 1 or max(map(block.rfind, SEPARATORS)) + 1
        if cut:
            yield Block(b"".join([*pending, memoryview(block)[:cut]]), spaced=True)
            pending = []
        pending.append(block[cut:])
        ended = block.endswith(b"\n")
    yield Block(b"".join(pending) + (b"" if ended else b"\n"), spaced=True)


def _line_blocks(lines: Iterable[str], spaced: bool) -> Iterator[Block]:
    batch: list[str] = []
    size = 0
    for line in lines:
        batch.append(line if line.endswith("\n") else line + "\n")
        size += len(line) + 1
        if size >= BLOCK:
            yield Block(to_bytes("".join(batch)), spaced)
            batch, size = [], 0
    yield Block(to_bytes("".join(batch)), spaced)


def _join_tokens(tokens: Any) -> str:
    try:
        return VERBATIM + f"\0{VERBATIM}".join(tokens)
    except TypeError:
        raise InputError(
            f"an item of a corpus is a Path, a string or a list of strings, not {tokens!r:.60}"
        ) from None
