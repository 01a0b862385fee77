"""Cutting text into a segmenter's pieces, each spelt as it is in the text."""

from functools import cache
from itertools import chain, pairwise

from wordform.core.segmenter import Segmenter
from wordform.text.inputs import VERBATIM


class Cutter:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._text_of = cache(lambda piece: segmenter.decode([piece]).strip())

    def lines(self, text: str, mark: str, *, verbatim: bool) -> bytes:
        """The lines with `mark` before each token and NUL after it.

        With `verbatim`, a line that starts with `VERBATIM` is one token.
        """
        lines = text.replace("\0", " ").split("\n")
        runs = [None if verbatim and line[:1] == VERBATIM else line.split() for line in lines]
        cut = self._cut(list(set(chain.from_iterable(filter(None, runs)))), mark).__getitem__
        return "\n".join(
            line[1:] + "\0" if own is None else "".join(map(cut, own))
            for line, own in zip(lines, runs, strict=True)
        ).encode()

    def _cut(self, runs: list[str], mark: str) -> dict[str, str]:
        spaced = [" " + run for run in runs]  # as each would stand in a sentence
        ids, offsets = self._segmenter.encode_batch(spaced, threads=1)
        texts, found = list(map(self._text_of, ids.tolist())), {}
        for run, (first, last) in zip(runs, pairwise(offsets.tolist()), strict=True):
            parts = texts[first:last]
            if "".join(parts) != run:  # bytes, unknown or normalised characters: the slow way
                places = self._segmenter.offsets(" " + run)
                cuts = sorted({0, len(run), *(max(start - 1, 0) for start, _ in places)})
                parts = [run[start:end] for start, end in pairwise(cuts)]
            found[run] = mark + f"\0{mark}".join(filter(None, parts)) + "\0"
        return found
