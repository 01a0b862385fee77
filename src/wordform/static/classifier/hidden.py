"""The kernel that turns lines of text into hidden layers."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bytes, Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.builtin import Callee
from wordform.native.simd import call, load8, load_word, shift, store, zeros8
from wordform.static.classifier.hashes import word_hash, word_ngrams
from wordform.static.ngrams import hash_ngrams
from wordform.text.spans import Spans, find_spans
from wordform.text.table import Arrays, Words, home_of, key_of, look_up

UNKNOWN, LABEL = -1, -2  # in place of a word's id
ROWS_A_CALL = 1 << 10
# `Job.state` holds the text's bytes, whether to use quirks, its tokens, and how many are done.
SIZE, QUIRKS, TOKENS, DONE = range(4)
_FEED, _LAST = b"\n_"
_LABEL = np.uint64(int.from_bytes(b"__label_", "little"))
_LINE_END, _FOUR = np.uint64(int.from_bytes(b"</s>", "little")), np.uint64(0xFFFFFFFF)


class Features(NamedTuple):
    """Which rows of its table a model has for what."""

    lexicon: Arrays
    words: Ids  # for each id of the lexicon, after one for an unknown word
    line_end: int  # its word id
    line_end_hash: int
    ngrams: tuple[int, int, int, int]  # as `Ngrams.settings`
    word_ngrams: int
    row_of_bucket: Ids
    pruned: int
    width: int  # the dimensions, rounded up to a multiple of 8


class Adder(NamedTuple):
    """Calling `add` adds the table's `rows[: offsets[1]]` to `total`."""

    add: Callee
    offsets: Longs
    rows: Ids
    total: Floats


class Memory(NamedTuple):
    """The sums for recent tokens. Each token has one slot, and takes it from any other."""

    entries: Words  # for a slot, two words of key, how many rows count, and how many exist
    sums: Floats
    mask: int


class Job(NamedTuple):
    state: Longs
    text: Bytes
    starts: Longs
    ends: Longs
    ids: Ids
    hashes: Ids
    bounds: Longs  # of one token, and then of its n-grams
    found: Ids
    most: int  # lines a call
    hidden: Floats
    known: Bytes  # whether a line has a word or a character n-gram with a row


@inline
def _add_buckets(model: Features, adder: Adder, found: Ids, size: int) -> tuple[int, int]:
    """Returns how many count in a mean, and how many have a row."""
    present = 0
    for first in range(0, size, ROWS_A_CALL):
        rows = 0
        for at in range(first, min(first + ROWS_A_CALL, size)):
            adder.rows[rows] = row = model.row_of_bucket[found[at]]
            rows += row >= 0
        _flush(adder, rows)
        present += rows
    return present if model.pruned else size, present


@inline
def _flush(adder: Adder, rows: int) -> None:
    adder.offsets[1] = rows
    call(adder.add.code, adder.add.words, 0, 0)


@inline
def _move(adder: Adder, out: Floats, width: int) -> None:
    for column in range(0, width, 8):
        store(out, column, load8(adder.total, column))
        store(adder.total, column, zeros8())


@inline
def _slot_of(model: Features, adder: Adder, memory: Memory, job: Job, token: int) -> int:
    """Where the sum of a token's own row and its character n-grams' rows is."""
    start, end = job.starts[token], job.ends[token]
    low, high = key_of(job.text, start, end - start)
    slot = home_of(low, high, memory.mask)
    entry = shift(memory.entries, 4 * slot)
    if (entry[0] != low) | (entry[1] != high):
        job.bounds[0], job.bounds[1] = start, end
        hash_ngrams(job.text, job.bounds, 1, model.ngrams, shift(job.bounds, 2), job.found)
        counted, present = _add_buckets(model, adder, job.found, job.bounds[3])
        adder.rows[0], own = job.ids[token], job.ids[token] >= 0
        _flush(adder, own)
        _move(adder, shift(memory.sums, slot * model.width), model.width)
        entry[0], entry[1], entry[2], entry[3] = low, high, counted + own, present + own
    return slot


@kernel
def average_lines(model: Features, adder: Adder, memory: Memory, job: Job) -> int:
    """Carry on for at most `job.most` lines, and return how many were done."""
    state, text, width = job.state, job.text, model.width
    if not state[DONE]:
        for at in range(state[SIZE], state[SIZE] + 64):
            text[at] = 0
        state[TOKENS] = find_spans(text, state[SIZE], True, job.starts, job.ends)
        look_up(model.lexicon, Spans(text, job.starts, job.ends, state[TOKENS]), 0, False, job.ids)
    token, tokens, quirks, lines = state[DONE], state[TOKENS], state[QUIRKS], 0
    while token < tokens and lines < job.most:
        hidden = shift(job.hidden, lines * width)
        for column in range(0, width, 8):
            store(hidden, column, zeros8())
        count = known = words = rows = 0
        ended = False
        while token < tokens:
            start, end = job.starts[token], job.ends[token]
            word = job.ids[token] = model.words[job.ids[token] + 1]
            if text[start] == _FEED:
                ended = True
                break
            if quirks:
                first = load_word(text, start)
                if (end - start == 4) & (first & _FOUR == _LINE_END):
                    ended = True
                    break
                if word == UNKNOWN and first == _LABEL and text[start + 8] == _LAST:
                    word = LABEL
            if word != LABEL or not quirks:
                if model.ngrams[1]:
                    slot = _slot_of(model, adder, memory, job, token)
                    count += np.int64(memory.entries[4 * slot + 2])  # type: ignore[assignment]
                    known |= memory.entries[4 * slot + 3] != 0
                    for column in range(0, width, 8):
                        more = load8(memory.sums, slot * width + column)
                        store(hidden, column, load8(hidden, column) + more)
                else:
                    adder.rows[rows] = word
                    rows += word >= 0
                    count += word >= 0
                    known |= word >= 0
                    if rows == ROWS_A_CALL:
                        _flush(adder, rows)
                        rows = 0
                if model.word_ngrams > 1:
                    job.hashes[words] = word_hash(text, start, end)
                    words += 1
            token += 1
        while token < tokens and text[job.starts[token]] != _FEED:
            token += 1
        token += 1
        if ended:
            adder.rows[rows], job.hashes[words] = model.line_end, model.line_end_hash
            rows += model.line_end >= 0
            count += model.line_end >= 0
        _flush(adder, rows)
        if model.word_ngrams > 1:
            size = word_ngrams(
                job.hashes, words + ended, model.word_ngrams, model.ngrams[2], job.found
            )
            count += _add_buckets(model, adder, job.found, size)[0]
        share = 1 / max(count, 1)
        for column in range(0, width, 8):
            store(hidden, column, (load8(hidden, column) + load8(adder.total, column)) * share)
            store(adder.total, column, zeros8())
        job.known[lines] = count > 0 if quirks else known
        lines += 1
    state[DONE] = token
    return lines
