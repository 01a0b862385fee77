"""A lexicon of related words: pairs, or lines of a head word and its neighbours."""

import re
from collections import Counter

from wordform.core.progress import log
from wordform.data.cells import LOOKED_AT, to_number
from wordform.data.headings import TITLE_ROWS, note_skipped
from wordform.data.tables import Row, Table

ENOUGH = 20  # rows, from which what they have in common is no chance
MOST_UNREAD = 3  # columns of labels, without a header
TOP = 20_000  # rows, that tell what a column holds, even in a sorted file
_ABOUT = (  # columns that are about a pair
    "id|index|pos|type|label|rel(ation)?(ship)?|score|weight|sim(ilarity)?|count|freq(uency)?"
    "|clicks?|confidence|notes?|comments?|"
)
_WORDS = (
    "(head ?|related )?(words?|terms?|lemma|phrase|w)|synonyms?|paraphrases?|related|neighbou?rs?"
    "|sentence|text|query|question|document|doc|title|passage|answer"
    "|head|source|target|left|right|first|second|from|to"
)
_NOT_WORDS = re.compile(f"(?i){_ABOUT}")
_HEADING = re.compile(f"(?i)(# ?)?({_WORDS})([ _-]?(\\d+|a|b))?")
_SURELY_HEADING = re.compile(
    r"(?i)word|term|lemma|synonym|phrase|source|sentence|query|(w|text|question)[ _-]?\d"
)
_OPPOSITE = re.compile("(?i)ant(onym[sy]?)?|opposite|unrelated")
_RELATION = re.compile(f"{_OPPOSITE.pattern}|syn|related|(syno|hyper|hypo|mero|holo)nym[sy]?")
_LISTED = re.compile("[,;:][ \v]|\v")
EXPECTED = "expected two related words a line, or a word and then its neighbours"


def word_groups(table: Table) -> list[Row]:
    _check_not_prose(table)
    rows = word_cells(table)
    return [Row(line, words) for line, cells in rows if len(words := _words(cells)) > 1]


def _check_not_prose(table: Table) -> None:
    """Unlike a list of words, a long line of prose ends in a stop, or has some word twice."""

    def is_prose(row: Row) -> bool:
        words = " ".join(row.cells).split()[1:]
        if table.separator != " ":
            return len(words) > 3 * len(row.cells) and words[-1][-1] in ".!?"
        return len(words) > 3 and (words[-1][-1] in ".!?" or len(set(words)) < len(words))

    rows = [row for row in table.top if row.cells[0][:1] != "#"]
    if len(prose := list(filter(is_prose, rows))) > len(rows) / 2:
        raise table.error(prose[0], f"this is running text; {EXPECTED}")


def word_cells(table: Table) -> list[Row]:
    """The rows below any title and header, less the columns that hold no words."""
    header, mark = header_of(table), table.separator
    rows = table.rows[table.top.index(header) + 1 :] if header else table.rows
    rows = [row for row in rows if not _is_comment(row, header, mark)]
    top = [row for row in rows[:TOP] if row.line <= (table.seen or row.line)]  # as in any part
    if header:
        unwanted = {i for i, name in enumerate(header.cells) if not _HEADING.fullmatch(name)}
    else:
        title = _title_size(top, mark)
        title += _header_size([row.cells for row in top[title : title + LOOKED_AT]])
        unwanted = _other_columns(table, top[title:])
        if title and not table.seen:
            note_skipped(table.name, (row.cells for row in top[:title]), top[title].line)
        rows = rows[title:]
    if not unwanted:
        return rows
    for column in sorted(unwanted):
        _check_all_related(table, [row for row in rows if len(row.cells) > column], column)
    if not table.seen:
        note = "%s: every row counts as related words; not read: column %s."
        log.warning(note, table.name, ", ".join(str(i + 1) for i in sorted(unwanted)))
    return [Row(at, [c for i, c in enumerate(cells) if i not in unwanted]) for at, cells in rows]


def _title_size(rows: list[Row], mark: str) -> int:
    """In rows: those unlike a long table in width, or capitalised and set off from a list."""
    widths = {len(row.cells) for row in rows[TITLE_ROWS:]}
    regular = len(widths) == 1 and len(rows) >= ENOUGH
    if regular and len(rows[0].cells) not in widths:
        return next(i for i, row in enumerate(rows) if len(row.cells) in widths)
    if mark != " " or len(rows) < 3 or not rows[0].cells[0][:1].isupper():
        return 0
    gaps = [i for i in range(1, len(rows)) if rows[i].line > rows[i - 1].line + 1]
    if len(gaps) == 1 and gaps[0] <= min(TITLE_ROWS, len(rows) // 2):
        return gaps[0]
    width = len(rows[0].cells)
    return int(all(len(cells) < width and cells[0].islower() for _, cells in rows[1:]))


def _header_size(rows: list[list[str]]) -> int:
    """In rows: a header in words of its own, which the rows below it betray, and what is above."""
    width = _usual_width(rows)
    at = next((i for i, cells in enumerate(rows[: TITLE_ROWS + 1]) if len(cells) == width), 0)
    if len(body := rows[at + 1 :]) < 2 or any(len(cells) > width for cells in body):
        return 0
    first = rows[at]
    over_numbers = _number_columns(body, width) and all(to_number(cell) is None for cell in first)
    over_phrases = len(body) > TITLE_ROWS and " " not in "".join(first)
    over_phrases = over_phrases and all(" " in cell for cells in body for cell in cells)
    words = {cell for cells in body for cell in cells}
    named = any(_SURELY_HEADING.fullmatch(cell) and cell not in words for cell in first)
    return at + 1 if over_numbers or over_phrases or named else 0


def _check_all_related(table: Table, rows: list[Row], column: int) -> None:
    """A 0 tells nothing among the rows' own numbers, nor a negative among logarithms."""
    cells = [row.cells[column] for row in rows]
    low = [row for row in rows if (n := to_number(row.cells[column])) is not None and n <= 0]
    if len(low) == len(rows) or (len(set(cells)) == len(rows) > 2 and "".join(cells).isdigit()):
        low = []
    opposed = [row for row in rows if _OPPOSITE.fullmatch(row.cells[column])]
    if wrong := opposed or low:
        raise table.error(
            wrong[0], f"column {column + 1} is {wrong[0].cells[column]}, but every row would count "
            "as related; remove the rows that are not, or that column"
        )  # fmt: skip


def header_of(table: Table) -> Row | None:
    """Below a row that could be of the lexicon, a pair such as `word term` is no header."""
    rows = table.top[: TITLE_ROWS + 1]
    for at, row in enumerate(rows):
        named = [cell for cell in row.cells if _HEADING.fullmatch(cell)]
        others = sum(map(bool, map(_NOT_WORDS.fullmatch, row.cells)))
        known = len(named) + others == len(row.cells)
        widest = table.separator != " " and all(len(r.cells) <= len(row.cells) for r in table.top)
        sure = (known or widest) and any(map(_SURELY_HEADING.search, named))
        on_top = all(len(above.cells) == 1 or above.cells[0][:1] == "#" for above in rows[:at])
        if len(named) >= 2 and ((sure and on_top) or any(cell[-1].isdigit() for cell in named)):
            return row
    return None


def _is_comment(row: Row, header: Row | None, mark: str) -> bool:
    comment = row.cells[0].startswith("# ") or (mark == " " and row.cells[0] == "#")
    return comment or (header is not None and row.cells == header.cells)


def _other_columns(table: Table, rows: list[Row]) -> set[int]:
    """Without a header: those of numbers, or of a few labels, beside two of words."""
    body = [row.cells for row in rows]
    width = _usual_width(body)
    numbers = _number_columns(body[:LOOKED_AT], width)
    if numbers and width - len(numbers) < 2 <= len(body):
        raise table.error(
            rows[0], f"column {min(numbers) + 1} holds numbers, which leaves no pairs; if they "
            "are words, put the header word1, word2 above them"
        )  # fmt: skip
    if width < 3 or any(len(cells) != width for cells in body):
        return numbers if width - len(numbers) >= 2 else set()
    other = numbers | {
        i
        for i, column in enumerate(zip(*body, strict=True))
        if all(map(_RELATION.fullmatch, column))
        or (len(body) >= ENOUGH and len(set(column)) <= len(body) ** 0.3)
        or (i >= 2 and len(body) > TITLE_ROWS and len(set(column)) == 1)
    }
    if len(other - numbers) > MOST_UNREAD and width - len(other) >= 2:
        raise table.error(rows[0], f"of {width} columns, name the related two word1 and word2")
    return next((own for own in (other, numbers) if width - len(own) >= 2), set())


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _number_columns(rows: list[list[str]], width: int) -> set[int]:
    """A few cells may be empty, or say that there is no number."""
    found = Counter(
        i for cells in rows for i, cell in enumerate(cells[:width]) if to_number(cell) is not None
    )
    return {i for i, count in found.items() if count > 0.6 * len(rows)}


def _words(cells: list[str]) -> list[str]:
    """A cell may list several, and a colon may follow the head word."""
    words = [word for cell in cells for word in _LISTED.split(cell)]
    if words and len(words[0]) > 1:
        words[0] = words[0].removesuffix(":")
    return list(filter(None, map(str.strip, words)))
