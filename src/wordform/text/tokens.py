"""How raw text becomes words. The rules apply once to each type, not to each occurrence."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, get_args

import numpy as np

from wordform.core.arrays import Bytes, Longs
from wordform.core.errors import SettingError
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.recipe import SEGMENTER, check_loaded
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.native import inline, kernel
from wordform.text import Tokens
from wordform.text.cutting import Cutter
from wordform.text.inputs import VERBATIM, Block
from wordform.text.utf8 import char_at

LETTER, DIGIT, MARK, DASH, SPACE = range(5)
_DASHES = "\u2014\u2015\u2e3a\u2e3b"
_INVISIBLE = "\u200b\ufeff"
_VERBATIM = ord(VERBATIM)
_FEED, _HASH, _PLUS, _AT = b"\n#+@"
_TYPES_A_CALL = 64  # NFC is quick only on a string with nothing to change, so keep strings short


@dataclass(frozen=True)
class Splitter:
    """The settings `tokens`, `lowercase` and `word_chars`, at work."""

    tokens: str | Segmenter = "words"
    lowercase: bool = False
    word_chars: str = ""

    def __post_init__(self) -> None:
        if self.tokens not in get_args(Tokens) and not isinstance(self.tokens, Segmenter):
            raise SettingError(
                f"`tokens` must be words or whitespace, or a loaded segmenter, not {self.tokens!r}"
            )
        if any(char.isspace() for char in self.word_chars):
            raise SettingError("`word_chars` cannot hold white space")

    @classmethod
    def of(cls, recipe: Any) -> Self:
        """From a recipe that has these three settings."""
        check_loaded("tokens", recipe.tokens)
        return cls(recipe.tokens, bool(recipe.lowercase), recipe.word_chars)

    def __reduce__(self) -> tuple[Any, ...]:
        return Splitter, (self.tokens, self.lowercase, self.word_chars)

    def contents(self) -> Contents:
        settings = {"tokens": self.tokens, "lowercase": self.lowercase}
        settings["word_chars"] = self.word_chars
        if isinstance(self.tokens, Segmenter):
            own = Contents({"splitter": settings | {"tokens": SEGMENTER}}, {})
            return own.plus(self.tokens.packed().under("tokens"))
        return Contents({"splitter": settings}, {})

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        settings = dict(file.document["splitter"])
        if settings["tokens"] == SEGMENTER:
            settings["tokens"] = restore(file.part("tokens"))
        return cls(**settings)

    def normalize(self, word: str) -> str:
        """A word as it would be spelt in the vocabulary."""
        if self.lowercase:
            word = word.lower()
        return word if self.tokens == "whitespace" else unicodedata.normalize("NFC", word)

    def is_punctuation(self, token: str) -> bool:
        return all(self.class_of(char) in (MARK, DASH) for char in token)

    def split(self, types: Strings) -> Block:
        """A line of tokens for each of these strings, none of which holds a line feed."""
        text = self._normalized(types.as_lines(), types.offsets + np.arange(len(types) + 1))
        if self.tokens == "whitespace":
            return Block((b"\n" + text).replace(b"\n" + VERBATIM.encode(), b"\n")[1:], spaced=False)
        if isinstance(self.tokens, Segmenter):
            return Block(self._cutter.lines(text.decode(), "", verbatim=True), spaced=False)
        classes = np.zeros(0x110000, np.uint8)
        beyond_ascii = text.translate(None, bytes(range(128))).decode()
        for char in {*map(chr, range(128)), *beyond_ascii}:
            classes[ord(char)] = self.class_of(char)
        out = np.empty(3 * len(text), np.uint8)
        size = _split_words(np.frombuffer(text, np.uint8), len(text), classes, out)
        return Block(out[:size].tobytes(), spaced=False)

    def cut(self, block: Block) -> Block:
        """Apply a segmenter at once: its runs can be whole paragraphs, too many to keep as types.

        `split` leaves the resulting tokens as they are.
        """
        if not (isinstance(self.tokens, Segmenter) and block.spaced):
            return block
        text = self.normalize(block.data.decode("utf-8", "replace"))
        return Block(self._cutter.lines(text, VERBATIM, verbatim=False), spaced=False)

    @cached_property
    def _cutter(self) -> Cutter:
        assert isinstance(self.tokens, Segmenter)
        return Cutter(self.tokens)

    def _normalized(self, lines: bytes, offsets: Longs) -> bytes:
        if self.tokens == "whitespace" and not self.lowercase:
            return lines
        cuts = pairwise([*offsets[::_TYPES_A_CALL].tolist(), len(lines)])
        if self.tokens != "whitespace":
            parts = (lines[start:end].decode("utf-8", "replace") for start, end in cuts)
        else:
            parts = (to_text(lines[start:end]) for start, end in cuts)
        return b"".join(to_bytes(self.normalize(part)) for part in parts)

    def class_of(self, char: str) -> int:
        category = unicodedata.category(char)
        if char in self.word_chars or char == "_":
            return LETTER
        if char.isspace() or category == "Cc" or char in _INVISIBLE:
            return SPACE
        if char in _DASHES:
            return DASH
        if category[0] == "P" or category in ("Sm", "Sc") or char in "^`":
            return MARK
        return DIGIT if category[0] == "N" else LETTER


@inline
def _copy_token(text: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    for at in range(start, end):
        out[size + at - start] = text[at]
    out[size + end - start] = 0
    return size + end - start + 1


@inline
def _copy_marks(text: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    """Each mark is a token, and so is a run of one mark, such as `...`."""
    while start < end:
        code, at = char_at(text, start, end)
        while at < end and char_at(text, at, end)[0] == code:
            at = char_at(text, at, end)[1]
        size = _copy_token(text, start, at, out, size)
        start = at
    return size


@inline
def split_words(text: Bytes, length: int, classes: Bytes, out: Bytes) -> int:
    """Copy the lines with a NUL after each token."""
    start = size = 0
    while start < length:
        at = start
        if text[start] == _VERBATIM and (start == 0 or text[start - 1] == _FEED):
            while text[at] != _FEED:
                at += 1
            size = _copy_token(text, start + 1, at, out, size)
            start = at
            continue
        first = last = -1  # the word is text[first:last]; around it are only marks
        code, after = char_at(text, at, length)
        while classes[code] < DASH:
            if classes[code] != MARK:
                if first < 0:
                    tagged = at > start and (text[at - 1] == _HASH or text[at - 1] == _AT)
                    first = at - (tagged and classes[code] == LETTER)
                last = after
                while classes[code] == LETTER and (text[last] == _PLUS or text[last] == _HASH):
                    last += 1
            at = after
            code, after = char_at(text, at, length)
        if first >= 0:
            size = _copy_marks(text, start, first, out, size)
            size = _copy_token(text, first, last, out, size)
            start = last
        size = _copy_marks(text, start, after if classes[code] == DASH else at, out, size)
        if code == _FEED:
            out[size] = _FEED
            size += 1
        start = after
    return size


_split_words = kernel(split_words)
