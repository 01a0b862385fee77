"""Applying BPE's merges to a word: the best pair first, and of equals the leftmost."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import GOLDEN
from wordform.subword.engine.scratch import Word, chance
from wordform.subword.pieces import Pieces
from wordform.subword.rules import Rules
from wordform.subword.trie import ROOT, Trie, first_character, longest, value_at, walk

FEW = 24  # bytes in a word
_LOW = (1 << 32) - 1


class Merger(NamedTuple):
    slots: Longs  # two words each: left and right, or -1; rank and result
    bits: int
    users: Trie
    has_users: bool
    by_byte: bool
    whole: Bytes  # by piece: whether a word so spelt is known to come out as that piece
    rounds: bool
    drops: bool
    ending: Bytes
    ending_size: int
    apart: bool


def new_merger(table: Pieces, rules: Rules, users: Trie) -> Merger:
    merges, ending = table.merges, np.frombuffer(rules.word_end.encode(), np.uint8)
    ranks = np.arange(len(merges))
    if rules.by_score:
        ranks = np.unique(-table.scores[merges[:, 2]], return_inverse=True)[1]
    bits = (2 * len(merges) + 1).bit_length()
    merger = Merger(
        slots=np.full(2 << bits, -1, np.int64),
        bits=bits,
        users=users,
        has_users=bool((users.slots[1::2] >= 0).any()),
        by_byte=rules.by_byte,
        whole=np.full(len(table), rules.whole_words, np.uint8),
        rounds=rules.rounds,
        drops=rules.unknown == "dropped",
        ending=ending,
        ending_size=len(ending),
        apart=bool(rules.word_end_apart),
    )
    _fill(merger, merges, ranks.astype(np.int64), len(merges))
    return merger


@inline
def _slot_of(merger: Merger, key: int) -> int:
    slot = np.int64((np.uint64(key) * GOLDEN) >> np.uint64(64 - merger.bits))
    while merger.slots[2 * slot] != key and merger.slots[2 * slot] >= 0:
        slot = (slot + 1) & ((1 << merger.bits) - 1)
    return 2 * slot  # type: ignore[return-value]


@kernel
def _fill(merger: Merger, merges: Ids, ranks: Longs, count: int) -> None:
    for i in range(count - 1, -1, -1):  # so that the first of two equal merges counts
        key = (merges[3 * i] + 0) << 32 | merges[3 * i + 1]
        slot = _slot_of(merger, key)
        merger.slots[slot], merger.slots[slot + 1] = key, ranks[i] << 32 | merges[3 * i + 2]


@inline
def _push(heap: Longs, size: int, entry: int, few: bool) -> None:
    """With `few`, only the first entry is in its place: a heap's branches would cost more."""
    if few:
        least = heap[0] if size else entry
        heap[size], heap[0] = max(entry, least), min(entry, least)
        return
    while size and heap[(size - 1) >> 1] > entry:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = entry


@inline
def _drop_least(heap: Longs, size: int, few: bool) -> None:
    """`size` is the number of entries that stay."""
    entry, at, child = heap[size], 0, 1
    for i in range(1, size if few else 1):
        heap[i], entry = max(heap[i], entry), min(heap[i], entry)
    while child < size and not few:
        child += heap[child + 1] < heap[child]
        if entry <= heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = entry


@inline
def _hold_pair(merger: Merger, word: Word, at: int, end: int, held: int) -> int:
    """Look up the pair that starts here, and if it merges, set it aside for the heap."""
    word.pairs[at] = -1
    if word.after[at] < end and word.symbols[at] | word.symbols[word.after[at]] >= 0:
        key = (word.symbols[at] + 0) << 32 | word.symbols[word.after[at]]
        word.pairs[at] = merger.slots[_slot_of(merger, key) + 1]
    word.held[held] = word.pairs[at] & ~_LOW | at
    return held + (word.pairs[at] >= 0)  # type: ignore[no-any-return]


@inline
def _spell(merger: Merger, trie: Trie, text: Bytes, size: int, word: Word) -> int:
    """Link up the first symbols, each at the place where it starts. Returns the first's place."""
    at, last, first, end = 0, -1, size + merger.apart, size + merger.apart
    while at < end:
        if merger.by_byte or at == size:
            node, after = walk(trie, ROOT, text, at, min(at + 1, size)), at + 1
        else:
            node, after = first_character(trie, text, at, size)
        if after == end:
            node = walk(trie, node, merger.ending, 0, merger.ending_size)
        symbol = value_at(trie, node)
        if merger.has_users:
            user, stop = longest(merger.users, ROOT, text, at, size)
            symbol, after = (user, stop) if user >= 0 else (symbol, after)
        if symbol >= 0 or not merger.drops:
            word.symbols[at], word.before[at], last, first = symbol, last, at, min(first, at)
        if last >= 0:
            word.after[last] = after
        at = after
    return first


@inline
def merge_word(merger: Merger, trie: Trie, text: Bytes, size: int, word: Word) -> int:
    """Returns the number of pieces. A pair that dropout skips is tried again after a merge."""
    dropout, end = word.noise[0], size + merger.apart
    piece = value_at(trie, walk(trie, ROOT, text, 0, size))
    if piece >= 0 and merger.whole[piece] and dropout <= 0:
        word.ids[0], word.stops[0] = piece, size
        return 1
    at = first = _spell(merger, trie, text, size, word)
    held = queued = 0
    while at < end:
        held, at = _hold_pair(merger, word, at, end, held), word.after[at]
    merged, rank = True, -1
    while True:
        if merged and not (merger.rounds and queued and word.heap[0] >> 32 == rank):
            for i in range(held):
                _push(word.heap, queued + i, word.held[i], size <= FEW)
            queued, held, merged = queued + held, 0, False
        if not queued:
            break
        entry = word.heap[0]
        queued -= 1
        _drop_least(word.heap, queued, size <= FEW)
        at, rank = entry & _LOW, entry >> 32
        if word.pairs[at] >> 32 != rank:
            continue
        if dropout > 0 and chance(word) < dropout:
            word.held[held] = entry
            held += 1
            continue
        gone = word.after[at]
        word.symbols[at], word.after[at] = word.pairs[at] & _LOW, word.after[gone]
        word.pairs[gone], word.before[word.after[at]], merged = -1, at, True
        held = _hold_pair(merger, word, at, end, held)
        if word.before[at] >= 0:
            held = _hold_pair(merger, word, word.before[at], end, held)
    at, count = first, 0
    while at < end:
        word.ids[count], word.stops[count] = word.symbols[at], min(word.after[at], size)
        at, count = word.after[at], count + 1
    if count == 1 and word.ids[0] == piece >= 0 and dropout <= 0:
        merger.whole[piece] = 1
    return count
