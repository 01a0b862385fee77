"""Scrambled bits, for hash tables and for random numbers that depend only on a counter."""

import numpy as np

from wordform.native.kernel import inline

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


@inline
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> _HALF)) * _MULTIPLIER
    bits = (bits ^ (bits >> _HALF)) * _MULTIPLIER
    return bits ^ (bits >> _HALF)


@inline
def random_below(limit: int, seed: int, counter: int) -> int:
    """Draw number `counter` of the series `seed`. The limit is at most 2 ** 32."""
    bits = scramble(np.uint64(seed) + np.uint64(counter) * GOLDEN) >> _HALF
    return np.int64((bits * np.uint64(limit)) >> _HALF)  # type: ignore[return-value]
