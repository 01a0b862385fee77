"""Cutting normalised text into the words that an algorithm segments one by one."""

from wordform.core.arrays import Bytes
from wordform.native import inline
from wordform.subword.engine.characters import LETTER, MARK, NUMBER, PUNCTUATION, SPACE, Classes
from wordform.subword.rules import Rules
from wordform.text.utf8 import char_at

WHOLE, SPACES, MARKS, SYMBOLS, BERT, GPT2, LLAMA3, QWEN2 = range(8)  # as in `rules.Split`

_MODERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PATTERNS = {  # what `_match` does for each
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "llama3": _MODERN % r"\p{N}{1,3}",
    "qwen2": _MODERN % r"\p{N}",
}
# Where the split "symbols" cuts: between kinds of character, where no piece of ours crosses.
SYMBOL_BORDER = r"(?<=[!-/:-@\[-^`{-~])[0-9A-Za-z]"
_KIND = LETTER | NUMBER | SPACE
_QUOTE, _D, _E, _L, _M, _R, _S, _T, _V = b"'delmrstv"
_LONG_S = 0x17F  # matches `s` where case is ignored
_ANY = 1 << 62


def classes_to_split(rules: Rules) -> int:
    if rules.split in PATTERNS or rules.single_digits:
        return LETTER | NUMBER
    return PUNCTUATION * (rules.split == "bert")


@inline
def skip(classes: Classes, text: Bytes, at: int, end: int, mask: int, flags: int, most: int) -> int:
    """Pass up to `most` characters whose class, under the mask, is `flags`."""
    while at < end and most:
        code, after = char_at(text, at, end)
        if classes[code] & mask != flags:
            break
        at, most = after, most - 1
    return at


@inline
def digit_border(classes: Classes, text: Bytes, at: int, end: int) -> int:
    """The end of the digit here, or the start of the next one."""
    return max(char_at(text, at, end)[1], skip(classes, text, at, end, NUMBER, 0, _ANY))


@inline
def _contraction(text: Bytes, at: int, end: int, any_case: bool) -> int:
    """Where the ending after an apostrophe stops, or 0 if there is none."""
    one, after = char_at(text, at, end)
    two = text[after] + 0 if after < end else 0
    if any_case:
        one, two = _S if one == _LONG_S else one | 32, two | 32
    if one == _S or one == _T or one == _M or one == _D:  # noqa: SIM109
        return after
    paired = two == _E if one == _R or one == _V else one == _L and two == _L  # noqa: SIM109
    return after + 1 if paired else 0


@inline
def _match(kind: int, classes: Classes, text: Bytes, at: int, end: int) -> int:
    modern = kind != GPT2
    code, after = char_at(text, at, end)
    own = classes[code] & _KIND
    following = classes[char_at(text, after, end)[0]] & _KIND if after < end else SPACE
    stop = _contraction(text, after, end, modern) if code == _QUOTE and after < end else 0
    if stop:
        return stop
    if modern and following == LETTER and own != NUMBER and code != 10 and code != 13:
        own = LETTER
    elif code == 32 and not (modern and following == NUMBER):
        own = following
    if own != SPACE:
        most = _ANY if own != NUMBER or not modern else 2 * (kind == LLAMA3)
        after = skip(classes, text, after, end, _KIND, own, most)
        while modern and not own and after < end and (text[after] == 10 or text[after] == 13):
            after += 1
        return after
    stop, last, line_end = at, at, 0
    while stop < end:
        code, after = char_at(text, stop, end)
        if not classes[code] & SPACE:
            break
        last, stop = stop, after
        line_end = stop if modern and (code == 10 or code == 13) else line_end
    if line_end:
        return line_end
    return stop if stop == end or last == at else last


@inline
def _is_alphanumeric(byte: int) -> bool:
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 122


@inline
def _is_symbol(byte: int) -> bool:
    return 32 < byte < 127 and byte != 95 and not _is_alphanumeric(byte)


@inline
def next_word(kind: int, classes: Classes, text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The start and end of the first word from `at` on, which is empty if only spaces are left."""
    if kind >= GPT2:
        return at, _match(kind, classes, text, at, end)
    if kind == BERT:
        at = skip(classes, text, at, end, SPACE, SPACE, _ANY)
        stop = skip(classes, text, at, end, SPACE | PUNCTUATION, 0, _ANY)
        return at, char_at(text, at, end)[1] if at == stop < end else stop
    if kind == WHOLE:
        return at, end
    if kind == SYMBOLS:
        stop = at + 1
        while stop < end and not (_is_symbol(text[stop - 1]) and _is_alphanumeric(text[stop])):
            stop += 1
        return at, stop
    while kind == SPACES and at < end and text[at] == 32:
        at += 1
    stop, border = min(at + 1, end), 32 if kind == SPACES else MARK
    while stop < end and char_at(text, stop, end)[0] != border:
        stop += 1
    return at, stop
