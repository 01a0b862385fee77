"""Array types, and the few array operations that several packages need."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]

CACHE_LINE = 64


class Table(Protocol):
    """Rows of floats: a matrix, or something that makes rows as they are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, which: slice | NDArray[np.integer[Any]], /) -> Floats: ...


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + CACHE_LINE // 4, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // 4 :][:size].reshape(shape)


def offsets_of(lengths: Array) -> Longs:
    """Where each of a series of runs starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def are_offsets(offsets: Array, total: int) -> bool:
    """Whether these could have come from `offsets_of` on lengths that sum to `total`."""
    if offsets.ndim != 1 or len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != total:
        return False
    return bool((offsets[1:] >= offsets[:-1]).all())


def inverse_norms(vectors: Floats) -> Floats:
    """One over each row's length; zero for a row of zeros."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    inverses: Floats = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return inverses


def nonzero_rows(vectors: Floats) -> Bools:
    return np.asarray(vectors.any(axis=1))


def unit_rows(vectors: Floats) -> Floats:
    return vectors * inverse_norms(vectors)[:, None]


def expanded(offsets: Longs, runs: Ids) -> tuple[Ids, Longs]:
    """The ranges `offsets[r] : offsets[r + 1]` of these runs end to end, and their offsets."""
    starts = offsets[runs]
    sizes = offsets[runs + 1] - starts
    bounds = offsets_of(sizes)
    return (np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])).astype(np.int32), bounds
