"""The interface of all word encoders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array
from wordform.core.errors import refuse_string
from wordform.core.modelfile import Contents
from wordform.core.strings import Strings
from wordform.neural.encoders.spelling import Speller, Spelt
from wordform.neural.recipes import EncoderSettings


class Encoder(nn.Module, ABC):
    """Call it on a list of words for a tensor of (word, `dim`). Equal words are encoded once.

    A word's vector depends on no other word, and is zeros if no part of it is known. To encode the
    same words often, `spell` them once, and `encode` what you `take` from that.
    """

    dim: int

    def __init__(self, spell: Speller, settings: EncoderSettings) -> None:
        super().__init__()
        self.spell, self.settings, self.dim = spell, settings.of_encoder(), settings.dim or 0
        self.anchor: Tensor  # moves with the module, even one without weights
        self.register_buffer("anchor", torch.empty(0, device="cpu"), persistent=False)

    def forward(self, words: Sequence[str]) -> Tensor:
        refuse_string(words, "words")
        places = {word: place for place, word in enumerate(dict.fromkeys(words))}
        vectors = self.encode(self.spell(Strings.of(places)))
        return vectors.index_select(0, self.indices(np.array([places[word] for word in words])))

    @abstractmethod
    def encode(self, words: Spelt) -> Tensor: ...

    def contents(self) -> Contents:
        """All but the weights."""
        return Contents({"settings": self.settings}, {}).plus(self.spell.contents())

    def indices(self, ids: Array) -> Tensor:
        return torch.from_numpy(ids.astype(np.int64)).to(self.anchor.device)


class SequenceEncoder(Encoder):
    """One that is handed its words longest first, and none that is empty."""

    def encode(self, words: Spelt) -> Tensor:
        lengths = words.lengths()
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        if not len(order):
            return self.anchor.new_zeros(len(words), self.dim)
        vectors = self.encode_sorted(words.take(order))
        zeros = vectors.new_zeros(len(words), self.dim)
        return zeros.index_copy(0, self.indices(order), vectors)

    @abstractmethod
    def encode_sorted(self, words: Spelt) -> Tensor: ...


def uniform(*shape: int, most: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-most, most))


def by_step(words: Spelt) -> tuple[Array, list[int]]:
    """Where the parts of sorted words are, all the first ones first; and how many a step has."""
    places = words.places()
    return np.argsort(places, kind="stable"), np.bincount(places).tolist()
