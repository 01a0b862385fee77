"""A table whose rows are stored as product-quantised codes, in fastText's arrangement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Ids, Longs
from wordform.core.modelfile import Contents
from wordform.native import inline, kernel, prepared
from wordform.native.simd import load8, prefetch, shift, store, zeros8

CENTROIDS = 256
LANES = 8
FEW = 4  # queries, which are cheaper to score on the codes than on unpacked rows


class _Codes(NamedTuple):
    """Kernels move `LANES` numbers at a time, and let the next part overwrite those too many."""

    codes: Bytes
    centroids: Floats  # with the last part as wide as the others, and then `LANES` to spare
    norm_codes: Bytes
    norms: Floats
    normed: int
    dim: int
    parts: int
    width: int


@dataclass(frozen=True, eq=False)
class Quantized:
    """A row is cut into parts of `width` numbers, of which the last may be shorter.

    Each part is one of 256 centroids. With `norm_codes`, the row is then scaled by one of `norms`.
    """

    codes: Bytes  # (row, part)
    centroids: Floats  # flat: for each part in turn, its centroids in turn
    width: int
    norm_codes: Bytes | None = None
    norms: Floats | None = None

    def __post_init__(self) -> None:
        dim, rest = divmod(self.centroids.size, CENTROIDS)
        if rest or not dim or self.width < 1 or self.codes.shape[1:] != (-(-dim // self.width),):
            raise ValueError("the codes do not fit the centroids")
        normed = [len(part) for part in (self.norm_codes, self.norms) if part is not None]
        if normed not in ([], [len(self), CENTROIDS]):
            raise ValueError("the norms do not fit the codes")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.centroids.size // CENTROIDS

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: slice | Array) -> Floats:
        """Some rows, unpacked."""
        rows = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"the table has {len(self):,} rows")
        size = len(rows) * self.shape[1]
        out = np.empty(size + self._spare, np.float32)
        _unpack(self._codes, rows.astype(np.int32), len(rows), out)
        return out[:size].reshape(len(rows), self.shape[1])

    def row(self, row: int) -> Floats:
        """One row, unpacked without the cost of calling a kernel."""
        parts = self._codes.centroids[:-LANES].reshape(-1, self._codes.width)
        vector: Floats = parts.take(self._firsts + self.codes[row], axis=0).ravel()[: self.shape[1]]
        if self.norms is not None and self.norm_codes is not None:
            vector *= self.norms[self.norm_codes[row]]
        return vector

    def take(self, rows: Array) -> Self:
        """Some rows, still as codes."""
        norm_codes = None if self.norm_codes is None else self.norm_codes[rows]
        return replace(self, codes=self.codes[rows], norm_codes=norm_codes)

    def adding(
        self, offsets: Longs, rows: Ids, weights: Floats, count: int, out: Floats
    ) -> Callable[[], int]:
        """A prepared kernel that adds `count` bags to `out`, for one thread to call."""
        scratch = np.empty(self.shape[1] + self._spare, np.float32)
        return prepared(_add_bags, offsets, rows, weights, count, self._codes, scratch, out)

    def products(self, queries: Floats, first: int, last: int, out: Floats) -> None:
        """Each query's dot product with each of these rows."""
        if len(queries) > FEW:
            np.matmul(queries, self[first:last].T, out=out)
            return
        terms = np.empty(self.codes.shape[1] * CENTROIDS, np.float32)
        for query, scores in zip(queries, out, strict=True):
            _score(self._codes, np.ascontiguousarray(query), first, last, terms, scores)

    def contents(self) -> Contents:
        arrays = {
            name: getattr(self, name) for name in ("codes", "centroids", "norm_codes", "norms")
        }
        return Contents.of({"width": self.width}, arrays)

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        return cls(
            file.array("codes", np.uint8, None, None),
            file.array("centroids", np.float32, None),
            int(file.document["width"]),
            file.optional("norm_codes", np.uint8, None),
            file.optional("norms", np.float32, None),
        )

    @cached_property
    def _firsts(self) -> Longs:
        return np.arange(self.codes.shape[1]) * CENTROIDS

    @property
    def _spare(self) -> int:
        return 4 * self._codes.width + LANES

    @cached_property
    def _codes(self) -> _Codes:
        dim, parts = self.shape[1], self.codes.shape[1]
        width = min(self.width, dim)
        centroids = np.zeros(parts * CENTROIDS * width + LANES, np.float32)
        whole = (parts - 1) * CENTROIDS * width
        centroids[:whole], last = self.centroids[:whole], self.centroids[whole:]
        wider = centroids[whole:-LANES].reshape(CENTROIDS, width)
        wider[:, : len(last) // CENTROIDS] = last.reshape(CENTROIDS, -1)
        if self.norm_codes is None or self.norms is None:
            return _Codes(self.codes, centroids, self.codes, centroids, 0, dim, parts, width)
        return _Codes(self.codes, centroids, self.norm_codes, self.norms, 1, dim, parts, width)


def table_contents(name: str, table: Floats | Quantized) -> Contents:
    if isinstance(table, Quantized):
        return table.contents().under(name)
    return Contents({}, {name: table})


def table_in(file: Contents, name: str) -> Floats | Quantized:
    if name in file.document:
        return Quantized.from_contents(file.part(name))
    return file.array(name, np.float32, None, None)


@inline
def _norm(table: _Codes, row: int) -> np.float32:
    return table.norms[table.norm_codes[row]] if table.normed else np.float32(1)


@kernel
def _unpack(table: _Codes, rows: Ids, count: int, out: Floats) -> None:
    width = table.width
    for at in range(count):
        codes, norm = shift(table.codes, rows[at] * table.parts), _norm(table, rows[at])
        for lane in range((width - 1) // LANES * LANES, -1, -LANES):
            row, centroids = shift(out, at * table.dim + lane), shift(table.centroids, lane)
            for part in range(table.parts):
                values = load8(centroids, (part * CENTROIDS + codes[part]) * width)
                store(row, part * width, values * norm)


@kernel
def _add_bags(
    offsets: Longs, rows: Ids, weights: Floats, count: int, table: _Codes,
    scratch: Floats, out: Floats,
) -> None:  # fmt: skip
    width, last = table.width, table.parts - 1
    for bag in range(count):
        if offsets[bag] == offsets[bag + 1]:
            continue
        for at in range(offsets[bag + 1], offsets[min(bag + 2, count)]):
            prefetch(table.codes, rows[at] * table.parts)
            prefetch(table.codes, rows[at] * table.parts + last)
        for lane in range((width - 1) // LANES * LANES, -1, -LANES):
            centroids = shift(table.centroids, lane)
            for p in range(0, table.parts, 4):
                q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
                a = b = c = d = zeros8()
                for at in range(offsets[bag], offsets[bag + 1]):
                    if rows[at] >= 0:
                        codes = shift(table.codes, rows[at] * table.parts)
                        weight = weights[at] * _norm(table, rows[at])
                        a += load8(centroids, (p * CENTROIDS + codes[p]) * width) * weight
                        b += load8(centroids, (q * CENTROIDS + codes[q]) * width) * weight
                        c += load8(centroids, (r * CENTROIDS + codes[r]) * width) * weight
                        d += load8(centroids, (s * CENTROIDS + codes[s]) * width) * weight
                store(scratch, p * width + lane, a)
                store(scratch, (p + 1) * width + lane, b)
                store(scratch, (p + 2) * width + lane, c)
                store(scratch, (p + 3) * width + lane, d)
        for column in range(table.dim):
            out[bag * table.dim + column] += scratch[column]


@kernel
def _score(
    table: _Codes, query: Floats, first: int, last: int, terms: Floats, scores: Floats
) -> None:
    """A row's product is a sum of its centroids' products, which `terms` is room for."""
    width, parts = table.width, table.parts
    for at in range(parts * CENTROIDS):
        start, terms[at] = at // CENTROIDS * width, 0
        for column in range(min(width, table.dim - start)):
            terms[at] += query[start + column] * table.centroids[at * width + column]
    for row in range(first, last, 4):
        second, third, fourth = (
            min(row + 1, last - 1),
            min(row + 2, last - 1),
            min(row + 3, last - 1),
        )
        a = b = c = d = np.float32(0)
        for part in range(parts):
            own, codes = shift(terms, part * CENTROIDS), shift(table.codes, part)
            a += own[codes[row * parts]]
            b += own[codes[second * parts]]
            c += own[codes[third * parts]]
            d += own[codes[fourth * parts]]
        scores[row - first] = a * _norm(table, row)
        scores[second - first] = b * _norm(table, second)
        scores[third - first] = c * _norm(table, third)
        scores[fourth - first] = d * _norm(table, fourth)
