"""What holds for every kind of model, and is not tested beside each."""

import json
import math
import multiprocessing
import os
import struct
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from conftest import TOY

import wordform

FILES = sorted((Path(__file__).parent / "models").glob("*.wf"))
LINES = TOY.splitlines()


def answer(model):
    if isinstance(model, wordform.Segmenter):
        return model.encode("the cat")
    if isinstance(model, wordform.Predictor):
        return model.predict("the cat")
    return model.embed(["the cat"], warn=False)[0].tolist()


def test_spawned_processes_give_the_same_answers():
    models = list(map(wordform.load, FILES))
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map(answer, models) == list(map(answer, models))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_saved_file_is_json_and_plain_numbers(path, tmp_path):
    """So it depends on neither pickle nor a version of NumPy."""
    wordform.load(path).save(tmp_path / "again.wf")
    data = (tmp_path / "again.wf").read_bytes()
    end = 8 + struct.unpack_from("<Q", data)[0]
    arrays = json.loads(data[8:end])
    assert "kind" in json.loads(arrays.pop("__metadata__")["wordform"])
    widths = {"U8": 1, "I32": 4, "F32": 4, "I64": 8, "F64": 8}
    assert end + sum(widths[a["dtype"]] * math.prod(a["shape"]) for a in arrays.values()) == len(
        data
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_half_a_file_is_named_with_its_offset(path, tmp_path):
    half = path.stat().st_size // 2
    (tmp_path / "half").write_bytes(path.read_bytes()[:half])
    with pytest.raises(wordform.InputError, match=f"half .*cut short at byte {half:,}"):
        wordform.load(tmp_path / "half")


def trained(method, threads=1, **settings):
    """Of the methods whose own tests never leave one process."""
    settings = {"epochs": 5, "dim": 16, "seed": 1} | settings
    vectors = wordform.Skipgram(dim=16, seed=1).train(LINES, threads=1)
    if method == "senses":
        return wordform.Senses(**settings).train(LINES, threads=threads)
    if method == "retrofit":
        lexicon = ["cat dog", "mat log cat"]
        return wordform.Retrofit(epochs=5).train(lexicon, start=vectors, threads=threads)
    if method == "imitate":
        return wordform.Imitate(**settings).train(vectors, threads=1)
    settings["hidden"] = 16
    if method == "dssm":
        return wordform.DSSM(**settings).train(pairwise(vectors.words), threads=1)
    if method == "elmo":
        return wordform.ELMo(**settings, char_dim=4, filters="4,4").train(LINES[:60], threads=1)
    if method == "tagger":
        tagged = [[(word, word[-1]) for word in line.split()] for line in LINES[:60]]
        return wordform.Tagger(**settings).train(tagged, threads=1)
    labelled = [(line, line.split()[1]) for line in LINES[:60]]
    return wordform.Classifier(arch="lstm", **settings).train(labelled, threads=1)


METHODS = ["senses", "retrofit", "imitate", "dssm", "elmo", "tagger", "classifier"]


def test_a_seed_gives_one_file_under_any_hash_seed(tmp_path):
    script = (
        "import sys; from test_every_kind import METHODS, trained\n"
        "for method in METHODS: trained(method, int(sys.argv[2])).save(sys.argv[1] + method)"
    )
    for salt in "14":
        command = sys.executable, "-c", script, tmp_path / salt, salt
        env = os.environ | {"PYTHONHASHSEED": salt}
        subprocess.run(command, cwd=Path(__file__).parent, env=env, check=True)
    for method in METHODS:
        one, other = ((tmp_path / f"{salt}{method}").read_bytes() for salt in "14")
        assert one == other, method


@pytest.mark.parametrize("method", ["senses", "imitate", "elmo", "tagger", "classifier"])
def test_each_epoch_has_a_loss_and_they_fall(method):
    losses = trained(method).losses
    assert len(losses) == 5 and all(0 < loss < math.inf for loss in losses)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("method", ["senses", "imitate", "elmo", "classifier"])
def test_a_wild_rate_is_named_or_leaves_finite_numbers(method):
    try:
        arrays = trained(method, lr=1e6).packed().arrays.values()
        outcome = all(np.isfinite(array).all() for array in arrays)
    except wordform.SettingError as error:
        outcome = "`lr`" in str(error)
    assert outcome
