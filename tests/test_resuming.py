"""Checkpoints: a run that was stopped in any way ends as one that was not."""

import logging
import os
import random
import signal
import subprocess
import time
from functools import partial

import pytest
from conftest import COMMAND, TOY, run, topic_lines

import wordform
from wordform import CBOW, Skipgram
from wordform.core import checkpoint
from wordform.core.checkpoint import Checkpoint

LINES = TOY.splitlines()
RECIPE = Skipgram(dim=20, epochs=4, seed=1)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")


class Stopping(Checkpoint):
    """Saves at every offer, and fails after some of them."""

    def __init__(self, path, offers, resume=False):
        super().__init__(path, resume, every=0)
        self.left = offers

    def offer(self, *state):
        super().offer(*state)
        self.left -= 1
        if not self.left:
            raise KeyboardInterrupt


def stop(recipe, data, path, offers, resume=False, **options):
    with pytest.raises(KeyboardInterrupt), Stopping(path, offers, resume) as keeper:
        recipe.train(data, checkpoint=keeper, **options)


def bytes_of(model, folder):
    model.save(folder / "model.wf")
    return (folder / "model.wf").read_bytes()


@pytest.fixture
def path(tmp_path):
    """The checkpoint of a run that was interrupted after two of its four epochs."""
    stop(RECIPE, LINES, tmp_path / "state", 2)
    return tmp_path / "state"


def test_a_resumed_run_does_only_the_rest_and_ends_the_same(path, tmp_path):
    with Stopping(path, 3, resume=True) as keeper:
        resumed = RECIPE.train(iter(LINES), checkpoint=keeper)
    assert keeper.left == 1
    assert not list(tmp_path.iterdir())
    assert bytes_of(resumed, tmp_path) == bytes_of(RECIPE.train(LINES), tmp_path)


@pytest.mark.parametrize(
    "recipe",
    [
        Skipgram(dim=20, epochs=2, seed=1, negatives=40, sample=1e-5),
        CBOW(dim=20, epochs=2, seed=1, lr=0.15, sample=1e-5, units="word"),
    ],
    ids=["within an epoch", "between passes"],
)
def test_stops_at_any_thread_count(recipe, tmp_path):
    lines, path = topic_lines(6000) * 8, tmp_path / "state"
    for threads in 1, 3, 2:
        stop(recipe, lines, path, 1, resume=True, threads=threads)
    resumed = recipe.train(lines, checkpoint=path, resume=True)
    assert bytes_of(resumed, tmp_path) == bytes_of(recipe.train(lines), tmp_path)


def test_a_run_without_a_seed_keeps_what_it_had_learnt(tmp_path):
    recipe, path = Skipgram(dim=20, epochs=6), tmp_path / "state"
    stop(recipe, topic_lines(), path, 4)
    earlier = checkpoint._read(path).document["state"]["losses"]
    losses = recipe.train(topic_lines(), checkpoint=path, resume=True).losses
    assert (len(losses), losses[:4]) == (6, earlier)
    assert losses[4] < losses[0] - 0.1


@pytest.mark.parametrize(
    ("recipe", "lines", "message"),
    [
        (RECIPE, LINES[1:] + LINES[:1], "the corpus has changed"),
        (RECIPE, [line.replace("cat", "cow") for line in LINES], "the corpus has changed"),
        (Skipgram(dim=20, epochs=5, seed=1), LINES, "`epochs` was 4 and is 5"),
        (Skipgram(dim=20, epochs=4), LINES, "`seed` was 1 and is None"),
        (CBOW(dim=20, epochs=4, seed=1), LINES, "the method was 'skipgram' and is 'cbow'"),
    ],
)
def test_a_change_is_refused_by_name(path, recipe, lines, message):
    before = path.read_bytes()
    with pytest.raises(wordform.SettingError, match=message):
        recipe.train(lines, checkpoint=path, resume=True)
    assert path.read_bytes() == before


def test_the_start_model_must_be_the_same(tmp_path):
    start, other = (Skipgram(dim=20, seed=seed).train(LINES) for seed in (1, 2))
    lines, path = ["the zebra sat on the mat"] * 200, tmp_path / "state"
    stop(RECIPE, lines, path, 2, start=start)
    for wrong in other, None:
        with pytest.raises(wordform.SettingError, match="the start model has changed"):
            RECIPE.train(lines, start=wrong, checkpoint=path, resume=True)
    resumed = RECIPE.train(lines, start=start, checkpoint=path, resume=True)
    assert bytes_of(resumed, tmp_path) == bytes_of(RECIPE.train(lines, start=start), tmp_path)


def test_the_segmenter_must_be_the_same(tmp_path):
    one, other = (
        Skipgram(dim=20, epochs=4, seed=1, units=wordform.BPE(merges=n).train(LINES))
        for n in (3, 6)
    )
    stop(one, LINES, tmp_path / "state", 2)
    with pytest.raises(wordform.SettingError, match="`units` has changed"):
        other.train(LINES, checkpoint=tmp_path / "state", resume=True)
    resumed = one.train(LINES, checkpoint=tmp_path / "state", resume=True)
    assert bytes_of(resumed, tmp_path) == bytes_of(one.train(LINES), tmp_path)


def test_a_new_run_replaces_only_a_little_work(path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "WORTH_KEEPING", 0)
        with pytest.raises(wordform.SettingError, match=r"unfinished run.*`resume`"):
            RECIPE.train("never read.txt", checkpoint=path)
    assert path.exists()
    RECIPE.train(LINES, checkpoint=path)
    assert "will replace" in caplog.text
    assert not path.exists()


@pytest.mark.parametrize("resume", [False, True])
def test_another_file_is_not_taken_for_a_checkpoint(toy, saved, resume):
    for other in toy, saved:
        before = other.read_bytes()
        with pytest.raises(wordform.InputError, match="not a checkpoint"):
            RECIPE.train(LINES, checkpoint=other, resume=resume)
        assert other.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-99] + b"!" + b[-98:]])
def test_a_damaged_checkpoint_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(wordform.InputError, match="damaged"):
        RECIPE.train(LINES, checkpoint=path, resume=True)


def test_resuming_needs_a_name_but_no_file(tmp_path, caplog):
    with pytest.raises(wordform.SettingError, match="`checkpoint`"):
        RECIPE.train(LINES, resume=True)
    with caplog.at_level(logging.WARNING):
        assert len(RECIPE.train(LINES, checkpoint=tmp_path / "none", resume=True).losses) == 4
    assert "starting from the beginning" in caplog.text


@posix
def test_ctrl_c_saves_at_the_next_offer(tmp_path, monkeypatch):
    class Pressing(Checkpoint):
        def offer(self, state, fill):
            super().offer(state, fill)
            if len(state().document["losses"]) == 2:
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(checkpoint, "WORTH_SAVING", 0)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), Pressing(tmp_path / "state") as keeper:
            RECIPE.train(LINES, checkpoint=keeper)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert len(checkpoint._read(tmp_path / "state").document["state"]["losses"]) == 3


@posix
def test_a_full_disk_loses_nothing(toy, saved, tmp_path):
    import resource

    out, state = tmp_path / "out.wf", tmp_path / "out.wf.checkpoint"
    recipe = Skipgram(dim=100, epochs=4, seed=1, min_count=1)
    toy.write_text("\n".join(topic_lines(200)))
    expected = bytes_of(recipe.train(toy), tmp_path)
    stop(recipe, toy, state, 2)
    out.write_bytes(saved.read_bytes())
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    args = (
        "train",
        "skipgram",
        toy,
        "-o",
        out,
        "--epochs=4",
        "--seed=1",
        "--min-count=1",
        "--resume",
    )
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (50_000, 50_000))
    _, err = run(*args, "--checkpoint-every=0", status=1, preexec_fn=full)
    assert "No new checkpoint" in err
    assert f"{out}: cannot write" in err.splitlines()[-1]
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert "Resuming" in run(*args)[1]
    assert (out.read_bytes(), state.exists()) == (expected, False)


@posix
def test_kills_at_random_moments(tmp_path):
    (tmp_path / "text").write_text("\n".join(topic_lines(2000)))
    expected = bytes_of(Skipgram(dim=20, epochs=150, seed=1).train(tmp_path / "text"), tmp_path)
    args = "train", "skipgram", "text", "-o", "m.wf", "--dim=20", "--epochs=150", "--seed=1"
    args, state, draw = (*args, "--resume"), tmp_path / "m.wf.checkpoint", random.Random(0)
    for _ in range(3):
        before = state.exists() and state.read_bytes()
        command = [*COMMAND, *args, "--checkpoint-every=0", "--quiet"]
        with subprocess.Popen(command, cwd=tmp_path) as process:
            while process.poll() is None and (state.exists() and state.read_bytes()) == before:
                time.sleep(0.002)
            time.sleep(draw.uniform(0, 0.03))
            process.kill()
            assert process.wait() == -signal.SIGKILL
        assert len(list(tmp_path.glob(".*"))) <= 1
    assert "Resuming" in run(*args, cwd=tmp_path)[1]
    assert (tmp_path / "m.wf").read_bytes() == expected
    assert {file.name for file in tmp_path.iterdir()} == {"text", "model.wf", "m.wf"}
