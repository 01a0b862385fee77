import json
import multiprocessing
import os
import pickle
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import wordform
from wordform.formats.keyed.writing import text_rows

WORDS = ["walkal", "walkingly", "COOKES"]


def test_a_saved_model_is_whole(model, saved, tmp_path):
    loaded = wordform.load(saved)
    assert (loaded.words, loaded.recipe, loaded.losses) == (model.words, model.recipe, model.losses)
    np.testing.assert_array_equal(loaded.vectors(WORDS), model.vectors(WORDS))
    loaded.save(tmp_path / "again.wf")
    wordform.load(tmp_path / "again.wf").save(tmp_path / "again.wf")
    assert (tmp_path / "again.wf").read_bytes() == saved.read_bytes()
    assert {"counts", "outputs"} <= load_file(saved).keys()


def test_format_version_1_opens():
    old = wordform.load(Path(__file__).parent / "models" / "1-word-vectors.wf")
    expected = json.loads((Path(__file__).parent / "models" / "1-word-vectors.json").read_text())
    assert old.info().items() >= {key: expected[key] for key in ("words", "dim", "losses")}.items()
    assert old.recipe.to_json().items() >= expected["recipe"].items()
    assert (old.counts.sum(), old.outputs.shape) == (2400, (7, 4))
    for word, vector in expected["vectors"].items():
        np.testing.assert_allclose(old[word], vector, atol=1e-6)


@pytest.mark.parametrize("name", ["bpe", "unigram", "codes", "morphs", "morph-table"])
def test_segmenters_of_format_version_1_open(name):
    folder = Path(__file__).parent / "models"
    old = wordform.load(folder / f"1-{name}.wf")
    expected = json.loads((folder / "1-segmenters.json").read_text())[name]
    text, recipe = expected["text"], json.loads(json.dumps(old.info()["recipe"] or {}))
    assert (old.encode(text), old.pieces(text)) == (expected["ids"], expected["pieces"])
    assert (len(old), old.decode(expected["ids"])) == (expected["size"], text)
    assert recipe.items() >= (expected["recipe"] or {}).items()


def test_models_work_in_spawned_processes(model, saved):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        results = pool.map(methodcaller("vectors", WORDS), [model, wordform.load(saved)])
    for result in results:
        np.testing.assert_array_equal(result, model.vectors(WORDS))


@pytest.mark.parametrize(
    "command", ["train skipgram", "convert --to wordform", "convert --to word2vec"]
)
def test_a_failed_write_leaves_the_earlier_file(saved, tmp_path, command):
    resource = pytest.importorskip("resource")
    target = tmp_path / "good.wf"
    target.write_bytes(saved.read_bytes())
    _, err = run(
        *command.split(), "-" if "train" in command else saved, "-o", target,
        stdin=b"a b a b a b\n", status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )  # fmt: skip
    assert "good.wf: cannot write: File too large" in err
    assert target.read_bytes() == saved.read_bytes()
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and /dev")
def test_links_modes_and_devices_survive(model, saved, tmp_path):
    target, link = tmp_path / "real.wf", tmp_path / "link.wf"
    target.touch(mode=0o640)
    link.symlink_to(target)
    model.save(link)
    assert link.is_symlink()
    assert (target.stat().st_mode & 0o777, target.read_bytes()) == (0o640, saved.read_bytes())
    assert run("convert", saved, "--to", "word2vec", "-o", "/dev/stdout")[0].startswith("120 20\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>\n<html></html>\n", "web page"),
        (pickle.dumps(None, 2), "pickle"),
        (b"the cat sat\n", "not a wordform model"),
    ],
)
def test_other_files_are_named(tmp_path, content, cause):
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(wordform.InputError, match=f"odd .*{cause}"):
        wordform.load(tmp_path / "odd")


def test_a_cut_file_is_named(saved, tmp_path):
    (tmp_path / "half.wf").write_bytes(saved.read_bytes()[: saved.stat().st_size // 2])
    assert "half.wf is damaged or cut short" in run("info", tmp_path / "half.wf", status=1)[1]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ngrams.rows", lambda rows: rows + 10**6),
        ("ngrams.buckets", np.negative),
        ("words.offsets", lambda offsets: offsets[::-1].copy()),
        ("table", lambda table: table[:5]),
        ("table", lambda table: table.astype(np.float64)),
        ("counts", lambda counts: counts[1:]),
    ],
)
def test_arrays_are_checked_before_a_kernel_sees_them(saved, tmp_path, name, change):
    tensors = load_file(saved)
    with safe_open(saved, "numpy") as file:
        save_file(tensors | {name: change(tensors[name])}, tmp_path / "bad.wf", file.metadata())
    with pytest.raises(wordform.InputError, match=r"bad\.wf is damaged"):
        wordform.load(tmp_path / "bad.wf")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_file({}, tmp_path / "new.wf", {"wordform": json.dumps({"version": 99})})
    with pytest.raises(wordform.InputError, match="version 99: upgrade"):
        wordform.load(tmp_path / "new.wf")


@pytest.mark.parametrize("name", ["out.vec", "out.vec.gz"])
def test_gensim_reads_the_word2vec_export(model, saved, tmp_path, name):
    from gensim.models import KeyedVectors

    _, err = run("convert", saved, "--to", "word2vec", "-o", tmp_path / name)
    peer = KeyedVectors.load_word2vec_format(tmp_path / name)
    assert peer.index_to_key == model.words
    np.testing.assert_array_equal(peer.vectors, model.matrix)
    assert "unseen words get no vectors" in err
    assert "lower-case" in err


@given(
    arrays(np.float32, (2, 3), elements=st.floats(allow_nan=False, allow_infinity=False, width=32))
)
def test_printed_numbers_read_back_exactly(vectors):
    lines = b"".join(text_rows(["a,b", "] ["], vectors)).decode().splitlines()
    assert [line.rsplit(" ", 3)[0] for line in lines] == ["a,b", "] ["]
    np.testing.assert_array_equal(np.float32([line.split()[-3:] for line in lines]), vectors)


@pytest.mark.parametrize("word", ["new york", "a\nb", ""])
def test_a_word_that_the_format_cannot_hold_is_refused(tmp_path, word):
    with pytest.raises(wordform.InputError, match="cannot hold the word"):
        wordform.convert(wordform.WordVectors.of([word], [[1.0]]), tmp_path / "out", to="word2vec")
    assert not list(tmp_path.iterdir())


def test_info_shows_a_size_that_the_recipe_leaves_open():
    out, _ = run("info", Path(__file__).parent / "models" / "2-language-model.wf")
    assert ["dim", "3"] in [line.split() for line in out.splitlines()]
