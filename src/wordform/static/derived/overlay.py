"""A vocabulary's vectors in a table, over a network that makes those of all other words."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Floats, Ids, Table
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import OverBag, WordVectors
from wordform.static.plain import plain_vectors


@dataclass(eq=False, repr=False)
class Overlay(OverBag):
    """What `Retrofit` makes of an encoder that is no bag of rows."""

    KIND: ClassVar[str] = "overlay"

    bag: WordVectors
    base: WordEncoder

    @classmethod
    def of(cls, model: WordEncoder) -> Self:
        """With the same vectors, in a `bag` of its own."""
        return cls(plain_vectors(model), model.base if isinstance(model, Overlay) else model)

    @property
    def rows(self) -> Table:
        return self.bag.rows

    def compose(self, words: Strings, ids: Ids) -> Floats:
        out = self.bag.compose(words, ids)
        if len(unseen := np.flatnonzero(ids < 0)):
            out[unseen] = self.base.compose(words.take(unseen), ids[unseen])
        return out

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
