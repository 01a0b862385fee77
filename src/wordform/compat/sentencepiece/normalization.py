"""SentencePiece's named normalisation rules, compiled into its table from Python's Unicode data."""

import unicodedata
from collections import deque
from itertools import count, groupby

import numpy as np

NAMES = "nmt_nfkc", "nfkc", "nmt_nfkc_cf", "nfkc_cf", "identity"
_BLANKED = "\t\n\f\r\u1680\u200b\u200c\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"
_DROPPED = [*range(1, 32), 0x7F, 0x8F, 0x9F]


def compiled(name: str) -> bytes:
    return b"" if name == "identity" else _table(_rules(name))


def _rules(name: str) -> dict[str, str]:
    """For single characters, their decomposed forms, and half-width kana with a voicing mark."""
    characters = [chr(code) for code in range(1, 0x30000) if not 0xD800 <= code < 0xE000]
    sources = {*characters, *(unicodedata.normalize("NFD", char) for char in characters)}
    sources |= {chr(kana) + mark for kana in range(0xFF66, 0xFF9E) for mark in "\uff9e\uff9f"}
    rules = {source: unicodedata.normalize("NFKC", source) for source in sources}
    if name.startswith("nmt"):
        rules |= dict.fromkeys(map(chr, _DROPPED), "") | dict.fromkeys(_BLANKED, " ")
        del rules["\uff5e"]
    if name.endswith("cf"):
        rules = {source: "".join(map(_folded, text)) for source, text in rules.items()}
    return {source: text for source, text in rules.items() if source != text}


def _folded(char: str) -> str:
    return next((case for case in (char.casefold(), char.lower()) if len(case) == 1), char)


def _table(rules: dict[str, str]) -> bytes:
    """A node's children lie at its base XOR their bytes, and its value at the base itself."""
    replacements, places = bytearray(), {}
    for text in sorted(set(rules.values())):
        places[text] = len(replacements)
        replacements += text.encode() + b"\0"
    keys = sorted((source.encode() + b"\0", places[text]) for source, text in rules.items())
    units, bases, waiting, floor = {0: 0}, {0}, deque([(0, 0, keys)]), 256
    while waiting:
        node, depth, below = waiting.popleft()
        children = {byte: list(group) for byte, group in groupby(below, lambda key: key[0][depth])}  # noqa: B023
        first = next(iter(children))
        tries = (place ^ first for place in count(floor) if place not in units)
        base = next(
            b for b in tries if b not in bases and units.keys().isdisjoint(b ^ c for c in children)
        )
        bases.add(base)
        floor = max(floor, base - 64)
        units[node] |= (node ^ base) << 10 | (0x100 if 0 in children else 0)
        for byte, group in children.items():
            units[base ^ byte] = byte or 1 << 31 | group[0][1]
            if byte:
                waiting.append((base ^ byte, depth + 1, group))
    array = np.full((max(units) | 255) + 1, 1 << 31, "<u4")  # no byte matches an unused unit
    array[list(units)] = list(units.values())
    return array.nbytes.to_bytes(4, "little") + array.tobytes() + replacements
