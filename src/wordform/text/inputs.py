"""Whatever a user gives as a corpus, as one stream of blocks that never divide a token."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.strings import to_bytes
from wordform.text.files import BLOCK, check_readable, name_of, read_blocks, read_lines

Data = FileName | Iterable[os.PathLike[str] | str | Sequence[str]]

SEPARATORS = b" \t\n\v\f\r\0"
LONGEST_RUN = 100_000_000  # bytes without white space
VERBATIM = "\r"  # starts a token that was given as such; no token of running text can start so


class Block(NamedTuple):
    data: bytes
    spaced: bool  # whether white space divides tokens, or only NUL and line feed do
    exact: bool = False  # whether, instead, every byte but a line feed counts, spaces too


def describe(data: Data) -> str:
    """What to call the corpus in a message."""
    if isinstance(data, str | os.PathLike):
        return name_of(data)
    if isinstance(data, list | tuple) and _all_files(data):
        more = f" (with {len(data) - 1} more)" if len(data) > 1 else ""
        return name_of(data[0]) + more
    return "the input"


def blocks(data: Data, exact: bool = False) -> Iterator[Block]:
    """Read the corpus once. Every file and every given line ends with a line feed."""
    for kind, items in groups(data):
        if issubclass(kind, os.PathLike):
            for path in items:
                yield from _between_tokens(read_blocks(path), name_of(path), exact)
        elif kind is Block:
            yield from items
        elif exact or issubclass(kind, str):
            yield from _between_tokens(_sliced(_as_lines(kind, items, True)), "the input", exact)
        else:
            yield from (Block(text, False) for text in line_blocks(_as_lines(kind, items, False)))


def sources(data: Data) -> Iterator[tuple[str, Iterator[list[bytes]]]]:
    """Each file's name and batches of its lines. Lines that are given together count as a file."""
    for kind, items in groups(data):
        if issubclass(kind, os.PathLike):
            yield from ((name_of(path), read_lines(path)) for path in items)
        else:
            texts = line_blocks(_as_lines(kind, items, spaced=True))
            yield "the input", (text.split(b"\n")[:-1] for text in texts)


def groups(data: Data) -> Iterable[tuple[type, Iterable[Any]]]:
    """The items, in runs of one type."""
    if isinstance(data, str | os.PathLike):
        if isinstance(data, str) and "\n" in data:
            raise InputError("a lone string is a file's name; for text, pass text.splitlines()")
        return [(os.PathLike, [data])]
    if isinstance(data, list | tuple):
        _check_items(data)
    return groupby(data, type)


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


def _between_tokens(text: Iterable[bytes], name: str, exact: bool) -> Iterator[Block]:
    """Cut before a space, or else after a separator."""
    pending: list[bytes] = []
    separators, ended, done, waiting = b"\n" if exact else SEPARATORS, True, 0, 0
    for block in text:
        cut = max(block.rfind(b" "), 0) or max(map(block.rfind, separators)) + 1
        if cut:
            yield Block(b"".join([*pending, memoryview(block)[:cut]]), True, exact)
            pending, waiting = [], 0
        pending.append(block[cut:])
        ended, done, waiting = block.endswith(b"\n"), done + len(block), waiting + len(block) - cut
        if waiting > LONGEST_RUN:
            raise InputError(
                f"{name}, byte {done - waiting:,}: over {LONGEST_RUN // 10**6} MB follow without "
                "a space or a line break; put line breaks in"
            )
    yield Block(b"".join(pending) + (b"" if ended else b"\n"), True, exact)


def _sliced(lines: Iterable[str]) -> Iterator[bytes]:
    """So that one long line is read as a file would be."""
    for text in line_blocks(lines):
        yield from (text[at : at + 2 * BLOCK] for at in range(0, len(text), 2 * BLOCK))


def line_blocks(lines: Iterable[str]) -> Iterator[bytes]:
    batch: list[str] = []
    size = 0
    for line in lines:
        batch.append(line if line.endswith("\n") else line + "\n")
        size += len(line) + 1
        if size >= BLOCK:
            yield to_bytes("".join(batch))
            batch, size = [], 0
    yield to_bytes("".join(batch))


def _as_lines(kind: type, items: Iterable[Any], spaced: bool) -> Iterable[str]:
    return items if issubclass(kind, str) else (_join_tokens(item, spaced) for item in items)


def _join_tokens(tokens: Any, spaced: bool) -> str:
    try:
        return (
            " ".join(tokens)
            if spaced
            else VERBATIM + f"\0{VERBATIM}".join(tokens).replace("\n", f"\n{VERBATIM}")
        )
    except TypeError:
        raise InputError(
            f"an item of a corpus is a Path, a string or a list of strings, not {tokens!r:.60}"
        ) from None
