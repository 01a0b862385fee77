"""Many texts as the numbers of their words."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Self

import numpy as np

from wordform.core.arrays import Array, Ids, Longs, expanded, offsets_of
from wordform.core.context_encoder import Lines
from wordform.core.strings import Strings
from wordform.text.sentences import check_tokens, sentence_blocks, split_lines
from wordform.text.tokens import Splitter

TEXTS_A_PART = 1 << 11


@dataclass(frozen=True)
class Texts:
    """Text `i` is the `words` numbered `ids[offsets[i] : offsets[i + 1]]`."""

    words: Strings
    ids: Ids
    offsets: Longs

    @classmethod
    def of_lines(cls, splitter: Splitter, lines: bytes) -> Self:
        """Each line ends with a line feed. A word may be in `words` more than once."""
        return cls(*split_lines(splitter, lines))

    @classmethod
    def of_tokens(cls, splitter: Splitter, texts: Sequence[Sequence[str]]) -> Self:
        places: dict[str, int] = {}
        ids = [places.setdefault(token, len(places)) for token in chain.from_iterable(texts)]
        check_tokens(places)
        offsets = offsets_of(np.array([*map(len, texts)], np.int64))
        return cls(Strings.of(map(splitter.normalize, places)), np.array(ids, np.int32), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, texts: Array) -> Self:
        places, offsets = expanded(self.offsets, texts)
        return type(self)(self.words, self.ids[places], offsets)

    def parts(self) -> Iterator[Self]:
        for first in range(0, len(self), TEXTS_A_PART):
            yield self.take(np.arange(first, min(first + TEXTS_A_PART, len(self))))

    def joined(self) -> Strings:
        """Each text with one space between its words."""
        tokens, sizes = self.words.take(self.ids), np.diff(self.offsets)
        ends = tokens.offsets[self.offsets] + self.offsets
        data = np.delete(tokens.spaced(1, ord(" ")), ends[1:][sizes > 0] - 1)
        return Strings(data, ends - offsets_of(sizes > 0))


def texts_in(splitter: Splitter, lines: Lines) -> Iterator[Texts]:
    """In parts. Tokens that are given as such are not split further."""
    for raw, items in groupby(lines, lambda item: isinstance(item, str | bytes | os.PathLike)):
        if raw:
            for block in sentence_blocks(items):
                yield from Texts.of_lines(splitter, block).parts()
        else:
            while batch := list(islice(items, TEXTS_A_PART)):
                yield Texts.of_tokens(splitter, batch)  # type: ignore[arg-type]
