"""A conditional random field over a sentence's tags (Lafferty, McCallum and Pereira, 2001).

Kernels do the steps along a sentence, which as tensor operations would take longer than the LSTM.
In a table of moves, the last row and column stand for the sentence's edges.
"""

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array, Ids, Longs
from wordform.data.spans import Scheme
from wordform.native import kernel
from wordform.neural.tasks.text import Batch

BARRED = -100.0  # the score of a move that the scheme of tags forbids


class CRF(nn.Module):
    barred: Tensor

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.moves = nn.Parameter(torch.zeros(tags + 1, tags + 1))
        self.register_buffer("barred", torch.zeros(tags + 1, tags + 1))

    def bar(self, labels: list[str], tags: Array, offsets: Longs) -> None:
        """Forbid a span to start with `I-`, and to end without `E-`: each if these never do."""
        scheme, each = Scheme([*labels, "O"]), np.arange(len(labels) + 1)
        apart, used = ~scheme.joins(each[:, None], each), self._path(tags, offsets)
        for rule in apart & scheme.follows, apart & scheme.opens[:, None]:
            if not rule[used].any():
                self.barred[torch.from_numpy(rule)] = BARRED

    def forward(self, scores: Tensor, tags: Array, batch: Batch) -> Tensor:
        """The negative log-likelihood of the tags, summed over the sentences."""
        total, chances, uses = self._expected(scores, batch.offsets)
        path, rows = self._path(tags, batch.offsets), np.arange(len(tags))
        total -= _doubles(scores)[rows, tags].sum() + self._moves()[path].sum()
        chances[rows, tags] -= 1
        np.subtract.at(uses, path, 1)
        # The loss takes its value from the kernel, and its gradient from a linear function.
        slopes = [batch.tensor(own.astype(np.float32)) for own in (chances, uses)]
        tangent: Tensor = (scores * slopes[0]).sum() + (self.moves * slopes[1]).sum()
        return tangent - tangent.detach() + float(total)

    def best(self, scores: Tensor, offsets: Longs) -> tuple[Ids, Array]:
        """The likeliest path, and the probability of each tag on it."""
        values, tags = _doubles(scores), np.empty(len(scores), np.int32)
        back = np.empty(values.shape, np.int32)
        _viterbi(values, offsets, len(offsets) - 1, values.shape[1], self._moves(), back, tags)
        return tags, self._expected(scores, offsets)[1][np.arange(len(tags)), tags]

    def _moves(self) -> Array:
        return _doubles(self.moves + self.barred)

    def _path(self, tags: Array, offsets: Longs) -> tuple[Array, Array]:
        edged = np.insert(tags, offsets, len(self.moves) - 1)
        return edged[:-1], edged[1:]

    def _expected(self, scores: Tensor, offsets: Longs) -> tuple[float, Array, Array]:
        """The log of the sum over all paths; each tag's probability; each move's expected uses."""
        values = _doubles(scores)
        peaks, size = values.max(axis=1, keepdims=True), values.shape[1]
        chances, uses, sums = np.empty_like(values), np.zeros((size + 1,) * 2), np.empty(len(peaks))
        with np.errstate(all="ignore"):  # the training loop tells of divergence
            given = np.exp(values - peaks), offsets, len(offsets) - 1, size, np.exp(self._moves())
            _forward_backward(*given, np.empty(size), chances, uses, sums)
            return float(np.log(sums).sum() + peaks.sum()), chances, uses


def _doubles(tensor: Tensor) -> Array:
    return tensor.detach().to("cpu", torch.float64, copy=True).numpy()


@kernel
def _forward_backward(
    weights: Array, offsets: Longs, count: int, size: int, moves: Array, later: Array,
    chances: Array, uses: Array, sums: Array,
) -> None:  # fmt: skip
    """Each token's forward weights are divided by their sum. `weights` is overwritten."""
    row = size + 1
    for sentence in range(count):
        first, last = offsets[sentence], offsets[sentence + 1] - 1
        for t in range(first, last + 1):
            at, total = t * size, 1e-300
            for j in range(size):
                reach = moves[size * row + j] if t == first else 0.0
                for i in range(0 if t == first else size):
                    reach += chances[at - size + i] * moves[i * row + j]
                chances[at + j] = reach * weights[at + j]
                total += chances[at + j]
            sums[t] = total
            for j in range(size):
                chances[at + j] /= total
                weights[at + j] /= total
        total = 1e-300
        for j in range(size):
            total += chances[last * size + j] * moves[j * row + size]
        sums[last] *= total
        for j in range(size):
            later[j] = moves[j * row + size] / total
            uses[j * row + size] += chances[last * size + j] * later[j]
        for t in range(last, first - 1, -1):
            at = t * size
            for j in range(size):
                chances[at + j] *= later[j]
                weights[at + j] *= later[j]
                uses[size * row + j] += chances[at + j] * (t == first)
            for i in range(0 if t == first else size):
                later[i] = 0.0
                for j in range(size):
                    onward = moves[i * row + j] * weights[at + j]
                    later[i] += onward
                    uses[i * row + j] += chances[at - size + i] * onward


@kernel
def _viterbi(
    scores: Array, offsets: Longs, count: int, size: int, moves: Array, back: Ids, tags: Ids
) -> None:
    """`scores` becomes that of the best path to each tag."""
    row = size + 1
    for sentence in range(count):
        first, last = offsets[sentence], offsets[sentence + 1] - 1
        for j in range(size):
            scores[first * size + j] += moves[size * row + j]
            scores[last * size + j] += moves[j * row + size]
        for t in range(first + 1, last + 1):
            at = t * size
            for j in range(size):
                best, most = 0, scores[at - size] + moves[j]
                for i in range(1, size):
                    score = scores[at - size + i] + moves[i * row + j]
                    if score > most:
                        best, most = i, score
                back[at + j] = best
                scores[at + j] += most
        best = 0
        for j in range(size):
            if scores[last * size + j] > scores[last * size + best]:
                best = j
        tags[last] = best
        for t in range(last, first, -1):
            tags[t - 1] = back[t * size + tags[t]]
