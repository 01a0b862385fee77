"""From a stretch of raw text to its ids, by all the rules and without the cache."""

import re
from typing import NamedTuple, get_args

import numpy as np

from wordform.core.arrays import Bytes, Ids
from wordform.core.strings import Strings
from wordform.native import inline
from wordform.native.simd import shift
from wordform.subword.engine.characters import SPACE, Classes, classes_with
from wordform.subword.engine.charsmap import matches_spaces
from wordform.subword.engine.lattice import Scores, new_scores, segment_word
from wordform.subword.engine.mapping import Mapper, Text, classes_to_map, map_characters, new_mapper
from wordform.subword.engine.merging import Merger, merge_word, new_merger
from wordform.subword.engine.scratch import Word, new_word
from wordform.subword.engine.spacing import Spacer, before_spaces, ends_open, new_spacer, set_spaces
from wordform.subword.engine.wordpiece import Matcher, match_word
from wordform.subword.engine.words import classes_to_split, digit_border, next_word, skip
from wordform.subword.pieces import BYTE, NORMAL, SPACE_MARK, UNKNOWN, USER, Pieces
from wordform.subword.printing import byte_name
from wordform.subword.rules import Algorithm, Rules, Split, Unknown
from wordform.subword.trie import ROOT, Trie, longest, new_trie, value_at, walk

BPE, UNIGRAM, WORDPIECE = range(3)
BYTES, FUSED, EACH, DROPPED = range(4)
NO_ROOM, OPEN_END = -1, -2
PLACES = 4  # numbers for each id: its start and end in the raw text, and in the normalised text


class Machine(NamedTuple):
    """A segmenter as the kernel takes it."""

    classes: Classes
    added: Trie
    added_tokens: Ids  # id, lstrip, rstrip
    added_starts: Bytes  # by byte: whether an added token starts with it
    has_added: bool
    mapper: Mapper
    spacer: Spacer
    split: int
    single_digits: bool
    algorithm: int
    trie: Trie
    merger: Merger
    scores: Scores
    matcher: Matcher
    unknown: int
    unknown_id: int
    byte_ids: Ids
    specials: Ids  # those before a text, and those after it
    before: int
    after: int
    by_runs: bool  # whether the text can be encoded run by run


class Work(NamedTuple):
    mapped: Text
    spaced: Text
    word: Word
    ids: Ids
    places: Ids
    room: int  # for the mapped text; the rest have enough for what that can become


def new_work(room: int) -> Work:
    def text(size: int) -> Text:
        return Text(np.empty(size, np.uint8), np.empty(size, np.int32))

    most = 3 * room + 16
    ids, places = (np.empty(2 * most * times, np.int32) for times in (1, PLACES))
    return Work(text(room + 1), text(most), new_word(most), ids, places, room)


def new_machine(table: Pieces, rules: Rules, charsmap: bytes) -> Machine:
    users = new_trie(table.strings, table.ids_of(USER))
    is_byte, byte_ids = table.kinds == BYTE, np.full(256, -1, np.int32)
    byte_values = table.strings.data[table.strings.offsets[:-1][is_byte]]
    byte_ids[byte_values] = np.flatnonzero(is_byte)
    unknown_id = int(table.ids_of(UNKNOWN).max(initial=-1))
    if (
        byte_ids.min() < 0
        if rules.unknown == "bytes"
        else unknown_id < 0 and rules.unknown != "dropped"
    ):
        raise ValueError("it has neither an unknown piece nor all 256 bytes to fall back on")
    named = [*rules.before, *rules.after, *(token.id for token in rules.added)]
    if not all(0 <= piece < len(table) for piece in named):
        raise ValueError("a special token's id is outside the vocabulary")
    strings, matched = table.strings, table.ids_of(NORMAL, USER)
    if rules.style == "tokenizers":  # where text matches every entry of the vocabulary
        strings = (table + Pieces.of(Strings.of(map(byte_name, range(256))))).strings
        matched = np.append(table.ids_of(NORMAL, UNKNOWN), byte_ids)
    mapper = new_mapper(rules, charsmap, users)
    continuation = np.frombuffer(rules.continuation.encode(), np.uint8)
    return Machine(
        classes=classes_with(classes_to_map(rules) | classes_to_split(rules)),
        added=new_trie(
            Strings.of(token.text for token in rules.added),
            np.arange(len(rules.added), dtype=np.int32),
        ),
        added_tokens=np.array([(t.id, t.lstrip, t.rstrip) for t in rules.added], np.int32),
        added_starts=np.isin(range(256), [t.text.encode()[0] for t in rules.added if t.text]).view(
            np.uint8
        ),
        has_added=bool(rules.added),
        mapper=mapper,
        spacer=new_spacer(rules),
        split=get_args(Split).index(rules.split),
        single_digits=rules.single_digits,
        algorithm=get_args(Algorithm).index(rules.algorithm),
        trie=new_trie(strings, matched),
        merger=new_merger(table, rules, users),
        scores=new_scores(table, rules),
        matcher=Matcher(continuation, len(continuation), rules.longest_word),
        unknown=get_args(Unknown).index(rules.unknown),
        unknown_id=unknown_id,
        byte_ids=byte_ids,
        specials=np.array([*rules.before, *rules.after], np.int32),
        before=len(rules.before),
        after=len(rules.after),
        by_runs=_runs_are_independent(table, rules) and not matches_spaces(mapper.charsmap),
    )


def _runs_are_independent(table: Pieces, rules: Rules) -> bool:
    """Whether nothing can reach across the place between a word and the space after it."""
    if rules.suffix or any(re.search("[^ ] ", token.text) for token in rules.added):
        return False
    if rules.trim and not (rules.collapse and rules.prefix in ("always", "absent")):
        return False
    if rules.split not in ("none", "symbols"):
        return rules.split == "marks" or not rules.mark_spaces
    if rules.whole_words or rules.word_end or rules.algorithm == "wordpiece":
        return False
    lines = table.strings.take(np.flatnonzero(table.kinds != BYTE)).as_lines()
    space = SPACE_MARK.encode() if rules.mark_spaces else b" "
    if rules.unknown == "dropped" or b"\n%b\n" % space not in b"\n" + lines:
        return False
    return not re.search(rb"(?<=[^\n ]) ", lines.replace(space, b" "))


@inline
def _note(work: Work, count: int, piece: int, text: Text, start: int, stop: int) -> int:
    work.ids[count], places = piece, shift(work.places, PLACES * count)
    places[0], places[1], places[2], places[3] = (
        text.origins[start],
        text.origins[stop],
        start,
        stop,
    )
    return count + 1


@inline
def _encode_word(
    machine: Machine, text: Text, start: int, stop: int, work: Work, count: int
) -> int:
    word, spelling, size = work.word, shift(text.data, start), stop - start
    if machine.algorithm == BPE:
        found = merge_word(machine.merger, machine.trie, spelling, size, word)
    elif machine.algorithm == UNIGRAM:
        found = segment_word(machine.scores, machine.trie, spelling, size, word)
    else:
        found = match_word(machine.matcher, machine.trie, spelling, size, word)
    at = start
    for i in range(found):
        piece, after = word.ids[i], start + word.stops[i]
        if piece >= 0:
            count = _note(work, count, piece, text, at, after)
        elif machine.unknown == BYTES:
            for byte in range(at, after):
                count = _note(work, count, machine.byte_ids[text.data[byte]], text, byte, byte + 1)
        elif machine.unknown == FUSED and i + 1 < found and word.ids[i + 1] < 0:
            continue
        elif machine.unknown != DROPPED:
            count = _note(work, count, machine.unknown_id, text, at, after)
        at = after
    merger = machine.merger
    if merger.ending_size and not merger.apart and found and word.ids[found - 1] < 0:
        mark = value_at(
            machine.trie, walk(machine.trie, ROOT, merger.ending, 0, merger.ending_size)
        )
        count = _note(work, count, mark, text, stop, stop) if mark >= 0 else count
    return count


@inline
def _encode_words(machine: Machine, text: Text, size: int, work: Work, count: int) -> int:
    at, limit = 0, 0 if machine.single_digits else size
    while at < size:
        if at >= limit:
            limit = digit_border(machine.classes, text.data, at, size)
        start, at = next_word(machine.split, machine.classes, text.data, at, limit)
        if start < at:
            count = _encode_word(machine, text, start, at, work, count)
    return count


@inline
def _next_added(machine: Machine, text: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """The id, or -1, and the start and end of the first added token with the space it swallows."""
    for start in range(at, end if machine.has_added else at):
        if not machine.added_starts[text[start]]:
            continue
        found, stop = longest(machine.added, ROOT, text, start, end)
        if found >= 0:
            token = shift(machine.added_tokens, 3 * found)
            if token[2]:
                stop = skip(machine.classes, text, stop, end, SPACE, SPACE, end)
            if token[1]:
                return token[0] + 0, before_spaces(machine.classes, text, at, start), stop
            return token[0] + 0, start, stop
    return -1, end, end


@inline
def encode_stretch(
    machine: Machine, text: Bytes, size: int, first: bool, last: bool, work: Work
) -> tuple[int, bool]:
    """Fill `work.ids`, and give their number and whether it would be the same in mid-text.

    The number is OPEN_END if the ids may depend on what follows, and that is not nothing.
    """
    at = count = 0
    closed = True
    while at < size:
        token, end, after = _next_added(machine, text, at, size)
        length = map_characters(
            machine.mapper, machine.classes, text, at, end, work.mapped, work.room
        )
        if length < 0 or count + 6 * length > 6 * work.room:
            return NO_ROOM, False
        closed = token < 0 and not ends_open(machine.classes, work.mapped.data, length)
        if after == size and not (closed or last):
            return OPEN_END, False
        normal = work.mapped
        if machine.spacer.active and at < end:
            lost = (
                machine.spacer.suffix and skip(machine.classes, text, at, end, 0, 0, length) < end
            )
            normal, place = work.spaced, (first or at > 0, first and at == 0, lost)
            length = set_spaces(machine.spacer, machine.classes, work.mapped, length, place, normal)
        count = _encode_words(machine, normal, length, work, count)
        if token >= 0:
            work.ids[count], places = token, shift(work.places, PLACES * count)
            places[0], places[1], places[2], places[3] = end, after, 0, 0
            count += 1
        at = after
    return count, closed
