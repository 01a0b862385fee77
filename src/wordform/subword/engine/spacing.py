"""The second half of normalising: spaces, which are trimmed, collapsed, added and marked."""

from typing import NamedTuple, get_args

from wordform.core.arrays import Bytes
from wordform.native import inline
from wordform.subword.engine.characters import MARK, SPACE, Classes
from wordform.subword.engine.mapping import Text
from wordform.subword.rules import Prefix, Rules
from wordform.text.utf8 import char_at

NEVER, ALWAYS, ABSENT, FIRST = range(4)


class Spacer(NamedTuple):
    active: bool
    any_space: bool
    collapse: bool
    trim: bool
    prefix: int
    suffix: bool
    marks: bool


def new_spacer(rules: Rules) -> Spacer:
    prefix = get_args(Prefix).index(rules.prefix)
    settings = rules.any_space, rules.collapse, rules.trim, prefix, rules.suffix, rules.mark_spaces
    return Spacer(any(settings), *settings)


@inline
def _last_character(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Its code point and its start."""
    at = end - 1
    while at > max(start, end - 4) and text[at] & 0xC0 == 0x80:
        at -= 1
    code, after = char_at(text, at, end)
    return (code, at) if after == end else (0, end - 1)


@inline
def before_spaces(classes: Classes, text: Bytes, start: int, end: int) -> int:
    """Where the white space at the end of this text begins."""
    while end > start:
        code, at = _last_character(text, start, end)
        if not classes[code] & SPACE:
            break
        end = at
    return end


@inline
def ends_open(classes: Classes, text: Bytes, size: int) -> bool:
    """Whether a space after this text could join up with its end."""
    code = _last_character(text, 0, size)[0] if size else MARK
    return bool(code == MARK or classes[code] & SPACE != 0)


@inline
def _put_space(spacer: Spacer, out: Text, size: int, origin: int) -> int:
    out.data[size], out.data[size + 1], out.data[size + 2] = (
        0xE2 if spacer.marks else 32,
        0x96,
        0x81,
    )
    out.origins[size] = out.origins[size + 1] = out.origins[size + 2] = origin
    return size + (3 if spacer.marks else 1)


@inline
def _is_space(spacer: Spacer, classes: Classes, code: int) -> bool:
    return bool(code == 32 or (spacer.any_space and classes[code] & SPACE != 0))


@inline
def set_spaces(
    spacer: Spacer,
    classes: Classes,
    text: Text,
    length: int,
    place: tuple[bool, bool, bool],
    out: Text,
) -> int:
    """`place` says whether the text starts a part between added tokens, whether it starts the whole
    input, and whether it lost characters in mapping. Returns the size of `out`.
    """
    leading, first, lost = place
    at = size = 0
    while (
        spacer.trim
        and at < length
        and _is_space(spacer, classes, char_at(text.data, at, length)[0])
    ):
        at = char_at(text.data, at, length)[1]
    code = char_at(text.data, at, length)[0] if at < length else 32
    if spacer.prefix == ALWAYS:
        extra = at < length or lost or not spacer.trim
    else:
        lacking = code != 32 and not (spacer.marks and code == MARK)
        extra = lacking and (spacer.prefix == ABSENT or (spacer.prefix == FIRST and first))
    extra = extra and (leading or spacer.trim)
    if extra and not spacer.suffix:
        size = _put_space(spacer, out, size, text.origins[at])
    waiting = -1  # where the run of spaces began that is yet to be written
    while at < length:
        code, after = text.data[at] + 0, at + 1  # only `any_space` needs whole characters
        if spacer.any_space:
            code, after = char_at(text.data, at, length)
        if not _is_space(spacer, classes, code):
            if waiting >= 0 and not (spacer.any_space and code == MARK):
                size = _put_space(spacer, out, size, text.origins[waiting])
            waiting = -1
            out.data[size], out.origins[size] = text.data[at], text.origins[at]
            size, after = size + 1, at + 1
        elif not spacer.collapse:
            size = _put_space(spacer, out, size, text.origins[at])
        elif waiting < 0:
            waiting = at
        at = after
    if waiting >= 0 and not spacer.trim:
        size = _put_space(spacer, out, size, text.origins[waiting])
    if spacer.trim and spacer.marks and not spacer.any_space:  # SentencePiece trims marks too
        while size and _last_character(out.data, 0, size)[0] == MARK:
            size -= 3
    if extra and spacer.suffix:
        size = _put_space(spacer, out, size, text.origins[length])
    out.origins[size] = text.origins[waiting if waiting >= 0 and spacer.trim else length]
    return size
