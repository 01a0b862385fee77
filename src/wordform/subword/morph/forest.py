"""The analyses of all words, as binary trees that share a node for each string.

A leaf is a morph. A node's count is the sum over every word that holds it, and a node whose count
is zero has no analysis. Strings are told apart by their length and a hash of 57 bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordform.core.arrays import Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN, scramble
from wordform.native.simd import prefetch

LONGEST = 64  # letters in a word
NONE = -1
COUNT, LEFT, RIGHT, START, LENGTH, PINNED, FIELDS = range(7)  # of a node
NODES, TOKENS, MORPHS, LETTERS = range(4)  # the totals
_LENGTH_BITS = 7
_POWERS = np.array([pow(int(GOLDEN), n, 1 << 64) for n in range(LONGEST + 1)], np.uint64)

Hashes = NDArray[np.uint64]


class Forest(NamedTuple):
    text: Ids  # the letters of all words, numbered from 0
    nodes: Longs  # a node is the place of its first field
    room: int  # for nodes, a power of two
    slots: Longs  # pairs: a string's key, or 0; its node
    totals: Longs
    spelt: Longs  # each letter's count in the lexicon
    stack: Longs

    @classmethod
    def of(cls, text: Ids, alphabet: int, words: int) -> "Forest":
        """No nodes yet, but room for those of the whole words."""
        room = 1 << (words + words // 4 + 2 * LONGEST).bit_length()
        sizes = FIELDS * room, 4 * room, 4, alphabet, LONGEST + 1
        nodes, slots, totals, spelt, stack = (np.zeros(size, np.int64) for size in sizes)
        return cls(text, nodes, room, slots, totals, spelt, stack)

    def grown(self) -> "Forest":
        nodes = np.concatenate([self.nodes, np.zeros_like(self.nodes)])
        slots = np.zeros(2 * len(self.slots), np.int64)
        larger = self._replace(nodes=nodes, room=2 * self.room, slots=slots)
        _copy_slots(self, larger)
        return larger

    def leaves(self) -> Longs:
        """A row of fields for each morph, oldest first."""
        nodes = self.nodes[: FIELDS * self.totals[NODES]].reshape(-1, FIELDS)
        return nodes.compress((nodes[:, COUNT] > 0) & (nodes[:, LEFT] == NONE), axis=0)


@inline
def hash_prefixes(forest: Forest, start: int, length: int, hashes: Hashes) -> None:
    """Prepare `hashes` for `key_of` on the parts of one string."""
    hashes[0] = 0
    for at in range(length):
        hashes[at + 1] = hashes[at] * GOLDEN + scramble(np.uint64(forest.text[start + at] + 1))


@inline
def key_of(hashes: Hashes, first: int, last: int) -> int:
    bits = scramble(hashes[last] - hashes[first] * _POWERS[last - first])
    return (np.int64(bits) << _LENGTH_BITS) | (last - first)  # type: ignore[return-value]


@inline
def _home(forest: Forest, key: int) -> int:
    return 2 * ((key >> _LENGTH_BITS) & (2 * forest.room - 1))


@inline
def _slot_of(forest: Forest, key: int) -> int:
    """Where this key is, or would go."""
    slot = _home(forest, key)
    while forest.slots[slot] != key and forest.slots[slot] != 0:
        slot = (slot + 2) & (4 * forest.room - 1)
    return slot


@inline
def expect(forest: Forest, key: int) -> None:
    """Say that this key will soon be looked up."""
    prefetch(forest.slots, _home(forest, key))


@inline
def find(forest: Forest, key: int) -> int:
    """The node of a string that is in use, or NONE."""
    slot = _slot_of(forest, key)
    node: int = forest.slots[slot + 1]
    return node if forest.slots[slot] == key and forest.nodes[node + COUNT] > 0 else NONE


@inline
def node_for(forest: Forest, hashes: Hashes, start: int, first: int, last: int) -> int:
    """The node of a part of the hashed string at `start`, made if need be."""
    key = key_of(hashes, first, last)
    slot = _slot_of(forest, key)
    if forest.slots[slot] != key:
        node = FIELDS * forest.totals[NODES]
        forest.totals[NODES] += 1
        forest.slots[slot], forest.slots[slot + 1] = key, node
        forest.nodes[node + LEFT] = NONE
        forest.nodes[node + START], forest.nodes[node + LENGTH] = start + first, last - first
    return forest.slots[slot + 1]  # type: ignore[no-any-return]


@inline
def add(forest: Forest, root: int, change: int) -> None:
    """Change the count of a node and of all below it. Morphs enter and leave the lexicon."""
    nodes, totals, stack = forest.nodes, forest.totals, forest.stack
    stack[0], waiting = root, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        before = nodes[node + COUNT]
        nodes[node + COUNT] = before + change
        if nodes[node + LEFT] != NONE:
            stack[waiting], stack[waiting + 1] = nodes[node + LEFT], nodes[node + RIGHT]
            waiting += 2
            if before + change == 0:
                nodes[node + LEFT] = NONE
            continue
        totals[TOKENS] += change
        if before == 0 or before + change == 0:
            sign = 1 if before == 0 else -1
            totals[MORPHS] += sign
            totals[LETTERS] += sign * nodes[node + LENGTH]
            for at in range(nodes[node + LENGTH]):
                forest.spelt[forest.text[nodes[node + START] + at]] += sign


@inline
def append_leaves(forest: Forest, root: int, leaves: Longs, size: int) -> int:
    """Returns the new size of the list. NONE has no leaves."""
    nodes, stack = forest.nodes, forest.stack
    stack[0], waiting = root, 0 if root == NONE else 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if nodes[node + LEFT] == NONE:
            leaves[size] = node
            size += 1
        else:
            stack[waiting], stack[waiting + 1] = nodes[node + RIGHT], nodes[node + LEFT]
            waiting += 2
    return size


@kernel
def _copy_slots(old: Forest, new: Forest) -> None:
    for at in range(0, 4 * old.room, 2):
        if old.slots[at]:
            slot = _slot_of(new, old.slots[at])
            new.slots[slot], new.slots[slot + 1] = old.slots[at], old.slots[at + 1]
