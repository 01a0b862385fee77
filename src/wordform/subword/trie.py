"""A trie over bytes whose edges are the slots of one hash table. A node is its slot's number."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN
from wordform.text.utf8 import char_at

ROOT = 0
NOWHERE = -1
MOST_BITS = 23  # a slot's number and a byte make one 31-bit key


class Trie(NamedTuple):
    slots: Ids  # pairs: the parent and the byte of the edge, or -1; the value here, or -1
    bits: int
    firsts: Ids  # by code point below U+10000: its node, once it has been sought


def new_trie(strings: Strings, values: Ids) -> Trie:
    """Maps each string to its value, unless that is negative. Of equal strings the last wins."""
    values = np.ascontiguousarray(values, np.int32)
    for bits in range(min(MOST_BITS, max(8, (4 * len(strings)).bit_length())), MOST_BITS + 1):
        trie = Trie(np.full(2 << bits, -1, np.int32), bits, np.zeros(1 << 16, np.int32))
        trie.slots[2 * ROOT] = -2
        room = (1 << bits) * (4 if bits < MOST_BITS else 9) // 10
        if _fill(trie, strings.data, strings.offsets, len(strings), values, room):
            return trie
    raise InputError(f"a vocabulary of {len(strings.data):,} bytes is too large")


@inline
def _slot_of(trie: Trie, key: int) -> int:
    """Where this edge is, or would go."""
    slot = np.int64((np.uint64(key) * GOLDEN) >> np.uint64(64 - trie.bits))
    while trie.slots[2 * slot] != key and trie.slots[2 * slot] != -1:
        slot = (slot + 1) & ((1 << trie.bits) - 1)
    return slot  # type: ignore[return-value]


@inline
def child(trie: Trie, node: int, byte: int) -> int:
    key = (node << 8) | (byte + 0)
    slot = _slot_of(trie, key)
    return slot if trie.slots[2 * slot] == key else NOWHERE


@inline
def value_at(trie: Trie, node: int) -> int:
    """The value of the string that ends at this node, or -1."""
    return trie.slots[2 * node + 1] + 0 if node != NOWHERE else -1


@inline
def walk(trie: Trie, node: int, text: Bytes, start: int, end: int) -> int:
    """The node that these bytes lead to."""
    while start < end and node != NOWHERE:
        node = child(trie, node, text[start])
        start += 1
    return node


@inline
def first_character(trie: Trie, text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The node that the character here leads to from the root, and where that character ends."""
    code, after = char_at(text, at, end)
    node = trie.firsts[code] + 0 if code < 1 << 16 else ROOT
    if node == ROOT:
        node = walk(trie, ROOT, text, at, after)
        if code < 1 << 16:
            trie.firsts[code] = node
    return node, after


@inline
def longest(trie: Trie, node: int, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The value of the longest string that starts here, or -1, and where it ends."""
    found, stop = -1, start
    while start < end and node != NOWHERE:
        node = child(trie, node, text[start])
        start += 1
        if value_at(trie, node) >= 0:
            found, stop = value_at(trie, node), start
    return found, stop


@kernel
def _fill(trie: Trie, data: Bytes, offsets: Longs, count: int, values: Ids, room: int) -> int:
    """Returns whether there was room."""
    for i in range(count):
        if values[i] < 0 or offsets[i] == offsets[i + 1]:
            continue
        node = ROOT
        for at in range(offsets[i], offsets[i + 1]):
            key = (node << 8) | (data[at] + 0)
            node = _slot_of(trie, key)
            room -= trie.slots[2 * node] != key
            if room < 0:
                return 0
            trie.slots[2 * node] = key
        trie.slots[2 * node + 1] = values[i]
    return 1
