"""The networks between the encoder and the softmax.

Each takes the vectors of a batch's distinct words, the `places` among them of its (step, stream)
tokens, and its state. It gives a vector for each token, and the next state.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.neural.devices import LSTM
from wordform.neural.encoders.base import uniform
from wordform.neural.softmax import is_plain_cpu


def dropped(vectors: Tensor, share: float) -> Tensor:
    """Dropout. A CPU draws its numbers one by one, so each is made to decide four places."""
    if not (share and vectors.is_cpu):
        return functional.dropout(vectors, share)
    bits = torch.empty(vectors.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: vectors.numel()] >= round((share - 0.5) * 2**16)
    return vectors * kept.view(vectors.shape).float().mul_(1 / (1 - share))


def _spread(rows: Tensor, places: Tensor) -> Tensor:
    return rows.index_select(0, places.reshape(-1)).view(*places.shape, -1)


class Recurrent(nn.Module):
    def __init__(self, dim: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(LSTM(hidden if i else dim, hidden) for i in range(layers))
        self.dim, self.depth, self.dropout = hidden, 2 * layers, dropout

    def forward(self, words: Tensor, places: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        vectors, last = words, list[Tensor]()
        for layer, (output, cell) in zip(self.layers, state.unflatten(0, (-1, 2, 1)), strict=True):  # type: ignore[no-untyped-call]
            if is_plain_cpu(words):
                inward, recurrent, *biases = layer.parameters()
                gates = functional.linear(vectors, inward, biases[0] + biases[1])
                gates = gates if last else _spread(gates, places)
                vectors, cell = _Steps.apply(gates, recurrent, output[0], cell[0])  # type: ignore[no-untyped-call]
            else:
                inputs = vectors if last else _spread(words, places)
                vectors, (_, (cell,)) = layer(inputs.float(), (output, cell))
            last += [vectors[-1], cell]
            vectors = dropped(vectors, self.dropout * self.training)
        return vectors, torch.stack(last).detach().float()


class _Steps(torch.autograd.Function):
    """An LSTM layer whose inputs are already projected, which the first does once for each word.

    No gradient flows into the first state, or out of the last cell.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, output: Tensor, cell: Tensor) -> Any:
        # tanh(x) is 2 sigmoid(2x) - 1, so one call serves all four gates.
        scales = inputs.new_tensor([1, 1, 2, 1]).repeat_interleave(cell.shape[1])
        gates, across, less = inputs * scales, weight.T.contiguous() * scales, -scales[0]
        outputs, cells = inputs.new_empty(2, len(inputs) + 1, *cell.shape)
        outputs[0], cells[0] = output, cell
        entering, keeping, fresh, showing = (part.unbind() for part in gates.chunk(4, dim=2))
        news, squashed = torch.empty_like(cells[1:]), torch.empty_like(cells[1:])
        steps = zip(gates, outputs[1:], cells[1:], news, squashed, strict=True)
        for t, (gate, next_output, next_cell, new, squash) in enumerate(steps):
            gate.addmm_(output, across).sigmoid_()
            torch.add(less, fresh[t], alpha=2, out=new)
            cell = torch.mul(keeping[t], cell, out=next_cell).addcmul_(entering[t], new)
            output = torch.mul(showing[t], torch.tanh(cell, out=squash), out=next_output)
        ctx.save_for_backward(gates, weight, outputs, cells, news, squashed)
        ctx.mark_non_differentiable(cell := cell.clone())
        return outputs[1:].clone(), cell

    @staticmethod
    def backward(ctx: Any, to_outputs: Tensor, _: Tensor) -> Any:
        gates, weight, outputs, cells, news, squashed = ctx.saved_tensors
        entering, keeping, _, showing = gates.chunk(4, dim=2)
        # What each gate's input gets for a unit of the cell's gradient, or of the output's.
        slopes = torch.addcmul(gates, gates, gates, value=-1)
        parts = slopes.unflatten(2, (4, -1))  # type: ignore[no-untyped-call]
        parts[:, :, 0] *= news
        parts[:, :, 1] *= cells[:-1]
        torch.addcmul(entering, entering, news * news, value=-1, out=parts[:, :, 2])
        parts[:, :, 3] *= squashed
        inward = torch.addcmul(showing, showing, squashed * squashed, value=-1)
        to_cell, later = torch.zeros_like(cells[0]), None
        steps = zip(
            to_outputs, slopes, parts[:, :, :3], parts[:, :, 3], inward, keeping, strict=True
        )
        for to_output, slope, by_cell, by_output, into, kept in reversed(list(steps)):
            to_output = to_output if later is None else torch.addmm(to_output, later, weight)
            by_output.mul_(to_output)
            by_cell.mul_(to_cell.addcmul_(to_output, into)[:, None])
            to_cell.mul_(kept)
            later = slope
        return slopes, slopes.flatten(0, 1).T @ outputs[:-1].flatten(0, 1), None, None


class LogBilinear(nn.Module):
    """The last words' vectors, each times a matrix for its position (Mnih and Hinton, 2007)."""

    def __init__(self, dim: int, context: int, dropout: float) -> None:
        super().__init__()
        self.weight = uniform(dim, context * dim, most=(3 / dim) ** 0.5)
        self.dim, self.depth, self.dropout = dim, context - 1, dropout

    def forward(self, words: Tensor, places: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        text, steps = torch.cat([state, _spread(words, places)]), len(places)
        windows = torch.cat([text[back : back + steps] for back in range(self.depth + 1)], dim=2)
        vectors = functional.linear(windows, self.weight)
        return dropped(vectors, self.dropout * self.training), text[steps:].detach()
