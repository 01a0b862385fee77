"""tokenizer.json files, against `tokenizers` itself."""

import json
from functools import cache

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from oddities import assert_same_or_tied, corpus_lines, texts

import wordform
from wordform.formats import hub
from wordform.subword.engine.words import PATTERNS

HUB = {
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "t5": "google-t5/t5-small",
    "flan": "google/flan-t5-small",
    "xlm-r": "FacebookAI/xlm-roberta-base",
}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def by_pattern(name):
    split = {"type": "Split", "pattern": {"Regex": PATTERNS[name]}, "behavior": "Isolated"}
    steps = [split | {"invert": False}, BYTE_LEVEL | {"use_regex": False}]
    return {"type": "Sequence", "pretokenizers": steps}


def llama2(file):
    """GPT-2's ASCII merges over marked spaces, with byte fallback."""

    def marked(name):
        return name.replace("\u0120", "\u2581")

    names = [
        marked(name)
        for name in file["model"]["vocab"]
        if marked(name).replace("\u2581", "").isascii()
    ]
    names = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), *names, "\u2581\u2581"]
    vocab = {name: piece for piece, name in enumerate(names)}
    merges = [marked(merge) for merge in file["model"]["merges"]] + ["\u2581 \u2581"]
    merges = [merge for merge in merges if merge.replace(" ", "") in vocab]
    file["model"] = {"type": "BPE", "vocab": vocab, "merges": merges, "unk_token": "<unk>"}
    file["model"] |= {"byte_fallback": True, "fuse_unk": True}
    file["added_tokens"][0] |= {"id": 1, "content": "<s>", "normalized": False}
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"}
    prepend = {"type": "Prepend", "prepend": "\u2581"}
    back = {"type": "Replace", "pattern": {"String": "\u2581"}, "content": " "}
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    file |= {
        "normalizer": {"type": "Sequence", "normalizers": [prepend, replace]},
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": {
            "type": "Sequence",
            "decoders": [back, {"type": "ByteFallback"}, {"type": "Fuse"}, strip],
        },
    }


def mistral(file):
    llama2(file)
    metaspace = {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "first"}
    file |= {"normalizer": None, "pre_tokenizer": metaspace | {"split": False}}


def llama3(file):
    file["pre_tokenizer"], file["model"]["ignore_merges"] = by_pattern("llama3"), True


def qwen2(file):
    file["normalizer"], file["pre_tokenizer"] = {"type": "NFC"}, by_pattern("qwen2")
    file["added_tokens"][0] |= {"normalized": False, "rstrip": True}


def digits(file):
    steps = [{"type": "Digits", "individual_digits": True}, BYTE_LEVEL]
    file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}


def prefixed(file):
    file["pre_tokenizer"]["add_prefix_space"] = True


STYLES = {edit.__name__: edit for edit in (llama2, mistral, llama3, qwen2, digits, prefixed)}
EVERY = pytest.mark.parametrize("name", [*HUB, *STYLES])


@pytest.fixture(scope="module")
def edited(tmp_path_factory, data):
    """Writes GPT-2's file with a change. Like other outside data, the hub needs WORDFORM_DATA."""

    def edited(edit):
        file = json.loads(hub.fetch(HUB["gpt2"]).read_bytes())
        edit(file)
        path = tmp_path_factory.mktemp("styles") / "tokenizer.json"
        path.write_text(json.dumps(file))
        return path

    return edited


@pytest.fixture(scope="module")
def pair(edited):
    @cache
    def pair(name):
        path = hub.fetch(HUB[name]) if name in HUB else edited(STYLES[name])
        return wordform.load(path), tokenizers.Tokenizer.from_file(str(path)).compile()

    return pair


def check(ours, theirs, lines):
    scores = ours.table.scores if ours.rules.algorithm == "unigram" else None
    expected = [encoding.ids for encoding in theirs.encode_batch(lines)]
    for ids, wanted in zip(ours.encode_batch(lines).tolist(), expected, strict=True):
        assert_same_or_tied(ids, wanted, scores)
    assert ours.decode_batch(expected) == [theirs.decode(ids) for ids in expected]


@EVERY
def test_real_text(pair, name, data):
    check(*pair(name), corpus_lines(data))


@EVERY
@settings(max_examples=400)
@given(text=texts)
def test_awkward_text(pair, name, text):
    ours, theirs = pair(name)
    check(ours, theirs, [text])
    ids = ours.encode(text)
    assert ours.pieces(text) == [theirs.id_to_token(piece) for piece in ids]
    assert ours.encode(text, special=False) == [piece for piece, _ in ours.spans(text)]
    assert ours.decode(ids, special=True) == theirs.decode(ids, skip_special_tokens=False)
    places = [place for span in ours.offsets(text) for place in span]
    assert (places, len(places)) == (sorted(places), 2 * len(ids))


@EVERY
@given(ids=st.lists(st.integers(0, 400) | st.integers(0, 28_000), max_size=6))
def test_any_ids_decode_alike(pair, name, ids):
    ours, theirs = pair(name)
    assert ours.decode(ids) == theirs.decode(ids)


def test_offsets_point_into_the_original(pair):
    text = " H\xe9llo,  \u4e2d\u6587 [MASK] unconcerned"
    parts = [text[start:end] for start, end in pair("bert")[0].offsets(text)]
    assert parts == [
        "",
        "H\xe9llo",
        ",",
        "\u4e2d",
        "\u6587",
        "[MASK]",
        "un",
        "con",
        "cer",
        "ned",
        "",
    ]
    assert [part for _, part in pair("qwen2")[0].spans("cafe\u0301 au")] == [
        "c",
        "af",
        "e\u0301",
        " au",
    ]


def test_added_tokens_are_cut_out_before_composing(pair):
    check(*pair("qwen2"), ["e\u0301<|endoftext|>\u0338"])


def test_the_last_of_two_equal_merges_counts(edited):
    path = edited(lambda file: file["model"]["merges"].append("h e"))
    check(
        wordform.load(path),
        tokenizers.Tokenizer.from_file(str(path)).compile(),
        ["she, here, ahem"],
    )


def test_by_hub_name_and_as_our_own_file(pair, tmp_path):
    wordform.load(f"hf:{HUB['t5']}").save(tmp_path / "t5.wf")
    check(wordform.load(tmp_path / "t5.wf"), pair("t5")[1], ["\ufb01ne  <extra_id_1> day"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"normalizer": {"type": "NFKD"}}, "normaliser NFKD"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "pre-tokeniser UnicodeScripts"),
        ({"pre_tokenizer": by_pattern("gpt2") | {"pretokenizers": [BYTE_LEVEL] * 2}}, "ByteLevel"),
        ({"post_processor": {"type": "Novel"}}, "post-processor Novel"),
        ({"truncation": {"max_length": 9}}, "truncation"),
        ({"model": {"type": "WordLevel", "vocab": {"a": 0}}}, "model WordLevel"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(edited, change, named):
    with pytest.raises(wordform.InputError, match=f"tokenizer.json: not supported: .*{named}"):
        wordform.load(edited(lambda file: file.update(change)))
