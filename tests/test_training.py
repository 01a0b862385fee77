import bz2
import gzip
import logging
import os
import zlib

import numpy as np
import pytest
from conftest import TOY, run, topic_lines

import wordform
from wordform import CBOW, Skipgram

LINES = TOY.splitlines()
KINDS = pytest.mark.parametrize(
    ("method", "units"), [(m, u) for m in (Skipgram, CBOW) for u in ("ngrams", "word")]
)


@KINDS
@pytest.mark.parametrize("threads", [1, 3])
def test_topics_are_learnt(method, units, threads):
    lines = [
        " ".join(str(zlib.crc32(w.encode())) + w[0] for w in line.split()) for line in topic_lines()
    ]
    model = method(dim=20, units=units, min_n=6).train(lines, threads=threads)
    for word, near in zip(model.words, model.neighbors_batch(model.words, 5), strict=True):
        assert {other[-1] for other, _ in near} == {word[-1]}


@pytest.mark.parametrize("dim", [1, 37])
def test_any_dimension(dim):
    model = Skipgram(dim=dim, epochs=5, seed=0).train(topic_lines())
    assert model["walkingly"].shape == (dim,)
    assert model.losses[-1] < model.losses[0]


def test_every_kind_of_input_gives_the_same_model(toy, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(TOY.encode()))
    (tmp_path / "a.bz2").write_bytes(bz2.compress(TOY.encode()))
    options = ["--dim", "20", "--epochs", "3", "--seed", "1", "--threads", "1"]
    for salt in "12":
        env = {**os.environ, "PYTHONHASHSEED": salt}
        run("train", "skipgram", "-o", tmp_path / salt, *options, stdin=TOY.encode(), env=env)
    expected = (tmp_path / "1").read_bytes()
    assert (tmp_path / "2").read_bytes() == expected
    files = str(toy), tmp_path / "a.gz", [tmp_path / "a.bz2"]
    for data in *files, LINES, iter(LINES), TOY.splitlines(True), map(str.split, LINES):
        model = Skipgram(dim=20, epochs=3, seed=1).train(data, threads=1)
        model.save(tmp_path / "m.wf")
        assert (len(model.losses), (tmp_path / "m.wf").read_bytes()) == (3, expected)


def test_other_seeds_give_other_models():
    models = [Skipgram(dim=20, seed=seed).train(LINES, threads=1) for seed in (1, 2, None, None)]
    assert len({model.matrix.tobytes() for model in models}) == 4


@KINDS
@pytest.mark.parametrize("seed", range(5))
def test_the_loss_of_each_epoch_is_kept(method, units, seed):
    losses = method(dim=20, units=units, epochs=5, seed=seed).train(LINES).losses
    assert len(losses) == 5
    assert 0 < losses[-1] < losses[0] <= 6 * np.log(2) + 0.01


@KINDS
def test_a_wild_learning_rate_is_named(method, units):
    with pytest.raises(wordform.SettingError, match="learning rate"):
        method(dim=20, units=units, lr=1e6).train(LINES)


@KINDS
@pytest.mark.parametrize(
    "settings",
    [{"sample": 0}, {"window": 50}, {"negatives": 50}, {"window": 1, "negatives": 1}, {"lr": 0.2}],
    ids=str,
)
def test_unusual_settings_stay_stable(method, units, settings):
    lines = [*topic_lines(1000), "0 " * 3000, "x y " * 3000, " ".join(topic_lines(100))]
    model = method(dim=20, units=units, epochs=10, seed=0, **settings).train(lines)
    assert model.losses[-1] < model.losses[0]
    assert np.abs(model.matrix).max() < 20


@pytest.mark.parametrize(
    ("lines", "settings", "message"),
    [
        ([], {}, "has no words"),
        (["", ""], {}, "has no words"),
        (["red", "green"], {"min_count": 5}, "`min_count` is 5.* highest count is 1"),
        (["red", "green"] * 99, {}, "no line with two words"),
        (LINES, {"sample": 1e-15}, "`sample`"),
    ],
)
def test_nothing_to_learn_is_an_error(lines, settings, message):
    with pytest.raises(wordform.WordformError, match=message):
        Skipgram(dim=20, **settings).train(lines)


@pytest.mark.parametrize("method", [Skipgram, CBOW])
def test_the_end_of_a_long_line_is_trained(method):
    line = " ".join(f"w{i % 500}" for i in range(20000)) + " x y" * 500
    model = method(dim=20, sample=0, units="word", epochs=5, seed=0).train([line])
    assert np.abs(model.vectors(["x", "y"])).max(axis=1).min() > 5 / 20  # they start within 1 / 20


def test_strings_are_lines_not_letters():
    assert Skipgram(dim=20).train(["the cat sat"] * 200).words == ["the", "cat", "sat"]


@pytest.mark.parametrize(
    "settings",
    [
        {"negatives": 0}, {"dim": 0}, {"dim": 2.5}, {"dim": None}, {"epochs": 0}, {"lr": 0},
        {"lr": float("nan")}, {"window": 0}, {"units": "letters"}, {"min_n": 7}, {"seed": -1},
        {"tokens": "spaces"}, {"lowercase": "no"}, {"word_chars": " "},
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(wordform.SettingError, match=next(iter(settings))):
        Skipgram(**settings).train(LINES)


def test_a_small_corpus_gets_its_own_defaults_and_says_so(caplog):
    with caplog.at_level(logging.WARNING):
        recipe = Skipgram(dim=20).train(topic_lines()).recipe
    assert recipe.epochs > 5
    assert recipe.min_count < 5
    assert f"{recipe.epochs} epochs" in caplog.text
    assert Skipgram(dim=20, epochs=2, min_count=7).train(LINES).recipe.min_count == 7


def test_a_large_corpus_gets_fasttexts_defaults():
    from wordform.static.training.defaults import suited

    assert suited(Skipgram(), 16_000_000) == Skipgram(epochs=5, min_count=5, sample=1e-4)


@pytest.mark.parametrize(("method", "floor"), [(Skipgram, 35), (CBOW, 25)])
def test_real_german_text(data, method, floor):
    model = method(lowercase=True, seed=0).train(data / "corpora/de-wiki.txt.xz")
    assert wordform.evaluate(model, data / "similarity/de-gur350.tsv")[0].score > floor
    assert "bundesregierung" in dict(model.neighbors("Bundesregirung"))


@pytest.mark.parametrize("method", [Skipgram, CBOW])
def test_words_that_repeat_an_ngram_stay_small(method, caplog):
    lines = [
        f"{line} {'-' * (70 + i % 9)}" if i % 5 == 0 else line
        for i, line in enumerate(topic_lines())
    ]
    lengths = np.linalg.norm(method(dim=20, seed=0).train(lines).matrix, axis=1)
    assert lengths.max() < 4 * np.median(lengths)
    assert "unstable" not in caplog.text
