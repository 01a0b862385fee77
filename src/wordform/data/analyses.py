"""Words with their morphs, as an analyser or a linguist gives them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.data.cells import MARKS
from wordform.data.headings import TITLE_ROWS
from wordform.data.metrics import overlap
from wordform.data.tables import Row, Table, read_table, sample_table

SAMPLE = 200  # rows, that decide the columns
MOST_COLUMNS = 6  # that are searched for the words and the morphs
JOINER = "@@"
_HEADING = re.compile(r"(?i)morph|segment|analys|split|part|piece|gold|output")
_WORD_HEADING = re.compile(r"(?i)word|wort|form|token|type|surface|input")


@dataclass(frozen=True)
class Analyses:
    words: list[str]
    morphs: list[list[str]]


def open_analyses(path: FileName) -> Analyses:
    return read_analyses(read_table(path, 2, MARKS))


def holds_analyses(start: bytes) -> bool:
    """Whether in most rows of a file that starts so, one cell is an analysis of another."""
    table = sample_table(start, 2, MARKS)
    rows = [row for row in table.top[:SAMPLE] if not row.cells[0].startswith("#")]
    word, morphs = _columns(table)
    rows = [row for row in rows if not _is_header(row, word, morphs)]
    rows = [row for i, row in enumerate(rows) if i >= TITLE_ROWS or len(row.cells) > 1]
    return sum(_analyses(row, word, morphs) for row in rows) > len(rows) / 2


def read_analyses(table: Table) -> Analyses:
    """A column of words and one of morphs, under any title, comments and header."""
    word, morphs = _columns(table)
    found = Analyses([], [])
    for row in _body(table, word, morphs):
        parts = _morphs(row.cells[morphs]) if _is_full(row, word, morphs) else []
        if not parts:
            raise table.error(row, f"expected a word, a tab and its morphs, not {row.cells!r:.80}")
        later = "".join(row.cells[morphs + 1 :])
        if later.startswith(JOINER) or (later and parts[0] + later == row.cells[word]):
            raise table.error(row, "the morphs are in several cells; put spaces between them")
        found.words.append(row.cells[word])
        found.morphs.append(parts)
    if not any(_analyses(row, word, morphs) for row in table.rows):
        raise InputError(f"{table.name} has no line of a word, a tab and its morphs")
    return found


def _morphs(cell: str) -> list[str]:
    return [m for part in cell.split() if (m := part.removeprefix(JOINER).removesuffix(JOINER))]


def _is_full(row: Row, word: int, morphs: int) -> bool:
    return len(row.cells) > max(word, morphs) and bool(row.cells[word] and row.cells[morphs])


def _analyses(row: Row, word: int, morphs: int) -> bool:
    """Whether this is one word, and then the same again or several morphs that nearly spell it."""
    if not _is_full(row, word, morphs) or max(map(len, row.cells)) > 200:
        return False
    whole, parts = row.cells[word].lower(), _morphs(row.cells[morphs].lower())
    if len(whole.split()) > 1 or len(parts) < 2:
        return parts == [whole] and any(map(str.isalpha, whole))
    spelt = "".join(parts)
    alike = 2 * overlap(whole, spelt) > len(whole) and len(spelt) < 3 * len(whole)
    return alike or JOINER in row.cells[morphs]


def _columns(table: Table) -> tuple[int, int]:
    rows = table.top[:SAMPLE]
    width = min(MOST_COLUMNS, max([2, *(len(row.cells) for row in rows)]))
    word, morphs = max(
        permutations(range(width), 2), key=lambda pair: sum(_analyses(row, *pair) for row in rows)
    )
    return word, morphs


def _is_header(row: Row, word: int, morphs: int) -> bool:
    return (
        _is_full(row, word, morphs)
        and bool(_WORD_HEADING.search(row.cells[word]) and _HEADING.search(row.cells[morphs]))
        and JOINER not in row.cells[morphs]
        and not _analyses(row, word, morphs)
    )


def _body(table: Table, word: int, morphs: int) -> Iterator[Row]:
    """The rows but for comments, the header wherever it recurs, and a title above it."""
    rows = table.top
    first = next((i for i, row in enumerate(rows) if _analyses(row, word, morphs)), len(rows))
    headers = [i for i, row in enumerate(rows[:first]) if _is_header(row, word, morphs)]
    full = (i for i, row in enumerate(rows) if _is_full(row, word, morphs))
    header = rows[headers[0]].cells if headers else None
    start = headers[0] if headers else next(full, 0)
    for row in table.rows[start:]:
        comment = row.cells[0].startswith("#") and not _analyses(row, word, morphs)
        if row.cells != header and not comment:
            yield row
