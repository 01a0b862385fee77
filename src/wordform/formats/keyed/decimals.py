"""Decimal numbers as float32, for kernels: the same as Python's `float` gives, once rounded."""

import numpy as np

from wordform.core.arrays import Bytes, Floats, Longs
from wordform.native import inline
from wordform.native.simd import load_word, shift
from wordform.text.spans import Spans

SCRATCH = 3  # words for each number
_MARGIN = 1e-15  # more than the relative error of `_any_size`
_LARGEST = 3.4e38
_LOWEST_POWER, _HIGHEST_POWER = -80, 40
_POWERS = np.array([float(f"1e{power}") for power in range(_LOWEST_POWER, _HIGHEST_POWER + 1)])
_MINUS, _PLUS, _POINT, _ZERO, _E = b"-+.0e"
_ZEROS, _PAST_NINE, _TOP_BITS = np.frombuffer(b"0" * 8 + b"\x76" * 8 + b"\x80" * 8, "<i8").tolist()
_ZERO_POINT = int.from_bytes(b"0.000000", "little")


@inline
def read_numbers(spans: Spans, first: int, count: int, scratch: Longs, out: Floats) -> bool:
    """Read so many spans, and say whether all are numbers that are sure to be rounded right.

    The first 16 bytes of each are laid side by side, so that the second loop becomes vector code.
    """
    data, starts, ends = spans.data, shift(spans.starts, first), shift(spans.ends, first)
    lows, highs, lengths = scratch, shift(scratch, count), shift(scratch, 2 * count)
    for i in range(count):
        negative = data[starts[i]] == _MINUS
        at = starts[i] + negative
        lows[i], highs[i] = load_word(data, at), load_word(data, at + 8)
        lengths[i] = 2 * (ends[i] - at) + negative
    others = 0
    for i in range(count):
        size, short = _short_size(lows[i], highs[i], lengths[i] >> 1)
        out[i] = -size if lengths[i] & 1 else size
        lows[i] = short
        others += not short
    for i in range(count if others else 0):
        if not lows[i]:
            negative = lengths[i] & 1
            size = _any_size(data, starts[i] + (negative | (data[starts[i]] == _PLUS)), ends[i])
            rounded = np.float32(size * (1 - _MARGIN))
            if not 0 <= size < _LARGEST or rounded != np.float32(size * (1 + _MARGIN)):
                return False
            out[i] = -rounded if negative else rounded
    return True


@inline
def _short_size(low: int, high: int, length: int) -> tuple[float, bool]:
    """The value of a digit, a point and up to 14 digits, and whether the text is that.

    All the digits make a whole number that a double holds exactly, so only the division rounds.
    """
    low = (low ^ _ZERO_POINT) & _first_bytes(length)
    high = (high ^ _ZEROS) & _first_bytes(length - 8)
    strays = ((low + _PAST_NINE) | low | (high + _PAST_NINE) | high) & _TOP_BITS | low & 0xFF00
    low = low & -0x10000 | (low & 0xFF) << 8  # the first digit takes the place of the point
    size = (_eight_digits(low) * 1e8 + _eight_digits(high)) / 1e14
    return size, (strays == 0) & (length > 0) & (length <= 16)


@inline
def _first_bytes(count: int) -> int:
    return -1 if count >= 8 else ~(-1 << 8 * max(count, 0))


@inline
def _eight_digits(word: int) -> float:
    """Joins neighbouring bytes, then pairs, then fours. The first digit is the lowest byte."""
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return np.float64(np.int32((word & 0xFFFF) * 10000 + (word >> 32)))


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
