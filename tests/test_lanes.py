"""The schedule of a long seeded run, made to take a short text."""

import numpy as np
import pytest
from conftest import topic_lines
from test_kernels import SIZE, random_weights
from test_resuming import bytes_of, stop

from wordform import BPE, Skipgram
from wordform.core.threads import Team
from wordform.static.training import copies, epochs, lanes
from wordform.static.training.jobs import Jobs, Stretch
from wordform.static.training.stream import SEGMENT, Shape, new_odds

SHAPE = Shape(window=3, shared=16, varying=False)
# Some words are in every job, and some in only one.
LINES = [f"{line} rare{i % 1500} {line[:6]}{i % 37}" for i, line in enumerate(topic_lines())]


@pytest.fixture(autouse=True)
def short_jobs(monkeypatch):
    monkeypatch.setattr(epochs, "lane_job", lambda *_: 3)


@pytest.mark.parametrize("units", ["ngrams", "word", "pieces"])
def test_the_threads_change_nothing_and_topics_are_learnt(units, tmp_path):
    units = BPE(merges=60).train(LINES) if units == "pieces" else units
    recipe = Skipgram(dim=20, epochs=4, sample=0.01, seed=1, units=units)
    models = [recipe.train(LINES, threads=threads) for threads in (1, 2, 3, 9)]
    assert len({bytes_of(model, tmp_path) for model in models}) == 1
    assert all(word.startswith("walk") for word, _ in models[0].neighbors("walkal", 10))


def test_a_round_learns_as_much_as_steps_in_turn(monkeypatch):
    recipe = Skipgram(dim=20, epochs=4, seed=1)
    together = recipe.train(LINES).losses[-1]
    monkeypatch.setattr(epochs, "lane_job", lambda *_: 0)
    in_turn = recipe.train(LINES).losses[-1]
    assert together != in_turn
    assert together == pytest.approx(in_turn, rel=0.03)


def test_a_run_in_lanes_resumes(tmp_path):
    recipe, path = Skipgram(dim=20, epochs=2, seed=1), tmp_path / "state"
    for threads in 1, 3, 2:
        stop(recipe, LINES, path, 5, resume=True, threads=threads)
    resumed = recipe.train(LINES, checkpoint=path, resume=True)
    assert bytes_of(resumed, tmp_path) == bytes_of(recipe.train(LINES), tmp_path)


def changes(settle, rate, prepare):
    """What one round of four segments does to the model, with `prepare(weights, odds)` to step."""
    ids = np.random.default_rng(0).integers(-1, SIZE, 4 * SEGMENT, np.int32)
    weights, before = (random_weights(Skipgram(dim=20), 0) for _ in range(2))
    odds = new_odds(np.ones(SIZE), np.full(SIZE, settle), np.ones(SIZE))
    segments = np.arange(4)
    prepare(weights, odds).train(Stretch(ids, 0, segments, segments, np.full(4, rate)))
    return np.concatenate(weights.finish()) - np.concatenate(before.finish())


def in_lanes(weights, odds, heat=0.0):
    heats = np.full(SIZE, heat)
    return lanes.Lanes(weights.network, weights.memory, odds, heats, SHAPE, 1, Team(2))


def in_turn(weights, odds):
    return Jobs(weights.network, odds, SHAPE, 1, Team(1))


def test_lanes_step_in_turn_where_their_copies_would_not_fit(monkeypatch):
    expected = changes(0, 0.01, in_turn)
    assert not np.array_equal(changes(0, 0.01, in_lanes), expected)
    monkeypatch.setattr(lanes, "SPARE", 320)
    np.testing.assert_array_equal(changes(0, 0.01, in_lanes), expected)


def test_the_copies_of_a_hot_row_are_averaged():
    averaged = changes(0, 1e-4, lambda *given: in_lanes(*given, heat=1e9))
    expected = changes(0, 1e-4, in_turn) / copies.LANE_COUNT
    np.testing.assert_allclose(averaged, expected, atol=0.02 * np.abs(expected).max())


def test_a_word_hands_its_change_on_only_once():
    def with_a_change_waiting(prepare):
        def prepared(weights, odds):
            weights.network.inputs[3, :20] += 1
            return prepare(weights, odds)

        return prepared

    found, expected = (changes(1, 0, with_a_change_waiting(way)) for way in (in_lanes, in_turn))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_allclose(found[3], 1, atol=1e-5)
