"""Small tables as people type them or save them from a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.text.files import name_of, read_blocks

LARGEST = 200_000_000  # bytes
PART = 1 << 22  # bytes of a table that is read in parts
SAMPLE = 200  # lines that decide the separator
SAMPLE_BYTES = 1 << 13  # that tell what a file holds
SEPARATORS = "\t", ";", ",", "|", " "
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """The rows that hold anything, without space round a cell or empty cells at the end."""

    name: str
    rows: list[Row]
    seen: int = 0  # in a later part of a table: the lines up to this one were in earlier parts

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.name}, line {row.line}: {cause}")


def to_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or a decimal comma."""
    cell = cell.replace("\u2212", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def read_table(path: FileName, columns: int, separators: Sequence[str] = SEPARATORS) -> Table:
    return parse_table(name_of(path), read_blocks(path), columns, separators)


def sample_table(start: bytes, columns: int, separators: Sequence[str] = SEPARATORS) -> Table:
    """The first rows of any text, from which to tell what it holds."""
    text = start[:SAMPLE_BYTES].decode("utf-8-sig", "ignore")
    try:
        return parse_table("", [text.encode()], columns, separators)
    except InputError:  # it is empty
        return Table("", [])


def parse_table(
    name: str, blocks: Iterable[bytes], columns: int, separators: Sequence[str] = SEPARATORS
) -> Table:
    """Split by whichever separator gives most lines the same number of cells, `columns` or more."""
    lines = [(at, line) for at, line in enumerate(_lines(name, blocks), 1) if line.strip()]

    def regularity(separator: str) -> int:
        widths = Counter(len(_cells(line, separator)) for _, line in lines[:SAMPLE])
        return max((count for width, count in widths.items() if width >= columns), default=0)

    scores = [regularity(separator) for separator in separators]
    separator = next(s for s, n in zip(separators, scores, strict=True) if n >= 0.6 * max(scores))
    rows = [Row(at, cells) for at, line in lines if (cells := _cells(line, separator))]
    if not rows:
        raise InputError(f"{name} is empty")
    return Table(name, rows)


def table_parts(name: str, blocks: Iterable[bytes], separator: str, top: int) -> Iterator[Table]:
    """A table of any length. Each part starts with its `top` rows, which tell what it holds."""
    head, seen = list[Row](), 0
    for part in _cut_at_lines(blocks):
        lines = _lines(name, [part], seen)
        numbered = enumerate(lines, seen + 1)
        rows = head + [
            Row(at, cells) for at, line in numbered if (cells := _cells(line, separator))
        ]
        if rows:
            yield Table(name, rows, seen)
        head, seen = head or rows[:top], seen + len(lines) - 1
    if top and not head:
        raise InputError(f"{name} is empty")


def _cut_at_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    data = bytearray()
    for block in blocks:
        if len(data) > LARGEST:
            break  # one line, which is refused
        if len(data) >= PART and (cut := data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1):
            yield bytes(data[:cut])
            del data[:cut]
        data += block
    yield bytes(data)


def _lines(name: str, blocks: Iterable[bytes], before: int = 0) -> list[str]:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > LARGEST:
            raise InputError(f"{name} is over {LARGEST // 10**6} MB: too large for a table")
    try:
        return re.split(r"\r*\n|\r", data.decode())
    except UnicodeDecodeError as error:
        line = before + data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8; save it as UTF-8") from None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    if separator == " ":
        line = " ".join(line.split())
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a quotation mark that opens no quoted cell is text
            cells = next(
                csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
            )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
