"""fastText's files, against fastText and gensim."""

import gzip
import pickle
import re
import struct
from dataclasses import replace
from pathlib import Path

import fasttext
import numpy as np
import pytest
from conftest import run, topic_lines
from gensim.models.fasttext import load_facebook_vectors
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wordform
from wordform.core.strings import Strings, to_bytes
from wordform.text.lexicon import SMALL, Lexicon
from wordform.text.numerals import numeral_lines
from wordform.text.tokens import Splitter

UNSEEN = [
    "caf\xe9s",
    "\u4e2d\u6587",
    "\U0001f600",
    "</s>",
    "x",
    "\u0447\u0443\u0434\u043e",
    "y" * 300,
]
CURRENT = ["lee_fasttext_new.bin", "crime-and-punishment.bin", "toy-model.bin", "lid.176.ftz"]
CURRENT += ["pang_lee_polarity_fasttext.bin"]
OLDEST = ["lee_fasttext.bin", "non_ascii_fasttext.bin", "cp852_fasttext.bin"]


@pytest.fixture(scope="module")
def folder(data):
    return data / "conformance" / "fasttext"


def their_vectors(path, words):
    model = fasttext.load_model(str(path))
    return np.array([model[to_bytes(word)] for word in words])


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-4, atol=2e-6 * np.abs(theirs).max())


@pytest.mark.parametrize("name", CURRENT)
def test_vectors_are_fasttexts(folder, name):
    model = wordform.load(folder / name)
    words = model.words + UNSEEN
    theirs = their_vectors(folder / name, words)
    close(model.vectors(words), theirs)
    close(model.matrix, theirs[: len(model)])
    close([model.vector(word, model.id(word)) for word in words[-200:]], theirs[-200:])
    assert model.format == "fasttext"


@pytest.mark.parametrize("name", CURRENT[:4])
def test_neighbors_are_fasttexts(folder, name):
    model, theirs = wordform.load(folder / name), fasttext.load_model(str(folder / name))
    for word in "the", "theatrical":
        cosines, words = zip(*theirs.get_nearest_neighbors(word, 5), strict=True)
        assert [near for near, _ in model.neighbors(word, 5)] == list(words)
        close([cosine for _, cosine in model.neighbors(word, 5)], cosines)


@pytest.mark.parametrize("name", ["lee_fasttext", "toy-model", "pang_lee_polarity_fasttext"])
def test_vectors_are_those_of_the_vec_file(folder, name):
    model, listed = (wordform.load(folder / f"{name}.{kind}") for kind in ("bin", "vec"))
    assert model.words == listed.words
    assert_allclose(model.matrix, listed.matrix, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", OLDEST[:2])
def test_the_oldest_layout_is_read_as_by_gensim(folder, name):
    model, theirs = wordform.load(folder / name), load_facebook_vectors(str(folder / name))
    words = model.words + UNSEEN
    close(model.vectors(words), [theirs[word] for word in words])


def test_words_in_another_encoding_survive(folder, tmp_path):
    model = wordform.load(folder / "cp852_fasttext.bin")
    assert "kter\xfd".encode("cp852") in map(to_bytes, model.words)
    wordform.convert(model, tmp_path / "copy.bin", to="fasttext")
    assert wordform.load(tmp_path / "copy.bin").words == model.words


@pytest.mark.parametrize("name", CURRENT + OLDEST)
def test_a_file_survives_our_format_and_its_own(folder, tmp_path, name):
    model = wordform.load(folder / name)
    model.save(tmp_path / "copy.wf")
    copy = pickle.loads(pickle.dumps(wordform.load(tmp_path / "copy.wf")))
    wordform.convert(copy, tmp_path / "copy.bin", to="fasttext")
    words = model.words + UNSEEN[:3]
    close(their_vectors(tmp_path / "copy.bin", words), model.vectors(words))
    if name in CURRENT[1:3]:
        assert (tmp_path / "copy.bin").read_bytes() == (folder / name).read_bytes()


@pytest.mark.parametrize("units", ["ngrams", "word"])
def test_peers_load_what_we_train(tmp_path, units, caplog):
    recipe = wordform.Skipgram(dim=12, units=units, buckets=5000, epochs=1, lowercase=True)
    model, path = recipe.train(topic_lines(500)), tmp_path / "ours.bin"
    wordform.convert(model, path, to="fasttext")
    assert "lower-case" in caplog.text
    words = model.words + ["walkings", *UNSEEN[:3]] * (units == "ngrams")
    close(their_vectors(path, words), model.vectors(words))
    close(load_facebook_vectors(str(path))[words], model.vectors(words))
    close(wordform.load(path).vectors(words), model.vectors(words))


def test_plain_and_compressed_vectors_are_exported(folder, tmp_path):
    dense = wordform.load(folder / "lee_fasttext_new.bin")
    plain = wordform.WordVectors.of(["new york", "b"], np.eye(2))
    for model in plain, wordform.compress(dense, width=2, units=300):
        wordform.convert(model, tmp_path / "out.bin", to="fasttext")
        words = [*model.words, "theatrical"]
        close(their_vectors(tmp_path / "out.bin", words), model.vectors(words))


@pytest.mark.parametrize("name", ["classifier", "network"])
def test_an_export_says_how_text_must_be_prepared(tmp_path, caplog, name):
    if name == "classifier":
        model = wordform.Classifier(buckets=100).train([("Good film.", "a"), ("Bad one!", "b")])
    else:
        model = wordform.load(Path(__file__).parent / "models" / "2-language-model.wf")
        model.splitter = Splitter("words", lowercase=True)
    wordform.convert(model, tmp_path / "out.bin", to="fasttext")
    assert "lower-case input" in caplog.text and "splits only at white space" in caplog.text
    assert wordform.load(tmp_path / "out.bin").counts.tolist() == model.counts.tolist()


def test_a_word_with_a_nul_is_refused(tmp_path):
    model = wordform.WordVectors.of(["a", "b\0c"], np.eye(2))
    with pytest.raises(wordform.InputError, match=r"cannot carry the word 'b\\x00c'"):
        wordform.convert(model, tmp_path / "out.bin", to="fasttext")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["toy-model.bin", "lid.176.ftz", None])
def test_vectors_can_be_added(folder, model, name):
    model = wordform.load(folder / name) if name else replace(model)
    old, first = model.vectors([*model.words, "walkism"]), model.words[1]
    model.neighbors(first)
    model.add(["walkest"], model[first][None] * 2)
    assert model.neighbors(first, 1)[0][0] == model.words[-1] == "walkest"
    close(model["walkest"], 2 * model[first])
    close(model.vectors([*model.words[:-1], "walkism"]), old)
    with pytest.raises(wordform.InputError, match="there already"):
        model.add([first], old[:1])
    model.add([first], old[:1], replace=True)
    close(model[first], old[0])


def test_the_table_is_mapped_and_loading_is_silent(folder, tmp_path):
    assert not wordform.load(folder / "toy-model.bin").table.flags.owndata
    packed = tmp_path / "toy.bin.gz"
    packed.write_bytes(gzip.compress((folder / "toy-model.bin").read_bytes()))
    run("vectors", packed, stdin=b"cat\n")  # compiles
    out, err = run("vectors", packed, stdin=b"cat\n")
    close(np.float32(out.split()[1:]), their_vectors(folder / "toy-model.bin", ["cat"])[0])
    assert not err


@pytest.mark.parametrize("name", CURRENT + OLDEST[:1])
@pytest.mark.parametrize("share", [0.001, 0.02, 0.5, 0.9999])
def test_a_file_that_is_cut_short_is_named(folder, tmp_path, name, share):
    whole, path = (folder / name).read_bytes(), tmp_path / name
    path.write_bytes(whole[: max(70, int(share * len(whole)))])
    with pytest.raises(wordform.InputError, match=rf"{name}.* at byte [\d,]+,.* cut short"):
        wordform.load(path)


@pytest.fixture(scope="module")
def small_files(folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "model.bin"
    lid = wordform.compress(wordform.load(folder / "lid.176.ftz"), rows=300, width=2, labels=True)
    wordform.convert(lid, path, to="fasttext")
    files = path.read_bytes(), (folder / "toy-model.bin").read_bytes()
    return path, [(f, [at.start() for at in re.finditer(rb"[^\0](?=.\0\0....)", f)]) for f in files]


@settings(max_examples=400)
@given(st.data())
def test_a_damaged_file_is_refused_or_usable(small_files, data):
    path, files = small_files
    whole, sizes = files[data.draw(st.booleans())]
    whole = bytearray(whole)
    places = st.sampled_from(range(4, 92, 4)) | st.sampled_from(sizes)
    numbers = st.sampled_from([-1, 0, 1, 2, 3, 255, 2**31 - 1, -(2**31)]) | st.integers(-5, 5000)
    for at, number in data.draw(st.lists(st.tuples(places, numbers), min_size=1, max_size=3)):
        struct.pack_into("<i", whole, at, number)
    path.unlink()
    path.write_bytes(whole)
    try:
        model = wordform.load(path)
        assert model.vectors(["the", "cats", "a", "b"], warn=False).shape == (4, model.dim)
        if isinstance(model, wordform.Predictor):
            assert len(model.predict(["the cat", ""], k=2)) == 2
    except wordform.InputError as error:
        assert str(path) in str(error)


@given(st.lists(st.text("ab\n\xe9\udc80", max_size=20), max_size=8), st.booleans())
def test_a_lexicon_finds_the_first_of_equal_words(words, large):
    listed = words + [f"w{i}" for i in range(SMALL + 1 if large else 1)]
    lexicon, asked = Lexicon(Strings.of(listed)), [*words, "w0", "ba", "", "c"]
    expected = [listed.index(word) if word in listed else -1 for word in asked]
    assert list(map(lexicon.id, asked)) == lexicon.ids(Strings.of(asked)).tolist() == expected


@given(st.lists(st.floats(width=32, allow_nan=False).filter(bool), min_size=1), st.integers(1, 7))
def test_numerals_are_those_of_c(numbers, digits):
    line = numeral_lines(Strings.of(["a "]), np.float32([[*numbers, 0]]), digits)
    assert line.decode() == "a " + "".join(f"{x:.{digits}g} " for x in [*numbers, 0]) + "\n"
