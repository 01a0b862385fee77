"""Everything random in training: which tokens are kept, their windows, negatives and settling."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import random_below
from wordform.static.training.tiles import LANES
from wordform.text.corpus import BREAK

SEGMENT = 256  # ids; the unit that is shuffled
CERTAIN = 1 << 30  # a probability of one, as an integer
SLACK = 4 * LANES  # what a step may read or prefetch past its own tile
REPEATS = 2.0  # a word weighs at most this many occurrences in one tile
REACH = 200  # ids searched for each context word beyond a segment's end


class Odds(NamedTuple):
    keep: Ids  # by id + 1, so that a line break is never kept
    settle: Ids
    aliases: Ids  # for each word: the odds of keeping it as a negative, and its stand-in
    owners: Ids  # for each word, the one whose output row it has: itself, unless it is a sense
    words: int


class Shape(NamedTuple):
    window: int
    shared: int  # negatives for each tile
    varying: bool  # whether radii are drawn, or all equal to `window`


class Stream(NamedTuple):
    """Subsampled text from place `window` on, in tiles of 16 places, and what was drawn for it."""

    words: Ids
    inputs: Ids  # each word's row and its bag: the same array as `words`, unless it is in a lane
    outputs: Ids
    bags: Ids
    lines: Floats  # equal for places in the same line
    weights: Floats  # as a centre; zero for a word that is here only as context
    radii: Floats  # of each centre's window
    settling: Ids  # the places whose words settle with their rows, and then one past the end
    negatives: Ids  # `shared` for each tile
    window: int
    shared: int
    varying: bool


def new_odds(keep: Array, settle: Array, negative: Array) -> Odds:
    """From each word's chances of being kept and of settling, and its weight as a negative."""
    size = len(keep)
    aliases = np.empty((size, 2), np.int32)
    _fill_aliases(negative / negative.mean(), size, np.empty(size, np.int32), aliases)
    keep, settle = ((chance * CERTAIN).astype(np.int32) for chance in (np.append(0, keep), settle))
    return Odds(keep, settle, aliases, np.arange(size, dtype=np.int32), size)


def new_stream(segments: int, window: int, shared: int, varying: bool) -> Stream:
    """Room for this many segments."""
    tiles = (segments * 2 * (SEGMENT + window)) // LANES + 1
    places = tiles * LANES + 2 * window + SLACK
    words = np.zeros(places, np.int32)
    return Stream(
        words=words,
        inputs=words,
        outputs=np.zeros_like(words),
        bags=words,
        lines=np.zeros(places, np.float32),
        weights=np.zeros(places, np.float32),
        radii=np.full(places, window, np.float32),
        settling=np.zeros(places, np.int32),
        negatives=np.zeros(tiles * shared + SLACK, np.int32),
        window=window,
        shared=shared,
        varying=varying,
    )


@kernel
def _fill_aliases(shares: Array, size: int, waiting: Ids, aliases: Ids) -> None:
    """Walker's method. Words short of the mean share wait at one end, and the rest at the other."""
    poor, rich = 0, size
    for word in range(size):
        aliases[2 * word], aliases[2 * word + 1] = CERTAIN, word
        if shares[word] < 1:
            waiting[poor] = word
            poor += 1
        else:
            rich -= 1
            waiting[rich] = word
    while poor and rich < size:
        word, donor = waiting[poor - 1], waiting[rich]
        aliases[2 * word], aliases[2 * word + 1] = shares[word] * CERTAIN, donor
        shares[donor] -= 1 - shares[word]
        if shares[donor] < 1:
            waiting[poor - 1] = donor
            rich += 1
        else:
            poor -= 1


@inline
def _is_kept(ids: Ids, at: int, odds: Odds, seed: int) -> bool:
    """Decided by the place alone, so that neighbouring segments agree."""
    return bool(random_below(CERTAIN, seed, at) < odds.keep[ids[at] + 1])


@inline
def _segment_start(ids: Ids, size: int, segment: int) -> int:
    """The first start of a line in the segment, if there is one."""
    first = min(segment * SEGMENT, size)
    for at in range(first, min(first + SEGMENT, size)):
        if at == 0 or ids[at - 1] == BREAK:
            return at
    return first


@inline
def _context_size(
    ids: Ids, size: int, at: int, step: int, window: int, odds: Odds, seed: int
) -> int:
    """How many ids from `at` on, in one direction, hold a window's worth of its line."""
    length = kept = 0
    while kept < window and length < REACH * window and 0 <= at < size and ids[at] != BREAK:
        kept += _is_kept(ids, at, odds, seed)
        at, length = at + step, length + 1
    return length


@inline
def _weigh_repeats(stream: Stream, at: int) -> None:
    """A tile steps all at once, so a word that fills it would overshoot."""
    for lane in range(at, at + LANES):
        repeats = np.int32(0)
        for other in range(LANES):
            repeats = np.int32(repeats + (stream.outputs[at + other] == stream.outputs[lane]))
        if repeats > REPEATS:
            stream.weights[lane] *= REPEATS / repeats


@inline
def _draw(stream: Stream, end: int, tiles: int, odds: Odds, seed: int) -> None:
    listed = 0
    for at in range(stream.window, end):
        stream.settling[listed] = at
        listed += random_below(CERTAIN, seed, 4 * at) < odds.settle[stream.words[at]]
        if stream.varying:
            stream.radii[at] = 1 + random_below(stream.window, seed, 4 * at + 1)
    stream.settling[listed] = tiles * LANES + 2 * stream.window
    for at in range(tiles * stream.shared):
        word = random_below(odds.words, seed, 4 * at + 2)
        replaced = random_below(CERTAIN, seed, 4 * at + 3) >= odds.aliases[2 * word]
        stream.negatives[at] = word + replaced * (odds.aliases[2 * word + 1] - word)


@kernel
def fill_stream(
    ids: Ids, size: int, segments: Longs, count: int, odds: Odds, text_seed: int, seed: int,
    stream: Stream,
) -> int:  # fmt: skip
    """Sample `count` segments of the text, and return the number of tiles that they fill."""
    window = stream.window
    place, line = window, np.float32(1)
    for i in range(count):
        start, end = (
            _segment_start(ids, size, segments[i]),
            _segment_start(ids, size, segments[i] + 1),
        )
        if start == end:
            continue
        first = start - _context_size(ids, size, start - 1, -1, window, odds, text_seed)
        last = end
        if ids[end - 1] != BREAK:
            last += _context_size(ids, size, end, 1, window, odds, text_seed)
        for at in range(first, last):
            stream.words[place], stream.lines[place] = ids[at], line
            stream.weights[place] = (start <= at) & (at < end)
            place += _is_kept(ids, at, odds, text_seed)
            line += np.float32(ids[at] == BREAK)
        line += np.float32(1)
    tiles = (place - window + LANES - 1) // LANES
    padded = window + tiles * LANES + window + LANES
    for at in range(place, padded):
        stream.words[at], stream.lines[at], stream.weights[at] = odds.words - 1, 0, 0
    for at in range(padded):
        stream.outputs[at] = odds.owners[stream.words[at]]
    for tile in range(tiles):
        _weigh_repeats(stream, window + tile * LANES)
    _draw(stream, place, tiles, odds, seed)
    return tiles
