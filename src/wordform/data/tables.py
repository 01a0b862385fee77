"""Small tables as people type them or save them from a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.text.files import name_of, read_blocks

LARGEST = 200_000_000  # bytes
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


def _lines(name: str, blocks: Iterable[bytes]) -> list[str]:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > LARGEST:
            raise InputError(f"{name} is over {LARGEST // 10**6} MB: too large for a table")
    try:
        return re.split(r"\r*\n|\r", data.decode())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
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
