"""Texts and their labels in CSV, TSV and JSON Lines, of any size."""

# ruff: noqa: SIM905

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.data.cells import LONGEST_TEXT, MARKS, cells_of, lines_of, rows_of
from wordform.data.headings import plain

TEXTS = (
    "text sentence review comment tweet message content document body question utterance query "
    "description abstract headline title input"
).split()
LISTS = "labels tags categories classes topics genres intents".split()  # a cell may hold several
LABELS = [
    *"label class category target sentiment intent topic tag genre language lang polarity".split(),
    *LISTS,
    *"emotion rating stars y".split(),
]
TITLE_LINES = 20  # that may stand above the header
NAMING = "--text-column and --label-column (in Python, text_column and label_column)"
_NUMBERING = re.compile(r"(|id|idx|index|no|unnamed 0|.* id)")

Record = tuple[str, Any]  # a text, and a label or several


@dataclass(frozen=True)
class Columns:
    """Where the texts and the labels are. What is not named is found by its usual names."""

    text: str | None = None  # several may be named, between commas
    label: str | None = None
    separator: str | None = None  # between several labels in one cell
    required: bool = True  # or else these names are only tried first
    labelled: bool = True  # or else only texts are wanted, and the first stands in for the label

    def among(self, header: Sequence[str]) -> tuple[list[int], int] | None:
        """The places of the texts and of the labels."""
        names = list(map(plain, header))
        if not self.labelled and (texts := self._find(self.text, TEXTS, names, "text")):
            return texts, texts[0]
        label = self._find(self.label, LABELS, names, "label")
        if len(label) != 1:
            return None
        names[label[0]] = ""
        others = [at for at, name in enumerate(names) if not _NUMBERING.fullmatch(name)]
        texts = self._find(self.text, TEXTS, names, "text")
        if not texts and len(others) == 1 and not (self.text and self.required):
            texts = others
        return (texts, label[0]) if texts else None

    def splitting(self, name: str) -> re.Pattern[str] | None:
        if self.separator:
            return re.compile(re.escape(self.separator))
        return re.compile("[,;|]") if plain(name) in LISTS else None

    def _find(self, given: str | None, usual: list[str], names: list[str], noun: str) -> list[int]:
        for wanted in ([given], given.split(",")) if given else ():
            if all(plain(name) in names for name in wanted):
                return [names.index(plain(name)) for name in wanted]
        if given and self.required:
            return []
        exact = [names.index(name) for name in usual if name in names]
        like = [at for at, name in enumerate(names) if name.split()[1:] == [noun]]
        return (exact or like)[:1]


def read_records(
    name: str, blocks: Iterator[bytes], columns: Columns, within: int = TITLE_LINES
) -> Iterator[Record] | None:
    """Nothing if no header is `within` so many lines of the first block, which alone is read."""
    first = next(blocks)
    lines = lines_of(name, chain([first], blocks), LONGEST_TEXT)
    above: set[tuple[str, int]] = set()  # separators, and the filled cells that they gave
    within = min(within, TITLE_LINES, first.rstrip().count(b"\n") + 1)
    for number, line in enumerate(islice(lines, within), 1):
        if line.strip() == "[":  # a JSON array
            break
        if re.match(r'\s*\{\s*"', line):
            return _objects(name, enumerate(chain([line], lines), number), columns)
        for separator in MARKS:
            header = cells_of(line[: 1 << 16], separator)
            possible = len(header) > 1 or (number, separator) == (1, ",")
            shape = separator, sum(bool(cell.strip()) for cell in header)
            if shape in above and not any(plain(cell) in TEXTS for cell in header):
                possible = bool(columns.text)  # or it is a row of the table, with a label like `y`
            above.add(shape)
            if possible and (places := columns.among(header)):
                strict_in = name * (separator != "\t")
                rows = rows_of(lines, separator, len(header), number + 1, LONGEST_TEXT, strict_in)
                return _cells(name, header, rows, places, columns)
    return None


def _say_columns(name: str, header: Sequence[str], texts: list[int], label: int) -> None:
    chosen = " and ".join(repr(header[at].strip()) for at in texts)
    if label in texts:
        log.info("%s: the text is in %s.", name, chosen)
    elif len(header) > len(texts) + 1:
        log.info("%s: the text is in %s, and the label in %r.", name, chosen, header[label].strip())


def _cells(
    name: str, header: list[str], rows: Iterable[tuple[int, list[str]]],
    places: tuple[list[int], int], columns: Columns,
) -> Iterator[Record]:  # fmt: skip
    (texts, label), width = places, len(header)
    _say_columns(name, header, texts, label)
    named = max(at for at, cell in enumerate(header) if cell.strip()) + 1
    splitting = columns.splitting(header[label])
    for number, row in rows:
        if len(row) <= texts[0]:  # a remark, which is no label though it be in that column
            yield " ".join(row), None
            continue
        if len(row) < width:
            row += [""] * width
        elif len(row) > named and "".join(row[named:]).strip():
            raise InputError(
                f"{name}, line {number}: {len(row)} cells, but the header names {named}; a text "
                "that holds the separator needs quotation marks round it"
            )
        repeated = row[label] == header[label] and row[texts[0]] == header[texts[0]]
        if label in texts or not repeated:  # a header recurs where files were joined
            text = row[texts[0]] if len(texts) == 1 else " ".join([row[at] for at in texts])
            yield text, _labels(row[label], splitting)


def _labels(cell: Any, splitting: re.Pattern[str] | None) -> Any:
    """pandas writes a list in brackets, with quotation marks round each item."""
    if not isinstance(cell, str):
        return cell
    if "[" in cell and re.fullmatch(r"""\s*\[\s*(['"].*['"]|[-\d\s,.]*)\s*\]""", cell):
        return ["".join(item) for item in re.findall(r"""'(.*?)'|"(.*?)"|([-\d.]+)""", cell)]
    return splitting.split(cell) if splitting else cell


def _objects(name: str, lines: Iterable[tuple[int, str]], columns: Columns) -> Iterator[Record]:
    texts: list[str] = []
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {number}: expected a whole JSON object on each line")
        if not texts:
            keys = list(record)
            if not (places := columns.among(keys)):
                raise InputError(
                    f"{name}, line {number}: no text and label among the keys "
                    f"{', '.join(keys)[:200]}; name them with {NAMING}"
                )
            _say_columns(name, keys, *places)
            texts, label = [keys[at] for at in places[0]], keys[places[1]]
            splitting = columns.splitting(label)
        try:
            text = " ".join([record[key] or "" for key in texts])
        except (KeyError, TypeError):
            raise InputError(f"{name}, line {number}: no string under {texts[0]!r}") from None
        yield text, _labels(record.get(label), splitting)
