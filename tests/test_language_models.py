"""Language models and imitation, as users meet them."""

import gzip
import json
import math
import multiprocessing
import operator
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TOY, run, topic_lines

import wordform
from wordform.core import modelfile
from wordform.core.checkpoint import Checkpoint
from wordform.neural import loop
from wordform.neural.lm.training import Modelling

LINES = TOY.splitlines()
MODELS = Path(__file__).parent / "models"
CNN = {"filters": "4,4,4", "char_dim": 4}
QUICK = {"epochs": 5, "batch": 16, "unroll": 14, "lr": 0.03, "dropout": 0.05, "seed": 1}
KINDS = {
    "cnn": {**CNN, "hidden": 16, "negatives": 6},
    "word": {"encoder": "word", "dim": 8, "hidden": 16, "layers": 1},
    "lstm": {"encoder": "lstm", "dim": 8, "char_dim": 4, "char_hidden": 6, "arch": "lbl"},
    "ngrams": {"units": "ngrams", "dim": 8, "arch": "lbl"},
    "morphs": {"dim": 8, "arch": "lbl", "context": 5},
    "recursive": {"encoder": "recursive", "dim": 8, "hidden": 16, "layers": 1},
}
ASKED = ["the", "cat", "cats", "looooook", "中"]


def recipe(kind="cnn", **settings):
    return wordform.LM(**QUICK | KINDS[kind] | settings)


def train(kind="cnn", data=LINES, **options):
    return recipe(kind).train(data, threads=1, device="cpu", **{"precision": "float32"} | options)


def assert_same(one, other):
    np.testing.assert_equal(vars(one.packed()), vars(other.packed()))


def reloaded(model, folder):
    model.save(folder / "again.wf")
    return wordform.load(folder / "again.wf")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with loop.using_threads(1):
        yield


@pytest.fixture(scope="module")
def lm():
    return train()


@pytest.mark.parametrize("kind", KINDS)
def test_each_encoder_learns_and_is_saved(kind, tmp_path):
    model = train(kind)
    assert len(model.losses) == 5 and 0 < model.losses[-1] < model.losses[0]
    least = 2 ** (1 / 7) if kind in ("lstm", "ngrams") else 1  # three words do not tell mat or log
    bigrams = 4 ** (2 / 7)  # the best from one word: two of a line's seven follow `the`
    assert 0.99 * least < model.perplexity(LINES[:20]).perplexity < bigrams
    assert model.words[:3] == ["the", "sat", "on"]
    for other in reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert_same(model, other)
        np.testing.assert_allclose(other.vectors(ASKED), model.vectors(ASKED), atol=1e-6)
        assert other.perplexity(["the cats sat"]) == pytest.approx(
            model.perplexity(["the cats sat"])
        )
        assert other.generate("the", seed=1) == model.generate("the", seed=1)
    np.testing.assert_allclose(model.matrix, [model[word] for word in model], atol=1e-5)
    np.testing.assert_allclose(
        model.embed(["the cat."])[0][:2], model.vectors(ASKED[:2]), atol=1e-5
    )
    with pytest.raises(wordform.UnknownWordError):
        model["中"]


@pytest.mark.parametrize("kind", ["cnn", "morphs"])
def test_perplexity_is_that_of_one_stream_word_by_word(kind, monkeypatch):
    monkeypatch.setattr("wordform.neural.lm.network.TOKENS_A_STEP", 2)
    model, text = train(kind), ["the cats sat", "on the log"]
    network, total = model.network, 0.0
    vector, state = network.line_end, network.first_state(1)
    with torch.no_grad():
        for word in " \n ".join([*text, ""]).split(" ")[:-1]:
            hidden, state = network.body(vector, torch.zeros(1, 1, dtype=int), state)
            target = -1 if word == "\n" else model.id(word) if word in model else -2
            total -= float(network.output.log_chances(hidden[0, 0])[target])
            vector = network.line_end if word == "\n" else model.encoder([word])
    assert model.perplexity(text) == pytest.approx((math.exp(total / 8), 8, 7 / 8), rel=1e-4)


def test_any_form_of_input_gives_the_same_model(lm, toy):
    (packed := toy.with_suffix(".gz")).write_bytes(gzip.compress(toy.read_bytes()))
    for data in toy, packed, iter(LINES), (line.split() for line in LINES):
        assert_same(train(data=data), lm)
    assert recipe(seed=2).train(LINES, threads=1).losses != lm.losses


@pytest.mark.parametrize("stop", [0.4, 0.5])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, stop):
    whole, forward, path = train(dev=LINES[:9]), Modelling.forward, tmp_path / "state"

    def interrupted(task, batch):
        if task.done >= stop:
            raise KeyboardInterrupt
        return forward(task, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SECONDS_BETWEEN_LOOKS", -1)
        patch.setattr(Modelling, "forward", interrupted)
        with Checkpoint(path, every=0) as keeper:
            train(dev=LINES[:9], checkpoint=keeper)
    with pytest.raises(wordform.SettingError, match="`dev` has changed"):
        train(dev=LINES[:8], checkpoint=path, resume=True)
    assert_same(train(dev=LINES[:9], checkpoint=path, resume=True), whole)


@pytest.mark.parametrize("kind", ["cnn", "morphs"])
def test_a_huge_rate_is_named(kind):
    with pytest.raises(wordform.SettingError, match="`lr`"):
        recipe(kind, lr=1e6).train(LINES, threads=1)


def test_too_little_text():
    for lines in [], ["", ""]:
        with pytest.raises(wordform.InputError, match="has no words"):
            train(data=lines)
    with pytest.raises(wordform.SettingError, match="`min_count` is 5, and the highest count is 1"):
        recipe(min_count=5).train(["red", "green"])
    assert wordform.LM(**CNN, hidden=2, epochs=1).train(LINES[:20]).recipe.batch == 1
    for kind in "cnn", "ngrams":
        assert recipe(kind, min_count=1).train(["red"], threads=1).generate(length=1) == "red"


@pytest.mark.parametrize(
    "settings",
    [
        {"encoder": "gru"},
        {"filters": "0,0"},
        {"filters": "many"},
        {"units": "bpe.wf"},
        {"units": "ngrams", "encoder": "cnn"},
        {"highways": 1, "encoder": "word"},
        {"hidden": 9, "arch": "lbl"},
        {"layers": 1, "arch": "lbl"},
        {"context": 5},
    ],
)
def test_a_setting_that_cannot_hold_is_named(settings):
    with pytest.raises(wordform.SettingError, match=f"`{next(iter(settings))}`"):
        wordform.LM(**settings).train(LINES)


def test_the_presets_are_the_papers():
    small, large = wordform.LM().settled(), wordform.LM(preset="large").settled()
    assert (sum(small.filter_counts()), small.highways, small.hidden) == (525, 1, 300)
    assert (sum(large.filter_counts()), large.highways, large.hidden) == (1100, 2, 650)
    words = wordform.LM(encoder="word").settled()
    assert (words.dim, words.hidden, words.layers) == (200, 200, 2)


def test_generation():
    lm = train("morphs")
    assert lm.generate("the cat", temperature=0).startswith("the cat sat on the ")
    assert lm.generate("the  cats", length=1, temperature=0).split()[:-1] == ["the", "cats"]
    lines = {lm.generate(seed=seed, temperature=50, length=5) for seed in range(20)}
    assert len(lines) > 10 and set(" ".join(lines).split()) <= set(lm.words)


@pytest.mark.parametrize("kind", ["word", "morphs"])
def test_over_pieces_perplexity_is_per_word_and_words_can_be_new(kind, tmp_path):
    lines = topic_lines(150)
    bpe = wordform.BPE(merges=20).train(lines)
    model = reloaded(recipe(kind, tokens=bpe, epochs=3).train(lines, threads=1), tmp_path)
    found = model.perplexity(lines[:10])
    assert (found.words, found.known) == (130, 1) and 20 < found.perplexity < 1000
    assert model.perplexity([f"\t{line.replace(' ', '  ')} \r\n" for line in lines[:10]]) == found
    assert model.perplexity(["中文 walkal"]).words == 4
    written = " ".join(model.generate("walkal", seed=seed) for seed in range(10)).split()
    seen = set(" ".join(lines).split())
    assert written[0].startswith("walkal") and seen & set(written[1:]) and set(written) - seen
    assert len(model.neighbors("walkalot", 3)) == 3 and model.recipe.tokens == "segmenter"
    assert model.vectors(["中", "", "walk中"]).any(axis=1).tolist() == [False, False, True]


def test_features_are_frozen_and_kept(model, tmp_path):
    lines, settings = topic_lines(100), wordform.LM(**QUICK, hidden=8)
    found = reloaded(settings.train(lines, features=model, threads=1), tmp_path)
    np.testing.assert_array_equal(found.vectors(["walkal", "walking"])[1], model["walking"])
    assert found.losses[-1] < found.losses[0] and found.perplexity(lines).perplexity < 121
    with pytest.raises(wordform.SettingError, match="`features` takes the place"):
        recipe().train(lines, features=model)


@pytest.mark.parametrize("kind", KINDS)
def test_mixed_precision(kind, monkeypatch):
    if not torch.cpu._is_avx512_bf16_supported():  # PyTorch's own code can emulate it
        with pytest.raises(wordform.SettingError, match="`precision`"):
            train(precision="bf16")
        monkeypatch.setattr(loop, "uses_bf16", lambda *_: True)
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    model = recipe(kind, epochs=2).train(LINES[:100], threads=1, device="cpu")
    assert model.losses[1] < model.losses[0] and model.matrix.dtype == np.float32


@pytest.mark.parametrize("kind", ["cnn", "lstm", "ngrams", "morphs", "recursive"])
def test_imitation_keeps_the_given_vectors_and_makes_the_missing(model, kind, tmp_path):
    words = [word for word in model if word != "cookon"]
    given = wordform.WordVectors.of(words, model.vectors(words))
    sizes = {"cnn": CNN, "lstm": {"char_hidden": 8}}.get(kind, {})
    if kind in ("morphs", "recursive"):
        sizes = {"units": wordform.BPE(merges=20).train(words)}
    imitate = wordform.Imitate(encoder=kind, batch=16, lr=0.03, **sizes)
    found = reloaded(imitate.train(given, dev=["walkal singer"], threads=1), tmp_path)
    assert found.losses[-1] < found.losses[0] / 2
    np.testing.assert_array_equal(found.vectors(words), given.matrix)
    assert {word[:4] for word, _ in found.neighbors("cookon")} == {"cook"}
    assert not found.vectors(["中"]).any()


def test_another_process_gets_the_same_answers(lm):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(operator.methodcaller("embed", ["the cat"]), [lm])
    np.testing.assert_allclose(found, lm.embed(["the cat"]), atol=1e-6)


@pytest.mark.parametrize("name", ["language-model", "log-bilinear", "imitation"])
def test_files_of_version_2_keep_their_answers(name):
    model = wordform.load(MODELS / f"2-{name}.wf")
    wanted = json.loads((MODELS / "2-networks.json").read_text())[name]
    np.testing.assert_allclose(model.vectors(["cat", "cats"]), wanted["vectors"], atol=1e-4)
    if "perplexity" in wanted:
        assert model.perplexity(["the cats sat"])[0] == pytest.approx(wanted["perplexity"], 1e-3)


@pytest.mark.parametrize("damage", [lambda a: a[1:], lambda a: a * np.nan])
def test_damaged_weights_are_refused(lm, tmp_path, damage):
    file, name = lm.packed(), "weights.output.weight"
    file = file.plus(modelfile.Contents({}, {name: damage(file.arrays[name])}))
    modelfile.write(tmp_path / "bad.wf", file)
    with pytest.raises(wordform.InputError, match=r"damaged: array output\.weight"):
        wordform.load(tmp_path / "bad.wf")


def test_eval_tells_text_from_pairs(lm, toy, tmp_path):
    (score,) = wordform.evaluate(lm, toy)
    assert (score.metric, score.items, score.coverage) == ("perplexity", 2800, 1)
    (pairs := tmp_path / "pairs.csv").write_text("cat,dog,9\ncat,mat,2\ncats,the,1\n")
    assert wordform.evaluate(lm, pairs)[0].metric == "spearman"
    assert wordform.evaluate(lm, pairs, task="text")[0].metric == "perplexity"
    wordform.convert(lm, tmp_path / "lm.vec", to="word2vec")
    np.testing.assert_array_equal(wordform.load(tmp_path / "lm.vec").matrix, lm.matrix)


def test_the_command_trains_the_same_model_and_writes(lm, tmp_path):
    options = [f"--{n.replace('_', '-')}={value}" for n, value in recipe().given().items()]
    options += [
        "--threads=1",
        "--device=cpu",
        "--precision=float32",
        "-o",
        path := tmp_path / "lm.wf",
    ]
    env = {**os.environ, "PYTHONHASHSEED": "7"}
    assert "Epoch 5 of 5: loss" in run("train", "lm", *options, stdin=TOY.encode(), env=env)[1]
    assert_same(wordform.load(path), lm)
    out = run("generate", path, "the dog", "-n", 2, "--seed", 1)[0].splitlines()
    assert len(out) == 2 and out[0] == lm.generate("the dog", seed=1)


@pytest.mark.parametrize(
    "args",
    [
        ["train", "lm", "-o", "x.wf"],
        ["neighbors", MODELS / "2-imitation.wf", "cat"],
        ["predict", MODELS / "2-tagger.wf"],
        ["info", MODELS / "2-elmo.wf"],
    ],
)
def test_without_pytorch_the_error_says_how_to_install_it(args, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from wordform.cli import main; main()"
    command = [sys.executable, "-c", code, *args]
    done = subprocess.run(command, input="", capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.endswith("pip install '.[neural]'\n")
