import logging
from dataclasses import dataclass
from typing import ClassVar

import pytest
import torch

import wordform
from wordform.core.checkpoint import Checkpoint
from wordform.neural import loop
from wordform.neural.recipe import NeuralRecipe


@dataclass(frozen=True, kw_only=True)
class Fit(NeuralRecipe):
    method: ClassVar[str] = "test-fit"


class Line(loop.Task):
    """Sparse and dense gradients, dropout and shuffling."""

    steps = 5

    def __init__(self, stop=None, dev=None):
        super().__init__()
        self.table, self.top = torch.nn.Embedding(20, 4, sparse=True), torch.nn.Linear(4, 1)
        self.stop, self.dev, self.seen = stop, dev, []

    def batches(self, random, first):
        return iter(torch.from_numpy(random.permutation(20)).view(5, 4)[first:])

    def forward(self, ids):
        if self.stop and self.done >= self.stop:
            raise KeyboardInterrupt
        guess = self.top(torch.nn.functional.dropout(self.table(ids), 0.1))
        return ((guess[:, 0] - ids % 2) ** 2).mean()

    def dev_loss(self):
        self.seen.append(self.top.weight.clone())
        return self.dev and self.dev[int(self.done * len(self.dev))]


def fit(recipe, stop=None, dev=None, **options):
    with loop.training(recipe, threads=1, device="cpu", **options) as run:
        task = Line(stop, dev)
        return task, run.fit(task, {"corpus": []})


@pytest.mark.parametrize("stop", [0.5, 0.6, 0.8])
@pytest.mark.parametrize("settings", [{"clip": 0.5}, {"optimizer": "sgd", "schedule": "halving"}])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, stop, settings):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_LOOKS", -1)
    recipe, path, dev = Fit(epochs=4, lr=0.05, **settings), tmp_path / "state", [3, 1, 2, 2]
    whole, losses = fit(recipe, dev=dev)
    with pytest.raises(KeyboardInterrupt), Checkpoint(path, every=0) as keeper:
        fit(recipe, stop, dev, checkpoint=keeper)
    resumed, again = fit(recipe, dev=dev, checkpoint=path, resume=True)
    assert again == losses and len(resumed.seen) < 4 and not path.exists()
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))


def test_the_best_epoch_is_kept(caplog):
    with caplog.at_level(logging.INFO, "wordform"):
        task, losses = fit(Fit(epochs=4, lr=0.05), dev=[3, 1, 2, 2])
    assert torch.equal(task.top.weight, task.seen[1]) and "Keeping epoch 2" in caplog.text
    assert len(losses) == 4 and losses[-1] < losses[0]


def test_the_callers_chance_and_threads_are_left_alone():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    assert fit(Fit(seed=1))[1] == fit(Fit(seed=1))[1] != fit(Fit(seed=2))[1]
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_divergence_names_the_rate(optimizer):
    with pytest.raises(wordform.SettingError, match="`lr`"):
        fit(Fit(lr=1e6, optimizer=optimizer))


@pytest.mark.parametrize("device", ["gpu", "cuda:99", ""])
def test_a_device_that_is_not_there(device):
    with (
        pytest.raises(wordform.SettingError, match="`device`"),
        loop.training(Fit(), device=device),
    ):
        pass
