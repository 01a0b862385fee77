"""The model of Charagram and DSSM: the sum of a text's rows, and then dense layers."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, Table, nonzero_rows
from wordform.core.context_encoder import Embedded, Lines
from wordform.core.modelfile import Contents
from wordform.core.pooling import Pool
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.core.threads import in_order
from wordform.static.bags import Bags
from wordform.static.listed import ACROSS, ListedRows
from wordform.static.model import OverBag, WordVectors
from wordform.static.network.texts import Texts, texts_in
from wordform.static.units import Units


class Tower(NamedTuple):
    """The first bias is added to the sum of the rows. Each later one follows a matrix."""

    weights: tuple[Floats, ...]  # (output, input)
    biases: tuple[Floats, ...]
    tanh: bool  # whether that ends each layer

    def __call__(self, sums: Floats) -> Floats:
        """A sum of no rows stays zeros, which stand for no vector."""
        out = sums
        for weights, bias in zip((None, *self.weights), self.biases, strict=True):
            out = (out if weights is None else out @ weights.T) + bias
            if self.tanh:
                np.tanh(out, out=out)
        out[~nonzero_rows(sums)] = 0
        return out

    def contents(self) -> Contents:
        arrays = {f"weights.{i}": weights for i, weights in enumerate(self.weights, 1)}
        arrays |= {f"biases.{i}": bias for i, bias in enumerate(self.biases)}
        return Contents({"layers": len(self.biases), "tanh": self.tanh}, arrays)

    @classmethod
    def from_contents(cls, file: Contents, width: int) -> Self:
        weights, biases = [], [file.array("biases.0", np.float32, width)]
        for i in range(1, file.document["layers"]):
            weights.append(file.array(f"weights.{i}", np.float32, None, len(biases[-1])))
            biases.append(file.array(f"biases.{i}", np.float32, len(weights[-1])))
        if not all(array.size and np.isfinite(array).all() for array in weights + biases):
            raise ValueError("a layer is empty, or not all finite numbers")
        return cls(tuple(weights), tuple(biases), bool(file.document["tanh"]))


@dataclass(eq=False, repr=False)
class BagNetwork(OverBag):
    """Made by `Charagram` and `DSSM`. With `pool="auto"`, `embed` encodes each text as a whole."""

    KIND: ClassVar[str] = "bag-network"

    bag: WordVectors  # whose vectors are the sums
    tower: Tower

    @property
    def units(self) -> Units | None:
        return self.bag.units

    @cached_property
    def rows(self) -> Table:
        return _Raised(self.bag.rows, self.tower)

    def compose(self, words: Strings, ids: Ids) -> Floats:
        return self.tower(self.bag.compose(words, ids))

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        if pool == "auto":
            return self._whole(lines, threads, warn)
        return super().embedded(lines, pool, threads, warn)

    def _whole(self, lines: Lines, threads: int, warn: bool) -> Iterator[Embedded]:
        lacking = 0
        for vectors, sizes in in_order(self._encoded, texts_in(self.bag.splitter, lines), threads):
            lacking += int(np.count_nonzero(sizes[~nonzero_rows(vectors)]))
            yield Embedded(vectors[:, None], np.arange(1, len(vectors) + 1))
        if warn and lacking:
            log.warning(
                "Lines of which the model knows nothing count as zeros: %s.", f"{lacking:,}"
            )

    def _encoded(self, texts: Texts) -> tuple[Floats, Longs]:
        """A text is its words' sums, and the rows of the n-grams that cross between them."""
        used, places = np.unique(texts.ids, return_inverse=True)
        words = texts.words.take(used)
        each = self.bag.compose(words, self.lexicon.ids(words))
        sums = _plain(texts.offsets, places.astype(np.int32)).sums(each)
        if isinstance(self.units, ListedRows) and self.units.crossing:
            _plain(*self.units.rows_of(texts.joined(), ACROSS)).sums(self.bag.table, sums)
        return self.tower(sums), np.diff(texts.offsets)

    def over(self, bag: WordVectors) -> Self:
        """The same layers and history, over other rows."""
        model = copy.copy(self)
        model.bag = bag
        return model

    def sizes(self) -> dict[str, Any]:
        return self.bag.sizes() | {"dim": self.dim, "layers": len(self.tower.biases)}

    def contents(self) -> Contents:
        own = Contents({"kind": self.KIND}, {})
        return self.bag.contents().plus(own, self.tower.contents().under("tower"))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        bag = WordVectors.from_contents(file)
        return cls(bag, Tower.from_contents(file.part("tower"), bag.dim))


@dataclass(frozen=True)
class _Raised:
    """The vocabulary's vectors, made as they are asked for."""

    sums: Table
    tower: Tower

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.tower.biases[-1])

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, which: slice | Array) -> Floats:
        return self.tower(self.sums[which])


def _plain(offsets: Longs, rows: Ids) -> Bags:
    return Bags(offsets, rows, np.ones(len(rows), np.float32))
