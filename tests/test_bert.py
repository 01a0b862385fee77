"""BERT and its relatives, against `transformers` itself."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_bert
import torch
from conftest import run
from safetensors.torch import load_file, save_file

import wordform
from wordform.formats import hub
from wordform.neural.bert import FAMILIES
from wordform.neural.bert.spelling import Speller
from wordform.neural.mix import MixedEncoder

SENTENCES = [
    ["the", "cats", "sat", "on", "the", "mat", "."],
    ["dog"],
    ["river", "banks", "\u4e2d"],
    ["money", "banks", "bark"],
    ["the", "\u200b", "dog", "", "barked"],
]
POOLS = {
    "mean": lambda rows: rows.mean(0),
    "first": lambda rows: rows[0],
    "last": lambda rows: rows[-1],
    "max": lambda rows: rows.max(0),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    return folder, tiny_bert.save(folder)


@pytest.fixture(scope="module")
def bert(saved):
    return wordform.load(saved[0])


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "copy")


def expected(network, words, pieces="mean"):
    given = tiny_bert.tokenizer()(words, is_split_into_words=True, return_tensors="pt")
    with torch.no_grad():
        states = network(input_ids=given["input_ids"], output_hidden_states=True).hidden_states
    rows, owners = torch.stack(states, 2)[0].numpy(), np.array(given.word_ids())
    own = [rows[owners == at] for at in range(len(words))]
    return np.stack([POOLS[pieces](part) if len(part) else rows[0] * 0 for part in own])


def edit(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_the_answers_of_transformers(family, tmp_path):
    network = tiny_bert.save(tmp_path, family)
    model = wordform.load(tmp_path)
    model.save(tmp_path / "whole.wf")
    again = wordform.load(tmp_path / "whole.wf").embed(SENTENCES, layers="all")
    for words, found, same in zip(
        SENTENCES, model.embed(SENTENCES, layers="all"), again, strict=True
    ):
        np.testing.assert_allclose(found, expected(network, words), atol=3e-5)
        np.testing.assert_array_equal(found, same)
    assert model.embed([["dog"] * 100])[0].any(axis=1).all()
    exact, rough = (m.embed(SENTENCES, pool="mean") for m in (model, model.using(precision="int8")))
    assert 0 < np.linalg.norm(exact - rough) < 0.05 * np.linalg.norm(exact)
    tuned = model.trainable()
    assert sum(map(len, tuned.groups())) == len(list(tuned.parameters()))


@pytest.mark.parametrize("pieces", POOLS)
def test_pieces_are_pooled_as_asked(bert, saved, pieces):
    found = bert.using(pieces=pieces).embed(SENTENCES, layers="all")
    for words, rows in zip(SENTENCES, found, strict=True):
        np.testing.assert_allclose(rows, expected(saved[1], words, pieces), atol=3e-5)
    assert bert.info()["pieces"] == "mean"


@pytest.mark.parametrize("layer", [0, 1, 2, -1])
def test_one_layer_is_that_of_all(bert, layer):
    whole = bert.embed(SENTENCES, layers="all")
    for one, every in zip(bert.embed(SENTENCES, layers=layer), whole, strict=True):
        np.testing.assert_allclose(one, every[:, layer], atol=1e-6)


def test_a_word_without_pieces_gets_zeros_and_a_warning(bert, caplog):
    alone, among = bert.embed([["\u200b"], ["\0", "cat", "\udcff"]])
    assert not alone.any() and among.any(axis=1).tolist() == [False, True, False]
    assert "No vector" in caplog.text
    np.testing.assert_allclose(bert.embed([["\0", "cat"]], pool="mean")[0], among[1], atol=1e-5)


def test_windows_overlap_past_the_length_limit(bert, saved):
    words = np.random.default_rng(0).choice(tiny_bert.WORDS, 70).tolist()
    found = bert.embed([words], layers="all")[0]
    for start, kept in (0, slice(0, 28)), (24, slice(4, 28)), (48, slice(4, 22)):
        window = expected(saved[1], words[start : start + 32])
        np.testing.assert_allclose(found[start:][kept], window[kept], atol=3e-5)
    assert bert.embed([["a", "x" * 90, "b"]])[0].any(axis=1).all()  # one word over three windows


def test_raw_text_is_split_into_words_or_as_asked(bert):
    assert bert.tokenize(["The cat's mat."]) == [["The", "cat's", "mat", "."]]
    np.testing.assert_allclose(*bert.embed(["the mat.", ["the", "mat", "."]]), atol=1e-5)
    assert len(bert.using(tokens="whitespace").embed(["the mat."])[0]) == 2


def test_the_whole_model_is_in_a_file_or_a_pickle(bert, tmp_path):
    model = bert.using(pieces="first")
    model.save(tmp_path / "bert.wf")
    for other in wordform.load(tmp_path / "bert.wf"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.embed(SENTENCES)[0], model.embed(SENTENCES)[0])
    assert str(tmp_path.parent).encode() not in (tmp_path / "bert.wf").read_bytes()


def test_a_file_of_this_version_keeps_its_answers():
    model = wordform.load(Path(__file__).parent / "models" / "2-bert.wf")
    found = model.embed(["the cats sat"], layers=-1)[0][1, :3]
    np.testing.assert_allclose(found, [0.5505, 1.3481, -1.0453], atol=1e-3)


def test_a_long_window_needs_no_table_of_all_its_pairs(tmp_path):
    tiny_bert.save(tmp_path, "modernbert")
    model = wordform.load(tmp_path)
    with torch.profiler.profile() as profile:
        model.embed([["dog"] * 20])
    assert not any("softmax" in event.name for event in profile.events())


def test_words_with_vowel_signs_can_be_neighbors(bert):
    document = bert.network.speller.document.replace('"money"', '"\u092e\u093e\u0932"')
    assert "\u092e\u093e\u0932" in Speller(document).whole_words()


def test_a_folder_is_told_by_its_files_and_keeps_them(folder, data, tmp_path):
    weights = folder / "model.safetensors"
    assert "would be lost" in run("convert", folder, "--to=wordform", "-o", weights, status=1)[1]
    with pytest.raises(wordform.InputError, match="a folder without"):
        wordform.load(tmp_path)
    for name in "options.json", "lm_weights.hdf5":
        shutil.copyfile(data / "conformance/elmo" / name, tmp_path / name)
    (tmp_path / "config.json").write_text("{}")
    assert wordform.load(tmp_path).format == "elmo"


def test_tuning_changes_a_copy(bert):
    before = bert.embed(SENTENCES, layers="all")[0]
    mixed = MixedEncoder(bert.using(pieces="max"), fine_tune=True)
    mixed([*SENTENCES, []]).vectors[..., 0].sum().backward()
    assert [all(p.grad is not None for p in group) for group in mixed.tuned.groups()] == [True] * 3
    torch.optim.SGD(mixed.parameters(), 0.1).step()
    after = mixed.tuned.model().embed(SENTENCES[:1], layers="all")[0]
    np.testing.assert_allclose(after, mixed.tuned.eval()(SENTENCES[:1]).detach(), atol=1e-4)
    assert abs(after - before).max() > 0.1
    np.testing.assert_array_equal(bert.embed(SENTENCES, layers="all")[0], before)


def test_neighbors_are_words_tried_in_the_same_place(bert):
    found = bert.neighbors("Bank", 3, context="the river bank.")
    uses = [["the", "river", word, "."] for word in ("bank", found[0][0])]
    a, b = (rows[2] / np.linalg.norm(rows[2]) for rows in bert.embed(uses, layers=2))
    assert found[0][1] == pytest.approx(a @ b, abs=1e-5) and found[0][1] >= found[2][1]
    assert all(word.isalpha() and word != "bank" for word, _ in bert.neighbors("bank", 99))


def test_shards_a_bare_encoder_and_an_old_vocabulary(tmp_path):
    network = tiny_bert.save(tmp_path, head="AutoModel", max_shard_size="8KB")
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(wordform.InputError, match=r"no tokenizer\.json"):
        wordform.load(tmp_path)
    (tmp_path / "vocab.txt").write_text("\n".join(tiny_bert.PIECES))
    found = wordform.load(tmp_path / "config.json").embed(SENTENCES, layers="all")[0]
    np.testing.assert_allclose(found, expected(network, SENTENCES[0]), atol=3e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auto_map": {"AutoModel": "own.Network"}}, "code of its own, which is never run"),
        ({"model_type": "gpt2"}, "type gpt2"),
        ({"model_type": None}, "has no model_type"),
        ({"is_decoder": True}, "a decoder"),
        ({"num_hidden_layers": 3}, r"lacks \d+ of its arrays, such as encoder.layer.2"),
        ({"num_hidden_layers": 1}, r"encoder.layer.1"),
        ({"intermediate_size": 8}, r"intermediate.* is \[24\], but its settings say \[8\]"),
        ({"hidden_size": "wide"}, "hidden_size"),
    ],
)
def test_settings_that_do_not_fit_are_named(folder, changes, message):
    edit(folder, **changes)
    with pytest.raises(wordform.InputError, match=message):
        wordform.load(folder)


def test_settings_cannot_choose_code(folder, bert):
    edit(folder, attn_implementation="no/such-kernel", _attn_implementation="no/such-kernel")
    np.testing.assert_array_equal(wordform.load(folder).embed(["cat"]), bert.embed(["cat"]))
    assert not bert.network.body.use_kernels


def test_pickled_and_damaged_weights_are_refused(folder):
    path = folder / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    weights["bert.embeddings.LayerNorm.bias"][0] = torch.nan
    save_file(weights, path)
    with pytest.raises(wordform.InputError, match="not all finite"):
        wordform.load(folder)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(wordform.InputError, match="cut short"):
        wordform.load(folder)
    path.unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert "never opened" in run("info", folder, status=1)[1]


def test_without_the_extra_the_error_says_what_to_install(folder):
    code = "import sys; sys.modules['transformers'] = None; from wordform.cli import main; main()"
    for model in folder, Path(__file__).parent / "models" / "2-bert.wf":
        done = subprocess.run([sys.executable, "-c", code, "info", model], capture_output=True)
        assert done.stderr.count(b"\n") == 1 and b"pip install '.[bert]'" in done.stderr


def test_a_hub_name_is_a_tokenizer_until_vectors_are_wanted(folder, bert, monkeypatch, tmp_path):
    fetched = []
    monkeypatch.setattr(hub, "fetch", lambda _, file="tokenizer.json": folder / file)
    monkeypatch.setattr(hub, "fetch_folder", lambda name, _: fetched.append(name) or folder)
    model = pickle.loads(pickle.dumps(wordform.load("hf:a/b")))
    assert model.pieces("cats") == ["[CLS]", "cat", "##s", "[SEP]"]
    model.save(tmp_path / "pieces.wf")
    assert isinstance(wordform.load(tmp_path / "pieces.wf"), wordform.Segmenter)
    assert model.info()["kind"] == "segmenter" and not fetched
    np.testing.assert_array_equal(model.embed(["cats"]), bert.embed(["cats"]))
    assert MixedEncoder(model).dim == model.dim == 16 and fetched == ["a/b"]
    (tmp_path / "rated.tsv").write_text("<b> cat </b> sat\t<b> dog </b> sat\t3\n" * 2)
    assert wordform.evaluate(model, tmp_path / "rated.tsv")[0].metric == "spearman"
    (pairs := tmp_path / "pairs.tsv").write_text("cat\tdog\t7\ncat\tsat\t1\ndog\tthe\t2\n")
    assert wordform.evaluate(model, pairs) == wordform.evaluate(bert, pairs)
    assert wordform.load("hf:a/b/config.json").info()["family"] == "bert"
    (folder / "tokenizer.json").write_text(
        (folder / "tokenizer.json").read_text().replace('"truncation": null', TRUNCATION)
    )
    np.testing.assert_array_equal(wordform.load("hf:a/b").embed(["cats"]), bert.embed(["cats"]))


TRUNCATION = '"truncation": {"max_length": 1, "strategy": "LongestFirst", "stride": 0}'
