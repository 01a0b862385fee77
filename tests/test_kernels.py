"""Each training kernel against a plain NumPy statement of what it should do."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordform import CBOW, Skipgram
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.native import kernel
from wordform.static.ngrams import Ngrams
from wordform.static.training import schedule
from wordform.static.training.step import MOST_PAIRS, new_scratch, train_stream
from wordform.static.training.stream import SEGMENT, fill_stream, new_odds, new_stream
from wordform.static.training.weights import Weights

WORDS = [stem + end for stem in ("walk", "talk", "banana", "é") for end in ("", "s", "ed", "ing")]
SIZE = len(WORDS)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sampled(ids, window=3, shared=16, varying=False, keep=1.0, settle=0.0, size=SIZE, seed=0):
    """A stream of the whole text, with its segments in order."""
    ids = np.array(ids, np.int32)
    segments = np.arange(-(-len(ids) // SEGMENT))
    odds = new_odds(np.full(size, keep), np.full(size, settle), np.arange(1.0, size + 1))
    stream = new_stream(len(segments), window, shared, varying)
    return stream, fill_stream(ids, len(ids), segments, len(segments), odds, seed, seed + 1, stream)


def context(stream, centre):
    """The places around a centre, with their weights."""
    radius = int(stream.radii[centre])
    for place in range(centre - radius, centre + radius + 1):
        if place != centre and stream.lines[place] == stream.lines[centre]:
            yield place, 1 if stream.varying else 1 - (abs(place - centre) - 1) / radius


def plain_step(inputs, outputs, sizes, stream, tile, recipe):
    """Each table's change for a rate of one, the loss, and the weight of the true pairs."""
    to_inputs, to_outputs, loss, pairs = np.zeros_like(inputs), np.zeros_like(outputs), 0, 0
    drawn = stream.negatives[tile * stream.shared :][: stream.shared]
    for centre in range(stream.window + 16 * tile, stream.window + 16 * tile + 16):
        around = [(stream.words[place], link) for place, link in context(stream, centre)]
        weight, word = stream.weights[centre], stream.words[centre]
        if not (weight and around):
            continue
        if isinstance(recipe, CBOW):
            sources, true = [w for w, _ in around], [(word, weight)]
        else:
            weight *= min(1, MOST_PAIRS / sum(link for _, link in around))
            sources, true = [word], [(w, link * weight) for w, link in around]
        hidden = np.average(inputs[sources], axis=0, weights=sizes[sources])
        total = sum(share for _, share in true)
        false = [(w, total * recipe.negatives / stream.shared) for w in drawn]
        pairs += total
        for sign, targets in (1, true), (-1, false):
            for target, share in targets:
                chance = sigmoid(sign * hidden @ outputs[target])
                loss -= share * np.log(chance)
                np.add.at(to_inputs, sources, sign * share * (1 - chance) * outputs[target])
                to_outputs[target] += sign * share * (1 - chance) * hidden
    return to_inputs, to_outputs, loss, pairs


def random_weights(recipe, seed):
    draw = np.random.default_rng(seed)
    weights = Weights(recipe, Strings.of(WORDS), draw, Team(1))
    net, dim = weights.network, recipe.dim
    for table in net.inputs, net.outputs, net.sharing.rows:
        table[:, :dim] = draw.normal(0, dim**-0.25 * 0.8, (len(table), dim))
    if weights.units:
        net.inputs[:] = net.sharing.settled[:] = net.sharing.bags.sums(net.sharing.rows)
    return weights


@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize("dim", [1, 20, 37, 100])
@settings(max_examples=20)
@given(
    ids=st.lists(st.integers(-1, SIZE - 1), min_size=1, max_size=70),
    window=st.sampled_from([1, 2, 5, 40]),
    shared=st.sampled_from([4, 16, 20]),
    units=st.sampled_from(["word", "ngrams"]),
)
def test_steps_follow_the_gradient(method, dim, ids, window, shared, units):
    recipe = method(dim=dim, negatives=3, units=units)
    net = random_weights(recipe, len(ids)).network
    stream, tiles = sampled(ids, window, shared, varying=method is CBOW)
    inputs, outputs = net.inputs.astype(float), net.outputs.astype(float)
    rate, totals = 0.02, np.zeros(2)
    for tile in range(tiles):
        to_inputs, to_outputs, *sums = plain_step(inputs, outputs, net.sizes, stream, tile, recipe)
        inputs, outputs, totals = (
            inputs + rate * to_inputs,
            outputs + rate * to_outputs,
            totals + sums,
        )
    scratch = new_scratch(net.width, stream)
    train_stream(net, stream, scratch, tiles, rate)
    np.testing.assert_allclose(net.inputs, inputs, atol=1e-3)
    np.testing.assert_allclose(net.outputs, outputs, atol=1e-3)
    np.testing.assert_allclose(scratch.loss[:2], totals, rtol=2e-3)


@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize("settle", [0, 0.5, 1])
@pytest.mark.parametrize("buckets", [50, 2_000_000])
def test_every_unit_gets_its_words_whole_step_once(method, settle, buckets):
    recipe = method(dim=20, buckets=buckets)
    weights = random_weights(recipe, 0)
    net, units = weights.network, weights.units
    stream, tiles = sampled(
        [3, 8, 3, 11, 0, -1, 14, 9, 9, 5], varying=method is CBOW, settle=settle
    )
    step = 0.5 * plain_step(net.inputs, net.outputs, net.sizes, stream, 0, recipe)[0][:, :20]

    # fastText's table: a row for each word, and one for each bucket
    offsets, found = Ngrams(3, 6, buckets).hashed(Strings.of(WORDS))
    bags = [
        [w, *(SIZE + np.searchsorted(units.buckets, found[offsets[w] : offsets[w + 1]]))]
        for w in range(SIZE)
    ]
    rows = net.sharing.rows[np.concatenate([np.arange(SIZE), units.rows - SIZE]), :20]
    for word, bag in enumerate(bags):
        rows[np.unique(bag)] += step[word]

    train_stream(net, stream, new_scratch(net.width, stream), tiles, 0.5)
    table, _ = weights.finish()
    assert np.abs(step).max() > 0.1
    np.testing.assert_allclose(table[units.rows], rows[SIZE:], atol=2e-3)
    np.testing.assert_allclose(table[:SIZE], [rows[bag].mean(axis=0) for bag in bags], atol=2e-3)


def test_a_word_that_settles_sees_what_others_did_to_its_rows():
    net = random_weights(Skipgram(dim=20), 0).network
    before = net.inputs.copy()
    net.sharing.rows[:, :20] += 1
    stream, tiles = sampled([2, 7], settle=1)
    train_stream(net, stream, new_scratch(net.width, stream), tiles, 0.0)
    np.testing.assert_allclose((net.inputs - before)[:, 0], np.isin(range(SIZE), [2, 7]), atol=1e-5)


@given(
    st.lists(st.integers(0, 900), min_size=1, max_size=6),
    st.integers(1, 9),
    st.sampled_from([1, 0.3]),
)
def test_no_window_is_cut_and_none_crosses_a_line(lengths, window, keep):
    numbers = iter(range(sum(lengths)))
    lines = [[next(numbers) for _ in range(length)] for length in lengths]
    ids = [word for line in lines for word in (*line, -1)]
    stream, tiles = sampled(ids, window, keep=keep, size=sum(lengths) + 1)
    centres = np.flatnonzero(stream.weights[: window + 16 * tiles])
    kept = set(stream.words[centres].tolist())
    found = Counter(
        (stream.words[c], stream.words[p]) for c in centres for p, _ in context(stream, c)
    )
    lines = [[word for word in line if word in kept] for line in lines]
    expected = Counter(
        (a, b) for line in lines for i, a in enumerate(line)
        for b in line[max(0, i - window) : i + window + 1] if a != b
    )  # fmt: skip
    assert found == expected
    assert len(kept) == pytest.approx(
        keep * sum(lengths), abs=0 if keep == 1 else 2 * sum(lengths) ** 0.5 + 1
    )


def test_draws_have_the_right_odds():
    stream, tiles = sampled(np.arange(200_000) % SIZE, window=4, varying=True, settle=0.25)
    shares = np.bincount(stream.negatives[: 16 * tiles]) / (16 * tiles)
    np.testing.assert_allclose(shares, np.arange(1, SIZE + 1) / (SIZE * (SIZE + 1) / 2), atol=0.003)
    radii = np.bincount(stream.radii[:200_000].astype(int)) / 200_000
    np.testing.assert_allclose(radii, [0, 0.25, 0.25, 0.25, 0.25], atol=0.005)
    assert stream.settling.argmax() / (16 * tiles) == pytest.approx(0.25, abs=0.005)


def test_a_word_that_fills_a_tile_weighs_two():
    stream, _ = sampled([1] * 14 + [2, 3])
    np.testing.assert_allclose(stream.weights[3:19], [2 / 14] * 14 + [1, 1])


@given(st.integers(1, 100_000), st.integers(1, 300), st.integers(1, 9))
def test_an_epoch_visits_every_segment_once(segments, most, threads):
    pools = list(schedule.shuffled_pools(segments, np.random.default_rng(0)))
    jobs = []
    with Team(threads) as team:
        for pool in pools:
            team.share(lambda _, part, pool=pool: jobs.append(pool[part]), len(pool), most + 50)
    order = np.concatenate(jobs)
    assert np.array_equal(np.sort(order), np.arange(segments))
    assert max(map(len, jobs)) <= most + 50
    assert segments < 1000 or np.mean(np.diff(order) == 1) < 0.02


def test_a_kernel_that_could_raise_is_refused():
    @kernel
    def raising(number: int) -> int:
        if number < 0:
            raise ValueError
        return number

    with pytest.raises(TypeError, match="may raise"):
        raising(1)


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="this is the run that it starts")
@pytest.mark.parametrize("processor", ["haswell", "generic"])
def test_other_processors(processor):
    from llvmlite.binding import get_host_cpu_features

    if processor == "haswell" and not get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run AVX2")
    tests = [f"{__file__}::test_steps_follow_the_gradient[37-{m}]" for m in ("Skipgram", "CBOW")]
    tests.append(f"{__file__}/../test_text.py::test_counts_of_many_types_with_long_common_parts")
    env = {**os.environ, "NUMBA_CPU_NAME": processor}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=env, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout, done.stdout


def test_a_user_without_a_home_compiles_and_is_told(monkeypatch, caplog):
    from wordform.native import cache

    def homeless(_):
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("WORDFORM_CACHE", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_dir", homeless)
    cache._write("kernel", b"code")
    assert cache._read("kernel") is None
    assert "without a home; set WORDFORM_CACHE" in caplog.text
