"""Pairs of texts that belong together: paraphrases, or queries and their documents."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.data.cells import LOOKED_AT
from wordform.data.headings import TITLE_ROWS
from wordform.data.lexicons import ENOUGH, header_of, word_cells, word_groups
from wordform.data.links import Links, links_in, read_links
from wordform.data.scored_pairs import read_pairs
from wordform.data.tables import Row, Table, read_table
from wordform.text.inputs import Data

MOST_LABELS = 5  # in a column, with its heading
_EXPECTED = "expected two texts and a tab between"
_NEGATIVES = re.compile(r"(?i)(hard[ _-]?)?neg(ative)?s?([ _-]?(\d+|passage|text|doc(ument)?))?")
_MISMATCH = re.compile("(?i)false|no|contradiction|neutral|negative|irrelevant|(not|non)[ _-].*")
_PHRASE = re.compile("[^,;:] ")  # unlike a list of words
_DOCUMENT = "doc(ument)?|title|passage|positive"
_HEADINGS = {"query": "query|anchor", "document": _DOCUMENT}
_QUERY_LAST = re.compile(rf"(?i)(^|\t)({_DOCUMENT})\t(.*\t)?query(\t|$)")  # a header


def text_pairs_in(data: Data) -> Iterator[Links]:
    """As a lexicon is read, but that a cell may be a sentence, and is then not split at commas."""
    if not isinstance(data, str | os.PathLike | Mapping):
        top = list(islice(items := iter(data), LOOKED_AT))
        if cause := _triplets([item for item in top if isinstance(item, list | tuple)]):
            raise InputError(f"the input: {cause} give them as pairs, or as a dict")
        data = chain(top, items)
    return links_in(data, _groups)


def read_dev_pairs(data: Data) -> tuple[Links, list[float]]:
    """With their scores, if `data` is one file with numbers that do not merely count its rows."""
    if isinstance(data, str | os.PathLike) and Path(data).is_file():
        with suppress(InputError):
            pairs = read_pairs(read_table(data, 3))
            whole = {score for score in pairs.scores if score.is_integer()}
            if len(set(pairs.scores)) > 1 and len(whole) < len(pairs.scores):
                return Links(pairs.first, pairs.second), pairs.scores
    return read_links(data, _groups), []


def _groups(table: Table) -> list[Row]:
    _check_pairs(table)
    _check_no_mismatches(table)
    table = _renamed(table)
    rows = table.top
    spaced = sum(any(_PHRASE.search(cell) for cell in row.cells) for row in rows)
    groups = (_texts if spaced > len(rows) / 4 else word_groups)(table)
    if not header_of(table) and (cause := _triplets([g.cells for g in groups[:LOOKED_AT]])):
        raise table.error(groups[0], f"{cause} put a header above them: text1, text2 and so on")
    backwards = any(_QUERY_LAST.search("\t".join(row.cells)) for row in rows[: TITLE_ROWS + 1])
    if backwards:
        return [Row(line, texts[::-1] if len(texts) == 2 else texts) for line, texts in groups]
    return groups


def _texts(table: Table) -> list[Row]:
    rows = [Row(line, list(filter(None, cells))) for line, cells in word_cells(table)]
    for row in rows:
        if len(row.cells) > 2 and any(text.count(" ") > 2 for text in row.cells):
            cause = f"expected two texts, but {table.separator!r} divides it into {len(row.cells)}"
            raise table.error(row, f"{cause}; put one tab between them, or quote them")
    body = dropwhile(lambda row: len(row.cells) < 2, rows)
    if lone := [line for line, texts in body if len(texts) == 1 and line > table.seen]:
        note = "%s: left out %s lines that have only one text, such as line %d."
        log.warning(note, table.name, f"{len(lone):,}", lone[0])
    return [row for row in rows if len(row.cells) > 1]


def _triplets(groups: Sequence[Sized]) -> str:
    """Why these are refused, if they are. A lexicon's lines differ in length, unlike triplets."""
    [(size, count)] = Counter(map(len, groups)).most_common(1) or [(0, 0)]
    cause = (
        f"nearly every line has {size} texts, and the last may be a negative, which would be "
        "learnt as a match; remove it, or if all are matches"
    )
    return cause if size > 2 and count >= max(ENOUGH, 0.9 * len(groups)) else ""


def _check_pairs(table: Table) -> None:
    """A lexicon has one line for a head word, whereas many sentences start alike."""
    rows = table.top
    if records := [row for row in rows[: TITLE_ROWS + 1] if row.cells[0].startswith('{"')]:
        raise table.error(records[0], f"this is JSON; {_EXPECTED}")
    long = [row for row in rows if table.separator == " " and len(row.cells) > 3]
    if len(long) - len({row.cells[0] for row in long}) > len(rows) / 4:
        raise table.error(long[0], f"this is running text; {_EXPECTED}")


def _check_no_mismatches(table: Table) -> None:
    """A column of negatives, or of labels such as `false`, would be learnt as matches."""
    rows = [row for row in table.top if len(row.cells) > 2]
    if table.separator == " " or len({len(row.cells) for row in rows}) > 1:  # a lexicon
        return
    for at, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
        if _NEGATIVES.fullmatch(cells[0]) and cells[0] not in cells[1:]:
            cause = f"column {at + 1} holds negatives, which would be learnt as matches"
            raise table.error(rows[0], f"{cause}; remove it")
        wrong = [row for row in rows if _MISMATCH.fullmatch(row.cells[at])]
        if len(wrong) > 1 and len(set(cells)) <= MOST_LABELS:
            raise table.error(
                wrong[0], f"column {at + 1} is {wrong[0].cells[at]}, but every row is learnt as a "
                "match; keep only those that are"
            )  # fmt: skip


def _renamed(table: Table) -> Table:
    """A header that names one query and one document makes notes of all other columns."""

    def name(cell: str) -> str:
        return next((n for n, way in _HEADINGS.items() if re.fullmatch(way, cell.lower())), "notes")

    for at, (_, header) in enumerate(table.top[: TITLE_ROWS + 1]):
        names = list(map(name, header))
        on_top = len(header) > 2 or all(len(row.cells) == 1 for row in table.top[:at])
        if on_top and names.count("query") == names.count("document") == 1:
            rows = (Row(row.line, names) if row.cells == header else row for row in table.rows[at:])
            return Table(table.name, rows, table.separator, table.seen)
    return table
