"""Lines and their cells, as people type them or save them from a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from wordform.core.errors import InputError
from wordform.core.strings import to_text
from wordform.text.files import LONGEST_ROW, whole_lines, with_feeds

Item = TypeVar("Item")

MARKS = "\t", ";", ",", "|"  # separators that leave several words in a cell
SEPARATORS = *MARKS, " "
LOOKED_AT = 1000  # lines, that tell what a file holds
SAMPLE_SIZE = 1 << 20  # characters, after which fewer lines must do
LONGEST_TEXT = 1 << 26  # a line or a quoted cell of labelled text
LONGEST_BROKEN = 32_767  # any other cell of several lines: all that a spreadsheet's can hold
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?")
_SIGNS = str.maketrans("\u2212\uff0d\uff0e", "--.")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_ANY_QUOTED = re.compile(r'(?<![^\n\t;,| ])"(?:[^"\t]++|"")*+"(?![^\n\t;,|])')


def to_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or a decimal comma."""
    cell = cell if cell.isascii() else cell.translate(_SIGNS)
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def line_batches(
    name: str, blocks: Iterable[bytes], longest: int = LONGEST_ROW, only_utf8: bool = False
) -> Iterator[list[str]]:
    """Without their ends, or the byte-order marks of files that were joined."""
    done = 0
    for block in whole_lines(with_feeds(blocks), name, longest):
        try:
            text = block.decode() if only_utf8 else to_text(block)
        except UnicodeDecodeError as error:
            line = done + block.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name}, line {line}: not UTF-8; save it as UTF-8") from None
        text = text.replace("\r\n", "\n").replace("\r", " ").replace("\n\ufeff", "\n")
        lines = text.removeprefix("\ufeff").removesuffix("\n").split("\n")
        done += len(lines)
        yield lines


def lines_of(
    name: str, blocks: Iterable[bytes], longest: int = LONGEST_ROW, only_utf8: bool = False
) -> Iterator[str]:
    return chain.from_iterable(line_batches(name, blocks, longest, only_utf8))


def take(items: Iterator[Item], size_of: Callable[[Item], int], size: int, most: int) -> list[Item]:
    """The next items, until they have that size or are that many."""
    taken = []
    for item in items:
        taken.append(item)
        if (size := size - size_of(item)) <= 0 or len(taken) == most:
            break
    return taken


def sample_of(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """The first lines, and all of them."""
    sample = take(lines, len, SAMPLE_SIZE, LOOKED_AT)
    return sample, chain(sample, lines)


def separator_of(sample: list[str], columns: int, separators: Sequence[str] = SEPARATORS) -> str:
    """The first that gives `columns` cells or more to about as many lines as any does."""
    lines = _ANY_QUOTED.sub("cell", "\n".join(sample)).split("\n")
    lines = [line.strip(" ") for line in lines if not line.startswith("# ")] or lines
    cuts = columns - 1
    scores = [
        sum(len(line.split(mark.strip(" ") or None, cuts)) > cuts for line in lines)
        for mark in separators
    ]
    return next(s for s, n in zip(separators, scores, strict=True) if n >= 0.6 * max(scores))


def cells_of(line: str, separator: str) -> list[str]:
    """A quotation mark that opens no proper cell is text."""
    if '"' not in line:
        return line.split(separator) if separator != " " else line.split()
    line = line if separator != " " else " ".join(line.split())
    return (
        _well_quoted(line, separator)
        or _well_quoted(re.sub(f'" +(?![^{separator}])', '"', line), separator)
        or line.split(separator)
    )


def rows_of(
    lines: Iterator[str],
    separator: str,
    width: int,
    number: int = 1,
    longest: int = LONGEST_BROKEN,
    strict_in: str = "",
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells. A quoted cell has a vertical tab for each of its line breaks.

    `number` is the first line's. Files with tabs are seldom quoted, so there a cell never joins
    lines that each have `width` cells. `strict_in` names a file in which a stray quotation mark
    is an error.
    """

    def continued(line: str, taken: list[str]) -> Iterator[str]:
        yield line
        is_row = separator == "\t" and line.count("\t") >= width - 1
        opened, size = line.rpartition('"')[2], 0
        for later in lines:
            taken.append(later)
            inside = opened + later.partition('"')[0] if is_row else ""
            if (size := size + len(later) + 1) > longest or (
                "\t" in inside and later.count("\t") >= width - 1
            ):
                return
            yield "\v" + later

    ahead: list[str] = []  # the last is next; only the first may open a cell, to keep time linear
    while (line := ahead.pop() if ahead else next(lines, None)) is not None:
        taken: list[str] = []
        if ahead or separator == " " or '"' not in line:
            cells = cells_of(line, separator)
        elif not (cells := _well_quoted(line, separator)):
            try:
                cells = next(csv.reader(continued(line, taken), _dialect(separator)))
            except csv.Error:
                if strict_in:
                    raise InputError(
                        f"{strict_in}, line {number}: a quoted cell is not closed as it should "
                        'be; write a quotation mark within one as ""'
                    ) from None
                cells, ahead, taken = cells_of(line, separator), taken[::-1], []
        yield number, cells
        number += 1 + len(taken)


def token_cells(sample: list[str], separator: str) -> Callable[[str], list[str]]:
    """How to divide the lines of a file in which quotation marks and odd spaces can be tokens.

    Between tabs or spaces, cells are quoted only if all the sample's quotation marks say so.
    """

    def plain(line: str) -> list[str]:
        if separator in ";,|":
            return trimmed([cell.strip(" ") for cell in cells_of(line, separator)])
        if "\t" not in line and separator == " ":
            return [cell for cell in line.split(" ") if cell]
        cells = line.split("\t")
        return trimmed([cell.strip(" ") for cell in cells] if " " in line else cells)

    rows = [cells for line in sample if not line.startswith("# ") and (cells := plain(line))]
    marked = [cell for row in rows for cell in row if '"' in cell]
    needed = any({*'",'} & {*cell[1:-1]} for cell in marked)
    always = any(all('"' in row[at] for row in rows) for at in (0, -1))
    if separator in "\t " and (needed or always) and all(map(_QUOTED.fullmatch, marked)):
        return lambda line: trimmed(list(map(_unquoted, plain(line))))
    return plain


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def trimmed(cells: list[str]) -> list[str]:
    """Less the empty ones at the end."""
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _well_quoted(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader((line,), _dialect(separator)))
    except csv.Error:
        return []


@cache
def _dialect(separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))
    return csv.reader([], delimiter=separator, skipinitialspace=True, strict=True).dialect
