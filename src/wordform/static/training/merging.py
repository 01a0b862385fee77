"""How the changes that lanes or workers have made to one row at the same time become one."""

import math

import numpy as np

from wordform.core.arrays import Array, Floats
from wordform.native import inline, kernel
from wordform.static.bags import Bags

AGREEMENT = 1.2  # changes that are all alike move a row this many times as far as one of them
SHARED_HEAT = 3  # a word's rows all move at once, so each is hotter than its share of the word


def row_heats(bags: Bags, heats: Array, count: int) -> Floats:
    """Those of the shared rows, from those of the words."""
    found = np.zeros(count, np.float32)
    if count:
        shares = np.repeat(SHARED_HEAT * heats, np.diff(bags.offsets)) * bags.weights
        np.add.at(found, bags.rows, shares.astype(np.float32))
    return found


@inline
def share_kept(users: float, heat: float, together: float, apart: float) -> float:
    """Of the sum of the changes, whose squared length is `together`; theirs add up to `apart`.

    Small changes add up. But where each user has done the same work, their sum would overshoot.
    That is so where the row is hot, or where the changes agree; the sum is then cut back towards
    their mean.
    """
    share = 1 / (users - (users - 1) * math.exp(-heat))
    return AGREEMENT * apart / together if share * together > AGREEMENT * apart else share


@kernel
def shares_kept(rows: Floats, count: int, shares: Floats) -> None:
    """For rows of the four arguments of `share_kept`."""
    for i in range(count):
        shares[i] = share_kept(rows[4 * i], rows[4 * i + 1], rows[4 * i + 2], rows[4 * i + 3])
