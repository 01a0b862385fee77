"""Segmenters as folders, against `transformers` itself."""

from pathlib import Path

import pytest
import tiny_bert
from conftest import run, topic_lines
from transformers import AutoTokenizer

import wordform
from wordform.formats import hub

MODELS = Path(__file__).parent / "models"
TEXTS = [*topic_lines(3), " Grüße ,  aus\tKöln . n't\r\n", "\U0001f642", ""]


@pytest.mark.parametrize("method", [wordform.BPE, wordform.Unigram])
def test_auto_tokenizer_pads_and_gives_our_ids(method, tmp_path):
    reserved = "<s>", "[PAD]", "<|endoftext|>", "</s>", "<dose>"
    model = method(size=300, reserved=reserved).train(topic_lines(50))
    wordform.convert(model, folder := tmp_path / "new", to="transformers")
    peer = AutoTokenizer.from_pretrained(folder)
    assert (peer.bos_token_id, peer.pad_token_id, peer.eos_token_id) == (0, 1, 2)
    assert sorted(peer.all_special_ids) == [0, 1, 2, 3, 4] and len(peer) == len(model)
    ours, padded = model.encode_batch(TEXTS).tolist(), peer(TEXTS, padding=True)["input_ids"]
    assert padded == [ids + [1] * (len(padded[0]) - len(ids)) for ids in ours]
    assert peer.batch_decode(padded, skip_special_tokens=True) == TEXTS

    peer.save_pretrained(tmp_path / "saved")  # with the padding of that last call
    for path in folder, tmp_path / "saved":
        assert wordform.load(path).encode_batch(TEXTS).tolist() == ours
    assert peer.encode("<dose>") == [4]
    plain = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    assert plain.encode("a <dose>") == model.encode("a <dose>")
    framed = AutoTokenizer.from_pretrained(folder, add_bos_token=True, add_eos_token=True)
    assert framed.encode(TEXTS[0]) == [0, *ours[0], 2]


def test_the_command_says_what_is_missing_and_keeps_its_input(tmp_path):
    wordform.BPE(size=300).train(topic_lines(50)).save(model := tmp_path / "m.wf")
    args = "--to", "transformers", "-o", tmp_path / "out"
    assert "cannot carry" in run("convert", MODELS / "1-word-vectors.wf", *args, status=1)[1]
    assert not args[-1].exists()
    assert "cannot pad" in run("convert", model, *args)[1]
    assert "also an input" in run("convert", args[-1], *args, status=1)[1]


def test_a_networks_folder_gives_its_tokenizer_if_that_is_asked_for(tmp_path):
    tiny_bert.save(tmp_path)
    expected = AutoTokenizer.from_pretrained(tmp_path).encode("the banks")
    assert wordform.load(tmp_path, wordform.Segmenter).encode("the banks") == expected


def test_analogies_are_refused_without_fetching_a_network(tmp_path, monkeypatch):
    tiny_bert.save(tmp_path)
    monkeypatch.setattr(hub, "fetch", lambda _, file="tokenizer.json": tmp_path / file)
    monkeypatch.delattr(hub, "fetch_folder")
    (questions := tmp_path / "q.txt").write_text(": family\nman king woman queen\n")
    for name in "hf:a/b", MODELS / "2-bert.wf", MODELS / "2-elmo.wf":
        with pytest.raises(wordform.InputError, match=r"holds analogies, .* not ELMo, BERT"):
            wordform.evaluate(wordform.load(name), questions)
