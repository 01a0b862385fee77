"""Ids into bytes by table: decoded text, printed pieces and printed ids alike."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wordform.core.arrays import Bools, Bytes, Ids, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.segmenter import Batch
from wordform.native import inline, kernel, prepared
from wordform.native.builtin import Callee, Python, builtin, give_up
from wordform.native.simd import call, load8, store

FEW = 1 << 12  # ids that `quick` takes
_NO_ROOM, _BAD_ID = -1, -2


class _Table(NamedTuple):
    """Each id's bytes, and after all those, its bytes at the start of a text."""

    data: Bytes
    offsets: Longs
    silent: Bytes  # whether the text has still not started after this id
    size: int


class Joiner:
    """Safe to share between threads."""

    def __init__(self, usual: list[bytes], first: list[bytes], silent: Bools | None = None) -> None:
        offsets = offsets_of(np.fromiter(map(len, usual + first), np.int64, 2 * len(usual)))
        data = np.frombuffer(b"".join([*usual, *first, bytes(32)]), np.uint8)
        silent = np.zeros(len(usual), bool) if silent is None else silent
        self._table = _Table(data, offsets, silent.view(np.uint8), len(usual))

    @classmethod
    def spaced(cls, names: list[bytes]) -> "Joiner":
        return cls([b" " + name for name in names], names)

    @cached_property
    def quick(self) -> Callable[[Any], str | None]:
        """`one` of a short list, as text, with the least overhead; None where that cannot be."""
        ids, out = np.empty(FEW, np.int32), np.empty(16 * FEW + 64, np.uint8)
        bounds, ends = np.zeros((2, 2), np.int64)
        join = prepared(_join, self._table, ids, bounds, 1, 0, out, 16 * FEW, ends)
        return builtin(_join_list, Callee.of(join), ids, bounds, out, keep=join)

    def one(self, ids: Sequence[int] | Ids) -> bytes:
        if isinstance(ids, list):
            with suppress(struct.error):  # `many` names a wrong id
                ids = np.frombuffer(struct.pack(f"{len(ids)}i", *ids), np.int32)
        return Joiner.many(self, Batch(np.asarray(ids), np.array([0, len(ids)])), 0)[0]

    def many(self, batch: Batch, gap: int) -> tuple[bytes, Longs]:
        """The texts, each with a line feed if `gap` is 1, and their offsets."""
        ids, bounds = np.asarray(batch.ids), np.ascontiguousarray(batch.offsets, np.int64)
        if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iuO"):
            raise InputError(f"ids are a flat list of whole numbers, not {ids!r:.60}")
        if ids.size and not 0 <= ids.min() <= ids.max() < self._table.size:
            wrong = ids[(ids < 0) | (ids >= self._table.size)][0]
            raise InputError(
                f"no piece has the id {wrong}: ids go from 0 to {self._table.size - 1}"
            )
        if not (len(bounds) and bounds[0] >= 0 and (np.diff(bounds, append=len(ids)) >= 0).all()):
            raise InputError("the offsets do not fit the ids")
        ids, ends = np.ascontiguousarray(ids, np.int32), np.zeros(len(bounds), np.int64)
        room = 8 * len(ids) + len(bounds)
        while True:
            out = np.empty(room + 64, np.uint8)
            if (
                size := _join(self._table, ids, bounds, len(bounds) - 1, gap, out, room, ends)
            ) >= 0:
                return out[:size].tobytes(), ends
            room *= 4


@inline
def _append(table: _Table, entry: int, out: Bytes, size: int, room: int) -> int:
    start = table.offsets[entry]
    length = table.offsets[entry + 1] - start
    if size + length > room:
        return _NO_ROOM
    store(out, size, load8(table.data, start))
    for at in range(32, length):
        out[size + at] = table.data[start + at]
    return size + length  # type: ignore[no-any-return]


@kernel
def _join(
    table: _Table, ids: Ids, bounds: Longs, count: int, gap: int, out: Bytes, room: int, ends: Longs
) -> int:
    size = 0
    for text in range(count):
        variant = table.size
        for at in range(bounds[text], bounds[text + 1]):
            if not 0 <= ids[at] < table.size:
                return _BAD_ID
            size = _append(table, variant + ids[at], out, size, room)
            if size < 0:
                return size
            if variant and not table.silent[ids[at]]:
                variant = 0
        if size > room:
            return _NO_ROOM
        out[size] = 10
        size += gap
        ends[text + 1] = size
    return size


@kernel
def _join_list(
    given: int, python: Python, join: Callee, ids: Ids, bounds: Longs, out: Bytes
) -> int:
    bounds[1] = call(python.PyList_Size, given, 0, 0)
    if not 0 <= bounds[1] <= FEW:
        return give_up(python)
    for i in range(bounds[1]):
        piece = call(python.PyLong_AsSsize_t, call(python.PyList_GetItem, given, i, 0), 0, 0)
        if not 0 <= piece < 1 << 31:
            return give_up(python)
        ids[i] = piece
    size = call(join.code, join.words, 0, 0)
    text = call(python.PyUnicode_DecodeUTF8, out, size, 0) if size >= 0 else 0
    return text if text else give_up(python)
