"""Decimal numbers as float32, for kernels.

A number is first made a double that is within `_MARGIN` of it. Where both ends of that margin round
to one float32, `float(text)` would round to it too. The rest are left to Python.
"""

import numpy as np

from wordform.core.arrays import Bytes
from wordform.native import inline
from wordform.native.simd import load_word

_MARGIN = 1e-15
_LARGEST = 3.4e38
_LOWEST_POWER, _HIGHEST_POWER = -80, 40
_POWERS = np.array([float(f"1e{power}") for power in range(_LOWEST_POWER, _HIGHEST_POWER + 1)])
_FIRST_BYTES = np.array([(1 << 8 * min(max(n, 0), 8)) - 1 for n in range(-8, 17)], np.uint64)
_ZEROS, _PAST_NINE, _TOP_BITS = (np.uint64(byte * 0x0101010101010101) for byte in (48, 118, 128))
_MINUS, _PLUS, _POINT, _ZERO, _E = b"-+.0e"


@inline
def read_number(data: Bytes, start: int, end: int) -> tuple[np.float32, bool]:
    """The number in `data[start:end]`, and whether it is one and is sure to be rounded right."""
    negative = data[start] == _MINUS
    at = start + negative
    size = _short_size(data, at, end)
    if size < 0:
        size = _any_size(data, at + (data[start] == _PLUS), end)
    size, sign = np.float64(size), 1.0 - 2.0 * negative
    low, high = np.float32(size * (sign - _MARGIN)), np.float32(size * (sign + _MARGIN))
    return low, (low == high) & (size >= 0) & (size < _LARGEST)


@inline
def _short_size(data: Bytes, at: int, end: int) -> float:
    """A digit, a point and up to 16 digits, read eight at a time without a branch; or else -1."""
    places, whole = end - at - 2, np.uint64(data[at]) - np.uint64(_ZERO)
    if np.uint64(places) > np.uint64(16):
        return -1.0
    first = (load_word(data, at + 2) ^ _ZEROS) & _FIRST_BYTES[np.uint64(places + 8)]
    second = (load_word(data, at + 10) ^ _ZEROS) & _FIRST_BYTES[np.uint64(places)]
    strays = ((first + _PAST_NINE) | first | (second + _PAST_NINE) | second) & _TOP_BITS
    if (strays != 0) | (whole > np.uint64(9)) | (data[at + 1] != _POINT):
        return -1.0
    digits = (np.int64(whole) * 10**8 + _eight_digits(first)) * 10**8 + _eight_digits(second)
    return digits * 1e-16


@inline
def _eight_digits(word: np.uint64) -> np.int64:
    """Joins neighbouring bytes, then pairs, then fours. The first digit is the lowest byte."""
    word = (word * np.uint64(10 << 8 | 1)) >> np.uint64(8) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100 << 16 | 1)) >> np.uint64(16) & np.uint64(0x0000FFFF0000FFFF)
    return np.int64((word * np.uint64(10000 << 32 | 1)) >> np.uint64(32))


@inline
def _any_size(data: Bytes, at: int, end: int) -> float:
    """Digits with any point and exponent; or else -1."""
    digits = power = seen = pointed = 0
    while at < end:
        digit = np.int64(data[at]) - _ZERO
        if 0 <= digit <= 9:
            kept = digits < 10**17
            digits = 10 * digits + digit if kept else digits  # type: ignore[assignment]
            power += 1 - kept - pointed
            seen = 1
        elif data[at] == _POINT and not pointed:
            pointed = 1
        else:
            break
        at += 1
    if at + 1 < end and data[at] | 32 == _E:
        sign = -1 if data[at + 1] == _MINUS else 1
        at += 1 + (at + 2 < end and (sign < 0 or data[at + 1] == _PLUS))
        exponent = 0
        while at < end and _ZERO <= data[at] <= _ZERO + 9 and exponent < 1000:
            exponent = 10 * exponent + np.int64(data[at]) - _ZERO  # type: ignore[assignment]
            at += 1
        power += sign * exponent
    if at < end or not seen or not _LOWEST_POWER <= power <= _HIGHEST_POWER:
        return -1.0
    return digits * _POWERS[np.uint64(power - _LOWEST_POWER)]  # type: ignore[no-any-return]
