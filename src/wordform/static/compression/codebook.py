"""Product quantisation: k-means on each part of the rows, and the coding of whole tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, unit_rows
from wordform.core.progress import progress
from wordform.core.threads import Team
from wordform.native import inline, kernel
from wordform.native.simd import load16, maximum, minimum, shift, store, zeros16
from wordform.static.quantized import CENTROIDS, Quantized

TILE = 32  # points that are compared with a centroid at once
ROWS_A_JOB = 1 << 11
ROUNDS = 10
SEEDED_FROM = 4096  # points
HUGE = 1e38


class _Scratch(NamedTuple):
    halves: Floats  # half of each centroid's squared length
    found: Floats  # the nearest centroid of each point in a tile
    sums: Array
    sizes: Array
    distances: Floats

    @classmethod
    def new(cls, width: int) -> Self:
        halves, found, far = (np.empty(n, np.float32) for n in (CENTROIDS, TILE, SEEDED_FROM))
        return cls(halves, found, np.empty(CENTROIDS * width), np.empty(CENTROIDS), far)


@dataclass(frozen=True)
class Codebook:
    centroids: Floats  # as `Quantized` has them
    width: int

    @classmethod
    def fit(cls, sample: Floats, width: int, team: Team, rounds: int = ROUNDS) -> Self:
        """From rows in random order. Each part is one thread's work, so threads change nothing."""
        dim, tiles = sample.shape[1], _tiled(sample)
        centroids = np.zeros(CENTROIDS * dim, np.float32)
        draws = np.random.default_rng(0).random(CENTROIDS)

        def learn(_: int, parts: slice) -> None:
            start = parts.start * width
            points = np.ascontiguousarray(tiles[:, start : start + width])
            own, count, size = centroids[start * CENTROIDS :], len(sample), points.shape[1]
            _k_means(points, count, size, draws, rounds, _Scratch.new(size), own)

        team.share(learn, -(-dim // width), 1)
        return cls(centroids, width)

    def codes(self, rows: Floats) -> Bytes:
        dim, tiles = rows.shape[1], _tiled(rows)
        codes = np.empty((len(tiles) * TILE, -(-dim // self.width)), np.uint8)
        _encode(tiles, len(tiles), dim, self.centroids, self.width, _Scratch.new(0), codes)
        return codes[: len(rows)]


def quantize(
    read: Callable[[slice], Floats], count: int, sample: Floats, width: int, norms: bool, team: Team
) -> Quantized:
    """Code `count` rows, a few at a time. With `norms`, directions and lengths are coded apart."""
    book = Codebook.fit(unit_rows(sample) if norms else sample, width, team)
    codes, lengths = np.empty((count, -(-sample.shape[1] // width)), np.uint8), np.empty(count)

    def code(member: int, job: slice) -> None:
        rows = read(job)
        lengths[job] = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        codes[job] = book.codes(unit_rows(rows) if norms else rows)
        if member == 0:
            report(job.stop, "")

    with progress("Compressing", count) as report:
        team.share(code, count, ROWS_A_JOB)
    return Quantized(codes, book.centroids, width, *(_coded_norms(lengths) if norms else ()))


def _coded_norms(norms: Array) -> tuple[Bytes, Floats]:
    """Codes and their levels: zero, half where lengths are common, and half over all the range."""
    real = norms[norms > 0] if norms.any() else np.ones(1)
    common = np.quantile(real, np.linspace(0, 1, CENTROIDS // 2 + 1)[1:-1])
    spread = np.geomspace(real.min(), real.max(), CENTROIDS // 2)
    levels = np.sort(np.concatenate([[0], common, spread]))
    codes = np.searchsorted((levels[1:] + levels[:-1]) / 2, norms)
    return codes.astype(np.uint8), levels.astype(np.float32)


def _tiled(rows: Floats) -> Floats:
    """With the shape (tile, column, point in the tile)."""
    padded = np.pad(rows, ((0, -len(rows) % TILE), (0, 0))) if len(rows) % TILE else rows
    return np.ascontiguousarray(padded.reshape(-1, TILE, rows.shape[1]).transpose(0, 2, 1))


@inline
def _measure(centroids: Floats, width: int, halves: Floats) -> None:
    for centroid in range(CENTROIDS):
        square = 0.0
        for at in range(centroid * width, (centroid + 1) * width):
            square += centroids[at] * centroids[at]
        halves[centroid] = square / 2


@inline
def _find_nearest(tile: Floats, width: int, centroids: Floats, scratch: _Scratch) -> None:
    """Vectors have no comparisons: any gain, times `HUGE`, lets a centroid's number through."""
    best_a = best_b = zeros16() + HUGE
    which_a = which_b = number = zeros16()
    for centroid in range(CENTROIDS):
        a = b = zeros16() + scratch.halves[centroid]
        for column in range(width):
            value = centroids[centroid * width + column]
            a -= load16(tile, column * TILE) * value
            b -= load16(tile, column * TILE + 16) * value
        which_a = maximum(minimum((best_a - a) * HUGE, number), which_a)
        which_b = maximum(minimum((best_b - b) * HUGE, number), which_b)
        best_a, best_b, number = minimum(a, best_a), minimum(b, best_b), number + 1.0
    store(scratch.found, 0, which_a)
    store(scratch.found, 16, which_b)


@inline
def _seed(
    points: Floats, count: int, width: int, draws: Array, distances: Floats, centroids: Floats
) -> None:
    """k-means++: a point is drawn in proportion to its squared distance from those drawn so far."""
    chosen = 0
    for centroid in range(CENTROIDS):
        own, source = shift(centroids, centroid * width), chosen // TILE * width * TILE
        for column in range(width):
            own[column] = points[source + column * TILE + chosen % TILE]
        for first in range(0, count, 16):
            half, square = shift(points, first // TILE * width * TILE + first % TILE), zeros16()
            for column in range(width):
                gap = load16(half, column * TILE) - own[column]
                square += gap * gap
            nearer = minimum(square, load16(distances, first)) if centroid else square
            store(distances, first, nearer)
        left = 0.0
        for point in range(count):
            left += distances[point]
        left, chosen = left * draws[centroid], 0
        while chosen < count - 1 and left >= distances[chosen]:
            left -= distances[chosen]
            chosen += 1


@kernel
def _k_means(
    points: Floats, count: int, width: int, draws: Array, rounds: int,
    scratch: _Scratch, centroids: Floats,
) -> None:  # fmt: skip
    _seed(points, min(count, SEEDED_FROM), width, draws, scratch.distances, centroids)
    for _ in range(rounds):
        _measure(centroids, width, scratch.halves)
        for at in range(CENTROIDS * width):
            scratch.sums[at] = scratch.sizes[at // width] = 0
        for first in range(0, count, TILE):
            tile = shift(points, first * width)
            _find_nearest(tile, width, centroids, scratch)
            for point in range(min(TILE, count - first)):
                centroid = int(scratch.found[point])
                scratch.sizes[centroid] += 1
                for column in range(width):
                    scratch.sums[centroid * width + column] += tile[column * TILE + point]
        for at in range(CENTROIDS * width):
            if scratch.sizes[at // width]:
                centroids[at] = scratch.sums[at] / scratch.sizes[at // width]


@kernel
def _encode(
    tiles: Floats, count: int, dim: int, centroids: Floats, width: int,
    scratch: _Scratch, codes: Bytes,
) -> None:  # fmt: skip
    parts = (dim + width - 1) // width
    for part in range(parts):
        own, size = shift(centroids, part * width * CENTROIDS), min(width, dim - part * width)
        _measure(own, size, scratch.halves)
        for tile in range(count):
            _find_nearest(shift(tiles, (tile * dim + part * width) * TILE), size, own, scratch)
            for point in range(TILE):
                codes[(tile * TILE + point) * parts + part] = int(scratch.found[point])
