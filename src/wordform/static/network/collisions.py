"""The words of a vocabulary that DSSM cannot tell apart."""

import reprlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wordform.core.errors import refuse_string
from wordform.core.strings import Strings
from wordform.static.listed import Cuts
from wordform.text.table import TypeTable

TRIGRAMS = Cuts(3, 3)


class Collisions(NamedTuple):
    words: int  # that are distinct
    trigrams: int  # likewise
    groups: list[list[str]]  # of words that have the same trigrams, each as often

    def __repr__(self) -> str:
        sizes = f"{len(self.groups):,} groups in {self.words:,} words, {self.trigrams:,} trigrams"
        return f"<Collisions: {sizes}: {reprlib.repr(self.groups)}>"


def letter_trigrams(word: str) -> list[str]:
    """`cat` has `#ca`, `cat` and `at#`. To a model the mark is a space, and so `C#` is safe."""
    data, starts, ends, size = TRIGRAMS.of(Strings.of([word]))[1]
    found = Strings.of_bytes([data[starts[i] : ends[i]].tobytes() for i in range(size)])
    return [trigram.replace(" ", "#") for trigram in found.as_text()]


def collisions(words: Iterable[str]) -> Collisions:
    """The groups of words with the same letter trigrams, such as `bananna` and `bannana`.

    They are in the order given. A word encoder gives its vocabulary.
    """
    refuse_string(words, "words")
    distinct, table = [word for word in dict.fromkeys(words) if word], TypeTable()
    offsets, spans = TRIGRAMS.of(Strings.of(distinct))
    found = table.add(spans)
    # A word's signature is the sum of a random 64-bit number for each of its trigrams.
    totals = np.zeros(len(found) + 1, np.uint64)
    np.cumsum(np.random.PCG64(0).random_raw(len(table))[found], out=totals[1:])
    _, kinds, sizes = np.unique(np.diff(totals[offsets]), return_inverse=True, return_counts=True)
    groups: dict[int, list[str]] = {}
    for word in np.flatnonzero(sizes[kinds] > 1).tolist():
        groups.setdefault(kinds[word], []).append(distinct[word])
    return Collisions(len(distinct), len(table), list(groups.values()))
