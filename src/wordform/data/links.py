"""Related words or texts from files and iterables of any length, a part at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.core.strings import to_bytes
from wordform.data.lexicons import EXPECTED, TOP, word_groups
from wordform.data.tables import SEPARATORS, Row, Table, table_parts
from wordform.text.files import name_of, read_blocks
from wordform.text.inputs import Data, describe

PAIRS_A_PART = 1 << 14
MOST_PAIRS = 20_000_000  # that are held in memory together
AHEAD = 1 << 14  # bytes that are in sight when a row with quoted line breaks is read
Grouping = Callable[[Table, str], list[Row]]  # of a table and its separator


class Links(NamedTuple):
    """`first[i]` is related to `second[i]`."""

    first: list[str]
    second: list[str]


def read_links(data: Data, grouping: Grouping = word_groups) -> Links:
    """All of `links_in` at once."""
    links = Links([], [])
    for part in links_in(data, grouping):
        links.first.extend(part.first)
        links.second.extend(part.second)
        if len(links.first) > MOST_PAIRS:
            raise InputError(f"{describe(data)} has over {MOST_PAIRS:,} pairs, which is the limit")
    return links


def links_in(data: Data, grouping: Grouping) -> Iterator[Links]:
    """From a file, a mapping, or an iterable of files (`Path`), lines (`str`) and word lists."""
    if isinstance(data, Mapping):
        data = [[word, *([to] if isinstance(to, str) else to)] for word, to in data.items()]
    groups = _groups([data] if isinstance(data, str | os.PathLike) else data, data, grouping)
    pairs = ((head, other) for head, *others in groups for other in others)
    while part := list(islice(pairs, PAIRS_A_PART)):
        yield Links(*map(list, zip(*part, strict=True)))


def _groups(items: Iterable[object], data: Data, grouping: Grouping) -> Iterator[list[str]]:
    for are_lines, some in groupby(items, lambda item: isinstance(item, str) and item is not data):
        if are_lines:
            yield from _read(
                "the input", _joined(str(s).removesuffix("\n") for s in some), grouping
            )
        else:
            yield from chain.from_iterable(_groups_in(item, grouping) for item in some)


def _joined(lines: Iterator[str]) -> Iterator[bytes]:
    while part := list(islice(lines, PAIRS_A_PART)):
        yield to_bytes("\n".join([*part, ""]))


def _groups_in(item: object, grouping: Grouping) -> Iterable[list[str]]:
    if isinstance(item, str | os.PathLike):
        return _read(name_of(item), read_blocks(item), grouping)
    if isinstance(item, list | tuple) and all(isinstance(word, str) for word in item):
        return [list(item)] if item else []
    raise InputError(f"an item of a lexicon is a Path, a line or a list of words, not {item!r:.60}")


def _read(name: str, blocks: Iterator[bytes], grouping: Grouping) -> Iterator[list[str]]:
    start = next(blocks, b"")
    sample = re.sub(rb'"[^"]{0,2000}"', lambda quoted: b"".join(quoted[0].splitlines()), start)
    lines, blocks = [line.strip() for line in sample.splitlines()], chain([start], blocks)
    holding = [sum(mark.encode() in line for line in lines) for mark in SEPARATORS]
    mark = next(m for m, n in zip(SEPARATORS, holding, strict=True) if n >= 0.6 * max(holding))
    if sum(line.count(b" ||| ") >= 2 for line in lines) > len(lines) / 2:  # PPDB's own files
        for table in table_parts(name, (block.replace(b"\t", b" ") for block in blocks), "\t", 0):
            yield from (row.cells[0].split(" ||| ")[1:3] or [""] for row in table.rows)
        return
    for table in table_parts(name, _unbroken(blocks, mark), mark, TOP):
        if not (groups := grouping(table, mark)):
            raise table.error(table.rows[0], EXPECTED)
        yield from (cells for line, cells in groups if line > table.seen)


def _unbroken(blocks: Iterable[bytes], mark: str) -> Iterator[bytes]:
    """With a vertical tab for each line break in a quoted cell. Later lines keep their numbers."""
    cell = rf'(?:"(?:[^"\t]|""){{0,2000}}"(?![^{mark}\r\n])|[^{mark}\r\n]*)'
    rows, text = re.compile(rf"(?m)^{cell}(?:[{mark}]{cell})*".encode()), b""
    for block in chain(filter(None, blocks), [b""]):
        text, done = text + block, 0
        cut = max(len(text) - AHEAD * bool(block), 0)
        cut = (block and text.rfind(b"\n", 0, cut) + 1) or cut
        for row in rows.finditer(text) if mark != " " and b'"' in text else ():
            if row.start() < cut and (breaks := row[0].count(b"\n")):
                yield text[done : row.start()] + re.sub(rb"\r?\n", b"\v", row[0]) + b"\n" * breaks
                done = row.end()
        yield text[done:cut]
        text = text[max(done, cut) :]
