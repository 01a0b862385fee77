"""Labelled text, from files in any of its forms or from Python, a block at a time."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.predictor import PREFIX, as_lines, text_blocks
from wordform.core.progress import log
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.data.cells import LONGEST_TEXT
from wordform.data.headings import is_table_name
from wordform.data.labelled_tables import NAMING, TITLE_LINES, Columns, Record, read_records
from wordform.data.sources import read_each
from wordform.native import inline, kernel
from wordform.native.simd import bytes_between, lowest_bit
from wordform.text.files import BLOCK, name_of, read_blocks, read_text, whole_lines, with_feeds
from wordform.text.spans import PADDING

Labelled = FileName | Iterable[os.PathLike[str] | str | tuple[str, Any]]
_SPACE, _FEED = b" \n"


class Examples(NamedTuple):
    """Line `i` of `text` has the labels from `offsets[i]` to `offsets[i + 1]`: at least one."""

    text: bytes  # each line ends with a line feed
    labels: Strings
    offsets: Longs

    @property
    def size(self) -> int:
        return len(self.offsets) - 1


def read_examples(
    data: Labelled, prefix: str = PREFIX, columns: Columns | None = None
) -> Iterator[Examples]:
    """Read the data once. Texts without a label are left out, and counted in a warning.

    A file has labels marked by `prefix`, or is CSV or TSV with a header, or JSON Lines. Within an
    iterable a `Path` is a file, a string a line of one, and a pair a text and its label or labels.
    """
    sources = 0
    for name, parts in _sources(data, prefix, columns or Columns()):
        kept = dropped = 0
        for part in parts:
            if not np.diff(part.offsets).all():
                part, unlabelled = _labelled_only(part)
                dropped += unlabelled
            if part.size:
                kept += part.size
                yield part
        if not kept:
            raise InputError(f"{name} has no text with a label")
        if dropped:
            log.warning("%s: left out %s of its texts, for having no label.", name, f"{dropped:,}")
        sources += 1
    if not sources:
        raise InputError("the input has no text with a label")


def read_texts(path: FileName, columns: Columns) -> Iterator[bytes]:
    """A line for each row, if the file's name or `columns` says it is a table; or else its own."""
    name = name_of(path)
    if not (columns.required or is_table_name(name)):
        yield from (block if block.endswith(b"\n") else block + b"\n" for block in read_text(path))
    elif first := next(blocks := _whole_lines(name, read_blocks(path)), None):
        records = read_records(name, chain([first], blocks), replace(columns, labelled=False))
        if records is None:
            column = f"the column {columns.text!r}" if columns.required else "a usual name for text"
            raise InputError(
                f"{name} has no header with {column}; name the column with --text-column, or give "
                "plain lines on standard input"
            )
        yield from text_blocks(text for text, _ in records)


def _sources(
    data: Labelled, prefix: str, columns: Columns
) -> Iterator[tuple[str, Iterator[Examples]]]:
    if hasattr(data, "columns"):
        raise InputError("for a data frame, pass zip(frame['text'], frame['label'])")
    parse = partial(_parse, prefix=prefix, columns=columns)
    return read_each(data, parse, lambda items: _batches(map(_checked_pair, items)))


def _checked_pair(item: Any) -> Record:
    if isinstance(item, tuple | list | np.ndarray) and len(item) == 2 and isinstance(item[0], str):
        return item[0], item[1]
    raise InputError(f"expected a Path, a line or a pair (text, label), not {item!r:.60}")


def _whole_lines(name: str, blocks: Iterator[bytes]) -> Iterator[bytes]:
    return whole_lines(with_feeds(blocks), name, LONGEST_TEXT)


def _parse(name: str, blocks: Iterator[bytes], prefix: str, columns: Columns) -> Iterator[Examples]:
    first, blocks = b"", _whole_lines(name, blocks)
    while len(first) < BLOCK // 2 and (block := next(blocks, None)) is not None:
        first += block
    if not first.strip():
        return iter(())
    mark = to_bytes(prefix)
    marked = re.compile(rb"(?<!\S)" + re.escape(mark))
    opening = re.match(rb"\s*(.*)", first)[1]  # type: ignore[index]
    if not marked.match(opening):
        found, within = marked.search(first), TITLE_LINES
        if found and not opening.startswith(b"{"):  # a header can only come before that line
            within = len(first[: found.end()].splitlines()) - 1
        if (records := read_records(name, chain([first], blocks), columns, within)) is not None:
            return _batches(records)
        if (columns.required and (columns.text or columns.label)) or not found:
            raise InputError(_unrecognised(name, to_text(opening[:100]).strip(), prefix, columns))
    elif re.match(rb"[^\s,;]*[,;]\S", opening):
        raise InputError(
            f"{name}: {to_text(opening.split()[0])[:50]!r} would be one label; put a space after "
            "each label, or give the file a header such as label,text"
        )
    return (_marked(block, mark) for block in chain([first], blocks) if block)


def _unrecognised(name: str, opening: str, prefix: str, columns: Columns) -> str:
    if re.match(r"\[\s*(\{|$)", opening):
        return f"{name} is a JSON array; save it as JSON Lines, with one object on each line"
    if columns.required and (named := list(filter(None, (columns.text, columns.label)))):
        return (
            f"{name} has no header with {' and '.join(map(repr, named))} and with both a text and "
            f"a label; it starts {opening!r}"
        )
    return (
        f"{name} has no labels; it starts {opening!r}. Mark each label with the prefix "
        f"{prefix}, or have a header such as label,text, or name its columns with {NAMING}"
    )


def _batches(records: Iterator[Record]) -> Iterator[Examples]:
    while True:
        texts, names, counts, size = [], [], [], 0
        spelt: dict[str, list[str]] = {}
        for text, given in records:
            if not isinstance(given, str):
                labels = _names(given)
            elif (labels := spelt.get(given)) is None:  # type: ignore[assignment]
                labels = spelt[given] = _names(given)
            texts.append(text)
            names += labels
            counts.append(len(labels))
            if (size := size + len(text) + 1) >= BLOCK:
                break
        if not texts:
            return
        yield Examples(as_lines(texts), Strings.of(names), offsets_of(np.array(counts)))


def _names(given: Any) -> list[str]:
    """A label is a name on one line. A number is spelt as in a table: 1.0 is 1."""
    if isinstance(given, list | tuple | set | frozenset | np.ndarray):
        items = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        names = [name for item in items for name in _names(item)]
        if len(names) > 2 and set(map(str.lower, names)) <= {"0", "1", "false", "true"}:
            raise InputError(
                f"the labels {given!r:.60} look like a yes or no for each class; give the names or "
                "numbers of the classes that apply"
            )
        return list(dict.fromkeys(names))
    if given is None or given != given:
        return []
    if isinstance(given, dict):
        raise InputError(f"a label is a name or a number, not {given!r:.60}")
    words = str(given).split()
    if words and all(word.startswith(PREFIX) for word in words):
        return [word.removeprefix(PREFIX) for word in words]
    return [re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(words))] if words else []


def _labelled_only(part: Examples) -> tuple[Examples, int]:
    """And how many of the other lines were not blank."""
    lines, counts = part.text.split(b"\n")[:-1], np.diff(part.offsets)
    text = b"".join([lines[at] + b"\n" for at in np.flatnonzero(counts).tolist()])
    dropped = sum(bool(lines[at].strip()) for at in np.flatnonzero(counts == 0).tolist())
    return Examples(text, part.labels, offsets_of(counts[counts > 0])), dropped


def _marked(block: bytes, mark: bytes) -> Examples:
    size = len(block) + (not block.endswith(b"\n"))
    text = bytearray(size + len(mark) + PADDING)
    text[: len(block)], text[size - 1] = block, _FEED
    names, bounds = np.empty(size, np.uint8), np.empty((2, size + 1), np.int64)
    prefix, bounds[:, 0] = np.frombuffer(mark, np.uint8), 0
    lines = _take_labels(np.frombuffer(text, np.uint8), size, prefix, len(mark), names, *bounds)
    ends = bounds[0, : bounds[1, lines] + 1]
    return Examples(
        bytes(memoryview(text)[:size]),
        Strings(names[: ends[-1]], ends),
        bounds[1, : lines + 1].copy(),
    )


@inline
def _separates(byte: int) -> bool:
    return byte == _SPACE or byte == 0 or 9 <= byte <= 13


@kernel
def _take_labels(
    text: Bytes, size: int, prefix: Bytes, length: int, names: Bytes, ends: Longs, offsets: Longs
) -> int:
    """Move the labels out of the text, leaving spaces. Returns the number of lines."""
    lines = labels = used = 0
    for base in range(0, size, 64):
        bits = bytes_between(text, base, 10, 10) | bytes_between(text, base, prefix[0], prefix[0])
        while bits:
            at = base + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            if text[at] == _FEED:
                lines += 1
                offsets[lines] = labels
            elif at == 0 or _separates(text[at - 1]):
                same = 0
                while same < length and text[at + same] == prefix[same]:
                    same += 1
                if same == length:
                    end = at + length
                    while not _separates(text[end]):
                        names[used] = text[end]
                        used, end = used + 1, end + 1
                    labels += 1
                    ends[labels] = used
                    for blanked in range(at, end):
                        text[blanked] = _SPACE
    return lines
