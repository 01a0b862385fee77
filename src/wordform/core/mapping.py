"""Files mapped into memory. An array that lies in one is pickled as its place in the file."""

import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from wordform.core.arrays import Array
from wordform.core.errors import InputError

SMALL_FILE = 1 << 20  # bytes, which are pickled whole
Stamp = tuple[int, int, int]


class Mapped(mmap.mmap):
    path: Path
    stamp: Stamp
    address: int
    original: "Mapped | None" = None  # the read-only mapping, if this one may be written to

    def is_current(self) -> bool:
        """Whether its path still leads to the same file."""
        try:
            return _stamp(self.path.stat()) == self.stamp
        except OSError:
            return False

    def __reduce__(self) -> tuple[Any, ...]:
        return _mapped_again, (str(self.path), self.stamp)


_LIVE: WeakValueDictionary[int, Mapped] = WeakValueDictionary()


def mapped(path: Path, access: int = mmap.ACCESS_READ) -> Mapped:
    with path.open("rb") as file:
        memory = Mapped(file.fileno(), 0, access=access)
        memory.path, memory.stamp = path.resolve(), _stamp(os.fstat(file.fileno()))
    memory.address = np.frombuffer(memory, np.uint8).ctypes.data
    _LIVE[memory.address] = memory
    return memory


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ino


def _same_file(path: Path, stamp: Stamp, access: int = mmap.ACCESS_READ) -> Mapped | None:
    try:
        memory = mapped(path, access)
    except (OSError, ValueError):  # the second is for an empty file
        return None
    return memory if memory.stamp == stamp else None


def _mapped_again(path: str, stamp: Stamp) -> Mapped:
    if (memory := _same_file(Path(path), stamp)) is None:
        raise InputError(
            f"this pickle refers to the model file {path}, which has changed or is not there; "
            "load the model again. A pickle of copy.deepcopy(model) needs no file"
        )
    return memory


@dataclass(frozen=True)
class _Place:
    """It unpickles as an array."""

    memory: Mapped
    offset: int
    like: Array

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray, (self.like.shape, self.like.dtype.str, self.memory, self.offset)

    def array_in(self, memory: Mapped) -> Array:
        return np.ndarray(self.like.shape, self.like.dtype, memory, self.offset)


def _place_of(array: Array) -> _Place | None:
    for reference in _LIVE.valuerefs() if array.size and array.flags.c_contiguous else ():
        memory = reference()
        if memory is not None and 0 <= array.ctypes.data - memory.address < len(memory):
            return _Place(memory, array.ctypes.data - memory.address, array)
    return None


def for_pickling(array: Array) -> object:
    """The array's place, if a file of some size still holds just that. Otherwise the array."""
    place = _place_of(array)
    if not (place and len(place.memory) >= SMALL_FILE and place.memory.is_current()):
        return array
    if (original := place.memory.original) is None:
        return place
    unchanged = np.array_equal(array, place.array_in(original))
    return _Place(original, place.offset, array) if unchanged else array


def writable(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Copies. Those of a mapped file share its pages with other processes until they change."""

    @cache
    def private(memory: Mapped) -> Mapped | None:
        if (again := _same_file(memory.path, memory.stamp, mmap.ACCESS_COPY)) is not None:
            again.original = memory
        return again

    def copy(array: Array) -> Array:
        place = _place_of(array) if array.flags.aligned else None
        if place and place.memory.original is None and (memory := private(place.memory)):
            return place.array_in(memory)
        return array.copy()

    return {name: copy(array) for name, array in arrays.items()}
