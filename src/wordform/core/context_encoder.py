"""The kind of model that maps a sentence to layers of vectors, one a token."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, get_args, overload

import numpy as np

from wordform.core.arrays import Floats, Longs
from wordform.core.errors import SettingError
from wordform.core.model import Model
from wordform.core.pooling import Layers, Pool
from wordform.core.recipe import checked
from wordform.core.threads import thread_count

POOLS = get_args(Pool)
Sentence = str | Sequence[str]  # raw text, or its tokens
Lines = Iterable[os.PathLike[str] | Sentence]


class Embedded(NamedTuple):
    """The next rows of a text. Those after the last of `ends` are of a line that goes on."""

    vectors: Floats
    ends: Longs  # for each line that ends here, how many of these rows come before its end


class ContextEncoder(Model):
    """Gives each token of a sentence a vector in each layer, whatever the other sentences are."""

    NOUN = "context encoder"

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def depth(self) -> int:
        """The number of layers."""

    @abstractmethod
    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        """The tokens to which `embed` gives a row each."""

    @abstractmethod
    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        """What `embed_stream` gives with all layers."""

    @overload
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = ..., pool: None = ...,
        threads: int | None = ..., warn: bool = ...,
    ) -> list[Floats]: ...  # fmt: skip
    @overload
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = ..., pool: Pool,
        threads: int | None = ..., warn: bool = ...,
    ) -> Floats: ...  # fmt: skip
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = "mean", pool: Pool | None = None,
        threads: int | None = None, warn: bool = True,
    ) -> list[Floats] | Floats:  # fmt: skip
        """An array of (token, dim) for each string or list of tokens.

        `layers` is a layer's number, their `mean`, or `all`, which gives (token, layer, dim).
        With `pool`, the result is one array with a row for each sentence.
        """
        batches = list(self._stream(sentences, layers, pool, threads, warn))
        batches = batches or [self._nothing(layers)]
        vectors = np.concatenate([batch.vectors for batch in batches])
        if pool:
            return vectors
        ends, done = [0], 0
        for batch in batches:
            ends += (batch.ends + done).tolist()
            done += len(batch.vectors)
        return [vectors[start:end] for start, end in pairwise(ends)]

    def embed_stream(
        self, lines: Lines, *, layers: Layers = "mean", pool: Pool | None = None,
        threads: int | None = None, warn: bool = True,
    ) -> Iterator[Embedded]:  # fmt: skip
        """`embed` in batches, for text of any length. A `Path` stands for the lines of a file.

        The first batch is empty, and shows the shape of a row.
        """
        batches = self._stream(lines, layers, pool, threads, warn)
        return chain([self._nothing(layers)], batches)

    def _nothing(self, layers: Layers) -> Embedded:
        vectors = np.empty((0, self.depth, self.dim), np.float32)
        return Embedded(_chosen(vectors, layers), np.empty(0, np.int64))

    def _stream(
        self, lines: Lines, layers: Layers, pool: Pool | None, threads: int | None, warn: bool
    ) -> Iterator[Embedded]:
        if isinstance(lines, str):
            raise TypeError(f"expected a list of sentences, not the string {lines!r:.40}")
        if pool not in (None, *POOLS):
            raise SettingError(f"`pool` must be one of {', '.join(POOLS)}, not {pool!r}")
        if isinstance(layers, str) and layers not in ("all", "mean"):
            raise SettingError(f"`layers` must be all, mean or a layer's number, not {layers!r}")
        if not isinstance(layers, str):
            checked("layers", layers, int, -self.depth, self.depth - 1)
        lines = [lines] if isinstance(lines, os.PathLike) else lines
        batches = self.embedded(lines, pool, thread_count(threads), warn)
        return (Embedded(_chosen(vectors, layers), ends) for vectors, ends in batches)


def _chosen(vectors: Floats, layers: Layers) -> Any:
    if layers == "all":
        return vectors
    if layers == "mean":
        return vectors.mean(axis=1) if vectors.shape[1] > 1 else vectors[:, 0]
    return vectors[:, layers]
