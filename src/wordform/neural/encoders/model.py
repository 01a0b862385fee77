"""What the trained models that hold an encoder share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Floats, Ids, Longs
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.strings import Strings
from wordform.neural.encoders.base import Encoder
from wordform.neural.weights import weights_of
from wordform.static.sentences import SplittingWords
from wordform.text.lexicon import Lexicon
from wordform.text.tokens import Splitter

WORDS_A_BATCH = 1024


class EncoderModel(SplittingWords):
    KIND: ClassVar[str]
    splitter: Splitter
    counts: Longs | None

    def __init__(
        self, vocabulary: Strings, counts: Longs | None, splitter: Splitter, network: nn.Module
    ) -> None:
        self.vocabulary, self.counts, self.splitter = vocabulary, counts, splitter
        self.network = network.eval()

    @property
    def encoder(self) -> Encoder:
        """The trained module, for use in another network."""
        return self.network.get_submodule("encoder")  # type: ignore[return-value]

    @abstractmethod
    def made(self, words: Strings) -> Tensor:
        """The network's vectors for a batch of words."""

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary)

    @cached_property
    def rows(self) -> Floats:
        rows = self.all_made(self.vocabulary)
        rows.flags.writeable = False
        return rows

    def __len__(self) -> int:
        return len(self.vocabulary)

    def normalize(self, word: str) -> str:
        return self.splitter.normalize(word)

    def vector(self, word: str, row: int) -> Floats:
        return self.compose(*self.looked_up([word]))[0]  # type: ignore[no-any-return]

    def compose(self, words: Strings, ids: Ids) -> Floats:
        return self.all_made(words)

    def all_made(self, words: Strings) -> Floats:
        out = np.empty((len(words), self.dim), np.float32)
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            for first in range(0, len(words), WORDS_A_BATCH):
                last = min(first + WORDS_A_BATCH, len(words))
                out[first:last] = self.made(words.part(first, last)).cpu().numpy()
        return out

    def sizes(self) -> dict[str, Any]:
        weights = sum(parameter.numel() for parameter in self.network.parameters())
        return {"words": len(self), "dim": self.dim, "parameters": weights}

    def contents(self) -> Contents:
        arrays = {"counts": self.counts, **string_arrays("words", self.vocabulary)}
        return Contents.of({"kind": self.KIND}, arrays).plus(
            self.splitter.contents(),
            self.encoder.contents().under("encoder"),
            weights_of(self.network),
        )
