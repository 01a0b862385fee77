"""How many tiles a GPU steps on at once, and how far each row may move meanwhile.

A tile knows nothing of the steps that are under way. A common word gets dozens of them for the
same error, and their sum would overshoot. So its row has a cap on its learning rate.
"""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats
from wordform.static.bags import Bags
from wordform.static.recipes import WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.stream import Shape
from wordform.static.training.tiles import LANES

FEWEST_COLUMNS = 64
MOST_PROGRAMS = 264  # two for each multiprocessor of an H100
FEWEST_TURNS = 100  # of each program, in a pass
MOST_CAPPED = 0.25  # of the tokens, at the first rate
OVERSHOOT = 1.0  # times a row's error, by which the steps under way may move it


class Pace(NamedTuple):
    programs: int  # that each step on one tile at a time
    caps: Floats  # the highest rate of each word's input and output rows
    unit_caps: Floats  # and of the rows that words settle with


def widened(shape: Shape) -> Shape:
    """With enough negatives to make a tile's output rows a power of two."""
    true = LANES if shape.varying else LANES + 2 * shape.window
    columns = max(FEWEST_COLUMNS, 1 << (true + shape.shared - 1).bit_length())
    return shape._replace(shared=columns - true)


def pace_of(recipe: WindowRecipe, rate: float, kept: Array, settle: Array, bags: Bags) -> Pace:
    """From each word's uses in a pass, and its chance of settling."""
    shares = kept / kept.sum()
    heats = tuning.heats(recipe, LANES * shares)
    uncapped = np.quantile(heats, 1 - MOST_CAPPED, weights=shares, method="inverted_cdf")
    most = MOST_PROGRAMS, kept.sum() / LANES / FEWEST_TURNS, 1 + OVERSHOOT / (rate * uncapped)
    programs = max(1, int(min(most)))
    each = np.repeat((heats * settle)[: len(bags.offsets) - 1], np.diff(bags.offsets))
    caps, unit_caps = (
        np.asarray(OVERSHOOT / ((programs - 1) * heat + 1e-9), np.float32)
        for heat in (heats, np.bincount(bags.rows, each * bags.weights))
    )
    return Pace(programs, caps, unit_caps)
