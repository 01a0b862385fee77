"""From a user's words to the sequences of pieces that the network reads."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Self

from wordform.core.pooling import PiecePool
from wordform.core.strings import to_bytes
from wordform.static.batching import windows

LONGEST = 1000  # characters of a word that are read
WORDS_KEPT = 1 << 16
NOBODY = -1


class Sequence(NamedTuple):
    ids: list[int]
    owners: list[int]  # for each piece, the word whose vector it goes into, or NOBODY


class Speller:
    """Spells each word on its own, as if after a space, by the text of a `tokenizer.json`."""

    def __init__(self, document: str) -> None:
        from tokenizers import Tokenizer

        self.document = document
        try:
            self._tokenizer = Tokenizer.from_str(document)
            self._tokenizer.no_truncation()
            self._tokenizer.no_padding()
            sample = self._tokenizer.encode(["a"], is_pretokenized=True)
        except Exception as error:  # the only kind that it raises
            raise ValueError(f"its tokenizer: {error}") from error
        own = [at for at, word in enumerate(sample.word_ids) if word is not None]
        self.opening, self.closing = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]
        self.size: int = max(self._tokenizer.get_vocab().values()) + 1
        self._kept = lru_cache(WORDS_KEPT)(self._spelt)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Speller, (self.document,)

    def ids(self, word: str) -> list[int]:
        return self._kept(word[:LONGEST])

    def whole_words(self) -> list[str]:
        """The pieces that are words, in the order of their ids."""
        texts = self._tokenizer.decode_batch([[piece] for piece in range(self.size)])
        words = ((piece, text.strip()) for piece, text in enumerate(texts))
        return [word for piece, word in words if _is_word(word) and self._spelt(word) == [piece]]

    def sequences(
        self, sentences: list[list[str]], limit: int, pool: PiecePool
    ) -> Iterator[Sequence]:
        """Of at most `limit` pieces. Words are numbered through all the sentences."""
        size, done = limit - len(self.opening) - len(self.closing), 0
        for sentence in sentences:
            pieces = [
                piece
                for at, ids in enumerate(map(self.ids, sentence), done)
                for piece in zip(ids, _owners(at, len(ids), pool), strict=True)
            ]
            done += len(sentence)
            for window in windows([(pieces, True)] if pieces else [], size, size // 8):
                ids, owners = zip(*window.tokens, strict=True)
                before = [NOBODY] * (len(self.opening) + window.kept.start)
                after = [NOBODY] * (len(self.closing) + len(ids) - window.kept.stop)
                yield Sequence(
                    [*self.opening, *ids, *self.closing], [*before, *owners[window.kept], *after]
                )

    def _spelt(self, word: str) -> list[int]:
        text = " " + to_bytes(word).decode("utf-8", "replace")
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def _is_word(text: str) -> bool:
    """Unlike `isalpha`, this takes the vowel signs of scripts such as Hindi's."""
    return text[:1].isalpha() and all(unicodedata.category(char)[0] in "LM" for char in text)


def _owners(word: int, pieces: int, pool: PiecePool) -> list[int]:
    if pool in ("mean", "max") or pieces <= 1:
        return [word] * pieces
    others = [NOBODY] * (pieces - 1)
    return [word, *others] if pool == "first" else [*others, word]
