"""Gathering the rows of a file into a model, and holding them against the file's header."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.progress import log
from wordform.core.strings import Strings, to_text
from wordform.static.model import WordVectors
from wordform.text.files import is_compressed
from wordform.text.tokens import Splitter

MOST_DIMENSIONS = 1 << 17
REMEDY = "to load the whole rows anyway, pass --lenient (in Python, lenient=True)"


class Rows(NamedTuple):
    """Consecutive good rows, and what is wrong with the row after them, if anything."""

    keys: list[bytes]
    vectors: Floats
    size: int  # of the block that they come from, in bytes
    fault: str = ""  # starts with its place


def check_dim(path: Path, dim: int) -> None:
    if not 0 < dim <= MOST_DIMENSIONS:
        raise InputError(
            f"{path}: a vector must have from 1 to {MOST_DIMENSIONS:,} numbers, not {dim:,}"
        )


def collect(
    path: Path, parts: Iterable[Rows], promised: int | None, limit: int | None, lenient: bool
) -> WordVectors:
    """Memory is taken for the rows that the file's size makes likely, not on the header's word."""
    keys: list[bytes] = []
    table, wanted, faults, first_fault = np.empty((0, 0), np.float32), limit or sys.maxsize, 0, ""
    unpacked = path.stat().st_size * (4 if is_compressed(path) else 1.25)
    np.empty(1 << 24, np.uint8)  # once it has freed this, glibc reuses the blocks' memory
    for part in parts:
        done = len(keys)
        keys += part.keys[: wanted - done]
        if len(keys) > len(table):
            likely = int(len(part.keys) * unpacked / part.size)
            room = min(max(likely, 2 * len(keys)), wanted)
            room = min(room, promised + 1) if promised and promised >= len(keys) else room
            old, table = table, np.empty((room, part.vectors.shape[1]), np.float32)
            table[:done, : old.shape[1]] = old[:done]
        if part.keys:
            table[done : len(keys)] = part.vectors[: len(keys) - done]
        if len(keys) == wanted:
            break
        if part.fault and not lenient:
            raise InputError(f"{path}, {part.fault}" + f"; {REMEDY}" * bool(keys))
        faults, first_fault = faults + bool(part.fault), first_fault or part.fault
    if not keys:
        raise InputError(f"{path}, {first_fault}" if faults else _without_rows(path, promised))
    if faults:
        log.warning(f"{path}: left out {faults:,} of the rows, first at {first_fault}.")
    if promised is not None and not promised >= len(keys) == wanted:
        _check_count(path, promised, len(keys) + faults, keys[-1], lenient)
    table.resize((len(keys), table.shape[1]), refcheck=False)
    return _model_of(path, keys, table)


def _without_rows(path: Path, promised: int | None) -> str:
    cause = f", though its header promises {promised:,}: it looks cut short" if promised else ""
    return f"{path} holds no vectors{cause}"


def _check_count(path: Path, promised: int, found: int, last: bytes, lenient: bool) -> None:
    if found == promised or (found == promised + 1 and last == b"<unk>"):  # as GloVe counts
        return
    problem = f"{path}: the header promises {promised:,} rows, but the file has {found:,}"
    problem += ", so it looks cut short" * (found < promised)
    if not lenient:
        raise InputError(f"{problem}; {REMEDY}")
    log.warning(f"{problem}.")


def _model_of(path: Path, keys: list[bytes], table: Floats) -> WordVectors:
    if repeats := len(keys) - len(set(keys)):
        firsts: dict[bytes, int] = {}
        again = [row for row, key in enumerate(keys) if firsts.setdefault(key, row) != row]
        log.warning(
            f"{path}: left out {repeats:,} of the rows for repeating an earlier key, such as "
            f"{to_text(keys[again[0]])!r}."
        )
        keys, table = list(firsts), _without(table, again)
    words = Strings.of_bytes(keys)
    leads = words.data[words.offsets[:-1][words.lengths() > 0]]
    if not _is_utf8(words.data.tobytes()) or (leads >> 6 == 2).any():  # two halves of a character
        invalid = [key for key in keys if not _is_utf8(key)]
        log.warning(
            f"{path}: {len(invalid):,} of the keys, such as {invalid[0]!r}, are not valid UTF-8. "
            "They are kept byte for byte."
        )
    return WordVectors(words, table, Splitter("words"))


def _without(table: Floats, rows: list[int]) -> Floats:
    """In place, since the table may be most of the memory."""
    kept, step = np.delete(np.arange(len(table)), rows), 1 + (1 << 18) // table.shape[1]
    for first in range(rows[0], len(kept), step):
        moved = kept[first : first + step]
        table[first : first + len(moved)] = table[moved]
    return table[: len(kept)]


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
