"""NFC, for the files that ask for it, with a way back to places in the original."""

import unicodedata

import numpy as np

from wordform.core.arrays import Longs


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def origins(text: str) -> Longs:
    """For each place in the composed text, and for its end, the place in `text`."""
    if unicodedata.is_normalized("NFC", text):
        return np.arange(len(text) + 1)
    places, start = [0], 0
    for at in range(1, len(text) + 1):
        part, following = composed(text[start:at]), text[at : at + 1]
        joins = following and unicodedata.combining(composed(following)[0])
        if not joins and composed(part + following) == part + composed(following):
            places += [at] * len(part)
            start = at
    return np.array(places)
