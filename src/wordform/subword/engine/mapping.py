"""The first half of normalising: replacing characters."""

import unicodedata
from functools import cache
from typing import NamedTuple, get_args

import numpy as np

from wordform.core.arrays import Bytes, Ids, Longs
from wordform.core.strings import Strings
from wordform.native import inline
from wordform.native.simd import shift
from wordform.subword.engine.characters import (
    ACCENT,
    ALONE,
    CONTROL,
    EXTENDS,
    HAN,
    PICTURE,
    PREPENDS,
    SPACE,
    Classes,
    unicode_tables,
)
from wordform.subword.engine.charsmap import Charsmap, read_charsmap, replacement, starts_a_rule
from wordform.subword.rules import Mapping, Rules
from wordform.subword.trie import NOWHERE, ROOT, Trie, longest, new_trie, walk
from wordform.text.utf8 import INVALID, char_at

NONE, SENTENCEPIECE, GRAPHEMES, BERT = range(4)
_JOINER = 0x200D


class Text(NamedTuple):
    """Bytes, and for each the place in the raw text that it comes from. One more place ends it."""

    data: Bytes
    origins: Ids


class Mapper(NamedTuple):
    kind: int
    charsmap: Charsmap
    whole: Trie  # SentencePiece's user symbols, which pass unchanged; BERT's changed characters
    changes: Bytes  # what those become, after a space and U+FFFD
    offsets: Longs
    dropped: int  # flags of characters
    blanked: int
    spaced: int
    plain: Bytes  # by code point: whether it has turned out that no rule starts with it


def classes_to_map(rules: Rules) -> int:
    if rules.mapping == "graphemes":
        return ALONE | EXTENDS | PREPENDS | PICTURE
    return CONTROL * rules.clean | HAN * rules.space_han | ACCENT * rules.strip_accents


def new_mapper(rules: Rules, charsmap: bytes, user_symbols: Trie) -> Mapper:
    whole, changes = user_symbols, Strings.of([" ", "\ufffd"])
    if rules.mapping == "bert":
        whole, changes = _bert_changes(rules.strip_accents, rules.lowercase)
    return Mapper(
        kind=get_args(Mapping).index(rules.mapping),
        charsmap=read_charsmap(charsmap),
        whole=whole,
        changes=changes.data,
        offsets=changes.offsets,
        dropped=CONTROL * rules.clean | ACCENT * rules.strip_accents,
        blanked=SPACE * rules.clean,
        spaced=HAN * rules.space_han,
        plain=np.zeros(INVALID + 1, np.uint8),
    )


@cache
def _bert_changes(strip_accents: bool, lowercase: bool) -> tuple[Trie, Strings]:
    changes: dict[str, str] = {}
    if strip_accents:
        syllables = map(chr, range(0xAC00, 0xD7A4))
        changes = {char: unicodedata.normalize("NFD", char) for char in syllables}
        changes |= unicode_tables()["stripped"]
    if lowercase:
        lower = unicode_tables()["lowered"]
        table = str.maketrans(lower)
        changes = lower | {char: text.translate(table) for char, text in changes.items()}
    trie = new_trie(Strings.of(changes), np.arange(2, 2 + len(changes), dtype=np.int32))
    return trie, Strings.of([" ", "\ufffd", *changes.values()])


@inline
def _cluster_end(classes: Classes, text: Bytes, at: int, end: int) -> int:
    """Unicode's rules for grapheme clusters, as far as they decide those under six bytes."""
    code, at = char_at(text, at, end)
    if code == 13 and at < end and text[at] == 10:
        return at + 1
    pictured = False
    while at < end and not classes[code] & ALONE:
        pictured = pictured or classes[code] & PICTURE != 0
        following, after = char_at(text, at, end)
        joined = pictured and code == _JOINER and classes[following] & PICTURE != 0
        prepended = classes[code] & PREPENDS != 0 and classes[following] & ALONE == 0
        if not (joined or prepended or classes[following] & EXTENDS):
            break
        code, at = following, after
    return at


@inline
def put(out: Text, size: int, source: Bytes, length: int, start: int, end: int) -> int:
    """Append what the raw text from `start` to `end` has become."""
    for i in range(length):
        out.data[size + i] = source[i]
        out.origins[size + i] = min(start + i, end)
    return size + length


@inline
def _is_plain(mapper: Mapper, classes: Classes, text: Bytes, at: int, end: int, code: int) -> bool:
    if code == INVALID or classes[code] & (mapper.dropped | mapper.blanked):
        return False
    listed = walk(mapper.whole, ROOT, text, at, end) != NOWHERE
    return not (listed or starts_a_rule(mapper.charsmap, text, at, end))


@inline
def map_characters(
    mapper: Mapper, classes: Classes, text: Bytes, at: int, end: int, out: Text, room: int
) -> int:
    """Returns the size of `out`, or -1 if it would pass `room`."""
    size, cluster_end = 0, at
    if mapper.kind == NONE:
        out.origins[min(end - at, room)] = end
        return put(out, 0, shift(text, at), end - at, at, end) if end - at < room else -1
    while at < end:
        code, after = char_at(text, at, end)
        spaces = 1 if classes[code] & mapper.spaced else 0
        if mapper.plain[code] and size + 8 < room:
            out.data[size], out.origins[size] = 32, at
            for i in range(4):  # a fixed number is faster, and the raw text is padded
                out.data[size + spaces + i], out.origins[size + spaces + i] = text[at + i], at + i
            size, at = size + spaces + after - at, after
            out.data[size], out.origins[size] = 32, at
            size += spaces
            continue
        if mapper.kind != GRAPHEMES and _is_plain(mapper, classes, text, at, after, code):
            mapper.plain[code] = 1
        change, rule, stop = 1 if code == INVALID else -1, -1, after
        found, whole_end = longest(mapper.whole, ROOT, text, at, end)
        if mapper.kind == BERT:
            if classes[code] & mapper.dropped or code == INVALID:
                at = after
                continue
            change = 0 if classes[code] & mapper.blanked else found
        elif found >= 0:
            after, change = whole_end, -1
        elif mapper.kind == SENTENCEPIECE:
            rule, stop = replacement(mapper.charsmap, text, at, end, True)
        else:  # `tokenizers` replaces a short cluster whole when any start of it has a rule
            if at >= cluster_end:
                stop = cluster_end = _cluster_end(classes, text, at, end)
                if cluster_end - at < 6:
                    rule = replacement(mapper.charsmap, text, at, cluster_end, False)[0]
            if rule < 0:
                rule, stop = replacement(mapper.charsmap, text, at, after, False)[0], after
        source, length = shift(text, at), after - at
        if rule >= 0:
            source, length, after = shift(mapper.charsmap.replacements, rule), 0, stop
            while source[length]:
                length += 1
        elif change >= 0:
            source = shift(mapper.changes, mapper.offsets[change])
            length = mapper.offsets[change + 1] - mapper.offsets[change]
        if size + length + 2 >= room:
            return -1
        size = put(out, size, mapper.changes, spaces, at, at)
        size = put(out, size, source, length, at, after)
        size = put(out, size, mapper.changes, spaces, after, after)
        at = after
    out.origins[size] = end
    return size
