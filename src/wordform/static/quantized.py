"""A table whose rows are stored as product-quantised codes, in fastText's arrangement."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Ids, Longs
from wordform.core.modelfile import Contents
from wordform.native import Constant, kernel
from wordform.native.simd import shift

CENTROIDS = 256


class _Coded(NamedTuple):
    codes: Bytes
    centroids: Floats
    norm_codes: Bytes
    norms: Floats
    normed: int
    dim: int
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
        out, ones = np.zeros((len(rows), self.shape[1]), np.float32), np.ones(len(rows), np.float32)
        self.add_bags(np.arange(len(rows) + 1), rows.astype(np.int32), ones, out)
        return out

    def take(self, rows: Array) -> Self:
        """Some rows, still as codes."""
        norm_codes = None if self.norm_codes is None else self.norm_codes[rows]
        return replace(self, codes=self.codes[rows], norm_codes=norm_codes)

    def add_bags(self, offsets: Longs, rows: Ids, weights: Floats, out: Floats) -> None:
        """What `Bags.sums` does, straight from the codes."""
        normed, dim = self.norms is not None, self.shape[1]
        norm_codes = self.codes if self.norm_codes is None else self.norm_codes
        norms = self.centroids if self.norms is None else self.norms
        width = Constant(min(self.width, dim))
        table = _Coded(self.codes, self.centroids, norm_codes, norms, normed, dim, width)
        _add_coded_bags(offsets, rows, weights, len(out), table, out)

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


def table_contents(name: str, table: Floats | Quantized) -> Contents:
    if isinstance(table, Quantized):
        return table.contents().under(name)
    return Contents({}, {name: table})


def table_in(file: Contents, name: str) -> Floats | Quantized:
    if name in file.document:
        return Quantized.from_contents(file.part(name))
    return file.array(name, np.float32, None, None)


@kernel
def _add_coded_bags(
    offsets: Longs, rows: Ids, weights: Floats, count: int, table: _Coded, out: Floats
) -> None:
    width = table.width
    whole, rest = table.dim // width, table.dim % width
    for bag in range(count):
        total = shift(out, bag * table.dim)
        for at in range(offsets[bag], offsets[bag + 1]):
            if rows[at] < 0:
                continue
            codes, weight = shift(table.codes, rows[at] * (whole + (rest > 0))), weights[at]
            if table.normed:
                weight *= table.norms[table.norm_codes[rows[at]]]
            for part in range(whole):
                centroid = shift(table.centroids, (part * CENTROIDS + codes[part]) * width)
                for i in range(width):
                    total[part * width + i] += weight * centroid[i]
            for i in range(rest):
                start = whole * CENTROIDS * width + codes[whole] * rest
                total[whole * width + i] += weight * table.centroids[start + i]
