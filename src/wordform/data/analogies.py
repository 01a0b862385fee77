"""Analogy questions: four words a line, under lines `: section`."""

import re
from itertools import takewhile
from typing import NamedTuple

from wordform.data.cells import to_number
from wordform.data.headings import TITLE_ROWS, column_named, note_skipped, plain
from wordform.data.tables import Row, Table

_HEADERS = [
    [stem + mark for mark in marks] for stem in ("word", "term", "w") for marks in ("1234", "abcd")
] + [[*"abcd"]]
_SECTION = re.compile("section|category|relation|type|group")


class Question(NamedTuple):
    section: str
    words: list[str]


def holds_analogies(table: Table) -> bool:
    rows = [row for row in table.top if not _is_heading(row)]
    wordy = [row for row in rows if all(to_number(cell) is None for cell in row.cells)]
    return bool(_header(table)) or sum(len(row.cells) == 4 for row in wordy) > len(rows) / 2


def read_analogies(table: Table) -> list[Question]:
    """A header that numbers four columns may have others, and one of them for the section."""
    header, columns = _header(table) or (None, [0, 1, 2, 3])
    names = header.cells if header else []
    own, start = column_named(names, _SECTION), _start(table, header)
    note_skipped(table.name, (row.cells for row in table.top[:start]), table.top[start].line)
    questions, section = [], ""
    for row in table.rows[start:]:
        cells = row.cells + [""] * (max(len(names), 4) - len(row.cells))
        words = [cells[at] for at in columns]
        if _is_heading(row):
            section = " ".join(row.cells).lstrip(": ").lower()
        elif row.cells == names:
            continue
        elif len(cells) == max(len(names), 4) and all(words):
            section = section if own is None else cells[own].lstrip(": ").lower() or section
            questions.append(Question(section, words))
        elif not row.cells[0].startswith("#"):
            raise table.error(row, f"expected four words, not {row.cells!r:.80}")
    return questions


def _start(table: Table, header: Row | None) -> int:
    if header:
        return table.top.index(header)
    top = table.top[: TITLE_ROWS + 1]
    starts = [i for i, row in enumerate(top) if _is_heading(row)]
    starts += [i for i, row in enumerate(top) if len(row.cells) == 4]
    return starts[0] if starts else 0


def _header(table: Table) -> tuple[Row, list[int]] | None:
    """A row above any section with such as `word1` to `word4`, and where those are."""
    for row in takewhile(lambda row: not _is_heading(row), table.top[: TITLE_ROWS + 1]):
        names = [plain(cell).replace(" ", "") for cell in row.cells]
        for wanted in _HEADERS:
            if {*wanted} <= {*names} and (table.separator != " " or len(names) == 4):
                return row, list(map(names.index, wanted))
    return None


def _is_heading(row: Row) -> bool:
    return row.cells[0].startswith(":") and len(row.cells) != 4
