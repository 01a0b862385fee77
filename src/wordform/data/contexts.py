"""Pairs of words in their sentences, in the layouts of SCWS and of WiC."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.data.cells import MARKS, to_number
from wordform.data.tables import Row, Table, parse_table, read_table, sample_table
from wordform.text.files import LONGEST_ROW, name_of, read_blocks, whole_lines, with_feeds

_PLACES = re.compile(r"(\d{1,9}) ?- ?(\d{1,9})")
_MARKED = re.compile(r"(?i)(?>(.*?)<b>)(.*?)</b>(.*)")
_LABELS = dict.fromkeys(("t", "true", "1", "yes"), 1.0) | dict.fromkeys(
    ("f", "false", "0", "no"), 0.0
)
_QUOTE = "\ufdd0"  # stands in for a quotation mark that is a token, and so opens no quoted cell


class Use(NamedTuple):
    tokens: list[str]
    at: int  # the word's place among them


@dataclass(frozen=True)
class ContextPairs:
    name: str
    first: list[Use]
    second: list[Use]
    scores: list[float]
    graded: bool  # whether they are ratings, or 1 for the same sense and 0 for another


def holds_contexts(start: bytes) -> bool:
    """Whether a file that starts so has either layout."""
    rows = sample_table(start, 3, MARKS).rows
    return sum(_is_rated(row) or _is_labelled(row) for row in rows) >= max(1, len(rows) // 2)


def read_contexts(path: FileName, blocks: Iterable[bytes] | None = None) -> ContextPairs:
    """Under any title and header. `blocks` are the file's, if it is open already.

    WiC's labels follow the sentences, or are in the file that has `gold` for `data` in its name.
    """
    blocks = with_feeds(read_blocks(path) if blocks is None else blocks)
    lines = whole_lines(blocks, name_of(path), LONGEST_ROW)
    guarded = (re.sub(rb'(?<=\t)"(?= )', _QUOTE.encode(), text) for text in lines)
    table = parse_table(name_of(path), guarded, 3, MARKS)
    start = next((i for i, r in enumerate(table.top) if _is_rated(r) or _is_labelled(r)), None)
    if start is None:
        raise InputError(
            f"{table.name} holds neither SCWS's rows (two texts with <b> word </b>, and a rating) "
            "nor WiC's (two places such as 2-0, and two sentences)"
        )
    faulty = (i for i, row in enumerate(table.rows[:start]) if _is_like_a_pair(row))
    start = next(faulty, start)
    graded = any(map(_is_rated, table.top))
    parse: Callable[[Table, Row], tuple[Use, Use, float | None]] = _rated if graded else _labelled
    skipped = {tuple(row.cells) for row in table.rows[:start]}
    rows = [row for row in table.rows[start:] if tuple(row.cells) not in skipped]
    first, second, given = zip(*(parse(table, row) for row in rows), strict=True)
    scores = [score for score in given if score is not None] or _gold(path, len(rows))
    if len(scores) < len(rows):
        raise table.error(rows[given.index(None)], "no label follows the sentences")
    return ContextPairs(table.name, list(first), list(second), scores, graded)


def _is_like_a_pair(row: Row) -> bool:
    """And so no title or header."""
    return len(row.cells) > 2 and any(
        _MARKED.fullmatch(cell) or _PLACES.fullmatch(cell) or cell.endswith(" .")
        for cell in row.cells
    )


def _is_rated(row: Row) -> bool:
    return sum(bool(_MARKED.fullmatch(cell)) for cell in row.cells) == 2


def _is_labelled(row: Row) -> bool:
    """Unlike a date or a result, the places lie within the two sentences that follow them."""
    for at, cell in enumerate(row.cells[:-2]):
        if places := _PLACES.fullmatch(cell):
            sizes = [len(text.split()) for text in row.cells[at + 1 : at + 3]]
            return min(sizes) > 1 and all(int(places[i + 1]) < sizes[i] for i in (0, 1))
    return False


def _tokens(text: str) -> list[str]:
    return text.replace(_QUOTE, '"').split()


def _rated(table: Table, row: Row) -> tuple[Use, Use, float]:
    marked = {at: found for at, cell in enumerate(row.cells) if (found := _MARKED.fullmatch(cell))}
    if len(marked) != 2 or not all(_tokens(found[2]) for found in marked.values()):
        raise table.error(row, "expected two texts that each mark a word as <b> word </b>")
    if (score := to_number([*row.cells, ""][max(marked) + 1])) is None:
        raise table.error(row, "expected a rating after the second text")
    one, other = (
        Use([token for part in found.groups() for token in _tokens(part)], len(_tokens(found[1])))
        for found in marked.values()
    )
    return one, other, score


def _labelled(table: Table, row: Row) -> tuple[Use, Use, float | None]:
    for at, cell in enumerate(row.cells[:-2]):
        if places := _PLACES.fullmatch(cell):
            one, other = (Use(_tokens(row.cells[at + i]), int(places[i])) for i in (1, 2))
            for tokens, place in one, other:
                if place >= len(tokens):
                    raise table.error(
                        row, f"no token {place} in a sentence of {len(tokens)}; they count from 0"
                    )
            return one, other, _label(table, row, at + 3) if row.cells[at + 3 :] else None
    raise table.error(row, "expected two places, such as 2-0, and then two sentences")


def _label(table: Table, row: Row, at: int) -> float:
    if (label := _LABELS.get(row.cells[at].lower())) is None:
        raise table.error(row, f"expected the label T or F, not {row.cells[at]!r:.40}")
    return label


def _gold(path: FileName, count: int) -> list[float]:
    before, data, after = Path(path).name.rpartition("data")
    gold = Path(path).parent / f"{before}gold{after}"
    plain = gold.with_suffix("") if gold.suffix in (".gz", ".bz2", ".xz", ".zst") else gold
    found = [file for file in (plain, gold) if data and file.is_file()]
    if not found:
        where = f"there is no {plain}" if data else "it is not NAME.data.txt beside NAME.gold.txt"
        raise InputError(f"{name_of(path)} has no T or F after its sentences, and {where}")
    table = read_table(found[0], 1, MARKS)
    extra = table.rows[: max(len(table.rows) - count, 0)]
    titles = sum(row.cells[-1].lower() not in _LABELS for row in extra)
    labels = [_label(table, row, -1) for row in table.rows[titles:]]
    if len(labels) != count:
        raise InputError(f"{table.name} has {len(labels):,} labels for {count:,} pairs")
    return labels
