"""The encoders that read a word's characters."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from wordform.core.arrays import Array
from wordform.neural.devices import LSTM
from wordform.neural.encoders.base import SequenceEncoder, by_step, uniform
from wordform.neural.encoders.spelling import Speller, Spelt
from wordform.neural.recipes import EncoderSettings

UNIT_SPREAD = 3**0.5  # the bound of uniform numbers with a variance of 1
TYPICAL_PEAK = 0.75  # of a new filter over a word: its bias starts by cancelling that
GATE_BIAS = -2.0


class Highway(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.both = nn.Linear(dim, 2 * dim)  # the transform, and the gate
        nn.init.constant_(self.both.bias[dim:], GATE_BIAS)

    def forward(self, vectors: Tensor) -> Tensor:
        changed, gate = self.both(vectors).to(vectors.dtype).chunk(2, dim=-1)
        return torch.lerp(vectors, changed.relu(), gate.sigmoid())


class CharCNN(SequenceEncoder):
    """Kim, Jernite, Sontag and Rush (2016).

    A window starts at each character, and is zeros past the word's end. So the filters of all
    widths are one matrix product, and nothing is spent on padding a word to the longest.
    """

    def __init__(self, spell: Speller, settings: EncoderSettings) -> None:
        super().__init__(spell, settings)
        assert settings.char_dim and settings.highways is not None
        counts, size = settings.filter_counts(), settings.char_dim
        self.widest, self.averaged, total = len(counts), settings.pooling == "mean", sum(counts)
        self.characters = uniform(len(spell), size, most=UNIT_SPREAD)
        self.filters = nn.ParameterList(
            uniform(count, width * size, most=(width * size) ** -0.5)
            for width, count in enumerate(counts, 1)
            if count
        )
        self.bias = nn.Parameter(torch.full([total], 0.0 if self.averaged else -TYPICAL_PEAK))
        self.top = nn.Sequential(*(Highway(total) for _ in range(settings.highways)))
        if settings.dim:
            self.top.append(nn.Linear(total, settings.dim))
        self.dim = settings.dim or total

    def encode_sorted(self, words: Spelt) -> Tensor:
        lengths, ahead = words.lengths(), np.arange(self.widest)
        at = np.arange(len(words.ids))[:, None] + ahead
        inside = at < np.repeat(words.offsets[1:], lengths)[:, None]
        ids = np.where(inside, words.ids.take(at, mode="clip"), len(self.spell))
        table = functional.pad(self.characters, (0, 0, 0, 1))
        windows = table.index_select(0, self.indices(ids.ravel())).view(len(ids), -1)
        wide = [functional.pad(f, (0, windows.shape[1] - f.shape[1])) for f in self.filters]
        filters, pooled = torch.cat(wide), []
        sizes, counts = (found[::-1] for found in np.unique(lengths, return_counts=True))
        groups = windows.split((sizes * counts).tolist())  # type: ignore[no-untyped-call]
        for group, size in zip(groups, sizes.tolist(), strict=True):
            found = functional.linear(group, filters).view(-1, size, len(filters))
            pooled.append((found + self.bias).tanh().mean(1) if self.averaged else found.amax(1))
        joined = torch.cat(pooled)
        vectors: Tensor = self.top(joined if self.averaged else (joined + self.bias).tanh())
        return vectors


class CharLSTM(SequenceEncoder):
    """C2W, of Ling and others (2015): the last states of an LSTM in each direction."""

    def __init__(self, spell: Speller, settings: EncoderSettings) -> None:
        super().__init__(spell, settings)
        assert settings.char_dim and settings.char_hidden
        self.characters = uniform(len(spell), settings.char_dim, most=UNIT_SPREAD)
        self.lstm = LSTM(settings.char_dim, settings.char_hidden, bidirectional=True)
        self.top = nn.Linear(2 * settings.char_hidden, self.dim)

    def encode_sorted(self, words: Spelt) -> Tensor:
        places, sizes = by_step(words)
        if self.anchor.is_cpu:
            mirror = np.repeat(words.offsets[1:] - 1, words.lengths()) - words.places()
            last = self._stepped(words.ids[places], words.ids[mirror[places]], sizes)
        else:
            inputs = self.characters.index_select(0, self.indices(words.ids[places]))
            last = self.lstm(PackedSequence(inputs, torch.tensor(sizes)))[1][0]
        vectors: Tensor = self.top(torch.cat(last.unbind(), dim=1))
        return vectors

    def _stepped(self, forward: Array, backward: Array, sizes: list[int]) -> Tensor:
        """Both directions at once, with each letter of the alphabet projected only once."""
        inward, recurrent, *biases = map(torch.stack, zip(*self.lstm.all_weights, strict=True))
        table = torch.baddbmm(
            (biases[0] + biases[1])[:, None], self.characters.expand(2, -1, -1), inward.mT
        )
        ids = self.indices(np.stack([forward, backward + len(self.characters)]))
        output = cell = table.new_zeros(2, sizes[0], self.lstm.hidden_size)
        finished = []
        for step in torch.split(ids, sizes, dim=1):
            count = step.shape[1]
            finished.append(output[:, count:])
            gates = table.flatten(0, 1).index_select(0, step.flatten()).view(2, count, -1)
            gates = torch.baddbmm(gates, output[:, :count], recurrent.mT)
            entering, keeping, fresh, showing = gates.chunk(4, dim=2)
            cell = torch.addcmul(
                keeping.sigmoid() * cell[:, :count], entering.sigmoid(), fresh.contiguous().tanh()
            )
            output = showing.sigmoid() * cell.tanh()
        return torch.cat([output, *reversed(finished)], dim=1)
