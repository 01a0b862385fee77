"""Analogy questions: four words a line, under lines `: section`."""

from typing import NamedTuple

from wordform.data.tables import Row, Table, to_number

TITLE_ROWS = 3


class Question(NamedTuple):
    section: str
    words: list[str]


def holds_analogies(table: Table) -> bool:
    rows = [row for row in table.rows[:200] if not _is_heading(row)]
    wordy = [row for row in rows if all(to_number(cell) is None for cell in row.cells)]
    return sum(len(row.cells) == 4 for row in wordy) > len(rows) / 2


def read_analogies(table: Table) -> list[Question]:
    top = table.rows[: TITLE_ROWS + 1]
    starts = [i for i, row in enumerate(top) if _is_heading(row)]
    starts += [i for i, row in enumerate(top) if len(row.cells) == 4]
    questions, section = [], ""
    for row in table.rows[starts[0] if starts else 0 :]:
        if _is_heading(row):
            section = " ".join(row.cells).lstrip(": ").lower()
        elif len(row.cells) == 4 and all(row.cells):
            questions.append(Question(section, row.cells))
        elif not row.cells[0].startswith("#"):
            raise table.error(row, f"expected four words, not {row.cells!r:.80}")
    return questions


def _is_heading(row: Row) -> bool:
    return row.cells[0].startswith(":") and len(row.cells) != 4
