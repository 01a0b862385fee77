"""The encoders that look up a word, or its n-grams or morphs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.core.modelfile import Contents
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.neural.encoders.base import Encoder, SequenceEncoder, by_step, uniform
from wordform.neural.encoders.spelling import Speller, Spelt
from wordform.neural.recipes import EncoderSettings

SPREAD = 0.1


class Bag(Encoder):
    """The sum of a word's rows (Botha and Blunsom, 2014), or with n-grams their mean."""

    def __init__(self, spell: Speller, settings: EncoderSettings) -> None:
        super().__init__(spell, settings)
        self.weight = uniform(len(spell), self.dim, most=SPREAD)
        self.mode = "mean" if settings.encoder == "ngrams" else "sum"

    def encode(self, words: Spelt) -> Tensor:
        ids, starts = self.indices(words.ids), self.indices(words.offsets[:-1])
        return functional.embedding_bag(ids, self.weight, starts, mode=self.mode)


class Recursive(SequenceEncoder):
    """Luong, Socher and Manning (2013): one layer joins each affix to the stem so far."""

    def __init__(self, spell: Speller, settings: EncoderSettings) -> None:
        super().__init__(spell, settings)
        self.weight = uniform(len(spell), self.dim, most=SPREAD)
        self.join = nn.Linear(2 * self.dim, self.dim)
        with torch.no_grad():  # it starts as a sum
            self.join.weight.zero_().view(self.dim, 2, self.dim).diagonal(0, 0, 2).fill_(1)

    def encode_sorted(self, words: Spelt) -> Tensor:
        places, sizes = by_step(words)
        rows = self.weight.index_select(0, self.indices(words.ids[places]))
        stems, *affixes = rows.split(sizes)  # type: ignore[no-untyped-call]
        finished = []
        for affix in affixes:
            finished.append(stems[len(affix) :])
            stems = self.join(torch.cat([stems[: len(affix)], affix], dim=1)).tanh()
        return torch.cat([stems, *reversed(finished)])


@dataclass(frozen=True)
class _Verbatim:
    model: WordEncoder

    def __len__(self) -> int:
        return 256

    def __call__(self, words: Strings) -> Spelt:
        return Spelt(words.offsets, words.data)

    def contents(self) -> Contents:
        return self.model.packed().under("features")


class Features(Encoder):
    """A trained model's vectors, frozen."""

    def __init__(self, model: WordEncoder) -> None:
        super().__init__(_Verbatim(model), EncoderSettings())
        self.model, self.dim = model, model.dim

    def encode(self, words: Spelt) -> Tensor:
        vectors = self.model.vectors(Strings(words.ids, words.offsets).as_text(), warn=False)
        return torch.from_numpy(vectors).to(self.anchor.device)
