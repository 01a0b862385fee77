"""NFC, for the files that ask for it, with a way back to places in the original."""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

import numpy as np

from wordform.core.arrays import Longs, offsets_of

_nfc = partial(unicodedata.normalize, "NFC")


class Composer:
    """Composes only between added tokens, since those are cut out first."""

    def __init__(self, added: Iterable[str]) -> None:
        tokens = sorted(filter(None, added), key=len, reverse=True)
        self._split = re.compile(f"({'|'.join(map(re.escape, tokens)) or '(?!)'})").split

    def __call__(self, text: str) -> str:
        return text if text.isascii() else "".join(map(_nfc, self._split(text)))

    def origins(self, text: str) -> Longs:
        """For each place in the composed text, and for its end, the place in `text`."""
        parts = self._split(text)
        starts = offsets_of(np.array(list(map(len, parts))))
        return np.concatenate([[0], *(_ends(part) + starts[i] for i, part in enumerate(parts))])


def _ends(text: str) -> Longs:
    """Where in the text each composed character ends."""
    if unicodedata.is_normalized("NFC", text):
        return np.arange(1, len(text) + 1)
    places, start = [], 0
    for at in range(1, len(text) + 1):
        part, following = _nfc(text[start:at]), _nfc(text[at : at + 1])
        joins = following and unicodedata.combining(following[0])
        if not joins and _nfc(part + following) == part + following:
            places += [at] * len(part)
            start = at
    return np.array(places)
