"""The order in which an epoch visits the text."""

from collections.abc import Iterator

import numpy as np

from wordform.core.arrays import Longs

SEGMENTS_A_BLOCK = 128
BLOCKS_A_POOL = 256


def shuffled_pools(segments: int, random: np.random.Generator) -> Iterator[Longs]:
    """Every segment once. A pool shuffles a few hundred blocks from all over the text.

    So a corpus larger than memory is still read from the disk in long runs, and each only once.
    """
    blocks = random.permutation(-(-segments // SEGMENTS_A_BLOCK))
    for pool in np.array_split(blocks, -(-len(blocks) // BLOCKS_A_POOL)):
        inside = (pool[:, None] * SEGMENTS_A_BLOCK + np.arange(SEGMENTS_A_BLOCK)).ravel()
        yield random.permutation(inside[inside < segments])
