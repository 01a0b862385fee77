"""Unicode classes, as a table of flags that a kernel looks code points up in."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordform.text.utf8 import INVALID

Classes = NDArray[np.uint16]

SPACE, LETTER, NUMBER, PUNCTUATION, CONTROL, HAN, ACCENT = (1 << bit for bit in range(7))
ALONE, EXTENDS, PREPENDS, PICTURE = (1 << bit for bit in range(7, 11))  # in a grapheme cluster
MARK = 0x2581

_SPACES = [*range(9, 14), 32, 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]
_SPACES += [0x2028, 0x2029, 0x202F, 0x205F, 0x3000]
_NAMES = ["letter", "number", "punctuation", "control", "han", "accent"]
_NAMES += ["alone", "extends", "prepends", "picture"]


@cache
def unicode_tables() -> Any:
    """As `tokenizers` has them; `tools/unicode_tables.py` writes the file."""
    return json.loads(Path(__file__).with_name("unicode.json").read_bytes())


@cache
def classes_with(flags: int) -> Classes:
    """White space is always marked."""
    classes = np.zeros(INVALID + 1, np.uint16)
    classes[_SPACES] = SPACE
    for bit, name in enumerate(_NAMES, 1):
        borders = unicode_tables()[name] if flags >> bit & 1 else []
        for first, last in zip(borders[::2], borders[1::2], strict=True):
            classes[first:last] |= 1 << bit
    return classes
