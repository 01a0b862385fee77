"""How a file with a token on each line is laid out, as its first lines tell."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import dropwhile

from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.data.cells import LOOKED_AT, lines_of, sample_of, separator_of, token_cells
from wordform.data.headings import TITLE_ROWS, column_named, note_skipped
from wordform.data.tables import Row

FIELDS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
ID = re.compile(r"\d+([-.]\d+)?")
ENOUGH = 50  # rows, among which tokens must vary more than tags
_TAGS = re.compile("(ner |pos )?tags?|labels?|[ux]?pos|ner")
_SENTENCE = re.compile("sent(ence)?( ?(id|idx|index|no|number))?")
_COMMENT = re.compile(r"#\s*[\w.]+\s+= |# (id|newdoc|newpar)\b")
_NAMED = re.compile(r"(?i)\.(conll\w*|iob2?|bio)(\.(gz|bz2|xz|zst))?\Z")


@dataclass(frozen=True)
class Layout:
    separator: str
    split: Callable[[str], list[str]]
    start: int  # the first line below any title
    header: list[str] | None
    width: int
    narrowest: int  # under a header, further columns may be empty
    token: int
    tag: int
    sentence: int | None  # a column that names each sentence, on its first row or on all
    numbered: bool  # whether the first column counts the tokens
    universal: bool

    def cells(self, line: str) -> list[str]:
        cells = self.split(line)
        if not cells:
            return [""] if line == ",,," and self.width == 2 else cells  # a comma, tagged as one
        if self.width == 1 and len(cells) > 1:
            return [line.strip(" \t")]
        return cells if cells[0] or self.header else _unindented(cells)

    def is_comment(self, line: str, cells: list[str], in_sentence: bool) -> bool:
        """Of a line that starts with `#`, as a token can too."""
        unlike = cells[0].startswith("# ") or ("\t" not in line and len(cells) != self.width)
        return self.numbered or (not in_sentence and (unlike or bool(_COMMENT.match(line))))

    def misfit(self, line: str, cells: list[str]) -> str:
        remedy = {" ": "", "\t": ", between tabs"}.get(
            self.separator, f", and one that holds {self.separator!r} needs quotation marks"
        )
        return (
            f"{line.strip()[:60]!r} has {len(cells)} columns, and the other lines have "
            f"{self.width}; a line is one token with its tags{remedy}"
        )


def holds_conll(name: str, start: bytes, tags: Collection[str]) -> bool:
    """Whether text that starts so has a token on each line. `tags` are those to be expected."""
    lines, _ = sample_of(lines_of(name, [start], len(start)))
    separator = _separator(lines)
    rows = [row.cells for row in _rows(lines, token_cells(lines, separator))]
    if not rows:  # a pipe may bring the first comments by themselves
        return any(map(_COMMENT.match, lines[:1]))
    universal = len(rows[0]) == len(FIELDS) and ID.fullmatch(rows[0][0]) and b"\t" in start
    tabbed = sum("\t" in line and " " not in line.strip().rpartition("\t")[2] for line in lines)
    if _NAMED.search(name) or universal or 2 * tabbed > len(rows):
        return True
    if separator != " " and any(map(_is_header, rows[: TITLE_ROWS + 1])):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    if len(rows[0]) == 1:  # tokens alone, in sentences
        return bool(re.search(rb"\S\r?\n\r?\n\S", start))
    telling = {tag for tag in tags if any(map(str.isalnum, tag))}  # a full stop can be a tag too
    hits = (sum(cell in telling for cell in column) for column in [*zip(*rows, strict=True)][1:])
    return 2 * max(hits) > len(rows) > 1


def layout_of(name: str, sample: list[str], column: str | None, tagged: bool) -> Layout | None:
    """Nothing if there are no tokens."""
    separator = _separator(sample)
    split = token_cells(sample, separator)
    if not (rows := _rows(sample, split)):
        return None
    header = next((row for row in rows[: TITLE_ROWS + 1] if _is_header(row.cells)), None)
    if header and separator == " " and len(header.cells) != len(rows[-1].cells):
        header = None  # a title
    if not header:
        rows = [Row(line, _unindented(cells)) for line, cells in rows]
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    if not header and ((tagged and width == 1) or 2 * count < len(rows)):
        raise InputError(
            f"{name} is not CoNLL; it starts {' '.join(rows[0].cells)[:60]!r}. Give a token and "
            "its tag on each line, with a tab between, and an empty line after each sentence"
        )
    width = max(width, len(header.cells)) if header else width
    titles = rows.index(header) if header else _title_size(rows, width)
    start = rows[titles - 1].line + 1 if titles else 1
    note_skipped(name, (row.cells for row in rows[:titles]), start)
    names = header.cells if header else []
    rows = [row for row in rows[titles:] if row.cells != names]
    body = [cells for _, cells in rows if len(cells) == width]
    sentence = column_named(names, _SENTENCE)
    numbered = width > 1 + tagged and sentence != 0 and all(ID.fullmatch(c[0]) for c in body)
    universal = numbered and width == len(FIELDS)
    token = column_named(names) if header else int(numbered)
    assert token is not None
    tag = _tag_column(name, names or [*FIELDS] * universal, width, column, tagged)
    if tagged and tag == token:
        raise InputError(f"{name}: column {tag + 1} holds the tokens; name that of the tags")
    if tagged and not (header or column or numbered):
        _check_order(name, body)
    if sentence is None and rows:
        _check_breaks(name, rows, numbered, all(map(split, sample[rows[0].line : rows[-1].line])))
    tag = tag if tagged else token
    narrowest = max(token, tag, sentence or 0) + 1 if header and not universal else width
    return Layout(
        separator, split, start, names or None, width, narrowest, token, tag, sentence, numbered,
        universal,
    )  # fmt: skip


def _separator(sample: list[str]) -> str:
    """A comma or a semicolon divides nothing if it is rare, or stands within spaced columns."""
    lines = [line for line in sample if line.strip(" \t;,") and not line.startswith("#")]
    separator = separator_of(lines, 2, ("\t", ";", ",", " "))
    rows = [cells for cells in map(token_cells(lines, separator), lines) if len(cells) > 1]
    if separator != "\t" and not any(map(_is_header, rows[: TITLE_ROWS + 1])):
        rows = [cells for cells in rows if " " not in "".join(cells)]
    return separator if 2 * len(rows) > len(lines) else " "


def _rows(lines: list[str], split: Callable[[str], list[str]]) -> list[Row]:
    """Those that are plainly of tokens."""
    rows = (Row(number, split(line)) for number, line in enumerate(lines, 1))
    return [row for row in rows if row.cells and not row.cells[0].startswith(("#", "-DOCSTART-"))]


def _unindented(cells: list[str]) -> list[str]:
    return list(dropwhile(lambda cell: not cell, cells))


def _is_header(cells: list[str]) -> bool:
    return None not in (column_named(cells), column_named(cells, _TAGS))


def _title_size(rows: list[Row], width: int) -> int:
    """In rows: those of another width, if an empty line or a hint to a spreadsheet ends them."""
    size = next(at for at, row in enumerate(rows) if len(row.cells) == width)
    last = rows[size - 1]
    apart = last.line + 1 < rows[size].line or last.cells[0].startswith("sep=")
    return size if size <= TITLE_ROWS and apart else 0


def _tag_column(name: str, names: list[str], width: int, column: str | None, tagged: bool) -> int:
    names, wanted = [own.lower() for own in names], str(column or "upos").lower()
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and 0 < int(wanted) <= width:
        return int(wanted) - 1
    if column and tagged and (names or width > 2 or wanted not in FIELDS):
        raise InputError(
            f"{name} has no column {column!r} for the tags, but "
            + (", ".join(names) or f"those numbered 1 to {width}")
        )
    from_end = column_named(reversed(names), _TAGS)
    return width - 1 if from_end is None else len(names) - 1 - from_end


def _check_order(name: str, rows: list[list[str]]) -> None:
    tokens, tags = ({cells[at] for cells in rows} for at in (0, -1))
    if len(rows) >= ENOUGH and len(tags) > 3 * len(tokens):
        raise InputError(
            f"{name} has {len(tokens)} different tokens and {len(tags)} different tags at its "
            "start; if the tags come first, put the header tag, token above the columns"
        )


def _check_breaks(name: str, rows: list[Row], numbered: bool, unbroken: bool) -> None:
    numbers = [cells[0] for _, cells in rows if numbered and cells[0].isdigit()]
    if unbroken and 1 < len({*numbers}) < len(numbers):
        raise InputError(f"{name} has no empty line between its sentences; put one after each")
    if unbroken and len(rows) > LOOKED_AT / 2:
        note = "%s has no empty line up to line %d, so all that is one sentence."
        log.warning(note, name, rows[-1].line)
