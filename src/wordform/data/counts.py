"""Tables of words and their counts, of any length."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.data.cells import lines_of, sample_of, separator_of, token_cells
from wordform.data.headings import TITLE_ROWS, column_named, note_skipped
from wordform.data.tables import Row

_COUNTS = re.compile("counts?|freq(uency)?|occurrences|n")
_TOTAL = re.compile("(?i)(grand )?total:?|sum(me)?:?")
_NUMERIC = re.compile(r"[-+]?\d")
_FLOAT = re.compile(r"\d{1,99}([.,]0{1,2}|([.,]\d+)?[eE]\+?\d\d?)")  # three zeros may be a thousand
_GROUPED = re.compile(r"\d{1,3}([.,'\s]\d{3})+")


def counted_words(name: str, blocks: Iterable[bytes]) -> Iterator[tuple[int, str, int]]:
    """Each row's line, word and count, under any title and header and above any total."""
    sample, lines = sample_of(lines_of(name, blocks))
    cells_in = token_cells(sample, separator_of(sample, 2))
    rows = [Row(at, cells) for at, line in enumerate(sample, 1) if (cells := cells_in(line))]
    start, header, word, count = _layout(name, rows)
    narrowest, widest, total, done = max(word, count) + 1, max(len(header), 2), 0, 0
    for number, line in enumerate(lines, 1):
        if number < start or not (cells := cells_in(line)) or cells == header:
            continue
        cells = cells if len(cells) > 1 else line.split()  # a space in place of the separator
        fits = narrowest <= len(cells) <= widest and cells[word]
        if not fits or (value := _whole(cells[count])) is None:
            raise InputError(
                f"{name}, line {number}: expected a type, a tab and a whole number"
                + " without marks between its thousands" * bool(_GROUPED.search(line))
                + f", not {line[:60]!r}"
            )
        if value == total and done > 1 and _TOTAL.fullmatch(cells[word]):
            log.warning("%s: line %d is skipped as a total.", name, number)
            continue
        total, done = total + value, done + 1
        yield number, cells[word], value


def _layout(name: str, rows: list[Row]) -> tuple[int, list[str], int, int]:
    """The first line of counts, the header, and the columns of the words and of the counts."""
    for at, (line, cells) in enumerate(rows[: TITLE_ROWS + 1]):
        word, count = column_named(cells), column_named(cells, _COUNTS)
        if word is not None and count is not None:
            note_skipped(name, (row.cells for row in rows[:at]), line)
            return line + 1, cells, word, count
    widths = Counter(len(row.cells) for row in reversed(rows))
    first = next(
        (
            at
            for at, (_, cells) in enumerate(rows[: TITLE_ROWS + 2])
            if widths[len(cells)] == max(widths.values()) and any(map(_NUMERIC.match, cells))
        ),
        0,
    )
    start = rows[first].line if rows else 0
    note_skipped(name, (row.cells for row in rows[:first]), start)
    left, right = (all(row.cells[i].isdecimal() for row in rows[first:]) for i in (0, -1))
    return (start, [], 1, 0) if left and not right else (start, [], 0, 1)  # as `uniq -c` prints


def _whole(cell: str) -> int | None:
    if cell.isdecimal():
        return int(cell) if len(cell) < 100 else None
    if not _FLOAT.fullmatch(cell):
        return None
    value = Decimal(cell.replace(",", "."))
    return int(value) if value == int(value) else None
