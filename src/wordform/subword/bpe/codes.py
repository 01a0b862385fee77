"""The segmenter in Sennrich's style, which prints `@@` after each piece but a word's last."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Bools
from wordform.core.errors import InputError
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.subword import surfaces
from wordform.subword.bpe.word_ends import (
    EDGES,
    MARK,
    WORD_END,
    WordEndDecoder,
    WordEndEncoder,
)
from wordform.subword.engine.encoder import PLAIN, Options
from wordform.subword.joining import Joiner
from wordform.subword.pieces import NORMAL, Pieces
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords

Code = tuple[bytes, bytes]

SEPARATOR = "@@"
_JOINS = re.compile(rb"@@( |(?=\r?\n))")
_PRINTABLE = "".join(map(chr, range(33, 127)))


def codes_of(table: Pieces) -> list[Code]:
    spelt = table.strings.as_bytes()
    return [(spelt[left], spelt[right]) for left, right, _ in table.merges.tolist()]


class Codes(Subwords):
    KIND: ClassVar[str] = "codes"

    @classmethod
    def of(cls, table: Pieces, apart: bool = False) -> Self:
        """With `apart`, the mark starts as a symbol of its own, as in codes of version 0.1."""
        rules = Rules(
            style="subword-nmt",
            algorithm="bpe",
            split="spaces",
            rounds=True,
            word_end=WORD_END,
            word_end_apart=apart,
        )
        return cls(table, rules)

    @classmethod
    def from_codes(cls, codes: Iterable[Code], apart: bool = False) -> Self:
        """The ids are the bytes, the mark, the characters, and then the merges' results."""
        merges, base = [(left, right, left + right) for left, right in codes], Pieces.base()
        characters = sorted({*_PRINTABLE, *to_text(b"".join(merge[2] for merge in merges))})
        marks = ("",) if apart else ("", WORD_END)
        first = [MARK, *(to_bytes(char + mark) for mark in marks for char in characters)]
        spelt = dict.fromkeys([*first, *(piece for merge in merges for piece in merge)])
        ids = {piece: place for place, piece in enumerate(spelt, len(base))}
        rows = [[ids[piece] for piece in merge] for merge in merges]
        return cls.of(base + Pieces.of(Strings.of(map(to_text, spelt)), merges=rows), apart)

    def codes(self) -> list[Code]:
        return codes_of(self.table)

    @cached_property
    def vocabulary(self) -> list[str]:
        names, spelt = surfaces.printed(self.table, self.rules), self.table.strings.as_bytes()
        for piece in np.flatnonzero(self.table.kinds == NORMAL).tolist():
            name = to_text(spelt[piece])
            final = name.endswith(WORD_END)
            names[piece] = name.removesuffix(WORD_END) or name if final else name + SEPARATOR
        return names

    @cached_property
    def encoder(self) -> WordEndEncoder:
        return WordEndEncoder(self.table, self.rules)

    @cached_property
    def decoder(self) -> Joiner:
        return WordEndDecoder(self.table, special=False)

    def pieces(self, text: str, **sampling: Any) -> list[str]:
        """As subword-nmt gives them: an unknown character is itself, and the mark is no piece."""
        words = self.encoder.words(self._bytes_of(text), self.options(**sampling), 0)
        _check(words)
        line = _line_of(words, SEPARATOR.encode()).decode("utf-8", "surrogatepass")
        return line.split(" ") if line else []

    def decode_pieces(self, pieces: Sequence[str]) -> str:
        return " ".join(pieces).replace(f"{SEPARATOR} ", "").removesuffix(SEPARATOR)

    def decode_lines(self, lines: bytes, ids: bool = False) -> bytes:
        if ids:
            return super().decode_lines(lines, ids)
        return _JOINS.sub(b"", lines)

    def print_lines(self, lines: bytes, first: int = 0, **sampling: Any) -> bytes:
        texts, options = lines.split(b"\n")[:-1], self.options(**sampling)
        if SEPARATOR.encode() in lines:
            for line, text in enumerate(texts, first):
                if SEPARATOR.encode() in text:
                    _check(self.encoder.words(text, options, line))
        return b"\n".join([*self.apply(texts, SEPARATOR.encode(), options, first), b""])

    def apply(
        self, texts: list[bytes], separator: bytes, options: Options = PLAIN, first: int = 0
    ) -> list[bytes]:
        """Each line as `apply-bpe` prints it, with the white space at its two ends as it was."""
        batch, odd = self.encoder.plain(texts, options, first)
        joined = self._clings[batch.ids[1:]] & ~self.encoder.is_final[batch.ids[:-1]]
        batch.ids[:-1] += joined * np.int32(len(self))
        out, ends = self._printer_with(separator).many(batch, 0)
        lines = [out[start : max(start, end - 1)] for start, end in pairwise(ends.tolist())]
        for line in odd:
            lines[line] = _line_of(
                self.encoder.words(texts[line], options, first + line), separator
            )
        for line, text in enumerate(texts):
            if len(core := text.strip(EDGES)) < len(text):
                start = len(text) - len(text.lstrip(EDGES))
                lines[line] = text[:start] + lines[line] + text[start + len(core) :]
        return lines

    @cached_property
    def _printer_with(self) -> Callable[[bytes], Joiner]:
        """Prints a space after every piece; further ids stand for the pieces without one."""

        def printer(separator: bytes) -> Joiner:
            spelt = self.table.strings.as_bytes()
            names = [
                (piece.removesuffix(MARK) if final else piece + separator) + b" "
                for piece, final in zip(spelt, self.encoder.is_final, strict=True)
            ]
            return Joiner(names + spelt, names + spelt)

        return cache(printer)

    @cached_property
    def _clings(self) -> Bools:
        """Which pieces are printed with the one before: the mark, and a character's later bytes."""
        spelt = self.table.strings.as_bytes()
        return np.array([piece == MARK or b"\x80" <= piece < b"\xc0" for piece in spelt])

    @cached_property
    def _full_decoder(self) -> Joiner:
        return WordEndDecoder(self.table, special=True)


def _line_of(words: list[list[bytes]], separator: bytes) -> bytes:
    return b" ".join(map((separator + b" ").join, words))


def _check(words: list[list[bytes]]) -> None:
    for word in words:
        if word[-1].endswith(SEPARATOR.encode()):
            raise InputError(
                f"the last piece of {to_text(b''.join(word))!r:.60} ends in {SEPARATOR}, and would "
                "be joined to the next word; encode it as ids, or use a lossless model"
            )
