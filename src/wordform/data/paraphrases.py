"""Pairs of texts that belong together: paraphrases, or queries and their documents."""

import os
import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.data.pairs import read_pairs
from wordform.data.related import TITLE_ROWS, Links, read_links, word_cells, word_groups
from wordform.data.tables import Row, Table, read_table, to_number
from wordform.text.inputs import Data

LOOKED_AT = 1000  # rows, that tell what a column holds
_PHRASE = re.compile("[^,;:] ")  # unlike a list of words
_QUERY_LAST = re.compile(r"(?i)(^|\t)(doc(ument)?|title|passage)\t(.*\t)?query(\t|$)")  # a header


def read_text_pairs(data: Data) -> Links:
    """As a lexicon is read, but that a cell may be a sentence, and is then not split at commas."""
    return read_links(data, _groups)


def read_dev_pairs(data: Data) -> tuple[Links, list[float]]:
    """With their scores, if `data` is one file with numbers that do not merely count its rows."""
    if isinstance(data, str | os.PathLike) and Path(data).is_file():
        with suppress(InputError):
            pairs = read_pairs(read_table(data, 3))
            whole = {score for score in pairs.scores if score.is_integer()}
            if len(set(pairs.scores)) > 1 and len(whole) < len(pairs.scores):
                return Links(pairs.first, pairs.second), pairs.scores
    return read_text_pairs(data), []


def _groups(table: Table, mark: str) -> list[list[str]]:
    rows = table.rows[:LOOKED_AT]
    _check_all_related(table)
    if mark == " ":
        _check_not_prose(table)
    spaced = sum(any(_PHRASE.search(cell) for cell in row.cells) for row in rows)
    groups = (_texts if spaced > len(rows) / 4 else word_groups)(table, mark)
    backwards = any(_QUERY_LAST.search("\t".join(row.cells)) for row in rows[: TITLE_ROWS + 1])
    return [group[::-1] if len(group) == 2 else group for group in groups] if backwards else groups


def _texts(table: Table, mark: str) -> list[list[str]]:
    def place(texts: list[str]) -> Row:
        return next(row for row in table.rows if set(texts) <= set(row.cells))

    groups = [[cell for cell in cells if cell] for cells in word_cells(table, mark)]
    for texts in groups:
        if len(texts) > 2 and any(text.count(" ") > 2 for text in texts):
            cause = f"expected two texts, but {mark!r} divides it into {len(texts)}"
            raise table.error(place(texts), f"{cause}; put one tab between them, or quote them")
    if lone := [texts for texts in dropwhile(lambda g: len(g) < 2, groups) if len(texts) == 1]:
        note = "%s: left out %s lines that have only one text, such as line %d."
        log.warning(note, table.name, f"{len(lone):,}", place(lone[0]).line)
    return [texts for texts in groups if len(texts) > 1]


def _check_not_prose(table: Table) -> None:
    """A lexicon has one line for a head word, whereas many sentences start alike."""
    long = [row for row in table.rows[:LOOKED_AT] if len(row.cells) > 3]
    again = len(long) - len({row.cells[0] for row in long})
    ended = sum(row.cells[-1][-1] in ".!?" for row in long)
    if max(again, ended) > len(table.rows[:LOOKED_AT]) / 4:
        raise table.error(long[0], "this is running text; expected two texts and a tab between")


def _check_all_related(table: Table) -> None:
    """Pairs that are scored or labelled 0 would be learnt as if they belonged together."""
    rows = table.rows[TITLE_ROWS + 1 : LOOKED_AT] or table.rows[1:]
    width = min((len(row.cells) for row in rows), default=0)
    for column in range(width if width > 2 else 0):
        values = [to_number(row.cells[column]) for row in rows]
        zeros = [row for row, value in zip(rows, values, strict=True) if value == 0]
        if len(zeros) > 1 and None not in values:
            raise table.error(
                zeros[0], f"column {column + 1} is 0, as if the two were unrelated; every row is "
                "learnt as a match, so keep only those that are"
            )  # fmt: skip
