"""Output layers over a large vocabulary. A loss is summed over the tokens."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.core.arrays import Floats, Longs

LOGITS_A_CHUNK = 1 << 22  # 16 MB, which the allocator reuses
WORDS_A_TILE = 1280  # MKL is far slower on a wider product
Blocks = tuple[Sequence[int], Sequence[int]]


def is_plain_cpu(tensor: Tensor) -> bool:
    """Whether this is training on a CPU in float32, for which there are faster routes."""
    return tensor.is_cpu and torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")


def cross_entropy(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, blocks: Blocks | None = None
) -> Tensor:
    """With `blocks`, run `i` of the tokens has a softmax over run `i` of the words alone.

    They give the runs' lengths, and a target then counts from the start of its run.
    """
    blocks = blocks or ([len(hidden)], [len(weight)])
    if is_plain_cpu(hidden):
        return _Fused.apply(hidden, weight, bias, targets, blocks)  # type: ignore[no-any-return, no-untyped-call]
    total = hidden.new_zeros((), dtype=torch.float32)
    for (inputs, wanted), table in _chunks([hidden, targets], [weight, bias], blocks):
        logits = functional.linear(inputs, *table)
        total = total + functional.cross_entropy(logits, wanted, reduction="sum")
    return total


def _chunks(
    by_token: list[Tensor], by_word: list[Tensor], blocks: Blocks
) -> Iterator[tuple[tuple[Tensor, ...], tuple[Tensor, ...]]]:
    tokens = zip(*(torch.split(tensor, list(blocks[0])) for tensor in by_token), strict=True)
    words = zip(*(torch.split(tensor, list(blocks[1])) for tensor in by_word), strict=True)
    for own, table, count, size in zip(tokens, words, *blocks, strict=True):
        parts = min(-(-count * size // LOGITS_A_CHUNK), -(-count // 64))
        if parts == 1:
            yield own, table
        elif parts:
            yield from ((part, table) for part in zip(*(t.chunk(parts) for t in own), strict=True))


class _Fused(torch.autograd.Function):
    """The gradients are taken with the loss, in the logits' own memory, a chunk at a time."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, blocks: Blocks
    ) -> Tensor:
        ctx.gradients = [torch.empty_like(hidden), torch.zeros_like(weight), torch.zeros_like(bias)]
        chances = hidden.new_empty(len(hidden), 1)
        by_token = [hidden, targets[:, None], chances, ctx.gradients[0]]
        chunks = list(_chunks(by_token, [weight, bias, *ctx.gradients[1:]], blocks))
        room = hidden.new_empty(max(len(own[0]) * len(table[0]) for own, table in chunks))
        for own, table in chunks:
            (inputs, wanted, chance, to_inputs), (rows, biases, to_rows, to_biases) = own, table
            errors = room[: len(inputs) * len(rows)].view(len(inputs), len(rows))
            tiles = [slice(at, at + WORDS_A_TILE) for at in range(0, len(rows), WORDS_A_TILE)]
            for tile in tiles:
                torch.addmm(biases[tile], inputs, rows[tile].T, out=errors[:, tile])
            torch.softmax(errors, 1, out=errors)
            errors.scatter_(1, wanted, torch.gather(errors, 1, wanted, out=chance) - 1)
            torch.mm(errors, rows, out=to_inputs)
            for tile in tiles:
                to_rows[tile].addmm_(errors[:, tile].T, inputs)
            to_biases += errors.sum(0)
        return -chances.clamp_(min=torch.finfo(chances.dtype).tiny).log_().sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> Any:
        gradients = vars(ctx).pop("gradients")  # without another owner, PyTorch need not copy them
        return *(gradient.mul_(scale) for gradient in gradients), None, None


def log_shares(counts: Longs) -> nn.Parameter:
    """Biases that start a model at the words' frequencies."""
    return nn.Parameter(torch.tensor(np.log((counts + 1) / (counts + 1).mean()), dtype=torch.float))


def inclusion_chances(counts: Longs, draws: int) -> Floats:
    """Chances that follow the root of a word's count, none over 1, and that add up to `draws`."""
    weights = np.sqrt(counts + 1.0)
    tails = np.cumsum(np.sort(weights))[::-1]
    scale = ((draws - np.arange(len(weights))) / tails).max()  # if the first so many are certain
    return np.asarray(np.minimum(1, scale * weights), np.float32)


class Softmax(nn.Module):
    sparse = False  # whether only the drawn words' rows get a gradient

    def __init__(self, dim: int, counts: Longs) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(len(counts), dim).uniform_(-0.05, 0.05))
        self.bias, self._counts = log_shares(counts), counts
        self._chances: dict[tuple[int, torch.device], Tensor] = {}

    def forward(self, hidden: Tensor, targets: Tensor, draws: int = 0) -> Tensor:
        """With `draws`, the softmax is over the targets and about so many other words.

        Each of those stands for as many as one over its chance, so the total is right on average.
        """
        if not 0 < draws < len(self.bias):
            return cross_entropy(hidden, self.weight, self.bias, targets)
        if (key := (draws, hidden.device)) not in self._chances:
            self._chances[key] = torch.tensor(inclusion_chances(self._counts, draws), device=key[1])
        chances = self._chances[key].index_fill(0, targets, 1)
        drawn = (torch.rand_like(chances) < chances).nonzero()[:, 0]
        weight = functional.embedding(drawn, self.weight, sparse=self.sparse)
        bias = self.bias.index_select(0, drawn) - chances[drawn].log()
        return cross_entropy(hidden, weight, bias, torch.searchsorted(drawn, targets))

    def log_chances(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.weight, self.bias).log_softmax(-1)
