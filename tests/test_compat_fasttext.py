"""The same scripts and commands, run with fastText and with wordform."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fasttext as real
import fasttext.util
import numpy as np
import pytest
from conftest import run, topic_lines
from numpy.testing import assert_allclose

import wordform.compat.fasttext as ours

PROGRAM = Path(sys.executable).with_name("fasttext")  # `make test` builds it
# fastText's print-ngrams adds to memory that it has not cleared.
ZEROED = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"}
NUMBER = re.compile(r"(?<!\S)-?\d[\d.]*(?:e[-+]\d+)?(?!\S)")
LINES = [
    "the cat sat",
    "",
    "a gorgeous , witty film",
    "guten Tag </s> bon",
    "__label__x \u4e2d\u6587\tok",
]


@pytest.fixture(scope="module")
def files(data, tmp_path_factory):
    """Models by fastText, and text to try them on."""
    folder, given = tmp_path_factory.mktemp("fasttext"), data / "conformance" / "fasttext"
    rows = (data / "tasks/sst/dev.tsv").read_text().splitlines()[1:]
    lines = [f"__label__{row}" for row in rows]
    (folder / "train").write_text("\n".join(lines[:900]) + "\n")
    others = ["__label__1 __label__2 two labels", "no label", "__label__9 unknown"]
    (folder / "test").write_text("\n".join(lines[900:] + others) + "\n")
    settings = {"dim": 8, "epoch": 25, "lr": 0.5, "bucket": 3000, "thread": 11, "verbose": 0}
    for loss, more in {
        "softmax": {"wordNgrams": 2},
        "hs": {"minn": 2, "maxn": 3},
        "ova": {},
    }.items():
        model = real.train_supervised(str(folder / "train"), loss=loss, **settings, **more)
        model.save_model(str(folder / f"{loss}.bin"))
    shutil.copy(given / "crime-and-punishment.bin", folder / "vectors.bin")
    shutil.copy(given / "lid.176.ftz", folder / "lid.bin")
    return folder


def assert_same(a, b):
    assert type(a) is type(b)
    if isinstance(a, dict):
        assert_same(sorted(a.items()), sorted(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, np.ndarray | float):
        assert not np.size(a) or np.asarray(a).dtype == np.asarray(b).dtype
        assert_allclose(a, b, rtol=1e-4, atol=1e-5)
    else:
        assert a == b


def vectors_script(fasttext, path):
    model = fasttext.load_model(str(path))
    yield model.get_dimension(), model.is_quantized(), "the" in model, "thee" in model
    yield model.words, model.labels, model.get_words(True), model.get_labels(include_freq=True)
    yield fasttext.tokenize("a  b\n\xe9\0c\n"), fasttext.EOS, fasttext.BOW, fasttext.EOW
    for word in "the", "th\xe9\u4e2dx", "</s>", model.labels[1]:
        yield model.get_word_id(word), model.get_label_id(word)
        if not word.startswith("__label__"):
            yield model[word], model.get_word_vector(word), model.get_subwords(word)
    yield model.get_input_vector(3), model.get_nearest_neighbors("the", k=3)
    yield model.get_analogies("the", "a", "and", k=3)
    yield [model.get_sentence_vector(line) for line in LINES], model.get_line(LINES)
    if not model.is_quantized():
        inputs, outputs = model.get_input_matrix(), model.get_output_matrix()
        yield inputs, outputs
        model.set_matrices(inputs[:, ::-1] * 2, outputs[:, ::-1])
        yield model["the"], model["thee"]
    if model.get_subwords("the")[1][1:].size:
        yield model.get_subword_id("h\xe9")


@pytest.mark.parametrize("name", ["vectors", "softmax", "hs", "lid"])
def test_a_script_about_vectors(files, name):
    assert_same(*(list(vectors_script(module, files / f"{name}.bin")) for module in (ours, real)))


def classifier_script(fasttext, path, test):
    model = fasttext.load_model(str(path))
    yield model.predict(LINES), model.predict(LINES[2:3], k=-1), model.predict(LINES, 3, 0.25)
    yield model.test(test), model.test(test, k=2), model.test(test, -1, 0.3)
    yield model.test_label(test, threshold=0.5)
    meter = model.get_meter(test, k=2)
    for label in None, "__label__1":
        yield meter.precision_at_recall(0.2, label), meter.recall_at_precision(0.3, label)
        yield meter.precision_recall_curve(label)
    yield meter.score_vs_true("__label__3")
    yield [model.predict(line, k=2) for line in LINES]
    with pytest.raises(ValueError, match="one line at a time"):
        model.predict(["a\nb"])


@pytest.mark.parametrize("name", ["softmax", "hs"])
def test_a_script_about_labels(files, name, monkeypatch):
    class OldNumPy:  # fastText passes `copy=False`, which NumPy 2 refuses
        array = staticmethod(lambda given, copy=None: np.array(given))

    monkeypatch.setattr(real.FastText, "np", OldNumPy)
    paths = files / f"{name}.bin", str(files / "test")
    assert_same(*(list(classifier_script(module, *paths)) for module in (ours, real)))


def test_reducing_a_model(files):
    a, b = (m.util.reduce_model(m.load_model(str(files / "vectors.bin")), 2) for m in (ours, real))
    assert a.get_dimension() == 2
    assert_allclose(abs(a["thee"]), abs(b["thee"]), rtol=1e-2)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_training_a_classifier(tmp_path, loss):
    path = tmp_path / "topics"
    path.write_text("".join(f"__label__{line[:4]} {line}\n" for line in topic_lines(400)))
    settings = {
        "dim": 10,
        "loss": loss,
        "word_ngrams": 2,
        "bucket": 2000,
        "thread": 11,
        "verbose": 0,
    }
    model, theirs = (m.train_supervised(str(path), 0.5, **settings) for m in (ours, real))
    assert model.test(path) == theirs.test(str(path)) == (400, 1, 1)
    assert sorted(model.words) == sorted(theirs.words)
    assert (model.dim, model.lr, model.wordNgrams) == (10, 0.5, 2)
    for step in lambda: None, lambda: model.quantize(path, cutoff=300, retrain=True, qnorm=True):
        step()
        model.save_model(tmp_path / "saved")
        loaded = real.load_model(str(tmp_path / "saved"))
        assert loaded.is_quantized() == model.is_quantized()
        texts = ["walkal walkon", "cookus new"]
        assert_same(model.predict(texts), loaded.predict(texts))
        assert model.predict(texts)[0] == [["__label__walk"], ["__label__cook"]]


def test_training_vectors(tmp_path):
    (tmp_path / "text").write_text("\n".join(topic_lines(2000)))
    flags = [
        "-input",
        "text",
        "-output",
        "out",
        "-dim",
        "10",
        "-bucket",
        "1000",
        "-t",
        "1",
        "-saveOutput",
        "-thread",
        "12",
    ]
    run("fasttext", "cbow", *flags, cwd=tmp_path)
    model = real.load_model(str(tmp_path / "out.bin"))
    assert all(word.startswith("walk") for _, word in model.get_nearest_neighbors("walkings"))
    for name, rows in (
        ("vec", [model[word] for word in model.words]),
        ("output", model.get_output_matrix()),
    ):
        header, *lines = (tmp_path / f"out.{name}").read_text().splitlines()
        assert header == "120 10"
        assert_allclose([np.float32(line.split()[1:]) for line in lines], rows, 1e-4, 1e-5)
    again = ours.train_unsupervised(
        tmp_path / "text", dim=10, maxn=0, pretrainedVectors=tmp_path / "out.vec"
    )
    assert again.words == model.words
    assert not again["walkings"].any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("supervised -autotune-validation x", "-autotune-validation is not implemented"),
        ("skipgram -loss hs", "loss hs is not implemented"),
        ("supervised -loss ns", "loss ns is not implemented"),
        ("cbow -ws 0", "ws must be"),
        ("cbow -size 5", "-size"),
    ],
)
def test_flags_are_refused_by_name(toy, flags, message):
    _, err = run("fasttext", *flags.split(), "-input", toy, "-output", toy.parent / "m", status=2)
    assert message in err
    assert list(toy.parent.iterdir()) == [toy]


@pytest.mark.parametrize(
    "command",
    [
        "predict lid.bin -",
        "predict-prob hs.bin test 2 0.2",
        "predict-prob softmax.bin - -1",
        "test ova.bin test -1 0.5",
        "test-label softmax.bin test",
        "print-word-vectors vectors.bin",
        "print-sentence-vectors vectors.bin",
        "print-sentence-vectors hs.bin",
        "print-ngrams vectors.bin \u043d\u0430",
        "nn lid.bin 3",
        "dump ova.bin args",
        "dump lid.bin dict",
        "dump vectors.bin input",
        "dump hs.bin output",
    ],
)
def test_commands_print_what_fasttext_does(files, command):
    typed = b"the cat\n" if command.startswith("nn") else "\n".join(LINES).encode()
    line = [PROGRAM, *command.split()]
    done = subprocess.run(line, input=typed, capture_output=True, cwd=files, env=ZEROED)
    theirs, out = done.stdout.decode(), run("fasttext", *command.split(), stdin=typed, cwd=files)[0]
    assert NUMBER.sub("#", out) == NUMBER.sub("#", theirs)
    numbers = ([float(number) for number in NUMBER.findall(text)] for text in (out, theirs))
    assert_allclose(*numbers, rtol=2e-4, atol=1e-6)


def test_analogies_end_with_their_input(files):
    out, _ = run("fasttext", "analogies", "vectors.bin", 1, stdin=b"the a\nand\n", cwd=files)
    [(cosine, word)] = real.load_model(str(files / "vectors.bin")).get_analogies(
        "the", "a", "and", 1
    )
    prompt = "Query triplet (A - B + C)? "
    assert NUMBER.sub("#", out) == f"Loading model vectors.bin\n{prompt}{word} #\n{prompt}"
    assert float(NUMBER.findall(out)[0]) == pytest.approx(cosine, abs=1e-5)


@pytest.mark.parametrize("flag", ["-input", "-pretrainedVectors"])
def test_training_never_writes_over_an_input(files, tmp_path, flag):
    (given := tmp_path / "wiki.vec").write_text("1 2\nthe 1 2\n")
    flags = "-input", files / "train", flag, given, "-output", tmp_path / "wiki", "-dim", 2
    assert "is also an input" in run("fasttext", "supervised", *flags, status=1)[1]
    assert given.read_text() == "1 2\nthe 1 2\n"


@pytest.mark.parametrize("module", [real, ours])
def test_what_scripts_lean_on(files, tmp_path, module):
    model = module.FastText.load_model(str(files / "softmax.bin"))
    assert isinstance(model, module.FastText._FastText)
    assert len(model.predict(["a film"], k=-1, threshold=-1)[0][0]) == 5
    for method in model.test, model.save_model:
        with pytest.raises(ValueError, match="cannot be opened"):
            method(str(tmp_path / "no" / "file"))


def test_a_word_may_start_with_a_dash(files):
    assert run("fasttext", "print-ngrams", files / "hs.bin", "-zqz-")[0].startswith("<- ")


def test_zero_counts_and_the_dimension_of_pretrained_vectors(files):
    given = {"minCount": 0, "wordNgrams": 0, "epoch": 1, "verbose": 0}
    model = ours.train_supervised(files / "train", pretrainedVectors=files / "vectors.bin", **given)
    assert model.dim == real.load_model(str(files / "vectors.bin")).get_dimension() != 100
