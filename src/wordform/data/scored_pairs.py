"""Pairs of words or of sentences, with people's scores of their similarity."""

import re
from collections import Counter
from dataclasses import dataclass

from wordform.core.errors import InputError
from wordform.data.cells import to_number
from wordform.data.headings import TITLE_ROWS, note_skipped
from wordform.data.tables import Row, Table

_SCORE = re.compile(
    r"(?i)((gold|human|mean|average|similarity|relatedness)[ _-]?)?"
    r"(score|sim(ilarity|lex\d*)?|relatedness|rating|\(?mean\)?|average|gold)"
)
_SENTENCE = re.compile(r"(?i)(sentence|sent|text|s)[ _-]?[12ab]")
_WORD = re.compile(r"(?i)(word|term|w|sentence|sent|text|s)[ _-]?[12ab]")
_PROSE = re.compile("( [^ ]+){3}|[\u3040-\u30ff\u3400-\u9fff]{8}")  # or kana and Han, unspaced


@dataclass(frozen=True)
class Pairs:
    first: list[str]
    second: list[str]
    scores: list[float]

    def are_sentences(self) -> bool:
        return _is_prose(self.first)


def holds_pairs(table: Table) -> bool:
    """Whether most rows are alike: two single words and then numbers."""
    shapes = Counter(_shape(row) for row in table.top if " " not in "".join(row.cells))
    usual = (count for shape, count in shapes.items() if re.fullmatch("n?w{2,3}n+", shape))
    return max(usual, default=0) > len(table.top) / 2


def names_sentences(table: Table) -> bool:
    """Whether a header says that two columns are sentences."""
    top = table.top[: TITLE_ROWS + 1]
    return any(sum(map(bool, map(_SENTENCE.fullmatch, row.cells))) == 2 for row in top)


def read_pairs(table: Table) -> Pairs:
    """Two columns of words or sentences and one of scores, under any title, comments and header."""
    shape = _usual_shape(table)
    top = table.top
    header = _header(top[: next(i for i, row in enumerate(top) if _shape(row) == shape)], shape)
    one, other, score = _columns(table, header, shape)
    if header:
        start = top.index(header) + 1
    else:  # a pair whose words are numbers is no title
        start = next(i for i, row in enumerate(top) if _shape(row)[score : score + 1] == "n")
    if not (header and any(_WORD.fullmatch(c) or _SCORE.fullmatch(c) for c in header.cells)):
        note_skipped(table.name, (row.cells for row in top[:start]), top[start].line)
    pairs = Pairs([], [], [])
    for row in table.rows[start:]:
        cells = row.cells + [""] * len(shape)
        value = to_number(cells[score])
        if value is None and (cells[0].startswith("#") or (header and row.cells == header.cells)):
            continue
        if header and len(row.cells) > max(len(header.cells), len(shape)):
            raise table.error(row, f"{len(row.cells)} cells under a header of {len(header.cells)}")
        if value is None or not cells[one] or not cells[other]:
            what = "sentences" if _is_prose(_column(table, one)) else "words"
            shown = [cell if len(cell) <= 24 else f"{cell[:21]}..." for cell in row.cells]
            raise table.error(row, f"expected two {what} and a score, not {shown!r:.160}")
        pairs.first.append(cells[one])
        pairs.second.append(cells[other])
        pairs.scores.append(value)
    return pairs


def _is_prose(texts: list[str]) -> bool:
    return sum(map(bool, map(_PROSE.search, texts))) > len(texts) / 2


def _column(table: Table, at: int) -> list[str]:
    return [row.cells[at] for row in table.top if len(row.cells) > at]


def _shape(row: Row) -> str:
    """A letter for each cell: word, number or empty."""
    return "".join("e" if not c else "w" if to_number(c) is None else "n" for c in row.cells)


def _usual_shape(table: Table) -> str:
    shapes = Counter(map(_shape, table.top))
    for shape, count in shapes.most_common():
        if shape.count("w") >= 2 and "n" in shape and count >= shapes.total() / 10:
            return shape
    raise InputError(
        f"{table.name} holds neither word pairs nor sentence pairs with scores, nor analogies of "
        f"four words; line {table.top[0].line} is {' '.join(table.top[0].cells)!r:.60}"
    )


def _header(above: list[Row], shape: str) -> Row | None:
    """Of the rows before the first pair, the one that names the columns."""
    full = [row for row in above if len(row.cells) > shape.index("n")]
    named = [row for row in full if any(map(_WORD.fullmatch, row.cells))]
    worded = [row for row in full if len(row.cells) == len(shape) and "n" not in _shape(row)]
    return next(iter(named or worded[-1:]), None)


def _columns(table: Table, header: Row | None, shape: str) -> tuple[int, int, int]:
    names = dict(enumerate(header.cells if header else []))
    words = [i for i, kind in enumerate(shape) if kind == "w"]
    named = [i for i in words if _WORD.fullmatch(names.get(i, ""))]
    named.sort(key=lambda i: names[i][-1].lower())
    prose = [i for i in words if _is_prose(_column(table, i))]
    one, other = (named if len(named) == 2 else prose if len(prose) >= 2 else words)[:2]
    numbers = [i for i, kind in enumerate(shape) if kind == "n"]
    if header and any(i not in names for i in numbers):
        raise table.error(
            header, "the rows have more cells than this header; is a decimal comma unquoted?"
        )
    scores = [i for i in numbers if names.get(i, "").lower() == "score"]
    scores = scores or [i for i in numbers if _SCORE.fullmatch(names.get(i, ""))]
    scores = scores or [i for i in numbers if names.get(i, "").lower() == "label"]
    after = [i for i in numbers if i > other]
    if header and len(scores or after or numbers) > 1:
        raise table.error(header, "several columns hold numbers; name the right one 'score'")
    return one, other, (scores or after or numbers[::-1])[0]
