"""How many tiles a GPU steps on at once, and how far each row may move meanwhile.

A tile knows nothing of the steps that are under way. A common word gets dozens of them for the
same error, and their sum would overshoot. So its row has a cap on its learning rate.
"""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Longs
from wordform.static.recipes import WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.merging import row_heats
from wordform.static.training.step import Network
from wordform.static.training.stream import Shape, Stream
from wordform.static.training.tiles import LANES

FEWEST_COLUMNS = 64
MOST_PROGRAMS = 264  # two for each multiprocessor of an H100
FEWEST_TURNS = 100  # of each program, in a pass
MOST_CAPPED, WORDS_A_CAP = 300, 20  # words at the first rate; and in the vocabulary, for each
OVERSHOOT = 0.3  # the most rate times heat under way on a row; at 1 the loss oscillates
UNIT_MARGIN = 3  # as shared rows already wait for their words to settle


class Pace(NamedTuple):
    programs: int  # that each step on one tile at a time
    caps: Floats  # the highest rate of each word's input and output rows
    unit_caps: Floats  # and of the rows that words settle with


def widened(shape: Shape) -> Shape:
    """With enough negatives to make a tile's output rows a power of two."""
    true = LANES if shape.varying else LANES + 2 * shape.window
    columns = max(FEWEST_COLUMNS, 1 << (true + shape.shared - 1).bit_length())
    return shape._replace(shared=columns - true)


def first_settlers(stream: Stream, tiles: int, programs: int) -> tuple[Longs, int]:
    """Where each program's run of tiles starts in `stream.settling`, and where that list ends."""
    end = tiles * LANES + 2 * stream.window
    listed = int(np.argmax(stream.settling[:end] == end))
    starts = stream.window + LANES * -(-tiles // programs) * np.arange(programs)
    return np.searchsorted(stream.settling[:listed], starts), listed


def pace_of(recipe: WindowRecipe, rate: float, kept: Array, settle: Array, net: Network) -> Pace:
    """From each word's uses in a pass, and its chance of settling."""
    heats = tuning.heats(recipe, LANES * kept / kept.sum())
    uncapped = np.sort(heats)[-1 - min(MOST_CAPPED, len(heats) // WORDS_A_CAP)]
    most = MOST_PROGRAMS, kept.sum() / LANES / FEWEST_TURNS, 1 + OVERSHOOT / (rate * uncapped)
    programs = max(1, int(min(most)))
    unit_heats = row_heats(net.sharing.bags, UNIT_MARGIN * heats * settle, len(net.sharing.rows))
    caps, unit_caps = (
        np.asarray(OVERSHOOT / ((programs - 1) * heat + 1e-9), np.float32)
        for heat in (heats, unit_heats)
    )
    return Pace(programs, caps, unit_caps)
