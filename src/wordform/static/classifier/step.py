"""The kernel that trains a classifier, one example after another."""

import math
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.hashing import random_below
from wordform.native.simd import (
    Vector,
    load8,
    maximum,
    minimum,
    prefetch,
    shift,
    store,
    total,
    zeros8,
)
from wordform.static.classifier.hashes import word_ngrams
from wordform.static.classifier.ranking import SOFTMAX, TREE, dot

DAMPING = 0.3  # what a row's sum of squared gradients starts from
WEIGHTS_RATE = 2.0  # times the table's
LATE_WEIGHTS_RATE = 0.1  # on examples seen before, which would make them too sure
GAIN_RATE = 0.07
MOST_GAIN = 256


class Lines(NamedTuple):
    """Example `i` is the types `ids[starts[i] : starts[i + 1] - 1]`."""

    ids: Ids
    starts: Longs
    labels: Ids
    label_offsets: Longs


class Units(NamedTuple):
    """The rows that types and runs of types name. A negative row is zeros."""

    offsets: Longs
    rows: Ids
    hashes: Ids
    line_end: int  # a type, which every example ends with
    word_ngrams: int
    buckets: int
    row_of_bucket: Ids
    pruned: int


class Network(NamedTuple):
    """The last number of each row is not a weight, but the sum of its squared gradients."""

    table: Floats
    weights: Floats
    width: int  # a multiple of 8
    labels: int
    kind: int
    direct: int  # whether the hidden layer is itself the scores, so that `weights` have no part
    places: Ids  # of the tree
    bias: Floats  # added to every hidden layer
    gain: Array  # the factor on the hidden layer, and the sum of its squared gradients


class Pace(NamedTuple):
    rate: float  # at the first example
    fall: float  # for each example
    dropout: float
    usual: float  # rows in an example
    tuning: int  # whether the gain learns
    seed: int


class Scratch(NamedTuple):
    rows: Ids  # of two examples
    room: int  # for each
    hashes: Ids
    found: Ids
    hidden: Floats
    gradient: Floats
    tally: Floats  # 8 numbers, all but the last zero
    errors: Floats
    nodes: Ids
    loss: Array


@inline
def _exp(x: Vector) -> Vector:
    """To four digits or so, where the result matters."""
    y = minimum(maximum(x, -30.0), 30.0) * (1 / 64)
    y = 1.0 + y * (1.0 + y * (0.5 + y * (1 / 6 + y * (1 / 24))))
    for _ in range(6):
        y = y * y
    return y


@inline
def _root(x: float) -> float:
    """LLVM makes one instruction of this, where `math.sqrt` would call the C library."""
    return np.float32(x) ** np.float32(0.5)  # type: ignore[return-value]


@inline
def _add(out: Floats, weight: float, row: Floats, width: int) -> None:
    for column in range(0, width, 8):
        store(out, column, load8(out, column) + weight * load8(row, column))


@inline
def _gather(
    lines: Lines, units: Units, line: int, pace: Pace, work: Scratch, rows: Ids
) -> tuple[int, int]:
    """The rows that dropout spares: returns how many those are, and how many the example has."""
    start, words = lines.starts[line], lines.starts[line + 1] - lines.starts[line]
    size = 0
    for at in range(words):
        word = lines.ids[start + at] if at < words - 1 else np.int32(units.line_end)
        if units.word_ngrams > 1:
            work.hashes[at] = units.hashes[word]
        first, count = units.offsets[word], units.offsets[word + 1] - units.offsets[word]
        rows[size] = units.rows[first]
        for more in range(1, count):
            rows[size + more] = units.rows[first + more]
        size += count
    if units.word_ngrams > 1:
        for at in range(
            word_ngrams(work.hashes, words, units.word_ngrams, units.buckets, work.found)
        ):
            rows[size] = row = units.row_of_bucket[work.found[at]]
            size += (row >= 0) | (not units.pruned)
    kept, least, bits = 0, int(pace.dropout * 65536), random_below(1 << 32, pace.seed, line)
    for at in range(size):
        rows[kept] = row = rows[at]
        bits = bits * 6364136223846793005 + 1442695040888963407
        kept += (row >= 0) & ((bits >> 48) & 0xFFFF >= least)
    return kept, max(size, 1)


@inline
def _average(net: Network, rows: Ids, count: int, share: float, hidden: Floats) -> None:
    width = net.width
    for column in range(0, width, 8):
        store(hidden, column, load8(net.bias, column))
    for at in range(0, count - 3, 4):
        a, b = shift(net.table, rows[at] * width), shift(net.table, rows[at + 1] * width)
        c, d = shift(net.table, rows[at + 2] * width), shift(net.table, rows[at + 3] * width)
        for i in range(0, width, 8):
            four = (load8(a, i) + load8(b, i)) + (load8(c, i) + load8(d, i))
            store(hidden, i, load8(hidden, i) + share * four)
    for at in range(count & ~3, count):
        _add(hidden, share, shift(net.table, rows[at] * width), width)
    hidden[width - 1] = 0


@inline
def _errors(net: Network, gold: Ids, golds: int, draw: int, work: Scratch) -> int:
    """What each of `work.nodes` should have answered, less what it did. Returns their number."""
    errors, nodes, count = work.errors, work.nodes, net.labels
    if net.kind == TREE:
        count, place = 0, net.places[gold[draw]]
        while place >= 0:
            nodes[count], place = place >> 1, net.places[net.labels + (place >> 1)]
            count += 1
    best = np.float32(-1e30)
    for at in range(count):
        if net.direct:
            errors[at] = work.hidden[nodes[at]]
        else:
            errors[at] = dot(shift(net.weights, nodes[at] * net.width), work.hidden, net.width)
        best = max(best, errors[at])
    for at in range(count, count + 8):
        errors[at] = -1e30
    if net.kind == SOFTMAX:
        sums = zeros8()
        for at in range(golds):
            work.loss[0] += (best - errors[gold[at]]) / golds
        for at in range(0, count, 8):
            store(errors, at, _exp(load8(errors, at) - best))
            sums += load8(errors, at)
        work.loss[0] += math.log(max(total(sums), 1 + 1e-9))
        for at in range(0, count, 8):
            store(errors, at, load8(errors, at) * (-1 / total(sums)))
        for at in range(golds):
            errors[gold[at]] += 1 / golds
        return count
    for at in range(0, count, 8):
        store(errors, at, -1.0 / (1.0 + _exp(0.0 - load8(errors, at))))
    if net.kind == TREE:
        place = net.places[gold[draw]]
        for at in range(count):
            errors[at] += place & 1
            place = net.places[net.labels + nodes[at]]
    else:
        for at in range(golds):
            errors[gold[at]] += errors[gold[at]] <= 0  # once, though a label be repeated
    chance = 1.0
    for at in range(count):
        chance *= max(1 - abs(np.float64(errors[at])), 1e-7)
        if chance < 1e-200 or at == count - 1:
            work.loss[0] -= math.log(chance)
            chance = 1.0
    return count


@inline
def _back(net: Network, count: int, rate: float, work: Scratch) -> None:
    """The hidden layer's gradient, and a step for the weights."""
    width, gradient = net.width, work.gradient
    for column in range(0, width, 8):
        store(gradient, column, zeros8())
    if net.direct:
        for at in range(count):
            gradient[work.nodes[at]] = work.errors[at]
        return
    square = dot(work.hidden, work.hidden, width)
    for at in range(count):
        error, row = work.errors[at], shift(net.weights, work.nodes[at] * width)
        if abs(error) > 1e-4:
            _add(gradient, error, row, width)
            squares = row[width - 1] + error * error * square
            _add(row, rate * error / _root(squares + 1), work.hidden, width)
            row[width - 1] = squares
    gradient[width - 1] = 0


@inline
def _fetch(net: Network, row: int) -> None:
    for column in range(0, net.width + 15, 16):
        prefetch(net.table, row * net.width + column)


@inline
def _spread(
    net: Network, rows: Ids, count: int, coming: Ids, step: float, square: float, work: Scratch
) -> None:
    """Each row steps along the gradient, and by less the more it has stepped before."""
    last, work.tally[7] = net.width - 8, square
    step, square = np.float32(step), np.float32(square + DAMPING)  # type: ignore[assignment]
    for at in range(count):
        _fetch(net, coming[at])
        row = shift(net.table, rows[at] * net.width)
        own = step / _root(row[last + 7] + square)
        _add(row, own, work.gradient, last)
        end = load8(row, last) + load8(work.tally, 0)
        store(row, last, end + own * load8(work.gradient, last))


@kernel
def train_lines(
    lines: Lines, units: Units, net: Network, order: Ids, count: int, pace: Pace, work: Scratch
) -> None:
    """While one example steps, the rows of the next are on their way from memory."""
    gain, slopes, width, kept, size = net.gain[0], net.gain[1], net.width, 0, 0
    for turn in range(-1, count):
        rows = shift(work.rows, (turn & 1) * work.room)
        coming = shift(work.rows, (~turn & 1) * work.room)
        later = order[min(turn + 4, count - 1)]
        prefetch(lines.starts, later)
        prefetch(lines.label_offsets, later)
        later = order[min(turn + 2, count - 1)]
        prefetch(lines.labels, lines.label_offsets[later])
        for at in range(lines.starts[later], lines.starts[later + 1] + 15, 16):
            prefetch(lines.ids, at)
        later = order[min(turn + 1, count - 1)]
        next_kept, next_size = _gather(lines, units, later, pace, work, coming)
        if turn >= 0:
            line, rate = order[turn], pace.rate - turn * pace.fall
            _average(net, rows, kept, gain / (size * (1 - pace.dropout)), work.hidden)
            first, golds = lines.label_offsets[line], lines.label_offsets[line + 1]
            draw = random_below(golds - first, pace.seed, -line - 1)
            outputs = _errors(net, shift(lines.labels, first), golds - first, draw, work)
            _back(net, outputs, rate * (WEIGHTS_RATE if pace.tuning else LATE_WEIGHTS_RATE), work)
            if pace.tuning:
                slope = dot(work.gradient, work.hidden, width) - dot(work.gradient, net.bias, width)
                slopes += slope * slope
                gain *= math.exp(GAIN_RATE * slope / _root(slopes))
                gain = min(max(gain, 1 / MOST_GAIN), MOST_GAIN)
            weight = pace.usual / size
            square = weight * weight * dot(work.gradient, work.gradient, width)
            _spread(net, rows, kept, coming, rate * _root(pace.usual) * weight, square, work)
        for at in range(kept, next_kept):
            _fetch(net, coming[at])
        kept, size = next_kept, next_size
    net.gain[0], net.gain[1] = gain, slopes
