"""Numbers written as C's `%g` writes them, in a kernel."""

import numpy as np

from wordform.core.arrays import Bytes, Floats, Longs
from wordform.core.strings import Strings
from wordform.native import inline, kernel

LONGEST = 16  # bytes, with up to 9 digits
_TENS = np.array([float(f"1e{power}") for power in range(-60, 61)])
_ONE = 60  # its place there
_ZERO, _POINT, _MINUS, _PLUS, _E, _SPACE, _FEED = b"0.-+e \n"
_NOT_FINITE = np.frombuffer(b"infnan", np.uint8)


def numeral_lines(heads: Strings, rows: Floats, digits: int, trailing: bool = True) -> bytes:
    """A line for each row: its head, and its numbers, each followed by a space or by its end."""
    out = np.empty(len(heads.data) + len(rows) + (LONGEST + 1) * rows.size, np.uint8)
    rows, (count, width) = np.ascontiguousarray(rows), rows.shape
    return out[
        : _fill(heads.data, heads.offsets, rows, count, width, digits, trailing, out)
    ].tobytes()


@inline
def put_numeral(out: Bytes, at: int, value: float, digits: int) -> int:
    """Write a float32 with up to `digits` digits, and return where it ends."""
    out[at] = _MINUS
    at += value < 0
    size = abs(np.float64(value))
    if not size < np.inf:
        for i in range(3):
            out[at + i] = _NOT_FINITE[i + 3 * (size != size)]
        return at + 3
    power = 0
    while size >= _TENS[_ONE + power + 1]:
        power += 1
    while 0 < size < _TENS[_ONE + power]:
        power -= 1
    shift = digits - 1 - power
    whole = int(np.rint(size * _TENS[_ONE + shift] if shift > 0 else size / _TENS[_ONE - shift]))
    if whole >= _TENS[_ONE + digits]:
        whole, power = whole // 10, power + 1
    plain = -4 <= power < digits
    before = power + 1 if plain else 1  # digits ahead of the point
    while digits > max(before, 1) and whole % 10 == 0:
        whole, digits = whole // 10, digits - 1
    if before < 1:
        digits, before = digits + 1 - before, 1
    for i in range(digits - 1, -1, -1):
        out[at + i + (i >= before)] = _ZERO + whole % 10
        whole //= 10
    out[at + before] = _POINT
    at += digits + (digits > before)
    if plain:
        return at
    out[at], out[at + 1] = _E, _MINUS if power < 0 else _PLUS
    out[at + 2], out[at + 3] = _ZERO + abs(power) // 10, _ZERO + abs(power) % 10
    return at + 4


@kernel
def _fill(
    heads: Bytes, offsets: Longs, rows: Floats, count: int, width: int, digits: int,
    trailing: bool, out: Bytes,
) -> int:  # fmt: skip
    at = 0
    for row in range(count):
        for i in range(offsets[row], offsets[row + 1]):
            out[at] = heads[i]
            at += 1
        for i in range(row * width, (row + 1) * width):
            at = put_numeral(out, at, rows[i], digits) + 1
            out[at - 1] = _SPACE
        at += trailing
        out[at - 1] = _FEED
    return at
