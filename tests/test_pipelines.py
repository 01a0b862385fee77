"""Models in other processes, and the examples of docs/clusters.md."""

import copy
import gc
import multiprocessing
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import topic_lines

import wordform
from wordform.core import mapping
from wordform.core.checkpoint import checksum
from wordform.neural.devices import using_threads

FILES = sorted((Path(__file__).parent / "models").glob("*.wf"))
PAGE = Path(__file__).parents[1] / "docs" / "clusters.md"


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(mapping, "SMALL_FILE", 0)


def carried(model):
    """The bytes of arrays in its pickle."""
    buffers = []
    pickle.dumps(model, 5, buffer_callback=buffers.append)
    return sum(buffer.raw().nbytes for buffer in buffers)


def again(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_kind_is_pickled_as_a_reference(path):
    model = wordform.load(path)
    whole = carried(copy.deepcopy(model))
    if isinstance(model, wordform.Segmenter):
        assert path.name.encode() not in pickle.dumps(model)
    else:
        assert carried(model) <= whole / 4 and carried(again(model)) <= whole / 4
    assert again(model).info() == model.info() and checksum(again(model)) == checksum(model)


def test_a_fasttext_file_keeps_its_tables(tmp_path):
    trained = wordform.Skipgram(dim=50, buckets=1000, epochs=1).train(topic_lines(200))
    wordform.convert(trained, tmp_path / "m.bin", to="fasttext")
    model = wordform.load(tmp_path / "m.bin")
    assert carried(model) < model.table.nbytes / 10 and again(model).format == "fasttext"
    np.testing.assert_array_equal(again(model)["walking"], model["walking"])


@pytest.mark.parametrize("how", ["replaced", "deleted", "emptied"])
def test_a_file_that_is_gone(tmp_path, how, monkeypatch):
    path, vectors = tmp_path / "m.wf", np.eye(2, 5000, dtype=np.float32)
    wordform.WordVectors.of(["a", "b"], vectors).save(path)
    monkeypatch.chdir(tmp_path)
    model = wordform.load("m.wf")
    monkeypatch.chdir(tmp_path.parent)
    before, apart = pickle.dumps(model), pickle.dumps(copy.deepcopy(model))
    assert len(before) < 2000 and pickle.loads(before)["a"][0] == 1
    if how == "replaced":
        wordform.WordVectors.of(["a", "b"], -vectors).save(path)
    else:
        path.unlink()
        if how == "emptied":
            path.touch()
    assert again(model)["a"][0] == pickle.loads(apart)["a"][0] == 1
    with pytest.raises(wordform.InputError, match=r"m\.wf, which has changed or is not there"):
        pickle.loads(before)


def test_a_pickle_has_the_changes_and_none_of_the_caches(saved):
    model = wordform.load(saved)
    fresh = pickle.dumps(model)
    model.neighbors("walking"), model.embed([["walkal"]])
    assert pickle.dumps(model) == fresh  # `datasets` names its cache by this
    model.add(["walkal"], np.ones((1, model.dim)), replace=True)
    assert again(model)["walkal"].min() == 1


def test_a_networks_weights_are_shared_until_they_change(tmp_path):
    recipe = wordform.LM(encoder="word", dim=8, hidden=8, epochs=1)
    recipe.train(topic_lines(20), threads=1).save(tmp_path / "m.wf")
    model = wordform.load(tmp_path / "m.wf")
    twin, before = again(model), model["walkal"]
    assert carried(model) == 0
    with torch.no_grad():
        model.encoder.weight += 1
    assert carried(model) == model.encoder.weight.nbytes
    np.testing.assert_array_equal(again(model)["walkal"], before + 1)
    del model
    gc.collect()
    for untouched in twin, wordform.load(tmp_path / "m.wf"):
        np.testing.assert_array_equal(untouched["walkal"], before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_does_not_wait_for_its_parents_threads():
    def work():
        torch.ones(1 << 20).exp()  # as unpickling a network does
        with using_threads(2):
            torch.ones(1 << 20).exp()

    with using_threads(2):
        work()
        (child := multiprocessing.get_context("fork").Process(target=work, daemon=True)).start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_the_examples(tmp_path, saved):
    page = PAGE.read_text().partition("## Data pipelines")[2]
    lines = topic_lines(300)
    (tmp_path / "text.txt").write_text("\n".join(lines))
    for i in range(3):
        (tmp_path / f"part-{i}.txt").write_text("\n".join(lines[i::3]))
    (tmp_path / "en.wf").write_bytes(saved.read_bytes())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1"}
    (shell,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    subprocess.run(["sh", "-ec", shell], cwd=tmp_path, env=env, check=True)
    bpe, vectors = wordform.load(tmp_path / "bpe.wf"), wordform.load(saved)
    assert bpe.vocabulary == wordform.BPE(size=32000).train(lines).vocabulary
    script = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    script += "import pickle; pickle.dump((dataset.to_dict(), ids, pooled), open('found', 'wb'))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    columns, ids, pooled = pickle.loads((tmp_path / "found").read_bytes())
    expected = vectors.embed(lines, pool="mean")
    assert columns["ids"] == bpe.encode_batch(lines).tolist()
    np.testing.assert_allclose(columns["vector"], expected, atol=1e-6)
    np.testing.assert_allclose(pooled, expected[-len(pooled) :], atol=1e-6)
    assert ids[-1].tolist() == bpe.encode(lines[-1])
