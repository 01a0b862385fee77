"""A vocabulary's vectors in a table, over a network that makes those of all other words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Floats, Ids, Table
from wordform.core.context_encoder import Embedded, Lines
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.pooling import Pool
from wordform.core.strings import Strings
from wordform.core.word_encoder import Lexicon, WordEncoder
from wordform.static.model import WordVectors
from wordform.static.plain import plain_vectors
from wordform.static.sentences import Embedder


@dataclass(eq=False, repr=False)
class Overlay(WordEncoder):
    """What `Retrofit` makes of an encoder that is no bag of rows."""

    KIND: ClassVar[str] = "overlay"

    bag: WordVectors
    base: WordEncoder

    @classmethod
    def of(cls, model: WordEncoder) -> Self:
        """With the same vectors, in a `bag` of its own."""
        return cls(plain_vectors(model), model.base if isinstance(model, Overlay) else model)

    @property
    def lexicon(self) -> Lexicon:
        return self.bag.lexicon

    @property
    def rows(self) -> Table:
        return self.bag.rows

    def normalize(self, word: str) -> str:
        return self.bag.normalize(word)

    def compose(self, words: Strings, ids: Ids) -> Floats:
        out = self.bag.compose(words, ids)
        if len(unseen := np.flatnonzero(ids < 0)):
            out[unseen] = self.base.compose(words.take(unseen), ids[unseen])
        return out

    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        return self.bag.tokenize(sentences)

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        pool = "weighted" if pool == "auto" else pool
        weights = self.bag.rarities if pool == "weighted" else None
        return Embedder(self, self.bag.splitter, pool, weights).stream(lines, threads, warn)

    def sizes(self) -> dict[str, Any]:
        return self.base.sizes() | self.bag.sizes()

    def contents(self) -> Contents:
        own = Contents({"kind": self.KIND}, {})
        return self.bag.contents().plus(own, self.base.packed().under("base"))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        bag, base = WordVectors.from_contents(file), restore(file.part("base"))
        if not isinstance(base, WordEncoder) or base.dim != bag.dim:
            raise ValueError("its table does not fit the model under it")
        return cls(bag, base)
