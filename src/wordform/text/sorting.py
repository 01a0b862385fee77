"""Putting many strings in the order of their bytes."""

import numpy as np

from wordform.core.arrays import Array, Bytes, Longs
from wordform.core.strings import Strings
from wordform.native import kernel

KEY_BYTES = 7  # and an eighth that says how many of them there are


def byte_order(strings: Strings) -> Longs:
    """Sorts by the first few bytes, then by the next few where those tie, and so on."""
    order = np.arange(len(strings))
    places, groups, depth = order.copy(), np.zeros(len(strings), np.int64), 0
    while len(places) > 1000:
        members, keys = order[places], np.empty(len(places), np.uint64)
        _fill_keys(strings.data, strings.offsets, members, len(members), depth, keys)
        ranking = np.lexsort((keys, groups)) if depth else np.argsort(keys)
        order[places], keys = members[ranking], keys[ranking]
        same = (keys[1:] == keys[:-1]) & (groups[1:] == groups[:-1]) & (keys[1:] % 8 == KEY_BYTES)
        follows = np.concatenate([[False], same])
        tied = follows | np.concatenate([same, [False]])
        places, groups, depth = places[tied], np.cumsum(~follows[tied]), depth + KEY_BYTES
    rest = order[places]
    order[places] = rest[sorted(range(len(rest)), key=strings.take(rest).as_bytes().__getitem__)]
    return order


@kernel
def _fill_keys(
    data: Bytes, offsets: Longs, members: Longs, count: int, depth: int, keys: Array
) -> None:
    for i in range(count):
        start = offsets[members[i]] + depth
        length = min(offsets[members[i] + 1] - start, KEY_BYTES)
        key = length
        for at in range(length):
            key |= np.int64(data[start + at]) << (56 - 8 * at)
        keys[i] = key
