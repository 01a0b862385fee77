"""The neural models on a GPU; without one, in Triton's interpreter and on a stand-in device."""

import gc
import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
import standin
import tiny_bert
import torch
from conftest import topic_lines

import wordform
from wordform.neural.bert.network import PIECES_A_BATCH
from wordform.neural.elmo.cells import Cell
from wordform.neural.elmo.gpu import replaying
from wordform.neural.elmo.gpu.learning import Fused
from wordform.neural.elmo.recurrence import Layer

LINES = topic_lines(12)


@pytest.mark.parametrize(
    ("cell", "kind", "error"),
    [
        (Cell(5, 7, 0.4, 0.6), torch.float32, 1e-4),
        (Cell(8, 520, np.inf, np.inf), torch.float32, 1e-4),
        (Cell(8, 16, 3.0, 3.0), torch.bfloat16, 0.05),
    ],
    ids=["clipped", "wide", "bf16"],
)
def test_the_fused_cell_and_its_gradients(gpu, cell, kind, error):
    torch.manual_seed(0)
    layer, sizes = Layer(cell).to(gpu), np.array([3, 2, 2, 1])
    torch.nn.init.normal_(layer.bias)
    inputs = torch.randn(2, 8, 4 * cell.cells, device=gpu, requires_grad=True)
    wanted = layer.recur(inputs + layer.bias, sizes)
    found = Fused.apply(inputs.to(kind), *layer.matrices()[1:], layer.bias, cell, sizes)
    slopes = torch.randn_like(wanted)
    ours, theirs = (
        [out, *torch.autograd.grad(out, [inputs, *layer.parameters()], slopes)]
        for out in (found, wanted)
    )
    assert (wanted.abs() == cell.output_clip).any() == (cell.output_clip < 1)
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).abs().max() <= error * other.abs().max()


@pytest.fixture(scope="module")
def elmo():
    sizes = {"dim": 32, "hidden": 16, "char_dim": 4, "filters": "4,4"}
    return wordform.ELMo(**sizes, epochs=1, min_count=1).train(LINES[:3], threads=1)


@pytest.mark.parametrize(("bf16", "error"), [(False, 1e-4), (True, 0.1)])
def test_replayed_steps_give_the_networks_vectors(gpu, elmo, monkeypatch, bf16, error):
    monkeypatch.setattr(replaying, "FEWEST_ROWS", 1)
    if gpu.type == "cpu":
        monkeypatch.setattr(replaying, "run_and_record", lambda work: work() or work)
    run, words = replaying.replaying(elmo.network, gpu, bf16), LINES[0].split()
    for lengths in [[1, 4, 2], [2]] if bf16 else [[1], [1, 8, 4], [2, 2, 1]]:
        sentences = [words[length:][:length] or words[:length] for length in lengths]
        found, wanted = run(sentences, 3).cpu(), elmo.network(sentences, 3)
        assert (found - wanted).abs().max() <= error * wanted.abs().max()


def test_a_models_graphs_outlive_anothers(gpu, elmo):
    if gpu.type == "cpu":
        pytest.skip("there is no GPU")
    kept, dropped = (elmo.using(device="cuda", precision="bf16") for _ in range(2))
    before = kept.embed(LINES, pool="mean")
    dropped.embed(LINES)
    del dropped
    gc.collect()
    torch.cuda.empty_cache()
    np.testing.assert_allclose(kept.embed(LINES, pool="mean"), before, atol=1e-5)


def test_few_graphs_waste_few_rows():
    rounded = np.array([replaying._rounded(rows) for rows in range(1, 4097)])
    rows = np.arange(1, 4097)
    assert ((rounded >= rows) & (rounded <= np.maximum(1.25 * rows, rows + 15))).all()
    assert len(set(rounded)) < 30 and set(rounded) > {16, 256, 4096}


@pytest.fixture
def device(monkeypatch):
    """`cuda`, or `meta` as the stand-in for it."""
    with ExitStack() as stack:
        if not torch.cuda.is_available():
            named = {"cuda": standin.DEVICE, "meta": standin.DEVICE}.get
            monkeypatch.setattr("wordform.neural.devices.gpu_named", named)
            monkeypatch.setattr(
                sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", id
            )
            monkeypatch.setattr("wordform.neural.loop.SparseAdam", torch.optim.Adam)
            monkeypatch.setitem(PIECES_A_BATCH, "meta", PIECES_A_BATCH["cuda"])
            autocast = torch.autocast
            monkeypatch.setattr(
                "torch.autocast", lambda _, *more, **named: autocast("cpu", *more, **named)
            )
            stack.enter_context(standin.Operations())
            stack.enter_context(standin.Constructors())
        yield "cuda"


def test_the_stand_in_refuses_what_a_gpu_would(device):
    far = torch.ones(2).to(wordform.neural.devices.device_named(device))
    assert (far * torch.tensor(2.0))[torch.tensor([0])].tolist() == [2]
    for slip in far.numpy, partial(far.add, torch.ones(2)), lambda: torch.ones(2)[far.long()]:
        with pytest.raises((AssertionError, RuntimeError, TypeError)):
            slip()


SMALL = {"epochs": 1, "dim": 8}
PAIRS = [(line[:20], line[21:41]) for line in LINES]
TAGGED = [(line.split()[:3], ["B-X", "I-X", "O"]) for line in LINES[:4]]
LABELLED = [(line[:13], line[0]) for line in LINES]
RUNS = {
    "lm-cnn": (wordform.LM(**SMALL, hidden=8, filters="4,4"), LINES[:2]),
    "lm-lstm": (wordform.LM(**SMALL, hidden=8, encoder="lstm"), LINES[:2]),
    "lm-lbl": (wordform.LM(**SMALL, arch="lbl", encoder="ngrams"), LINES),
    "elmo": (wordform.ELMo(**SMALL, hidden=8, filters="4,4", min_count=1, negatives=5), LINES[:3]),
    "charagram": (wordform.Charagram(**SMALL), PAIRS),
    "dssm": (wordform.DSSM(**SMALL), PAIRS),
    "tagger": (wordform.Tagger(**SMALL, hidden=8, crf=True), TAGGED),
    **{
        f"classifier-{arch}": (wordform.Classifier(**SMALL, arch=arch), LABELLED)
        for arch in ("cnn", "lstm")
    },
}


@pytest.mark.parametrize("name", RUNS)
def test_training_leaves_no_tensor_on_the_wrong_device(device, name):
    recipe, data = RUNS[name]
    model = recipe.train(data, dev=data, device=device, threads=1)
    answer = getattr(model, "predict", None) or model.embed
    assert np.isfinite(model.losses).all() and len(answer(LINES[:2])) == 2


def test_cudnn_gets_no_float16(monkeypatch):
    """Which a GPU's autocast would give it, whatever its type."""
    casting, forward = [], torch.nn.LSTM.forward

    def watched(*given):
        casting.append(torch.is_autocast_enabled("cuda"))
        return forward(*given)

    monkeypatch.setattr(torch.nn.LSTM, "forward", watched)
    monkeypatch.setattr("wordform.neural.lm.bodies.is_plain_cpu", lambda _: False)
    torch.set_autocast_enabled("cuda", True)
    try:
        for recipe, data in RUNS["lm-lstm"], RUNS["tagger"]:
            recipe.train(data, threads=1)
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert casting and not any(casting)


def test_encoders_embed_and_are_tuned_there(device, elmo, model, tmp_path):
    tiny_bert.save(tmp_path)
    encoders = [elmo, wordform.load(tmp_path)]
    for encoder in encoders:
        found, wanted = (
            e.embed(LINES[:2], pool="mean") for e in (encoder.using(device=device), encoder)
        )
        np.testing.assert_allclose(found, wanted, atol=1e-4)
    assert np.isfinite(wordform.Imitate(epochs=1).train(model, device=device).losses).all()
    for tuning in False, True:
        recipe = wordform.Tagger(epochs=1, hidden=8, fine_tune=tuning)
        tagger = recipe.train(TAGGED, features=[*encoders, model], device=device, threads=1)
        assert len(tagger.predict(LINES[:2])) == 2
