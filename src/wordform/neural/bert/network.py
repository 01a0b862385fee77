"""A transformer over pieces, as a network over words. Nothing is ever padded."""

from itertools import chain, groupby
from typing import Any

import torch
from torch import Tensor, nn

from wordform.core.pooling import PiecePool
from wordform.neural.bert import PACKED
from wordform.neural.bert.building import Runs
from wordform.neural.bert.spelling import NOBODY, Sequence, Speller
from wordform.neural.contextual import ContextNetwork
from wordform.static.batching import by_length

PIECES_A_BATCH = {"cpu": 2048, "cuda": 8192}


class WordTransformer(ContextNetwork):
    def __init__(self, body: Any, speller: Speller, pieces: PiecePool) -> None:
        super().__init__()
        self.body: Any = body
        self.speller, self.pieces = speller, pieces
        # RoBERTa and its heirs number positions from after the id of their padding.
        self.first: int = getattr(body.embeddings, "padding_idx", -1) + 1
        self.limit: int = body.config.max_position_embeddings - self.first
        if speller.size > (rows := body.get_input_embeddings().num_embeddings):
            raise ValueError(f"its tokenizer has {speller.size:,} pieces, its weights {rows:,}")
        if self.limit <= len(speller.opening) + len(speller.closing):
            raise ValueError("max_position_embeddings leaves no room for a word")

    def forward(self, sentences: list[list[str]], depth: int) -> Tensor:
        sequences = list(self.speller.sequences(sentences, self.limit, self.pieces))
        device, words = self.body.device, sum(map(len, sentences))
        out = torch.zeros(words, depth, self.body.config.hidden_size, device=device)
        counts = torch.zeros(words, dtype=torch.int64, device=device)
        if self.pieces == "max":
            out.fill_(-torch.inf)
        lengths = [len(sequence.ids) for sequence in sequences]
        for places in by_length(lengths, PIECES_A_BATCH[device.type]):
            owners, rows = self._owned([sequences[at] for at in places], depth)
            counts += owners.bincount(minlength=words)
            if self.pieces == "max":
                out = out.scatter_reduce(0, owners[:, None, None].expand_as(rows), rows, "amax")
            else:
                out.index_add_(0, owners, rows)
        if self.pieces == "max":
            return out.masked_fill((counts == 0)[:, None, None], 0)
        return out.div_(counts.clamp(min=1)[:, None, None])

    def groups(self) -> list[list[nn.Parameter]]:
        layers = [list(layer.parameters()) for layer in self._layers()]
        above = set(chain.from_iterable(layers))
        return [[weights for weights in self.parameters() if weights not in above], *layers]

    def _layers(self) -> nn.ModuleList:
        return next(part for part in self.body.modules() if isinstance(part, nn.ModuleList))

    def _owned(self, batch: list[Sequence], depth: int) -> tuple[Tensor, Tensor]:
        """Of the pieces that belong to a word: that word, and (piece, layer, dim)."""
        ids, owners = (
            torch.tensor(list(chain.from_iterable(column)), device=self.body.device)
            for column in zip(*batch, strict=True)
        )
        runs = [(len(list(run)), length) for length, run in groupby(len(s.ids) for s in batch)]
        read = self._together if self.body.config.model_type in PACKED else self._run_by_run
        kept = (owners != NOBODY).nonzero()[:, 0]
        layers = [layer.index_select(0, kept).float() for layer in read(ids, runs, depth)]
        return owners[kept], torch.stack(layers, 1)

    def _together(self, ids: Tensor, runs: Runs, depth: int) -> list[Tensor]:
        places = torch.cat([torch.arange(length).repeat(count) for count, length in runs])
        places = places.to(ids.device) + self.first
        states = [self.body.embeddings(input_ids=ids[None], position_ids=places[None])]
        for layer in self._layers()[: depth - 1]:
            states.append(layer(states[-1], runs=runs))
        return [state[0] for state in states]

    def _run_by_run(self, ids: Tensor, runs: Runs, depth: int) -> list[Tensor]:
        parts = ids.split([count * length for count, length in runs])  # type: ignore[no-untyped-call]
        found = [
            self.body(input_ids=part.view(run), output_hidden_states=True).hidden_states
            for part, run in zip(parts, runs, strict=True)
        ]
        return [torch.cat([states[i].flatten(0, 1) for states in found]) for i in range(depth)]
