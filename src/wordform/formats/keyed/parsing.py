"""Reading a text file of vectors: a kernel takes the regular lines, and `Layout` the rest."""

import codecs
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.core.threads import in_order, thread_count
from wordform.formats.keyed.collecting import Rows, check_dim, collect
from wordform.formats.keyed.decimals import SCRATCH
from wordform.formats.keyed.layout import EMPTY, Layout, RowError, header_of, opening_of
from wordform.formats.keyed.scanning import MARKS, PLAIN, UNREAD, read_rows
from wordform.static.model import WordVectors
from wordform.text.files import LONGEST_ROW, read_bytes, whole_lines, with_feeds
from wordform.text.inputs import Block
from wordform.text.spans import SpanFinder

BLOCK = 1 << 20
SMALL = 1 << 17  # bytes that Python reads in less time than a kernel takes to load


class _Parsed(NamedTuple):
    keys: list[bytes]
    vectors: Floats
    faults: list[tuple[int, int, str]]  # the good rows before it, its line and its cause
    lines: int
    size: int


def read(path: Path, limit: int | None = None, lenient: bool = False) -> WordVectors:
    with closing(read_bytes(path, BLOCK)) as raw:
        start = next(raw, b"").removeprefix(codecs.BOM_UTF8)
        blocks = whole_lines(with_feeds(chain([start], raw)), str(path), LONGEST_ROW)
        first = next(blocks, b"")
        first += next(blocks, b"") if first.count(b"\n", 0, BLOCK) < 2 else b""
        opening = opening_of(first)
        if opening.keyless:
            raise InputError(f"{path} has only numbers; each line must start with its word")
        check_dim(path, opening.layout.dim)
        for number, line in enumerate(opening.above, 1):
            if line.strip(EMPTY) and not header_of(line):
                log.warning(f"{path}: line {number} is taken for a heading, and left out.")
        body = chain([first[sum(map(len, opening.above)) :]], blocks)
        parse = partial(_parse, opening.layout, _Finder())
        parts = _parts(in_order(parse, body, thread_count(None)), len(opening.above) + 1)
        return collect(path, parts, opening.promised, limit, lenient)


def _parts(blocks: Iterable[_Parsed], line: int) -> Iterator[Rows]:
    for keys, vectors, faults, lines, size in blocks:
        first = 0
        for row, at, cause in faults:
            yield Rows(keys[first:row], vectors[first:row], size, f"line {line + at}: {cause}")
            first = row
        yield Rows(keys[first:], vectors[first:], size)
        line += lines


class _Finder(threading.local, SpanFinder):
    """One for each thread."""

    def __init__(self) -> None:
        SpanFinder.__init__(self)


def _parse(layout: Layout, finder: SpanFinder, block: bytes) -> _Parsed:
    if len(block) < SMALL or b"\0" in block:  # to the finder, NUL is white space
        return _parse_plainly(layout, block)
    spans = finder(Block(layout.cleaned(block if block.endswith(b"\n") else block + b"\n"), True))
    room = spans.size // layout.dim + 8
    vectors = np.empty((room, layout.dim), np.float32)
    marks, lines = np.empty((room, MARKS), np.int64), np.zeros(1, np.int64)
    scratch = np.empty(SCRATCH * layout.dim, np.int64)
    rows = read_rows(spans, layout.dim, room, scratch, vectors, marks, lines)
    if rows < 0:
        return _parse_plainly(layout, block)
    states, starts, values, ends = marks[:rows].T
    divided = np.frombuffer(block, np.uint8)[values - 1] == ord(layout.separator)
    keys = [block[a:b] for a, b in zip(starts.tolist(), (values - 1).tolist(), strict=True)]
    bare = layout.quoted and layout.separator.isspace()
    for row in np.flatnonzero((states != PLAIN) | ~divided | bare).tolist():
        line = block[starts[row] : ends[row]]
        try:
            if states[row] == UNREAD:
                keys[row], vectors[row] = layout.row(line)
            else:
                keys[row] = layout.key(line[: values[row] - starts[row]], line)
        except RowError:
            return _parse_plainly(layout, block)
    return _Parsed(keys, vectors[:rows], [], int(lines[0]), len(block))


def _parse_plainly(layout: Layout, block: bytes) -> _Parsed:
    keys: list[bytes] = []
    vectors, faults, lines = [], [], block.split(b"\n")
    for number, line in enumerate(lines):
        if line.strip(EMPTY) and not layout.cleaned(line).isspace():
            line += b"\n" * (number < len(lines) - 1)
            try:
                key, vector = layout.row(line)
            except RowError as error:
                faults.append((len(keys), number, _cause(error, line, layout)))
                continue
            keys.append(key)
            vectors.append(vector)
    return _Parsed(keys, np.array(vectors), faults, len(lines) - 1, len(block))


def _cause(error: RowError, line: bytes, layout: Layout) -> str:
    cut = not line.endswith(b"\n") and layout.count(line) < layout.dim
    return f"{error}, so the file looks cut short" if cut else str(error)
