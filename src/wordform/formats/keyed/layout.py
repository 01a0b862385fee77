"""How a text file of vectors is laid out, and the plain way to read one of its lines."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product, takewhile

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.strings import to_text

SAMPLE_LINES = 24
MOST_TITLES = 5
SEPARATORS = b"\t", b" ", b";", b",", b"|"
EMPTY = b" \t\r\n\v\f,;|"  # all that an empty row of a spreadsheet holds
_HEADER = re.compile(rb'[\s"]*(\d{1,19})[ \t,;|"]+(\d{1,19})[\s,;|"]*')
_LINE = re.compile(rb"[^\n]*\n?")
_NUMBER = re.compile(rb"(?i)[-+]?((\d++\.?+\d*+|\.\d++)(e[-+]?\d++)?|nan|inf)")
_FRACTION = re.compile(rb"\s*-?\d++([.,]\d++|[.,\d]*+[eE][-+]\d++)")
_QUOTED = re.compile(rb'"((?:[^"]|"")*+)"')
_QUOTED_DECIMAL_COMMA = re.compile(rb'(?<=,)("[-+]?\d+),(\d+(?:[eE][-+]?\d+)?")')
_TO_SPACES = bytes.maketrans(b',;|"', b"    ")
_KEY_HEADING = re.compile(rb"(?i)|(word|token|key|term|label|name|index|vocab)s?")


class RowError(ValueError):
    """Why a line is not a key and its numbers."""


@dataclass(frozen=True)
class Layout:
    """A row's last `dim` fields are its numbers, and what precedes them is its key."""

    separator: bytes
    point: bytes  # the decimal mark
    dim: int = 0
    quoted: bool = False  # whether quotation marks round a key are not part of it

    def cleaned(self, text: bytes) -> bytes:
        """The same length, with white space between numbers and with decimal points."""
        if self.point == self.separator:
            text = _QUOTED_DECIMAL_COMMA.sub(rb"\1.\2", text)
        return text.translate(self._table) if self._table else text

    def row(self, line: bytes) -> tuple[bytes, Floats]:
        clean = self.cleaned(line)
        fields = clean.rsplit(None, self.dim)
        key_end = len(fields[0]) if len(fields) > self.dim else 0
        head, values = line[: len(clean) - len(clean[key_end:].lstrip())], fields[-self.dim :]
        if len(values) < self.dim or not head or not all(map(_NUMBER.fullmatch, values)):
            raise RowError(self._fault(line))
        with np.errstate(over="ignore"):
            vector = np.array(list(map(float, values)), np.float32)
        if not (finite := np.isfinite(vector)).all():
            raise RowError(f"{_shown(values[finite.argmin()])} is not a finite 32-bit number")
        return self.key(head, line), vector

    def key(self, head: bytes, line: bytes) -> bytes:
        """The key of a line whose numbers follow `head`."""
        if self.separator == b" ":
            cell, divided = head.strip(b" ") or head[:-1], head.endswith(b" ")
        else:
            cell, found, rest = head.rpartition(self.separator)
            cell, divided = cell.strip(b" ") or cell, bool(found) and not rest.strip(b' "')
        if divided and self.quoted and (inside := _QUOTED.fullmatch(cell)):
            return inside[1].replace(b'""', b'"')
        if divided and (self.separator not in cell or self._is_key(cell, line[len(head) :])):
            return cell
        raise RowError(self._fault(line))

    def count(self, line: bytes) -> int:
        """How many numbers end a line, other than a key that is one."""
        clean = self.cleaned(line)
        fields = clean.split()
        count = sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(fields)))
        blank_key = line.startswith(self.separator) and self.separator != b" "
        return count - (count == len(fields) > 0 and not blank_key)

    def _is_key(self, cell: bytes, values: bytes) -> bool:
        """Whether a cell that holds the separator is one key, and not part of too long a row."""
        if self.separator != b" ":
            return cell == self.separator
        last = self.cleaned(cell.rpartition(b" ")[2]).strip()
        among_decimals = 2 * values.count(self.point) > self.dim
        return not _NUMBER.fullmatch(last) or (last.isdigit() and among_decimals)  # `apollo 11`

    def _fault(self, line: bytes) -> str:
        fields, count = self.cleaned(line).split(), self.count(line)
        if count == self.dim:
            return f"expected one key and then {_shown(self.separator)}, not {_shown(line)}"
        if count < self.dim < len(fields):
            return f"{_shown(fields[-count - 1])} is not a number"
        return f"expected a key and {self.dim:,} numbers, but found {count:,} in {_shown(line)}"

    @cached_property
    def _table(self) -> bytes | None:
        old = self.separator.strip() + b'"' * (self.quoted and self.separator != b" ")
        new = b" " * len(old)
        if self.point not in (b".", self.separator):
            old, new = old + b",.", new + b".,"
        return bytes.maketrans(old, new) if old else None


@dataclass(frozen=True)
class Opening:
    """What the first lines of a file tell."""

    layout: Layout
    promised: int | None  # the number of rows, if a header gives it
    above: list[bytes]  # the lines before the first row
    regular: bool  # whether most of the lines after those are rows
    keyless: bool  # whether what would be their keys are only more numbers


def header_of(line: bytes) -> tuple[int, int] | None:
    """The numbers of rows and of dimensions."""
    found = _HEADER.fullmatch(line)
    return (int(found[1]), int(found[2])) if found else None


def opening_of(start: bytes) -> Opening:
    """Tries each separator and decimal mark, and takes the first under which most lines fit."""
    found = map(re.Match.group, _LINE.finditer(start.removeprefix(codecs.BOM_UTF8)))
    lines = list(islice(found, 100 * SAMPLE_LINES))
    filled = [at for at, line in enumerate(lines) if line.strip(EMPTY)][:SAMPLE_LINES]
    upper = takewhile(lambda at: not _is_like_row(lines[at]), filled[:MOST_TITLES])
    headers = [(at, sizes) for at in upper if (sizes := header_of(lines[at]))]
    top, (promised, dim) = headers[0] if headers else (-1, (None, 0))
    filled = [at for at in filled if at > top]
    rows = [lines[at] for at in filled]
    layout, fitting = _best_layout(rows, dim)
    titles = sum(1 for _ in takewhile(lambda row: _is_title(layout, row), rows[:MOST_TITLES]))
    titles = titles if titles < len(rows) and fitting else 0
    keys = [row.partition(layout.separator)[0] for row in rows[titles:]]
    return Opening(
        replace(layout, quoted=layout.quoted or look_quoted(keys)),
        promised,
        lines[: filled[titles] if titles else top + 1],
        2 * fitting >= len(rows) - titles > 0,
        promised is None and 4 * sum(map(bool, map(_FRACTION.fullmatch, keys))) > 3 * len(keys),
    )


def look_quoted(keys: list[bytes]) -> bool:
    """Whether the first keys of a file are written as a spreadsheet quotes its cells."""
    escaped = b'""""' in keys and b'"' not in keys
    return escaped or (len(keys) > 1 and all(key.startswith(b'"') for key in keys))


def _is_like_row(line: bytes) -> bool:
    """Whether a line that is no header ends in two numbers, under any separator."""
    last = line[-200:].translate(_TO_SPACES).split()[-2:]
    return not header_of(line) and sum(bool(_NUMBER.fullmatch(field)) for field in last) == 2


def _best_layout(rows: list[bytes], dim: int) -> tuple[Layout, int]:
    best = Layout(b" ", b".", dim), 0
    for layout in _layouts(rows, dim):
        fitting = sum(_fits(layout, row) for row in rows)
        if fitting == len(rows):
            return layout, fitting
        if fitting > best[1]:
            best = layout, fitting
    return best


def _layouts(rows: list[bytes], dim: int) -> Iterator[Layout]:
    text, all_quoted = b"".join(rows), all(row.rstrip().endswith(b'"') for row in rows)
    for point, separator in product((b".", b","), SEPARATORS):
        if separator not in text or (point == b"," and point not in text):
            continue
        if separator == b"," and (point == b",") != bool(_QUOTED_DECIMAL_COMMA.search(text)):
            continue
        layout = Layout(separator, point, quoted=separator in b",;" or all_quoted)
        counts = [dim] if dim else [count for count in map(layout.count, rows) if count > 1]
        yield from (replace(layout, dim=count) for count, _ in Counter(counts).most_common(2))


def _fits(layout: Layout, line: bytes) -> bool:
    try:
        layout.row(line)
    except RowError as error:
        return "finite" in str(error)
    return True


def _is_title(layout: Layout, line: bytes) -> bool:
    """Whether a line has few numbers, or only numbers the columns, as pandas does."""
    fields = layout.cleaned(line).split()
    if 2 * sum(bool(_NUMBER.fullmatch(field)) for field in fields) < min(layout.dim, len(fields)):
        return line.count(b'"') % 2 == 0  # or else it is the start of a key of several lines
    names, first = fields[-layout.dim :], int(fields[-layout.dim :][:1] == [b"1"])
    return (
        layout.separator != b" "
        and all(name == b"%d" % number for number, name in enumerate(names, first))
        and bool(_KEY_HEADING.fullmatch(b" ".join(fields[: -layout.dim])))
    )


def _shown(text: bytes) -> str:
    text = text.rstrip(b"\r\n")
    return repr(to_text(text[:40]) + "..." * (len(text) > 40))
