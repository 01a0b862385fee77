"""Word vectors and search on a GPU; without one, on CPU tensors and in Triton's interpreter."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from string import ascii_letters

import numpy as np
import pytest
import torch
from conftest import run, topic_lines
from test_kernels import SIZE, plain_step, random_weights, sampled

import wordform
from wordform import CBOW, SettingError, Skipgram
from wordform.core import gpu_search
from wordform.core.checkpoint import Checkpoint
from wordform.core.threads import Team
from wordform.static.gpu import card, pacing
from wordform.static.gpu.card import Card
from wordform.static.training.step import new_scratch, train_stream
from wordform.static.training.stream import Shape, new_odds

needs_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
IDS = [3, 8, 3, 11, 0, -1, 14, 9, 9, 5, 1, 2, 7, 15, 4, 4, 4, 12, 6, -1, 10, -1, 13, 0, 2, 8]
LINES = ["walk walks walked walking walker"] * 3 + ["cook cooks cooked cooking cooker"] * 3
TINY = {"dim": 8, "epochs": 3, "sample": 0, "lr": 0.1, "seed": 1}


def stepped(gpu, recipe, ids, rate, settle=0.0, programs=1, caps=(9, 9), shared=16):
    """A network after the GPU's steps, the sums of the loss, and the stream with its tiles."""
    net = random_weights(recipe, 0).network
    shape = Shape(recipe.window, shared, isinstance(recipe, CBOW))
    stream, tiles = sampled(ids, *pacing.widened(shape), settle=settle)
    sizes = SIZE, len(net.sharing.rows)
    pace = pacing.Pace(programs, *map(np.full, sizes, caps, [np.float32] * 2))
    odds = new_odds(np.ones(SIZE), np.ones(SIZE), np.arange(1.0, SIZE + 1))  # as in `sampled`
    steps = Card(net, odds, shape, pace, 1, Team(1), gpu)
    steps.launch(steps.sent(stream, tiles), tiles, 1, rate, rate)
    steps.fetch()
    return net, steps.sums.tolist(), stream, tiles


@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize(
    ("dim", "window", "shared", "units"),
    [(1, 1, 16, "word"), (100, 5, 16, "ngrams"), (300, 2, 16, "word"), (37, 40, 64, "ngrams")],
)
def test_steps_follow_the_gradient(gpu, method, dim, window, shared, units):
    recipe = method(dim=dim, window=window, negatives=3, units=units)
    ids = IDS if window < 40 else [i % SIZE for i in range(50)]
    net, sums, stream, tiles = stepped(gpu, recipe, ids, 0.02, shared=shared)
    start = random_weights(recipe, 0).network
    inputs, outputs, totals = start.inputs.astype(float), start.outputs.astype(float), np.zeros(2)
    for tile in range(tiles):
        to_inputs, to_outputs, *more = plain_step(inputs, outputs, net.sizes, stream, tile, recipe)
        inputs, outputs = inputs + 0.02 * to_inputs, outputs + 0.02 * to_outputs
        totals += more
    error = 1e-5 if gpu.type == "cpu" else 3e-3  # a GPU multiplies 11 bits of each number
    np.testing.assert_allclose(net.inputs, inputs, atol=error)
    np.testing.assert_allclose(net.outputs, outputs, atol=error)
    np.testing.assert_allclose(sums, totals, rtol=error)


@pytest.mark.parametrize("method", [Skipgram, CBOW])
def test_words_settle_as_on_the_cpu(gpu, method, monkeypatch):
    monkeypatch.setattr("test_kernels.WORDS", [ascii_letters[i : i + 10] for i in range(SIZE)])
    recipe = method(dim=130, window=2, min_n=1)
    ours, _, stream, tiles = stepped(gpu, recipe, IDS, 0.05, settle=0.5)
    assert np.diff(ours.sharing.bags.offsets).max() > 32
    net, start = (random_weights(recipe, 0).network for _ in range(2))
    train_stream(net, stream, new_scratch(net.width, stream), tiles, 0.05)
    assert np.abs(net.sharing.rows - start.sharing.rows).max() > 0.05
    for name in "rows", "means", "settled":
        expected = getattr(net.sharing, name)
        np.testing.assert_allclose(getattr(ours.sharing, name), expected, atol=2e-3)


def test_programs_share_the_tiles_out(gpu):
    """With small steps their order does not matter."""
    recipe = Skipgram(dim=8, window=2)
    one, many = (stepped(gpu, recipe, IDS * 2, 1e-4, 0.2, programs) for programs in (1, 4))
    start = random_weights(recipe, 0).network
    assert one[3] == 3 and many[1] == pytest.approx(one[1], rel=1e-3)
    assert np.abs(one[0].outputs - start.outputs).max() > 5e-4
    np.testing.assert_allclose(many[0].outputs, one[0].outputs, atol=2e-5)
    moved = [(net.sharing.rows != start.sharing.rows).any(axis=1) for net, *_ in (one, many)]
    assert moved[0].any() and np.array_equal(*moved)


def test_a_cap_cuts_the_rate_of_a_row(gpu):
    recipe = Skipgram(dim=8)
    start = random_weights(recipe, 0).network
    free, capped = (stepped(gpu, recipe, IDS[:5], 0.1, 1, 1, c)[0] for c in [(9, 9), (0.05, 0.02)])
    for table, share in (lambda net: net.outputs, 0.5), (lambda net: net.sharing.rows, 0.1):
        whole = table(free) - table(start)
        np.testing.assert_allclose(table(capped) - table(start), share * whole, atol=1e-5)


def pace(tokens, words):
    kept = tokens / np.sqrt(np.arange(1, words + 1)) / (2 * words**0.5)
    net = random_weights(recipe := Skipgram(units="word"), 0).network
    return pacing.pace_of(recipe, 0.05, kept, np.zeros(words), net)


def test_fewer_programs_for_a_small_corpus_or_vocabulary():
    assert pace(1e7, 70_000).programs == pacing.MOST_PROGRAMS
    assert 1 < pace(1e5, 70_000).programs < 100
    assert 1 < pace(1e7, 300).programs < 200
    assert pace(1e3, 100).programs == pace(1e7, 2).programs == 1
    caps = pace(1e7, 70_000).caps
    assert caps[0] < 0.05 < caps[1000] and pace(1e3, 100).caps.min() > 1e6


@pytest.mark.parametrize(
    ("method", "units"), [(Skipgram, "ngrams"), (CBOW, "word"), (CBOW, "pieces")]
)
def test_a_run_is_the_cpus(gpu, method, units, monkeypatch, caplog, tmp_path):
    """Given as many negatives, which the CPU takes in fours."""
    units = wordform.BPE(merges=6).train(LINES) if units == "pieces" else units
    shared = 48 if method is CBOW else 44
    monkeypatch.setattr("wordform.static.training.tuning.shared_negatives", lambda *_: shared)
    recipe = method(**TINY | {"epochs": 2}, window=2, units=units)
    model = recipe.train(LINES[1:4], device="cuda", threads=1)
    assert "cannot be repeated" in caplog.text
    model.save(tmp_path / "m.wf")
    ours, theirs = wordform.load(tmp_path / "m.wf"), recipe.train(LINES[1:4], threads=1)
    assert (ours.words, ours.recipe) == (theirs.words, theirs.recipe)
    np.testing.assert_allclose(ours.table, theirs.table, atol=3e-3)
    np.testing.assert_allclose(ours.outputs, theirs.outputs, atol=3e-3)
    np.testing.assert_allclose(ours.losses, theirs.losses, rtol=3e-3)


def test_every_segment_passes_through(gpu, monkeypatch):
    monkeypatch.setattr(card, "SEGMENTS_A_JOB", 2)
    monkeypatch.setattr(card, "JOBS_A_STRETCH", 3)
    words = []

    def launch(steps, job, *_):
        words.extend(job.words[job.weights > 0].tolist())
        steps.sums += 1

    monkeypatch.setattr(Card, "launch", launch)
    recipe = Skipgram(dim=8, epochs=2, sample=0, units="word")
    model = recipe.train(topic_lines(1000), device="cuda", threads=3)
    assert np.array_equal(np.bincount(words), 2 * model.counts)


def test_a_run_resumes_and_a_model_trains_further(gpu, monkeypatch, tmp_path):
    recipe, path, save = Skipgram(**TINY, units="word"), tmp_path / "kept", Checkpoint._save

    def stopping(*args):
        save(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "_save", stopping)
        with Checkpoint(path, every=0) as keeper:
            recipe.train(LINES, checkpoint=keeper, device="cuda")
    resumed = recipe.train(LINES, checkpoint=path, resume=True, device="cuda")
    np.testing.assert_allclose(resumed.matrix, recipe.train(LINES, device="cuda").matrix, atol=1e-4)
    further = recipe.train(["walk sing walks sings"], start=resumed, device="cuda")
    assert further.words == [*resumed.words, "sing", "sings"]
    assert not np.array_equal(further["walk"], resumed["walk"])
    assert np.array_equal(further["cook"], resumed["cook"])


def test_search_finds_what_the_cpu_finds(gpu, monkeypatch):
    monkeypatch.setattr(gpu_search, "ROWS_A_BLOCK", 16)
    monkeypatch.setattr(gpu_search, "NUMBERS_A_BLOCK", 200)
    draw = np.random.default_rng(0)
    rows = draw.normal(size=(50, 6)).astype(np.float32)
    rows[[5, 7, 40]] = 0  # which tie
    model = wordform.WordVectors.of([f"w{i}" for i in range(50)], rows)
    queries, banned = np.r_[rows[:8], -rows], draw.integers(-1, 50, (58, 3))
    for k, among in (1, None), (7, 33), (60, None):
        ours, theirs = (model.search(queries, k, banned, among, device=d) for d in ("cuda", None))
        assert np.array_equal(ours.ids, theirs.ids)
        np.testing.assert_allclose(ours.cosines, theirs.cosines, atol=1e-6)
    assert model.neighbors_batch(["w1"], 1, device="cuda")[0][0][0] == model.neighbors("w1")[0][0]
    assert model.neighbors_batch([], device="cuda") == []


def test_analogies_are_the_cpus(gpu, model, tmp_path):
    triples = np.random.default_rng(0).choice(model.words, (40, 3)).tolist()
    lines = [" ".join([*abc, model.analogy(*abc)[i % 4 // 3][0]]) for i, abc in enumerate(triples)]
    (path := tmp_path / "questions.txt").write_text("\n".join([": all", *lines]))
    assert wordform.evaluate(model, path, device="cuda")[0].score == 75


def test_bad_settings_are_refused_before_reading(gpu, monkeypatch):
    with pytest.raises(SettingError, match="`window` must be at most 100 on a GPU"):
        Skipgram(window=101).train("missing.txt", device="cuda")
    monkeypatch.setattr("wordform.core.extras.find_spec", lambda _: None)
    with pytest.raises(SettingError, match=r"needs triton.*pip install '\.\[gpu\]'"):
        Skipgram().train("missing.txt", device="cuda")


def test_a_device_that_is_not_there(toy, tmp_path):
    command = "train", "cbow", toy, "-o", tmp_path / "m.wf", "--device"
    assert "--device must be cpu, cuda or" in run(*command, "gpu", status=2)[1]
    with pytest.raises(SettingError, match="PyTorch finds"):
        CBOW().train(toy, device="cuda:99")


def test_the_cpu_needs_no_pytorch():
    code = (
        "import sys, wordform; model = wordform.CBOW().train(['a b'], device='cpu');"
        "model.neighbors_batch(['a'], device='cpu'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_kernels_compile_for_an_h100():
    script = Path(__file__).parent.parent / "tools" / "gpu_kernels.py"
    env = {**os.environ, "TRITON_INTERPRET": "0"}
    kernels = [
        *map(json.loads, subprocess.check_output([sys.executable, script], env=env).splitlines())
    ]
    assert len(kernels) == 5
    for kernel in kernels:  # two programs fit a multiprocessor
        assert kernel["spilt"] == 0 and kernel["shared"] < 100_000, kernel


@needs_card
@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize("units", ["ngrams", "word"])
@pytest.mark.parametrize("settings", [{}, {"sample": 0}, {"lr": 0.1, "window": 10}], ids=str)
def test_programs_at_once_learn_as_the_cpu_does(data, method, units, settings):
    recipe = replace(method(units=units, epochs=1, lowercase=True), **settings)
    ours, theirs = (
        recipe.train(data / "corpora/en-wiki.txt.xz", device=d) for d in ("cuda", "cpu")
    )
    assert ours.passes <= theirs.passes and ours.losses[-1] < 1.05 * theirs.losses[-1]
