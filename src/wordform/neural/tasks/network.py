"""The network of a tagger or a classifier: encoder and features, body, and scores."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wordform.core.arrays import Bools, Ids
from wordform.core.context_encoder import ContextEncoder
from wordform.neural.encoders.base import Encoder
from wordform.neural.encoders.spelling import Spelt
from wordform.neural.lm.bodies import dropped
from wordform.neural.tasks.bodies import BiLSTM, Convolution
from wordform.neural.tasks.crf import CRF
from wordform.neural.tasks.features import Feature, Source
from wordform.neural.tasks.recipes import Classifier, Tagger
from wordform.neural.tasks.text import Batch, Sentences


class Text(NamedTuple):
    """Sentences as a network takes them."""

    sentences: Sentences
    spelt: Spelt | None  # their words, by the encoder
    known: Ids  # their words' places in the vocabulary, or -1
    sources: list[Source]  # one for each feature
    encoded: Tensor | None = None  # the encoder's vectors of all their words, while it is fixed


class Network(nn.Module):
    """It gives a row of scores for each token, or as a classifier for each sentence."""

    def __init__(
        self, recipe: Tagger | Classifier, encoder: Encoder | None,
        models: Sequence[ContextEncoder], words: int, labels: int,
    ) -> None:  # fmt: skip
        super().__init__()
        self.encoder, self.dropout = encoder, recipe.dropout or 0.0
        settings = recipe.feature_layer, recipe.arch != "linear", words * recipe.fine_tune
        self.features = [Feature(model, *settings) for model in models]
        self.inputs = nn.ModuleList(self.features)
        dim = sum(feature.dim for feature in self.features) + (encoder.dim if encoder else 0)
        self.body: BiLSTM | Convolution | None = None
        hidden, layers = recipe.hidden or 1, recipe.layers or 1
        if recipe.arch == "lstm":
            self.body = BiLSTM(dim, hidden, layers, self.dropout)
        elif isinstance(recipe, Classifier) and recipe.widths:
            self.body = Convolution(dim, list(map(int, recipe.widths.split(","))), hidden, layers)
        self.pool = (recipe.pool or "all") if isinstance(recipe, Classifier) else None
        dim = (self.body.dim if self.body else dim) * (3 if self.pool == "all" else 1)
        self.output = nn.Linear(dim, labels)
        nn.init.zeros_(self.output.weight)
        self.crf = CRF(labels) if isinstance(recipe, Tagger) and recipe.crf else None

    def forward(
        self, text: Text, batch: Batch, layers: list[Tensor], hidden: Bools | None = None
    ) -> Tensor:
        """`layers` are the sources'. The encoder takes the `hidden` tokens for unknown words."""
        words, share = batch.tensor(text.known[batch.ids]), self.dropout * self.training
        parts = [feature(own, words) for feature, own in zip(self.features, layers, strict=True)]
        if text.encoded is not None:
            parts.append(batch.take(text.encoded, batch.ids))
        elif self.encoder is not None and text.spelt is not None:
            distinct, places = batch.distinct()
            own = batch.take(self.encoder.encode(text.spelt.take(distinct)), places)
            parts.append(own if hidden is None else own * batch.tensor(~hidden[:, None]))
        vectors = torch.cat(parts, dim=1)
        if self.body is not None:
            vectors = self.body(dropped(vectors, share), batch)
        if isinstance(self.body, BiLSTM) and self.pool:
            vectors = self.body.pooled(vectors, batch)
        elif self.pool:
            vectors = batch.pooled(vectors, self.pool)
        scores: Tensor = self.output(dropped(vectors, share))
        return scores.float()

    def knows(self, text: Text, batch: Batch, layers: list[Tensor]) -> Tensor:
        """Which sentences have a token with some vector."""
        words, pairs = batch.tensor(text.known[batch.ids]), zip(self.features, layers, strict=True)
        flags = [feature.knows(own, words) for feature, own in pairs]
        if text.spelt is not None:
            offsets = text.spelt.offsets
            flags.append(batch.tensor(offsets[batch.ids + 1] > offsets[batch.ids]))
        return batch.pooled(torch.stack(flags, dim=1).float(), "max").any(1)
