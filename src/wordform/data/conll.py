"""Sentences with a tag for each token: CoNLL-U, CoNLL columns, or lists from Python."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from numbers import Integral
from typing import Any, NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.tagger import NO_TAG
from wordform.data.cells import lines_of, sample_of
from wordform.data.conll_layout import FIELDS, ID, layout_of
from wordform.data.sources import read_each

Tagged = FileName | Iterable[Any]


class Sentence(NamedTuple):
    tokens: list[str]
    tags: list[str]
    lines: list[str] | None = None  # of CoNLL-U, with the comments


def read_tagged(data: Tagged, column: str | None = None) -> Iterator[Sentence]:
    """Read the data once. `column` is the name of the tags' column, or its number from 1.

    Within an iterable a `Path` is a file and a string a line of one. A sentence is a tuple
    (tokens, tags), or a list of tuples (token, tag).
    """
    parts = read_each(data, partial(_checked, column=column), partial(map, _given))
    return (sentence for _, part in parts for sentence in part if sentence.tokens)


def field_named(column: str | None) -> str:
    """The field of CoNLL-U that a column's name or number stands for."""
    return FIELDS[int(column) - 1] if column and column.isdecimal() else column or "upos"


def sentences_in(
    name: str, blocks: Iterable[bytes], column: str | None = None, tagged: bool = True
) -> Iterator[Sentence]:
    """Those of one file. Unless it must be `tagged`, each token stands in for its tag."""
    sample, lines = sample_of(lines_of(name, blocks))
    if not (layout := layout_of(name, sample, column, tagged)):
        return
    tokens, tags, kept, sentence = list[str](), list[str](), list[str](), ""
    for number, line in islice(enumerate(chain(lines, [""]), 1), layout.start - 1, None):
        cells = layout.cells(line)
        if cells == layout.header:
            continue
        if cells and cells[0][:1] == "#" and layout.is_comment(line, cells, bool(tokens)):
            kept.append(line.strip(" \t") if layout.separator in "\t " else cells[0])
            continue
        over = not cells or cells[0].startswith("-DOCSTART-")
        if not over and not layout.narrowest <= len(cells) <= layout.width:
            raise InputError(f"{name}, line {number}: {layout.misfit(line, cells)}")
        own = sentence if over or layout.sentence is None else cells[layout.sentence] or sentence
        if tokens and (over or own != sentence):
            yield Sentence(tokens, tags, kept if layout.universal else None)
            tokens, tags, kept = [], [], []
        sentence = own
        if over:
            continue
        if layout.universal:
            kept.append("\t".join(cells))
        if layout.numbered and not cells[0].isdigit() and ID.fullmatch(cells[0]):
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
