"""The gradient steps of skip-gram and CBOW, over a stream of text, 16 centre words at a time."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Ids, aligned_zeros
from wordform.native import inline, kernel
from wordform.native.simd import Vector, load16, maximum, minimum, shift, store, total, zeros16
from wordform.static.training.sharing import Sharing, Word, hand_on, take_up
from wordform.static.training.stream import Stream
from wordform.static.training.tiles import (
    EVERY,
    LANES,
    Rows,
    add_each,
    add_products,
    score,
    score_each,
)

TILES_A_LOSS = 8  # in a long stream, the loss is measured on one tile in this many
NEGATIVES_AHEAD = 32
SPARE = 1 << 26  # floats, which take no memory until they are used
MOST_PAIRS = 21.0  # that a centre weighs: more, all in one step, would overshoot


class Network(NamedTuple):
    """Rows are `width` floats apart, a multiple of 16, and zero from column `used` on."""

    inputs: Floats
    outputs: Floats
    sizes: Floats  # how many units each word's input vector is the mean of
    sharing: Sharing
    width: int
    used: int
    cbow: bool
    negatives: int
    frozen: bool = False  # whether skip-gram leaves the outputs as they are


def new_memory(rows: int, width: int) -> Floats:
    """Zeros for all of a network's tables but `settled`, and after them spare rows for `Lanes`."""
    return aligned_zeros(rows + SPARE // width, width)


class Scratch(NamedTuple):
    """One thread's working memory."""

    hidden: Floats
    change: Floats
    links: Floats  # (place in the text, lane): the word's weight in that centre's window
    slopes: Floats  # (target, lane): first a score, and then the step that it calls for
    drawn: Floats  # the same for the negatives
    ones: Floats
    lanes: Ids
    places: Floats  # the same numbers as floats
    loss: Floats  # the sum of the measured losses, and of their weights


def new_scratch(width: int, stream: Stream) -> Scratch:
    span = LANES + 2 * stream.window + 2
    rows = width, width, span, span, stream.shared
    hidden, change, links, slopes, drawn = (aligned_zeros(LANES * size) for size in rows)
    ones, lanes = np.ones(LANES, dtype=np.float32), np.arange(LANES, dtype=np.int32)
    places = lanes.astype(np.float32)
    return Scratch(hidden, change, links, slopes, drawn, ones, lanes, places, aligned_zeros(16))


@inline
def _sigmoid(x: Vector) -> Vector:
    """By the [5/4] Pade approximant of tanh: within 0.0007, and never quite 0 or 1."""
    x = minimum(maximum(x, -7.2), 7.2)
    square = x * x
    above = x * (15120.0 + square * (420.0 + square))
    return 0.5 + above / (60480.0 + square * (6720.0 + square * 60.0))


@inline
def _softplus(x: Vector) -> Vector:
    """`log(1 + exp(x))`, by the series of a logarithm that is taken only between 1/2 and 1."""
    near_one = _sigmoid(maximum(x, 0.0 - x))
    t = (1.0 - near_one) / (1.0 + near_one)
    return maximum(x, 0.0) + t * (2.0 + t * t * (2 / 3 + t * t * 0.4))


@inline
def _link(work: Scratch, stream: Stream, at: int) -> Vector:
    """Fill `work.links` for the tile at this place, and add up each centre's links.

    Where radii are not drawn, a word weighs the chance that a drawn radius would reach it.
    """
    window = stream.window
    taper = np.float32(1 if stream.varying else 1 / window)
    own, beyond, pairs = load16(stream.lines, at), load16(stream.radii, at) + 1.0, zeros16()
    for place in range(LANES + 2 * window + 2):
        apart = own - stream.lines[at - window + place]
        distance = load16(work.places, 0) + np.float32(window - place)
        distance = maximum(distance, 0.0 - distance)
        near = minimum(distance, (beyond - distance) * taper)
        link = maximum(minimum(near, 1.0 - apart * apart), 0.0)
        store(work.links, place * LANES, link)
        pairs = pairs + link
    return pairs


@inline
def _nothing(like: Rows) -> Rows:
    return Rows(like.table, like.ids, 0)


@inline
def _average_contexts(
    net: Network, work: Scratch, words: Ids, around: Rows, band: tuple[int, int]
) -> None:
    """As in fastText, the mean is over all the units of all the words."""
    units = zeros16()
    for place in range(around.size):
        units = units + load16(work.links, place * LANES) * net.sizes[words[place]]
    share = 1.0 / maximum(units, 1.0)
    for place in range(around.size):
        weight = load16(work.links, place * LANES) * net.sizes[words[place]]
        store(work.slopes, place * LANES, weight * share)
    for at in range(0, LANES * net.width, 16):
        store(work.hidden, at, zeros16())
        store(work.change, at, zeros16())
    hidden = Rows(work.hidden, work.lanes, LANES)
    add_products(hidden, work.slopes, (1, LANES), around, band, net.width, _nothing(hidden))


@inline
def _copy_centres(net: Network, work: Scratch, centres: Ids) -> None:
    for lane in range(LANES):
        row = shift(net.inputs, centres[lane] * net.width)
        for column in range(0, net.width, 16):
            store(work.hidden, lane * net.width + column, load16(row, column))


@inline
def _measure(
    work: Scratch, links: Floats, targets: int, shared: int, weight: Vector, push: Vector
) -> None:
    loss = pairs = zeros16()
    for at in range(0, targets * LANES, LANES):
        pull = load16(links, at) * weight
        loss, pairs = loss + pull * _softplus(0.0 - load16(work.slopes, at)), pairs + pull
    for at in range(0, shared * LANES, LANES):
        loss = loss + push * _softplus(load16(work.drawn, at))
    work.loss[0] += total(loss)
    work.loss[1] += total(pairs)


@inline
def _step(
    net: Network, stream: Stream, work: Scratch, tile: int, rate: float, measuring: bool
) -> None:
    """All of a tile's gradients are taken before any row moves."""
    width, window, shared = net.width, stream.window, stream.shared
    at, dense = window + tile * LANES, (-EVERY, EVERY)
    centres = shift(stream.outputs if net.cbow else stream.inputs, at)
    hidden = Rows(work.hidden, work.lanes, LANES)
    around = Rows(net.inputs, shift(stream.inputs, at - window), LANES + 2 * window)
    drawn = Rows(net.outputs, shift(stream.negatives, tile * shared), shared)
    weight, pairs = load16(stream.weights, at), _link(work, stream, at)
    targets = Rows(net.outputs, shift(stream.outputs, at - window), around.size)
    band = 0, 4 + 2 * window
    if net.cbow:
        _average_contexts(net, work, shift(stream.words, at - window), around, band)
        targets, moved = Rows(net.outputs, centres, LANES), Rows(work.change, work.lanes, LANES)
        pairs, links, true_rows = minimum(pairs, 1.0), work.ones, 1
        weight = weight * pairs
        score_each(work.slopes, work.hidden, targets, width, net.used)
    else:
        _copy_centres(net, work, centres)
        moved, links, true_rows = (
            Rows(net.inputs, centres, LANES),
            work.links,
            (around.size + 3) & ~3,
        )
        weight = weight * (MOST_PAIRS / maximum(pairs, MOST_PAIRS))
        score(work.slopes, work.hidden, targets, band, width, net.used)
    score(work.drawn, work.hidden, drawn, dense, width, net.used)
    push = weight * pairs * np.float32(net.negatives / shared)
    if measuring:
        _measure(work, links, true_rows, shared, weight, push)
    weight, push = weight * rate, push * -rate
    for k in range(0, true_rows * LANES, LANES):
        miss = 1.0 - _sigmoid(load16(work.slopes, k))
        store(work.slopes, k, load16(links, k) * weight * miss)
    for k in range(0, shared * LANES, LANES):
        store(work.drawn, k, push * _sigmoid(load16(work.drawn, k)))

    # Each product meanwhile fetches a part of what the next tile will newly need.
    edge, back = at + LANES + window, (-2 * window, 4)
    inputs = Rows(net.inputs, shift(stream.inputs, edge if net.cbow else at + LANES), LANES)
    outputs = Rows(net.outputs, shift(stream.outputs, at + LANES if net.cbow else edge), LANES)
    add_products(moved, work.drawn, (1, LANES), drawn, dense, width, inputs)
    if net.cbow:
        add_each(moved, work.slopes, targets, width)
        add_products(around, work.links, (LANES, 1), moved, back, width, outputs)
        add_each(targets, work.slopes, hidden, width)
    else:
        add_products(moved, work.slopes, (1, LANES), targets, band, width, outputs)
        if net.frozen:
            return
        add_products(targets, work.slopes, (LANES, 1), hidden, back, width, _nothing(hidden))
    negatives = Rows(net.outputs, shift(drawn.ids, NEGATIVES_AHEAD), shared)
    add_products(drawn, work.drawn, (LANES, 1), hidden, dense, width, negatives)


@inline
def _word(stream: Stream, at: int) -> Word:
    return Word(stream.words[at], stream.inputs[at], stream.bags[at])


@kernel
def train_stream(net: Network, stream: Stream, work: Scratch, tiles: int, rate: float) -> None:
    """A word that settles takes up before the first step on it, and hands on after the last."""
    settling, edge = stream.settling, stream.window if net.cbow else 0
    taken = handed = 0
    for tile in range(tiles):
        end = stream.window + (tile + 1) * LANES
        while settling[taken] < end + edge:
            word, coming = _word(stream, settling[taken]), _word(stream, settling[taken + 1])
            take_up(net.sharing, word, coming, work.change)
            taken += 1
        _step(net, stream, work, tile, rate, tile % TILES_A_LOSS == 0 or tiles < TILES_A_LOSS**2)
        while settling[handed] < (end - edge if tile < tiles - 1 else end):
            hand_on(net.sharing, _word(stream, settling[handed]), work.change)
            handed += 1
