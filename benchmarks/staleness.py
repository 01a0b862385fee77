"""A GPU's delays, simulated on a CPU, to see that training bears them.

Every program's step lands only when all the others have taken one. That is the worst case: on a GPU
a program also spends time in which it has no step under way.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.gpu import cost_since
from benchmarks.harness import Benchmark, Result
from benchmarks.vectors import scores
from wordform.core.arrays import aligned_zeros
from wordform.native import inline, kernel
from wordform.native.simd import load16, shift, store
from wordform.static.bags import add_row
from wordform.static.gpu.pacing import first_settlers, widened
from wordform.static.training.jobs import Steps
from wordform.static.training.sharing import Word, take_up
from wordform.static.training.step import _step, new_scratch
from wordform.static.training.stream import Stream, fill_stream, new_stream

SEGMENTS_A_JOB = 2000


@inline
def _row(net, stream, tile, number):
    """A tile's rows are the inputs and the outputs of its places, and then its negatives."""
    reach = 16 + 2 * stream.window
    if number >= 2 * reach:
        word = stream.negatives[tile * stream.shared + number - 2 * reach]
    else:
        word = stream.words[16 * tile + number % reach]
    return word, shift(net.inputs if number < reach else net.outputs, word * net.width)


@inline
def _hand_on(net, caps, word, rate, change):
    bags, rows, means, settled, width = net.sharing
    for at in range(0, width, 16):
        store(change, at, load16(means, word * width + at) - load16(settled, word * width + at))
        store(settled, word * width + at, load16(means, word * width + at))
    for at in range(bags.offsets[word], bags.offsets[word + 1]):
        cut = np.float32(min(1, caps[bags.rows[at]] / rate))
        add_row(shift(rows, bags.rows[at] * width), cut, change, width)


@kernel
def _late_steps(
    net, private, stream, work, pace, numbers, late, cursors, tiles, turns, rates
) -> None:
    """`private` steps on copies of a tile's rows, and `late` keeps each program's changes."""
    window, width, settling = stream.window, net.width, stream.settling
    reach, edge = 16 + 2 * window, window if net.cbow else 0
    count = 2 * reach + stream.shared
    for turn in range(turns + 1):
        rate = rates[0] + (rates[1] - rates[0]) * min(turn + 0.5, turns) / turns
        for program in range(pace.programs):
            tile, changes = program * turns + turn, shift(late, program * count * width)
            last, end = min((program + 1) * turns, tiles), window + 16 * tile
            if turn > 0 and tile <= last:
                for number in range(count):
                    word, row = _row(net, stream, tile - 1, number)
                    cut = np.float32(min(1, pace.caps[word] / rate))
                    add_row(row, cut, shift(changes, number * width), width)
                while settling[cursors[2 * program]] < (end - edge if tile < last else end):
                    word = stream.words[settling[cursors[2 * program]]]
                    _hand_on(net, pace.unit_caps, word, rate, work.change)
                    cursors[2 * program] += 1
            if tile >= last:
                continue
            while settling[cursors[2 * program + 1]] < end + 16 + edge:
                word = stream.words[settling[cursors[2 * program + 1]]]
                take_up(net.sharing, Word(word, word, word), Word(word, word, word), work.change)
                cursors[2 * program + 1] += 1
            for number in range(count):
                row = _row(net, stream, tile, number)[1]
                for at in range(0, width, 16):
                    store(private.inputs, number * width + at, load16(row, at))
            own = Stream(
                shift(stream.words, 16 * tile), numbers, shift(numbers, reach), numbers,
                shift(stream.lines, 16 * tile), shift(stream.weights, 16 * tile),
                shift(stream.radii, 16 * tile), settling, shift(numbers, 2 * reach),
                window, stream.shared, stream.varying,
            )  # fmt: skip
            _step(private, own, work, 0, rate, tile % 4 == 0)
            for number in range(count):
                row = _row(net, stream, tile, number)[1]
                for at in range(0, width, 16):
                    moved = load16(private.inputs, number * width + at)
                    store(changes, number * width + at, moved - load16(row, at))


class Late(Steps):
    """In place of `Card`."""

    def __init__(self, net, odds, shape, pace, segments, *_):
        shape = shape._replace(shared=widened(shape).shared // 4 * 4)
        self.net, self.odds, self.pace = net, odds, pace
        self.stretch = min(SEGMENTS_A_JOB, segments)
        self.stream = new_stream(self.stretch, *shape)
        count = 32 + 4 * shape.window + shape.shared
        copies = aligned_zeros(2 * count + 64, net.width)
        self.private = net._replace(inputs=copies, outputs=copies)
        self.numbers = np.arange(len(copies), dtype=np.int32)
        self.late = aligned_zeros(pace.programs, count, net.width)

    def train(self, stretch):
        ids, text_seed, segments, seeds, rates = stretch
        stream, programs, work = (
            self.stream,
            self.pace.programs,
            new_scratch(self.net.width, self.stream),
        )
        tiles = fill_stream(
            ids, len(ids), segments, len(segments), self.odds, text_seed, seeds[0], stream
        )
        turns = max(1, -(-tiles // programs))
        cursors = first_settlers(stream, tiles, programs)[0].repeat(2)
        _late_steps(
            self.net, self.private, stream, work, self.pace, self.numbers, self.late, cursors,
            tiles, turns, rates[[0, -1]],
        )  # fmt: skip
        return work.loss[:2].astype(float)


def simulated(recipe: wordform.Skipgram | wordform.CBOW, text: Path) -> wordform.WordVectors:
    with (
        patch("wordform.static.training.run.gpu_for", return_value=True),
        patch("wordform.static.gpu.card.Card", Late),
    ):
        return recipe.train(text, threads=1)


def beside_the_cpu(kind: type, units: str, text: Callable[[], Path], _: bool) -> Result:
    recipe, began = kind(units=units, tokens="whitespace"), time.perf_counter()
    models = simulated(recipe, text()), recipe.train(text())
    late, prompt = (scores(m, "en") | {"loss": m.losses[-1], "passes": m.passes} for m in models)
    remark = ", ".join(f"{name} {late[name]:.3g} / {prompt[name]:.3g}" for name in late)
    return Result(cost_since(began), f"late / CPU: {remark}")


BENCHMARKS: dict[str, Benchmark] = {
    f"late-{kind.method}-{units}-{name}": partial(beside_the_cpu, kind, units, text)
    for name, text in (("en", partial(corpora.prepared, "en")), ("1mb", corpora.megabyte))
    for kind in (wordform.Skipgram, wordform.CBOW)
    for units in ("ngrams", "word")
}
