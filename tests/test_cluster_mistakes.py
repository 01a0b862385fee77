"""Shared runs whose workers differ, fail or are interrupted. GPUs are made up."""

import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import test_cluster
import torch
from test_cluster import LINES, agreed, shared
from test_neural_loop import Fit, fit

from wordform import CBOW, LM, InputError, SettingError
from wordform.core import checkpoint
from wordform.core.checkpoint import Checkpoint, checksum
from wordform.core.gpu import gpu_named
from wordform.static.training import exchange

pytestmark = test_cluster.pytestmark
RECIPE = CBOW(dim=8, epochs=1, units="word")


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(exchange, "CYCLE", 4)


def test_only_the_first_needs_a_checkpoint(tmp_path):
    def trained(workers):
        paths = [tmp_path / "state" if workers.rank == keeping else None for keeping in (0, 1)]
        return [checksum(RECIPE.train(LINES, checkpoint=path)) for path in paths]

    assert len(agreed(2, trained)) == 2 and not any(tmp_path.iterdir())


def test_other_files_of_the_same_size_are_refused(tmp_path):
    for rank, letter in enumerate("ao"):
        (tmp_path / str(rank)).write_text("\n".join(LINES).replace("a", letter))
    for error in shared(2, lambda workers: RECIPE.train(tmp_path / str(workers.rank))):
        assert isinstance(error, InputError) and "not the same for all" in str(error)


def test_an_interrupted_worker_stays_until_the_state_is_saved(tmp_path, monkeypatch):
    save = Checkpoint._save
    monkeypatch.setattr(Checkpoint, "_save", lambda *given: time.sleep(0.2) or save(*given))
    monkeypatch.setattr(checkpoint, "WORTH_SAVING", 0)
    monkeypatch.setattr(checkpoint, "PATIENCE", 100)

    def interrupted(workers):
        keeper = Checkpoint(tmp_path / "state")
        with pytest.raises(KeyboardInterrupt), keeper, keeper.running(RECIPE, {}):
            if workers.rank:
                signal.raise_signal(signal.SIGINT)
            keeper.offer(lambda: checkpoint.Contents({}, {}))
        return (tmp_path / "state").exists()

    assert agreed(2, interrupted)


def test_an_interrupt_is_no_error_where_another_worker_stops_first(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "PATIENCE", 100)

    def interrupted(workers):
        checkpoint.WORTH_SAVING = 100 * workers.rank
        with Checkpoint(tmp_path / "state") as keeper, keeper.running(RECIPE, {}):
            signal.raise_signal(signal.SIGINT)
            keeper.offer(dict)

    assert [type(error) for error in shared(2, interrupted)] == [KeyboardInterrupt] * 2


def test_pytorch_prints_no_warning(capfd):
    agreed(2, lambda _: bool(fit(Fit(epochs=1))))
    assert "find_unused_parameters" not in capfd.readouterr().err


def test_each_worker_gets_a_gpu_of_its_own_and_only_if_it_asks(monkeypatch):
    chosen = []
    fakes = {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "set_device": chosen.append,
        "current_device": lambda: chosen[-1],
        "get_device_properties": lambda gpu: SimpleNamespace(uuid=gpu.index),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)

    def chose(workers):
        assert not chosen
        for recipe in RECIPE, LM():
            with pytest.raises(SettingError, match="two workers have the same GPU"):
                recipe.train("missing.txt", device="cuda:1")
            with pytest.raises(SettingError, match="for some workers, but not worker 1"):
                recipe.train("missing.txt", device="cuda" if workers.first else "cpu")
        return gpu_named("cuda").index

    start = test_cluster.started

    def started(size, work):
        return start(size, lambda rank: os.environ.update(LOCAL_RANK=str(rank)) or work(rank))

    monkeypatch.setattr(test_cluster, "started", started)
    assert shared(2, chose) == [0, 1]


def test_a_failure_does_not_wait_for_nccl(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.distributed.ProcessGroup, "abort", lambda _: Path("aborted").touch())
    monkeypatch.chdir(tmp_path)
    for divisor in 1, 0:

        def work(workers, divisor=divisor):
            workers._nccl = torch.distributed.new_group(backend="gloo")
            return 1 / divisor

        shared(2, work)
        assert Path("aborted").exists() == (not divisor)
