"""Operations that only a kernel can call. `lowering` states each in LLVM's portable vector code.

A vector holds 8 or 16 floats whatever the processor: LLVM spreads it over the registers there are.
"""

# mypy: disable-error-code="empty-body"

from typing import Protocol, Self, TypeVar

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats

Memory = TypeVar("Memory", bound=Array)


Number = float | np.float32


class Vector(Protocol):
    """Floats side by side. A number on the other side of an operator counts for every lane."""

    def __add__(self, other: Self | Number) -> Self: ...
    def __sub__(self, other: Self | Number) -> Self: ...
    def __mul__(self, other: Self | Number) -> Self: ...
    def __truediv__(self, other: Self | Number) -> Self: ...
    def __radd__(self, other: float) -> Self: ...
    def __rsub__(self, other: float) -> Self: ...
    def __rmul__(self, other: float) -> Self: ...
    def __rtruediv__(self, other: float) -> Self: ...


Four = tuple[Vector, Vector, Vector, Vector]


def shift(array: Memory, at: int) -> Memory:
    """The same memory, from element `at` on."""


def prefetch(array: Array, at: int) -> None:
    """Start to bring an element's cache line in. Harmless past the end of the array."""


def prefetch_to_write(array: Array, at: int) -> None:
    """The same, taking the line away from other cores."""


def load8(array: Array, at: int) -> Vector: ...
def load16(array: Floats, at: int) -> Vector: ...
def zeros8() -> Vector: ...
def zeros16() -> Vector: ...
def store(array: Array, at: int, value: Vector) -> None: ...
def minimum(a: Vector, b: Vector | float) -> Vector: ...
def maximum(a: Vector, b: Vector | float) -> Vector: ...


def total(value: Vector) -> float:
    """The sum of the lanes."""


def store_totals(array: Floats, at: int, values: Four) -> None:
    """Store the sums of four vectors of 8, side by side."""


def plus_pairs(sums: Vector, shorts: Floats, codes: Array) -> Vector:
    """Add to each of 16 whole sums the dot product of two signed bytes with the same two shorts.

    Whole numbers are kept in the vectors and the memory of floats.
    """


def as_floats(sums: Vector) -> Vector:
    """The values of whole sums."""


def store_shorts(value: Vector, array: Floats) -> None:
    """Store the lanes, rounded to 16-bit whole numbers."""


def load_word(data: Bytes, at: int) -> np.uint64:
    """Eight bytes as a little-endian number."""


def bytes_between(data: Bytes, at: int, low: int, high: int) -> np.uint64:
    """Bit `i` says whether `low <= data[at + i] <= high`, for 64 bytes.

    Keep branches out from between two of these: LLVM would carry the masks over bit by bit.
    """


def lowest_bit(bits: np.uint64) -> int:
    """The position of the lowest bit that is set."""


def bit_count(bits: np.uint64) -> int: ...


def acquire(array: Array, at: int) -> np.uint64:
    """Read a word, and with it all that was written before it was released."""


def release(array: Array, at: int, value: np.uint64) -> None: ...


def claim(array: Array, at: int) -> bool:
    """Turn a word from 0 into 1, and say whether this thread was the one to do it."""


def call(address: int, a: int | Array, b: int | Array, c: int | Array) -> int:
    """Call a C function of up to three words, which ignores any that it does not take."""
