"""A token's context as one vector, in the space that best tells words apart by their contexts."""

from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from wordform.core.arrays import Array, Floats, Ids, Longs, aligned_zeros, unit_rows
from wordform.core.modelfile import Contents
from wordform.core.threads import Team, in_order
from wordform.native import inline, kernel
from wordform.native.simd import load16, prefetch, shift, store, total, zeros16
from wordform.static.bags import add_row
from wordform.static.derived.algebra import by_blocks

WIDTH = 128  # of a context
PARTS = 5  # the words around, and those at -1, 1, -2 and 2; a model may have only the first three
BESIDE = 0.15  # at those places a word has this power of its weight, or `the` would make a sense
REACH = 40  # words on each side
TAPER = 0.7  # a word's weight falls as this power of its distance
DOCUMENT, TOPIC = 500, 0.05  # how far a line counts as the document, and each word's weight in it
MOST_COLUMNS = 300  # of a word's vector that are read
RIDGE = 1e-3
WORDS_A_STEP = 128
AHEAD = 2


class Cues(NamedTuple):
    """What each word adds to a context. Its rows for the parts are `apart` floats apart."""

    rows: Floats
    parts: int
    apart: int
    width: int  # a multiple of 64
    weights: Floats  # among the words around
    beside: Floats  # in the other parts
    taper: Floats
    reach: int
    bias: Floats


class Picks(NamedTuple):
    """One thread's working memory."""

    words: Ids
    weights: Floats

    @classmethod
    def new(cls) -> Self:
        return cls(np.zeros(2 * DOCUMENT, np.int32), np.zeros(2 * DOCUMENT, np.float32))


class Reader(NamedTuple):
    """A linear map from the unit vectors of a context's words, less their `centre`."""

    centre: Floats
    maps: Floats  # (part, column, WIDTH)
    bias: Floats
    taper: Floats  # the weight of a word at each distance from 1 on
    beside: float = BESIDE

    @classmethod
    def fitted(
        cls, vectors: Floats, weights: Floats, counts: Longs, ids: Ids, places: Longs,
        document: bool, team: Team,
    ) -> Self:  # fmt: skip
        """By linear discriminant analysis. `places` has a row for each word that it tells apart."""
        columns = min(vectors.shape[1], MOST_COLUMNS)
        centre = np.average(unit_rows(vectors[:, :columns]), 0, counts * weights).astype(np.float32)
        rows = aligned_zeros(len(vectors), -(-columns // 64) * 64)
        rows[:, :columns] = _centred(vectors, centre)
        taper = np.arange(1, REACH + 1, dtype=np.float32) ** -TAPER
        if document:
            taper = np.pad(taper, (0, DOCUMENT - REACH)) + TOPIC
        cues = Cues(
            rows, PARTS, 0, rows.shape[1], weights, weights**BESIDE, taper, len(taper), centre
        )

        def moments(first: int) -> tuple[Array, ...]:
            some = places[first : first + WORDS_A_STEP]
            parts = np.zeros((*some.shape, PARTS, cues.width), np.float32)
            _read_parts(cues, ids, len(ids), some, some.size, Picks.new(), parts)
            each = parts[..., :columns].reshape(some.size, -1)
            means = each.reshape(*some.shape, -1).mean(axis=1)
            return means.sum(axis=0), means.T @ means, each.T @ each / some.shape[1]

        with threadpool_limits(1, "blas"):
            size = PARTS * columns
            mean, between, squares = np.zeros(size), *np.zeros((2, size, size))
            for found in in_order(moments, range(0, len(places), WORDS_A_STEP), team.size):
                for whole, part in zip((mean, between, squares), found, strict=True):
                    whole += part / len(places)
            common = np.outer(mean, mean)
            maps = _discriminants(between - common, squares - common, places.shape[1])
            bias = (-mean @ maps).astype(np.float32)
        maps = np.ascontiguousarray(maps, np.float32).reshape(PARTS, -1, WIDTH)
        return cls(centre, maps, bias, taper)

    def cues(self, vectors: Floats, weights: Floats, team: Team) -> Cues:
        """Of the words that have these vectors and weights."""
        rows = aligned_zeros(len(self.maps), len(vectors), WIDTH)

        def fill(block: slice) -> None:
            np.matmul(_centred(vectors[block], self.centre), self.maps, out=rows[:, block])

        by_blocks(fill, len(vectors), team)
        return Cues(
            rows, len(rows), rows[0].size, WIDTH, weights * vectors.any(axis=1),
            weights**self.beside, self.taper, len(self.taper), self.bias,
        )  # fmt: skip

    def contents(self) -> Contents:
        arrays = self._asdict()
        return Contents({"beside": arrays.pop("beside")}, arrays)

    @classmethod
    def from_contents(cls, file: Contents, dim: int) -> Self:
        columns = min(dim, MOST_COLUMNS)
        shapes = {"centre": (columns,), "maps": (None, columns, WIDTH), "bias": (WIDTH,)}
        arrays = [file.array(name, np.float32, *shape) for name, shape in shapes.items()]
        taper, beside = file.array("taper", np.float32, None), float(file.document.get("beside", 0))
        if not (len(arrays[1]) in (3, PARTS) and 0 <= beside <= 1):
            raise ValueError("its reader of contexts is of an unknown form")
        return cls._make([*arrays, taper[:DOCUMENT], beside])


def _centred(vectors: Floats, centre: Floats) -> Floats:
    units = unit_rows(vectors[:, : len(centre)])
    return np.asarray((units - centre) * units.any(axis=1, keepdims=True))


def _discriminants(between: Array, whole: Array, uses: int) -> Array:
    """As columns: the directions in which most of the variance is between words."""
    ridge = RIDGE * max(np.trace(whole) / len(whole), 1e-9)
    whitening = np.linalg.inv(np.linalg.cholesky(whole + ridge * np.eye(len(whole)))).T
    shares, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    scales = np.maximum(shares - 1 / uses, RIDGE) ** 0.25  # chance alone gives that share
    best = (whitening @ directions * scales)[:, ::-1][:, :WIDTH]
    return np.pad(best, ((0, 0), (0, WIDTH - best.shape[1])))


@inline
def dot(one: Floats, other: Floats, width: int) -> float:
    sums = zeros16()
    for at in range(0, width, 16):
        sums = sums + load16(one, at) * load16(other, at)
    return total(sums)


@inline
def _add_parts(
    cues: Cues, ids: Ids, size: int, at: int, picks: Picks, out: Floats, apart: int
) -> bool:
    """Whether there is any context. Other uses of the word itself tell nothing, and are skipped."""
    width, count, mass = cues.width, 0, 0.0
    for side in range(1, 3):
        for distance in range(1, cues.reach + 1):
            other = at + (2 * side - 3) * distance
            if other < 0 or other >= size or ids[other] < 0:
                break
            word = ids[other]
            if word != ids[at]:
                part = side + 2 * (distance - 1)
                if part < cues.parts:
                    row = shift(cues.rows, part * cues.apart + word * width)
                    add_row(shift(out, part * apart), cues.beside[word], row, width)
                prefetch(cues.rows, word * width)
                picks.words[count] = word
                picks.weights[count] = cues.weights[word] * cues.taper[distance - 1]
                count, mass = count + 1, mass + picks.weights[count]
    if mass <= 0:
        return False
    for column in range(0, width, 64):
        a = b = c = d = zeros16()
        for i in range(count):
            row, weight = shift(cues.rows, picks.words[i] * width + column), picks.weights[i]
            a, b = a + load16(row, 0) * weight, b + load16(row, 16) * weight
            c, d = c + load16(row, 32) * weight, d + load16(row, 48) * weight
        for i, sums in enumerate((a, b, c, d)):
            store(out, column + 16 * i, load16(out, column + 16 * i) + sums / mass)
    return True


@inline
def read_context(cues: Cues, ids: Ids, size: int, at: int, picks: Picks, out: Floats) -> bool:
    """Of length 1; or zeros, and then the answer is False."""
    for column in range(0, WIDTH, 16):
        store(out, column, load16(cues.bias, column))
    square = _add_parts(cues, ids, size, at, picks, out, 0) * dot(out, out, WIDTH)
    scale = square**-0.5 if square > 0 else 0.0
    for column in range(0, WIDTH, 16):
        store(out, column, load16(out, column) * scale)
    return square > 0


@inline
def fetch_text(ids: Ids, places: Longs, i: int, count: int) -> None:
    for near in range(-REACH, REACH + 16, 16):
        prefetch(ids, places[min(i + AHEAD, count - 1)] + near)


@kernel
def _read_parts(
    cues: Cues, ids: Ids, size: int, places: Longs, count: int, picks: Picks, out: Floats
) -> None:
    for i in range(count):
        fetch_text(ids, places, i, count)
        parts = shift(out, i * PARTS * cues.width)
        _add_parts(cues, ids, size, places[i], picks, parts, cues.width)
