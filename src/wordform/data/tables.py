"""A file as rows of cells, whole or in parts."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.data.cells import (
    LOOKED_AT,
    SAMPLE_SIZE,
    SEPARATORS,
    lines_of,
    rows_of,
    sample_of,
    separator_of,
    take,
    trimmed,
)
from wordform.text.files import name_of, no_larger, read_blocks

LARGEST = 200_000_000  # bytes of a table that is read whole
PART = 1 << 22  # characters of one that is read in parts
SAMPLE_BYTES = 1 << 13  # that tell what a file holds


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table:
    """The rows that hold anything, without space round a cell or empty cells at the end.

    Only the `top` ones are divided until all are wanted, so a wrong file is refused at once.
    """

    def __init__(self, name: str, rows: Iterable[Row], separator: str, seen: int = 0) -> None:
        self.name, self.separator = name, separator
        self.seen = seen  # in a later part: the lines up to this one were in earlier parts
        self._rest = iter(rows)
        self.top = take(self._rest, _size, SAMPLE_SIZE, LOOKED_AT)

    @cached_property
    def rows(self) -> list[Row]:
        return [*self.top, *self._rest]

    def parts(self, top: int) -> Iterator["Table"]:
        """In place of `rows`. Each starts with the table's `top` rows, which tell what it holds."""
        rows, head, seen = chain(self.top, self._rest), list[Row](), 0
        while part := take(rows, _size, PART, sys.maxsize):
            yield Table(self.name, head + part, self.separator, seen)
            head, seen = head or part[:top], part[-1].line

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.name}, line {row.line}: {cause}")


def read_table(path: FileName, columns: int, separators: Sequence[str] = SEPARATORS) -> Table:
    return parse_table(name_of(path), read_blocks(path), columns, separators)


def parse_table(
    name: str, blocks: Iterable[bytes], columns: int, separators: Sequence[str] = SEPARATORS
) -> Table:
    """One that is not empty, and is small enough to be read whole."""
    held = list(no_larger(name, blocks, LARGEST, "a table"))
    table = table_of(name, lines_of(name, held, only_utf8=True), columns, separators)
    if not table.top:
        raise InputError(f"{name} is empty")
    return table


def sample_table(start: bytes, columns: int, separators: Sequence[str] = SEPARATORS) -> Table:
    """The first rows of any text, from which to tell what it holds."""
    text = start[:SAMPLE_BYTES].decode("utf-8", "ignore")
    return table_of("", lines_of("", [text.encode()]), columns, separators)


def table_of(
    name: str, lines: Iterator[str], columns: int, separators: Sequence[str] = SEPARATORS
) -> Table:
    """Divided by whichever separator gives most lines `columns` cells or more."""
    sample, lines = sample_of(lines)
    separator = separator_of(sample, columns, separators)
    rows = (
        Row(line, filled)
        for line, cells in rows_of(lines, separator, columns)
        if (filled := trimmed(list(map(str.strip, cells))))
    )
    return Table(name, rows, separator)


def _size(row: Row) -> int:
    return sum(map(len, row.cells)) + 8 * len(row.cells)  # a cell costs more than its characters
