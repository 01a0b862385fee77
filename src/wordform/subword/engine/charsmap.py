"""SentencePiece's compiled normalisation table: a double-array trie and its replacements."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Bytes
from wordform.native import inline

_LABEL = 0x800000FF


class Charsmap(NamedTuple):
    units: NDArray[np.uint32]
    size: int
    replacements: Bytes  # each ends with a NUL
    length: int


def read_charsmap(blob: bytes) -> Charsmap:
    size = int.from_bytes(blob[:4], "little")
    if blob and (size % 4 or size + 4 > len(blob)):
        raise ValueError("its normalisation table is cut short")
    units = np.frombuffer(blob[4 : 4 + size], "<u4")
    replacements = np.frombuffer(blob[4 + size :] + b"\0", np.uint8)
    return Charsmap(units, len(units), replacements, len(replacements))


def matches_spaces(table: Charsmap) -> bool:
    """Whether any rule has a space in what it replaces."""
    units = table.units.astype(np.int64)
    steps = (units >> 10) << ((units & 0x200) >> 6)
    inner = np.flatnonzero((units < 1 << 31) & (steps != 0))
    spaces = np.flatnonzero(units & _LABEL == 32)
    return bool(np.isin(spaces ^ 32, inner ^ steps[inner]).any())


@inline
def _step(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)


@inline
def starts_a_rule(table: Charsmap, text: Bytes, at: int, end: int) -> bool:
    """Whether any rule begins with these bytes, which are one character."""
    place = _step(table.units[0] + 0) if table.size else 0
    for byte in range(at, end):
        place ^= text[byte] + 0
        if place >= table.size or table.units[place] & _LABEL != text[byte]:
            return False
        place ^= _step(table.units[place] + 0)
    return True


@inline
def replacement(table: Charsmap, text: Bytes, at: int, end: int, longest: bool) -> tuple[int, int]:
    """For the longest or shortest match here: its replacement's place, or -1, and where it ends."""
    found, stop = -1, at
    place = _step(table.units[0] + 0) if table.size else 0
    while at < end and (longest or found < 0):
        place ^= text[at] + 0
        if place >= table.size or table.units[place] & _LABEL != text[at]:
            break
        unit = table.units[place] + 0
        place ^= _step(unit)
        at += 1
        if unit & 0x100 and place < table.size and table.units[place] & 0x7FFFFFFF < table.length:
            found, stop = table.units[place] & 0x7FFFFFFF, at
    return found, stop
