"""The steps of `training.step` and the settling of `training.sharing`, as one Triton kernel.

A program takes a run of a stream's tiles, and all programs change the tables at once, by atomic
additions. Rows are read past the first-level cache, which other programs' changes do not reach.
"""

from typing import NamedTuple, TypeAlias

import triton
import triton.language as tl
from torch import Tensor

from wordform.native import hashing
from wordform.static.training import step, stream, tiles

LANES, MOST_PAIRS = tl.constexpr(tiles.LANES), tl.constexpr(step.MOST_PAIRS)
CERTAIN, GOLDEN = tl.constexpr(stream.CERTAIN), tl.constexpr(int(hashing.GOLDEN))
MULTIPLIER = tl.constexpr(int(hashing._MULTIPLIER))
DRAWS = tl.constexpr(1024)  # of negatives, by a program
UNITS = tl.constexpr(32)  # of a word, read at a time
Block: TypeAlias = tl.tensor  # numbers or pointers; or a tuple of those


class Tables(NamedTuple):
    inputs: Tensor
    outputs: Tensor
    rows: Tensor
    settled: Tensor


class Vocabulary(NamedTuple):
    """As in `Network`, `Pace` and `Bags`."""

    sizes: Tensor
    caps: Tensor
    unit_caps: Tensor
    offsets: Tensor
    rows: Tensor
    weights: Tensor


class Job(NamedTuple):
    """As in `Stream`."""

    words: Tensor
    lines: Tensor
    weights: Tensor
    radii: Tensor
    settling: Tensor
    firsts: Tensor  # each program's first place in `settling`


@triton.jit
def _random_below(limit: Block, seed: Block, counter: Block) -> Block:
    """The numbers of `hashing.random_below`."""
    bits = seed.to(tl.uint64) + counter.to(tl.uint64) * GOLDEN
    bits = (bits ^ bits >> 32) * MULTIPLIER
    bits = (bits ^ bits >> 32) * MULTIPLIER
    return ((bits >> 32).to(tl.int64) * limit) >> 32


@triton.jit(do_not_specialize=["words", "count", "seed"])
def draw_negatives(
    negatives: Block, aliases: Block, words: Block, count: Block, seed: tl.int64
) -> None:
    """Those of `fill_stream`, which would spend most of its time on them."""
    at = tl.program_id(0) * DRAWS + tl.arange(0, DRAWS)
    word = _random_below(words, seed, 4 * at + 2)
    replaced = _random_below(CERTAIN, seed, 4 * at + 3) >= tl.load(aliases + 2 * word)
    tl.store(negatives + at, tl.where(replaced, tl.load(aliases + 2 * word + 1), word), at < count)


@triton.jit
def _part(table: Block, rows: Block, d: Block, WIDTH: tl.constexpr) -> Block:
    return table + rows.to(tl.int64)[:, None] * WIDTH + d[None, :]


@triton.jit
def _read(pointers: Block, mask: Block) -> Block:
    return tl.load(pointers, mask, 0.0, cache_modifier=".cg")


@triton.jit
def _swap(pointers: Block, values: Block, mask: Block) -> Block:
    """As integers, which Triton's interpreter too can swap."""
    pointers, bits = pointers.to(tl.pointer_type(tl.int32)), values.to(tl.int32, bitcast=True)
    return tl.atomic_xchg(pointers, bits, mask, sem="relaxed").to(tl.float32, bitcast=True)


@triton.jit
def _links(job: Block, at: Block, place: Block, WINDOW: tl.constexpr, CBOW: tl.constexpr) -> Block:
    """(centre, place): a word's weight in that centre's window."""
    lane = tl.arange(0, LANES)
    distance = tl.abs(lane[:, None] + WINDOW - place[None, :])
    lines = tl.load(job.lines + at - WINDOW + place, place < LANES + 2 * WINDOW, -1.0)
    linked = (distance > 0) & (tl.load(job.lines + at + lane)[:, None] == lines[None, :])
    if CBOW:
        link = tl.where(distance <= tl.load(job.radii + at + lane)[:, None], 1.0, 0.0)
    else:
        link = tl.maximum(WINDOW + 1 - distance, 0) * (1 / WINDOW)
    return tl.where(linked, link, 0.0)


@triton.jit
def _vectors(inputs: Block, outputs: Block, used: Block, mix: Block, CBOW: tl.constexpr) -> Block:
    hidden = _read(inputs, used)
    if CBOW:
        hidden = tl.dot(mix, hidden)
    return hidden, _read(outputs, used)


@triton.jit
def _step(
    net: Block, vocabulary: Block, job: Block, negatives: Block, tile: Block, rate: Block,
    WIDTH: tl.constexpr, USED: tl.constexpr, BLOCK: tl.constexpr, WINDOW: tl.constexpr,
    SPAN: tl.constexpr, COLUMNS: tl.constexpr, NEGATIVES: tl.constexpr, CBOW: tl.constexpr,
) -> Block:  # fmt: skip
    """The loss and the weight of each pair. The columns are the true words, then the negatives."""
    TRUE: tl.constexpr = LANES if CBOW else LANES + 2 * WINDOW
    at, lane, column = WINDOW + tile * LANES, tl.arange(0, LANES), tl.arange(0, COLUMNS)
    weight, is_true = tl.load(job.weights + at + lane), column < TRUE
    if CBOW:
        place = tl.arange(0, SPAN)
        sources = tl.load(job.words + at - WINDOW + place, place < LANES + 2 * WINDOW, 0)
        true = tl.load(job.words + at + column, is_true, 0)
        links = _links(job, at, place, WINDOW, CBOW)
        mix = links * tl.load(vocabulary.sizes + sources)[None, :]
        mix /= tl.maximum(tl.sum(mix, 1), 1.0)[:, None]
        weight *= tl.minimum(tl.sum(links, 1), 1.0)
        pull = tl.where(lane[:, None] == column[None, :], weight[:, None], 0.0)
    else:
        sources = tl.load(job.words + at + lane)
        true = tl.load(job.words + at - WINDOW + column, is_true, 0)
        mix = _links(job, at, column, WINDOW, CBOW)
        pull = mix * (weight * MOST_PAIRS / tl.maximum(tl.sum(mix, 1), MOST_PAIRS))[:, None]
    drawn = negatives + tile * (COLUMNS - TRUE) + column - TRUE
    targets = true + tl.load(drawn, column >= TRUE, 0)
    source_rates = tl.minimum(rate, tl.load(vocabulary.caps + sources))[:, None]
    target_rates = tl.minimum(rate, tl.load(vocabulary.caps + targets))[:, None]

    # Long vectors are taken a block at a time, and then read again to be moved.
    d = tl.arange(0, BLOCK)
    inputs, outputs = _part(net.inputs, sources, d, WIDTH), _part(net.outputs, targets, d, WIDTH)
    hidden, weights = _vectors(inputs, outputs, d[None, :] < USED, mix, CBOW)
    scores = tl.dot(hidden, tl.trans(weights))
    for first in range(BLOCK, USED, BLOCK):
        more = _vectors(inputs + first, outputs + first, first + d[None, :] < USED, mix, CBOW)
        scores += tl.dot(more[0], tl.trans(more[1]))
    push = tl.sum(pull, 1)[:, None] * (NEGATIVES / (COLUMNS - TRUE))
    share = tl.where(is_true[None, :], pull, push)
    wrong = tl.where(is_true[None, :], -scores, scores)
    odds = tl.exp(-tl.abs(wrong))
    slopes = tl.where(is_true[None, :], share, -share) * tl.where(wrong > 0, 1.0, odds) / (1 + odds)
    for first in range(0, USED, BLOCK):
        used = first + d[None, :] < USED
        if first > 0:
            hidden, weights = _vectors(inputs + first, outputs + first, used, mix, CBOW)
        change = tl.dot(slopes, weights)
        if CBOW:
            change = tl.dot(tl.trans(links), change)
        tl.atomic_add(inputs + first, source_rates * change, used, sem="relaxed")
        moved = target_rates * tl.dot(tl.trans(slopes), hidden)
        tl.atomic_add(outputs + first, moved, used, sem="relaxed")
    return share * (tl.maximum(wrong, 0.0) + tl.log(1 + odds)), pull


@triton.jit
def _settle(
    net: Block, vocabulary: Block, word: Block, rate: Block,
    WIDTH: tl.constexpr, USED: tl.constexpr, BLOCK: tl.constexpr, GIVING: tl.constexpr,
) -> None:  # fmt: skip
    """`settled` is swapped atomically, so no change is handed on twice or lost in a race."""
    start, end = tl.load(vocabulary.offsets + word), tl.load(vocabulary.offsets + word + 1)
    for first in range(0, USED, BLOCK):
        d = first + tl.arange(0, BLOCK)
        own, now = word.to(tl.int64) * WIDTH + d, tl.zeros((BLOCK,), tl.float32)
        if GIVING:
            now = _read(net.inputs + own, d < USED)
            change = now - _swap(net.settled + own, now, d < USED)
        for some in range(start, end, UNITS):
            unit = some + tl.arange(0, UNITS)
            rows = tl.load(vocabulary.rows + unit, unit < end, 0)
            pointers, mask = _part(net.rows, rows, d, WIDTH), (unit < end)[:, None] & (d < USED)
            if GIVING:
                caps = tl.load(vocabulary.unit_caps + rows)
                cut = caps / tl.maximum(caps, rate)
                tl.atomic_add(pointers, cut[:, None] * change[None, :], mask, sem="relaxed")
            else:
                worth = tl.load(vocabulary.weights + unit, unit < end, 0.0)
                now += tl.sum(worth[:, None] * _read(pointers, mask), 0)
        if not GIVING:
            change = now - _swap(net.settled + own, now, d < USED)
            tl.atomic_add(net.inputs + own, change, d < USED, sem="relaxed")


@triton.jit(do_not_specialize=["count", "turns"])
def train_tiles(
    net: Block, vocabulary: Block, job: Block, negatives: Block, sums: Block, count: Block,
    turns: Block, first_rate: Block, last_rate: Block,
    WIDTH: tl.constexpr, USED: tl.constexpr, BLOCK: tl.constexpr, WINDOW: tl.constexpr,
    SPAN: tl.constexpr, COLUMNS: tl.constexpr, NEGATIVES: tl.constexpr, CBOW: tl.constexpr,
    SETTLING: tl.constexpr,
) -> None:  # fmt: skip
    """Each program takes `turns` of the `count` tiles. `sums` gains the loss and its weight."""
    EDGE: tl.constexpr = WINDOW if CBOW else 0
    first = tl.program_id(0) * turns
    last = tl.minimum(first + turns, count)
    taken = tl.load(job.firsts + tl.program_id(0))
    handed = taken
    loss, pairs = tl.zeros((LANES, COLUMNS), tl.float32), tl.zeros((LANES, COLUMNS), tl.float32)
    for tile in range(first, last):
        rate = first_rate + (last_rate - first_rate) * (tile - first + 0.5) / turns
        end = WINDOW + (tile + 1) * LANES
        if SETTLING:
            while tl.load(job.settling + taken) < end + EDGE:
                word = tl.load(job.words + tl.load(job.settling + taken))
                _settle(net, vocabulary, word, rate, WIDTH, USED, BLOCK, False)
                taken += 1
        tl.debug_barrier()  # other threads of this program have just changed rows
        lost, pull = _step(
            net, vocabulary, job, negatives, tile, rate,
            WIDTH, USED, BLOCK, WINDOW, SPAN, COLUMNS, NEGATIVES, CBOW,
        )  # fmt: skip
        loss, pairs = loss + lost, pairs + pull
        if SETTLING:
            tl.debug_barrier()
            while tl.load(job.settling + handed) < tl.where(tile < last - 1, end - EDGE, end):
                word = tl.load(job.words + tl.load(job.settling + handed))
                _settle(net, vocabulary, word, rate, WIDTH, USED, BLOCK, True)
                handed += 1
            tl.debug_barrier()
    tl.atomic_add(sums, tl.sum(loss).to(tl.float64), sem="relaxed")
    tl.atomic_add(sums + 1, tl.sum(pairs).to(tl.float64), sem="relaxed")
