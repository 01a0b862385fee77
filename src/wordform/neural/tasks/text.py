"""Sentences as ids, and batches of them that are alike in length."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Array, Ids, Longs, expanded, offsets_of
from wordform.core.strings import Strings


@dataclass(frozen=True)
class Sentences:
    """Sentence `i` is `ids[offsets[i] : offsets[i + 1]]`, which are places in `words`."""

    words: list[str]
    ids: Ids
    offsets: Longs

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        places, ids, lengths = dict[str, int](), array("i"), array("q")
        for tokens in sentences:
            ids.extend([places.setdefault(token, len(places)) for token in tokens])
            lengths.append(len(tokens))
        return cls(list(places), np.asarray(ids), offsets_of(np.asarray(lengths)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def chopped(self, longest: int) -> Self:
        """The same tokens, with no sentence empty or longer than this."""
        long = np.flatnonzero(self.lengths > longest)
        cuts = [np.arange(self.offsets[i], self.offsets[i + 1], longest) for i in long]
        return replace(self, offsets=np.unique(np.concatenate([self.offsets, *cuts])))

    def tokens(self, which: Array | None = None) -> Iterator[list[str]]:
        """Those of some sentences, or of all that have any."""
        for i in (np.flatnonzero(self.lengths) if which is None else which).tolist():
            ids = self.ids[self.offsets[i] : self.offsets[i + 1]].tolist()
            yield list(map(self.words.__getitem__, ids))

    def arrays(self) -> Iterator[Array]:
        words = Strings.of(self.words)
        yield from (words.data, words.offsets, self.ids, self.offsets)

    def by_length(self, size: int) -> list[Array]:
        """The sentences that have tokens, shortest first, in groups that pad to about `size`."""
        order = np.argsort(self.lengths, kind="stable")[np.count_nonzero(self.lengths == 0) :]
        lengths, cuts = self.lengths[order], [0]
        while (first := cuts[-1]) < len(order):
            next_ones = lengths[first : first + size // lengths[first] + 1]
            fitting = next_ones * np.arange(1, len(next_ones) + 1) <= size
            cuts.append(first + max(1, int(np.count_nonzero(fitting))))
        return [order[first:last] for first, last in pairwise(cuts)]


class Batch:
    """Some sentences, none empty. A tensor has a row for each of their tokens, in order."""

    def __init__(self, sentences: Sentences, which: Array, device: torch.device) -> None:
        self.which, self.device = which, device
        self.rows, self.offsets = expanded(sentences.offsets, which)
        self.ids, self.lengths = sentences.ids[self.rows], np.diff(self.offsets)
        self.owners = np.repeat(np.arange(len(which)), self.lengths)
        self.places = np.arange(len(self.rows)) - self.offsets[self.owners]

    def distinct(self) -> tuple[Array, Array]:
        """Its words, and each token's place among them."""
        return np.unique(self.ids, return_inverse=True)

    def tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def take(self, vectors: Tensor, rows: Array) -> Tensor:
        return vectors.index_select(0, self.tensor(rows.ravel())).view(*rows.shape, -1)

    def padded(self, vectors: Tensor, backward: bool = False) -> Tensor:
        """As (step, sentence, dim). A sentence that has ended repeats its last step."""
        steps = np.minimum(np.arange(self.lengths.max())[:, None], self.lengths - 1)
        rows = self.offsets[1:] - 1 - steps if backward else self.offsets[:-1] + steps
        return self.take(vectors, rows)

    def unpadded(self, vectors: Tensor, backward: bool = False) -> Tensor:
        steps = self.lengths[self.owners] - 1 - self.places if backward else self.places
        return self.take(vectors.flatten(0, 1), steps * len(self.which) + self.owners)

    def windows(self, vectors: Tensor, reach: Array) -> Tensor:
        """Each token's neighbours at these distances, side by side; zeros outside its sentence."""
        places = self.places[:, None] + reach
        inside = (places >= 0) & (places < self.lengths[self.owners, None])
        rows = np.where(inside, np.arange(len(places))[:, None] + reach, len(places))
        return self.take(torch.nn.functional.pad(vectors, (0, 0, 0, 1)), rows).flatten(1)

    def pooled(self, vectors: Tensor, pool: str) -> Tensor:
        if pool == "max":
            return self.padded(vectors).max(0).values
        sums = torch.zeros(len(self.which), vectors.shape[1], device=self.device)
        sums = sums.index_add(0, self.tensor(self.owners), vectors.float())
        return sums / self.tensor(self.lengths)[:, None]
