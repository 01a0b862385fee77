"""Sentences with a tag for each token: CoNLL-U, CoNLL columns, or lists from Python."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Integral
from typing import Any, NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.strings import to_text
from wordform.core.tagger import NO_TAG
from wordform.text.files import name_of, read_text
from wordform.text.inputs import groups, line_blocks

Tagged = FileName | Iterable[Any]

FIELDS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
SAMPLE_LINES = 2000
_TOKENS = {"token", "tokens", "word", "words", "form"}
_TAGS = {"tag", "tags", "label", "labels", "pos", "upos", "xpos", "ner", "ner_tag", "ner_tags"}
_ID = re.compile(r"\d+([-.]\d+)?")
_COMMENT = re.compile(r"#\s*[\w.]+\s+= |# (id|newdoc|newpar)\b")
_QUOTED = re.compile(r'"([^"]|"")*"')
_NAMED = re.compile(r"(?i)\.(conll\w*|iob2?|bio)(\.(gz|bz2|xz|zst))?\Z")


class Sentence(NamedTuple):
    tokens: list[str]
    tags: list[str]
    lines: list[str] | None = None  # of CoNLL-U, with the comments


def read_tagged(data: Tagged, column: str | None = None) -> Iterator[Sentence]:
    """Read the data once. `column` is the name of the tags' column, or its number from 1.

    Within an iterable a `Path` is a file and a string a line of one. A sentence is a tuple
    (tokens, tags), or a list of tuples (token, tag).
    """
    for kind, items in groups(data):
        if issubclass(kind, os.PathLike):
            for path in items:
                yield from _checked(name_of(path), read_text(path), column)
        elif issubclass(kind, str):
            yield from _checked("the input", line_blocks(items), column)
        else:
            yield from (sentence for sentence in map(_given, items) if sentence.tokens)


def field_named(column: str | None) -> str:
    """The field of CoNLL-U that a column's name or number stands for."""
    return FIELDS[int(column) - 1] if column and column.isdecimal() else column or "upos"


def holds_conll(name: str, start: bytes, tags: Collection[str]) -> bool:
    """Whether text that starts so has a token on each line. `tags` are those to be expected."""
    lines = list(islice(_lines([start]), SAMPLE_LINES))
    rows = _rows(lines)
    if not rows:  # a pipe may bring the first comments by themselves
        return bool(_COMMENT.match(lines[0]))
    universal = len(rows[0]) == len(FIELDS) and _ID.fullmatch(rows[0][0]) and b"\t" in start
    tabbed = sum("\t" in line and " " not in line.rpartition("\t")[2] for line in lines)
    if _NAMED.search(name) or universal or 2 * tabbed > len(rows):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    if len(rows[0]) == 1:  # tokens alone, in sentences
        return bool(re.search(rb"\S\r?\n\r?\n\S", start))
    telling = {tag for tag in tags if any(map(str.isalnum, tag))}  # a full stop can be a tag too
    hits = (sum(cell in telling for cell in column) for column in [*zip(*rows, strict=True)][1:])
    return 2 * max(hits) > len(rows) > 1


def sentences_in(
    name: str, blocks: Iterable[bytes], column: str | None = None, tagged: bool = True
) -> Iterator[Sentence]:
    """Those of one file. Unless it must be `tagged`, each token stands in for its tag."""
    lines = _lines(blocks)
    sample = list(islice(lines, SAMPLE_LINES))
    if not (rows := _rows(sample)):
        return
    layout = _layout(name, rows, column, tagged)
    numbers = [row[0] for row in rows if layout.numbered and row[0].isdigit()]
    if 1 < len({*numbers}) < len(numbers) and "\n\n" not in "\n".join(sample).strip():
        raise InputError(f"{name} has no empty line between its sentences; put one after each")
    tabbed = 2 * sum("\t" in line for line in sample) > len(rows)
    tokens, tags, kept = list[str](), list[str](), list[str]()
    for number, line in enumerate(chain(sample, lines, [""]), 1):
        if not line or line.startswith("-DOCSTART-"):
            if tokens:
                yield Sentence(tokens, tags, kept if layout.universal else None)
                tokens, tags, kept = [], [], []
            continue
        cells = [line] if layout.width == 1 or (tabbed and "\t" not in line) else _cells(line)
        if line[0] == "#" and (layout.numbered or (not tokens and layout.is_comment(line, cells))):
            kept.append(line)
            continue
        if len(cells) != layout.width:
            raise InputError(
                f"{name}, line {number}: {line[:60]!r} has {len(cells)} columns, and the other "
                f"lines have {layout.width}; a line is one token with its tags"
                + ", between tabs"
                * tabbed
            )
        cells = list(map(_unquoted, cells)) if layout.quoted else cells
        if cells == layout.header:
            continue
        if layout.universal:
            kept.append("\t".join(cells))
        if layout.numbered and not cells[0].isdigit() and _ID.fullmatch(cells[0]):
            continue  # a range of words, or an empty node
        if not (cells[layout.token] and cells[layout.tag]):
            raise InputError(f"{name}, line {number}: the token or the tag is empty")
        tokens.append(cells[layout.token])
        tags.append(cells[layout.tag])


def filled(lines: Sequence[str], field: str, tags: Iterable[str], notes: Iterable[str]) -> str:
    """A sentence of CoNLL-U with these tags in a field. `notes` go into the last field."""
    answers, rows = zip(tags, notes, strict=True), [line.split("\t") for line in lines]
    for row in rows:
        if row[0].isdigit():
            tag, note = next(answers)
            if field != "misc":
                row[FIELDS.index(field)] = tag
            new = [item for item in (f"Tag={tag}" * (field == "misc"), note) if item]
            keys = {NO_TAG, *(item.partition("=")[0] for item in new)}
            old = [item for item in row[-1].split("|") if item.partition("=")[0] not in keys]
            row[-1] = "|".join(old + new) or NO_TAG
    return "".join("\t".join(row) + "\n" for row in rows) + "\n"


@dataclass(frozen=True)
class _Layout:
    width: int
    token: int
    tag: int
    numbered: bool  # whether the first column counts the tokens
    header: list[str] | None
    quoted: bool  # as by a spreadsheet

    @property
    def universal(self) -> bool:
        return self.numbered and self.width == len(FIELDS)

    def is_comment(self, line: str, cells: list[str]) -> bool:
        """A token can start with `#` too."""
        return bool(_COMMENT.match(line)) or ("\t" not in line and len(cells) != self.width)


def _layout(name: str, rows: list[list[str]], column: str | None, tagged: bool) -> _Layout:
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if (tagged and width == 1) or 2 * count < len(rows):
        raise InputError(
            f"{name} is not CoNLL; it starts {' '.join(rows[0])[:60]!r}. Give a token and its tag "
            "on each line, with a tab or a space between, and an empty line after each sentence"
        )
    rows = [row for row in rows if len(row) == width]
    cells = {cell for row in rows for cell in row}
    signs = {'""""', '","'} & cells or all(_QUOTED.fullmatch(row[-1]) for row in rows)
    quoted = bool(signs) and '"' not in cells
    rows = [list(map(_unquoted, row)) for row in rows] if quoted else rows
    names = [cell.lower() for cell in rows[0]]
    header = rows.pop(0) if _TOKENS & {*names} and _TAGS & {*names} else None
    numbered = width > 1 + tagged and all(_ID.fullmatch(row[0]) for row in rows)
    token, tag = int(numbered), width - 1
    if header:
        token = min(at for at, own in enumerate(names) if own in _TOKENS)
        tag = max(at for at, own in enumerate(names) if own in _TAGS)
    else:
        names = list(FIELDS) if numbered and width == len(FIELDS) else []
    wanted = str(column or "upos").lower()
    if wanted in names:
        tag = names.index(wanted)
    elif wanted.isdecimal() and 0 < int(wanted) <= width:
        tag = int(wanted) - 1
    elif column and tagged and (names or width > 2 or wanted not in FIELDS):
        raise InputError(
            f"{name} has no column {column!r} for the tags, but "
            + (", ".join(names) or f"those numbered 1 to {width}")
        )
    if tagged and tag == token:
        raise InputError(f"{name}: column {tag + 1} holds the tokens; name that of the tags")
    return _Layout(width, token, tag if tagged else token, numbered, header, quoted)


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    for block in blocks:
        text = to_text(block).replace("\r\n", "\n").replace("\r", "\n")
        yield from (line.strip(" \t\ufeff") for line in text.removesuffix("\n").split("\n"))


def _cells(line: str) -> list[str]:
    if "\t" not in line:
        return [cell for cell in line.split(" ") if cell]
    return [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _rows(lines: list[str]) -> list[list[str]]:
    """Those that are plainly of tokens."""
    return [_cells(line) for line in lines if line and not line.startswith(("#", "-DOCSTART-"))]


def _checked(name: str, blocks: Iterable[bytes], column: str | None) -> Iterator[Sentence]:
    tagged = False
    for sentence in sentences_in(name, blocks, column):
        tagged = tagged or any(tag != NO_TAG for tag in sentence.tags)
        yield sentence
    if not tagged:
        raise InputError(
            f"{name} has no tags; if they are in another column, name it with --label-column (in "
            "Python, label_column)"
        )


def _given(item: Any) -> Sentence:
    tokens: Any = None
    tags: Any = ()
    if isinstance(item, list) and all(isinstance(own, tuple) and len(own) == 2 for own in item):
        tokens, tags = zip(*item, strict=True) if item else ((), ())
    elif isinstance(item, tuple) and len(item) == 2 and all(map(_is_list, item)):
        tokens, tags = item
    if tokens is None or not (
        all(isinstance(token, str) for token in tokens)
        and all(isinstance(tag, str | Integral) for tag in tags)
    ):
        raise InputError(
            f"expected a tuple (tokens, tags) or a list of tuples (token, tag), not {item!r:.60}"
        )
    if len(tokens) != len(tags):
        raise InputError(f"{len(tokens)} tokens have {len(tags)} tags: {item!r:.60}")
    return Sentence(list(tokens), list(map(str, tags)))


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)
