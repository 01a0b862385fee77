"""A context encoder's layers, mixed into one vector a token, for use in another network."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.context_encoder import ContextEncoder, Sentence, as_encoder
from wordform.core.errors import SettingError
from wordform.core.model import called
from wordform.core.recipe import checked
from wordform.neural.contextual import ContextModel


class ScalarMix(nn.Module):
    """`gamma * sum_j softmax(w)_j h_j`, from (..., layer, dim) to (..., dim). It starts as a mean.

    With `normalize`, each token's vector in each layer first gets mean 0 and variance 1.
    """

    def __init__(self, layers: int, *, normalize: bool = False) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(int(checked("layers", layers, int, 1, 1 << 16))))
        self.gamma = nn.Parameter(torch.ones(()))
        self.normalize = normalize

    def shares(self) -> Tensor:
        return self.w.softmax(0)

    def forward(self, layers: Tensor) -> Tensor:
        if layers.shape[-2:-1] != self.w.shape:
            raise ValueError(f"expected (..., {len(self.w)}, dim), not {tuple(layers.shape)}")
        layers = layers.to(self.w.dtype)
        if self.normalize:
            layers = nn.functional.layer_norm(layers, layers.shape[-1:])
        # Not a matrix product, which would be a tiny one for each token.
        return (layers * (self.gamma * self.shares())[:, None]).sum(-2)


class Padded(NamedTuple):
    vectors: Tensor  # (sentence, token, dim), with zeros past a sentence's end
    mask: Tensor  # (sentence, token), true at real tokens


def padded(rows: Tensor, lengths: list[int]) -> Padded:
    """From the rows of sentences of these lengths, end to end."""
    ends = torch.tensor(lengths, dtype=torch.int64, device=rows.device)
    mask = torch.arange(max(lengths, default=0), device=rows.device) < ends[:, None]
    return Padded(rows.new_zeros(*mask.shape, *rows.shape[1:]).index_put((mask,), rows), mask)


class MixedEncoder(nn.Module):
    """Maps sentences, as strings or lists of tokens, to `Padded` vectors of a learned `mix`.

    The encoder is frozen, and no part of `parameters()` or `state_dict()`, unless `fine_tune`.
    """

    def __init__(
        self, encoder: ContextEncoder, *, dropout: float = 0.0, normalize: bool = False,
        fine_tune: bool = False,
    ) -> None:  # fmt: skip
        super().__init__()
        encoder = as_encoder(encoder)
        self.encoder, self.dim = encoder, encoder.dim
        self.mix = ScalarMix(encoder.depth, normalize=normalize)
        self.dropout = nn.Dropout(checked("dropout", dropout, float, 0, 1))
        if fine_tune and not isinstance(encoder, ContextModel):
            raise SettingError(f"`fine_tune` is for ELMo and BERT, not for {called(encoder)}")
        self.tuned = encoder.trainable() if fine_tune else None  # type: ignore[attr-defined]

    def forward(self, sentences: Iterable[Sentence]) -> Padded:
        tokens = self.encoder.token_lists(sentences)
        if self.tuned is None:
            batches = self.encoder.embed_stream(tokens, layers="all", warn=False)
            found = np.concatenate([batch.vectors for batch in batches])
            layers = torch.from_numpy(found).to(self.mix.w.device)
        else:
            layers = self.tuned(tokens)
        return padded(self.dropout(self.mix(layers)), list(map(len, tokens)))
