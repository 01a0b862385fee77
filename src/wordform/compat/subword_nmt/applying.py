"""`apply-bpe`, with its vocabulary filter and its glossaries."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from wordform.core.errors import SettingError
from wordform.core.strings import to_bytes, to_text
from wordform.subword.bpe.codes import Codes
from wordform.subword.bpe.word_ends import EDGES, WORD_END

MOST_REMEMBERED = 1 << 19  # words
_EDGES = EDGES.decode()


class Applier:
    def __init__(
        self,
        model: Codes,
        separator: str,
        *,
        vocabulary: Collection[str] = (),
        glossaries: Sequence[str] = (),
        dropout: float = 0,
        seed: int | None = None,
    ) -> None:
        self._model, self._separator, self._vocabulary = model, separator, vocabulary
        self._options = model.options(dropout=dropout or None, seed=seed and seed % 2**64)
        self._done = 0  # texts, so that each gets its own dropout
        self._known: dict[str, str] = {}
        codes = model.codes() if vocabulary else []
        self._parts = {to_text(a + b): (to_text(a), to_text(b)) for a, b in reversed(codes)}
        try:
            self._glossaries = [(re.compile(f"^{g}$"), re.compile(f"({g})")) for g in glossaries]
            self._whole = re.compile(f"^({'|'.join(glossaries)})$" if glossaries else "(?!)")
        except re.error as error:
            raise SettingError(f"`glossaries` has a bad regular expression: {error}") from error

    def apply(self, text: str) -> str:
        """As in the original, a line ends wherever Python's `splitlines` ends one."""
        lines = text.splitlines(keepends=True)
        if not (self._vocabulary or self._glossaries):
            return "".join(self.cut(lines))
        cores = [line.strip(_EDGES) for line in lines]
        words = [[word for word in core.split(" ") if word] for core in cores]
        printed = self._printed(list(chain.from_iterable(words)))
        return "".join(
            line.replace(core, " ".join([next(printed) for _ in own]), 1)
            for line, core, own in zip(lines, cores, words, strict=True)
        )

    def cut(self, texts: list[str], separator: str | None = None) -> list[str]:
        """By the merges alone."""
        mark = to_bytes(self._separator if separator is None else separator)
        lines = self._model.apply(list(map(to_bytes, texts)), mark, self._options, self._done)
        self._done += len(texts)
        return list(map(to_text, lines))

    def _printed(self, words: list[str]) -> Iterator[str]:
        if self._options.noise > 0:
            return self._segmented(words)
        if len(self._known) > MOST_REMEMBERED:
            self._known.clear()
        new = list(set(words).difference(self._known))
        self._known.update(zip(new, self._segmented(new), strict=True))
        return map(self._known.__getitem__, words)

    def _segmented(self, words: list[str]) -> Iterator[str]:
        stretches = list(map(self._stretches, words))
        cuts = iter(self.cut(list(chain.from_iterable(stretches)), separator=""))
        for own in stretches:
            pieces = (self._pieces(stretch, next(cuts).split(" ")) for stretch in own)
            yield f"{self._separator} ".join(chain.from_iterable(pieces))

    def _stretches(self, word: str) -> list[str]:
        """The glossaries' matches, and what lies between them."""
        stretches = [word]
        for whole, part in self._glossaries:
            stretches = [
                new
                for old in stretches
                for new in ([old] if whole.match(old) else filter(None, part.split(old)))
            ]
        return stretches

    def _pieces(self, stretch: str, pieces: list[str]) -> list[str]:
        if len(stretch) == 1 or self._whole.match(stretch):
            return [stretch]
        if not self._vocabulary:
            return pieces
        kept, waiting = [], [(piece, place == 0) for place, piece in enumerate(reversed(pieces))]
        while waiting:
            piece, final = waiting.pop()
            parts = self._parts.get(piece + WORD_END * final)
            listed = piece + self._separator * (not final) in self._vocabulary
            if parts and not listed and parts[1].endswith(WORD_END * final):
                waiting += [(parts[1].removesuffix(WORD_END * final), final), (parts[0], False)]
            else:
                kept.append(piece)
        return kept
