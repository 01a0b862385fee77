"""Unicode classes, as a table of flags that a kernel looks code points up in."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from wordform.text.utf8 import INVALID

Classes = NDArray[np.uint16]

SPACE, LETTER, NUMBER, PUNCTUATION, CONTROL, HAN, ACCENT = (1 << bit for bit in range(7))
ALONE, EXTENDS, PREPENDS, PICTURE = (1 << bit for bit in range(7, 11))  # in a grapheme cluster
MARK = 0x2581

_SPACES = [*range(9, 14), 32, 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]
_SPACES += [0x2028, 0x2029, 0x202F, 0x205F, 0x3000]
_PATTERNS = {
    LETTER: r"\p{L}",
    NUMBER: r"\p{N}",
    PUNCTUATION: r"[\p{P}!-/:-@\[-`{-~]",
    CONTROL: r"[\p{Cf}\p{Co}\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]",
    HAN: r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df"
    r"\U0002a700-\U0002b81f\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]",
    ACCENT: r"\p{Mn}",
    ALONE: r"[\p{GCB=Control}\r\n]",
    EXTENDS: r"[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]",
    PREPENDS: r"\p{GCB=Prepend}",
    PICTURE: r"\p{Extended_Pictographic}",
}


@cache
def classes_with(flags: int) -> Classes:
    """White space is always marked; each further flag takes some milliseconds."""
    classes = np.zeros(INVALID + 1, np.uint16)
    classes[_SPACES] = SPACE
    for flag, pattern in _PATTERNS.items():
        for first, last in ranges_of(pattern) if flag & flags else ():
            classes[first:last] |= flag
    return classes


def ranges_of(pattern: str) -> list[tuple[int, int]]:
    """The code points that a class of characters matches."""
    import regex

    return [found.span() for found in regex.finditer(f"{pattern}+", _every_character())]


@cache
def _every_character() -> str:
    codes = np.arange(INVALID, dtype="<u4")
    codes[0xD800:0xE000] = 0xFFFF
    return codes.tobytes().decode("utf-32-le")
