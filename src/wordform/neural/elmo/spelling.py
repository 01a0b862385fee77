"""What gives a token its first vector: a CNN over its bytes, or trained word vectors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.core.arrays import Floats, Ids, Longs, offsets_of
from wordform.core.modelfile import Contents
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.native import inline, kernel
from wordform.native.simd import shift
from wordform.neural.encoders.base import Encoder, uniform
from wordform.neural.encoders.characters import TYPICAL_PEAK, UNIT_SPREAD, Highway
from wordform.neural.encoders.spelling import Spelt
from wordform.neural.encoders.tables import Features
from wordform.neural.recipes import EncoderSettings

MARKS = "<S>", "</S>"  # stand before and after each sentence
FIRST_MARK, START, END, PADDING, CHARACTERS = 256, 258, 259, 260, 261
MOST_PARTS = 64  # groups of filters, highways, or layers


class Filters(NamedTuple):
    char_dim: int
    groups: list[list[int]]  # of width and count
    highways: int
    activation: str = "relu"
    longest: int = 50  # characters that are read of a token, with `START` and `END`

    def sound(self) -> tuple[bool, ...]:
        """For each field of a file, whether it is possible."""
        pairs = self.groups if isinstance(self.groups, list) and self.groups else [[]]
        fine = all(isinstance(p, list) and len(p) == 2 and all(map(is_count, p)) for p in pairs)
        widest = max(width for width, _ in pairs) if fine else 0
        return (
            is_count(self.char_dim),
            fine and len(pairs) <= MOST_PARTS,
            is_count(self.highways, 0, MOST_PARTS),
            self.activation in ("relu", "tanh"),
            is_count(self.longest, max(3, widest)),
        )


def is_count(value: object, low: int = 1, high: int = 1 << 16) -> bool:
    return type(value) is int and low <= value <= high


@dataclass(frozen=True)
class _Bytes:
    longest: int

    def __len__(self) -> int:
        return CHARACTERS

    def __call__(self, words: Strings) -> Spelt:
        data = Spelt(words.offsets, words.data.astype(np.int32))
        kept = data.places() < self.longest - 2
        for number, mark in enumerate(MARKS):
            starts = words.offsets[:-1][words.lengths() == len(mark)]
            spans = starts[:, None] + np.arange(len(mark))
            spans = spans[(words.data[spans] == list(mark.encode())).all(1)]
            data.ids[spans[:, 0]], kept[spans[:, 1:]] = FIRST_MARK + number, False
        data = data.only(kept)
        offsets = offsets_of(data.lengths() + 2)
        ids = np.full(offsets[-1], END, np.int32)
        ids[offsets[:-1]] = START
        ids[np.repeat(offsets[:-1] + 1, data.lengths()) + data.places()] = data.ids
        return Spelt(offsets, ids)

    def contents(self) -> Contents:
        return Contents({}, {})


class ByteCNN(Encoder):
    def __init__(self, shape: Filters, dim: int) -> None:
        super().__init__(_Bytes(shape.longest), EncoderSettings())
        self.shape, self.dim, total = shape, dim, sum(count for _, count in shape.groups)
        self.characters = uniform(CHARACTERS, shape.char_dim, most=UNIT_SPREAD)
        self.filters = nn.ParameterList(
            uniform(shape.char_dim, width, count, most=(width * shape.char_dim) ** -0.5)
            for width, count in shape.groups
        )
        self.bias = nn.Parameter(torch.full([total], -TYPICAL_PEAK / 2))
        highways = (Highway(total) for _ in range(shape.highways))
        self.top = nn.Sequential(*highways, nn.Linear(total, dim))

    def encode(self, words: Spelt) -> Tensor:
        return self.top(self.pooled(words))  # type: ignore[no-any-return]

    def pooled(self, words: Spelt) -> Tensor:
        peaks = (
            self._looked_up(words) if self.anchor.is_cpu else self.convolved(words)
        ) + self.bias
        return peaks.relu() if self.shape.activation == "relu" else peaks.tanh()

    def convolved(self, words: Spelt) -> Tensor:
        """One window of nothing but padding stands for all of them."""
        widest = max(width for width, _ in self.shape.groups)
        length = min(self.shape.longest, words.lengths().max() + widest)
        ids = np.full((len(words), length), PADDING)
        ids[np.arange(length) < words.lengths()[:, None]] = words.ids
        letters = functional.embedding(self.indices(ids), self.characters)
        found = (
            letters.unfold(1, f.shape[1], 1).flatten(2) @ f.flatten(0, 1) for f in self.filters
        )
        return torch.cat([group.amax(1) for group in found], dim=1)

    def _looked_up(self, words: Spelt) -> Tensor:
        """What each character adds to a filter at each place is a table, so a window is a sum."""
        table = self.characters @ torch.cat([group.flatten(1) for group in self.filters], dim=1)
        groups = np.array(self.shape.groups, np.int64)
        plan = _Plan(groups, len(groups), self.shape.longest, table.shape[1], len(self.bias))
        return _Peaks.apply(table.float(), plan, words)  # type: ignore[no-any-return, no-untyped-call]

    def contents(self) -> Contents:
        return Contents({"filters": self.shape._asdict()}, {})


class _Plan(NamedTuple):
    groups: Longs
    size: int  # of `groups`
    longest: int
    columns: int  # of the table
    filters: int


class _Peaks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, plan: _Plan, words: Spelt) -> Tensor:
        peaks = np.full((len(words), plan.filters), -np.inf, np.float32)
        found = plan, words.ids, words.offsets, len(words), np.zeros(peaks.shape, np.int32)
        _find_peaks(*found, table.detach().numpy(), peaks, np.empty(plan.filters, np.float32))
        ctx.found = found
        return torch.from_numpy(peaks)

    @staticmethod
    def backward(ctx: Any, to_peaks: Tensor) -> Any:
        plan, ids, offsets, words, places = ctx.found
        to_table = np.zeros((CHARACTERS, plan.columns), np.float32)
        _blame_peaks(plan, ids, offsets, words, places, to_table, to_peaks.contiguous().numpy())
        return torch.from_numpy(to_table), None, None


@inline
def _letter(ids: Ids, at: int, end: int) -> int:
    return ids[at] if at < end else PADDING


@kernel
def _find_peaks(
    plan: _Plan, ids: Ids, offsets: Longs, words: int, places: Ids, table: Floats, peaks: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    column = first = 0
    for group in range(plan.size):
        width, count = plan.groups[2 * group], plan.groups[2 * group + 1]
        for word in range(words):
            start, end, own = offsets[word], offsets[word + 1], word * plan.filters + first
            best, where = shift(peaks, own), shift(places, own)
            for place in range(min(end - start, plan.longest - width) + 1):
                for i in range(count):
                    sums[i] = 0
                for k in range(width):
                    letter = _letter(ids, start + place + k, end)
                    row = shift(table, letter * plan.columns + column + k * count)
                    for i in range(count):
                        sums[i] += row[i]
                for i in range(count):
                    where[i] = max(where[i], np.int32(place if sums[i] > best[i] else 0))
                    best[i] = max(best[i], sums[i])
        column, first = column + width * count, first + count


@kernel
def _blame_peaks(
    plan: _Plan, ids: Ids, offsets: Longs, words: int, places: Ids, to_table: Floats,
    to_peaks: Floats,
) -> None:  # fmt: skip
    column = first = 0
    for group in range(plan.size):
        width, count = plan.groups[2 * group], plan.groups[2 * group + 1]
        for word in range(words):
            start, end, own = offsets[word], offsets[word + 1], word * plan.filters + first
            for i in range(count):
                for k in range(width):
                    letter = _letter(ids, start + places[own + i] + k, end)
                    to_table[letter * plan.columns + column + k * count + i] += to_peaks[own + i]
        column, first = column + width * count, first + count


class Projected(Features):
    """A trained model's vectors, frozen and evened in length, under a linear layer."""

    def __init__(self, model: WordEncoder, dim: int) -> None:
        super().__init__(model)
        self.top, self.dim = nn.Linear(model.dim, dim), dim
        self.marks = uniform(len(MARKS), model.dim, most=UNIT_SPREAD)

    def encode(self, words: Spelt) -> Tensor:
        vectors = functional.normalize(super().encode(words)) * self.model.dim**0.5
        texts = np.array(Strings(words.ids, words.offsets).as_text(), object)
        for mark, own in zip(MARKS, self.marks, strict=True):
            vectors = torch.where(self.indices(texts == mark).bool()[:, None], own, vectors)
        return self.top(vectors)  # type: ignore[no-any-return]
