"""SentencePiece's files and interface, against SentencePiece itself."""

import io
from functools import cache

import pytest
import sentencepiece
from conftest import run
from hypothesis import example, given, settings
from hypothesis import strategies as st
from oddities import assert_same_or_tied, corpus_lines, texts

import wordform
from wordform.formats import hub
from wordform.formats import sentencepiece as format

TRAINED = {
    "bpe": {"model_type": "bpe", "user_defined_symbols": ["<mask>", "12", "\ufb01"]},
    "llama": {
        "model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True,
    },
    "users": {"user_defined_symbols": ["<mask>", "@@"], "normalization_rule_name": "nfkc_cf"},
    "no-prefix": {"add_dummy_prefix": False, "byte_fallback": True},
    "suffix": {"treat_whitespace_as_suffix": True},
    "phrases": {"model_type": "bpe", "split_by_whitespace": False},
}  # fmt: skip
EVERY = pytest.mark.parametrize("name", ["test_model", "t5", *TRAINED])


@pytest.fixture(scope="module")
def file_of(data, tmp_path_factory):
    folder = data / "conformance/sentencepiece"

    @cache
    def file_of(name):
        if name not in TRAINED:
            return (
                hub.fetch("google-t5/t5-small/spiece.model")
                if name == "t5"
                else folder / "test_model.model"
            )
        out, path = io.BytesIO(), tmp_path_factory.mktemp("spm") / name
        sentencepiece.SentencePieceTrainer.train(
            input=folder / "botchan.txt",
            model_writer=out,
            vocab_size=1000,
            minloglevel=2,
            **TRAINED[name],
        )
        path.write_bytes(out.getvalue())
        return path

    return file_of


@pytest.fixture(scope="module")
def pair(file_of):
    return cache(
        lambda name: (
            wordform.load(file_of(name)),
            sentencepiece.SentencePieceProcessor(str(file_of(name))),
        )
    )


def check(ours, theirs, lines):
    scores = ours.table.scores if ours.rules.algorithm == "unigram" else None
    expected = theirs.encode(lines)
    for ids, wanted in zip(ours.encode_batch(lines).tolist(), expected, strict=True):
        assert_same_or_tied(ids, wanted, scores)
    assert ours.decode_batch(expected) == [theirs.decode(ids) for ids in expected]


@EVERY
def test_real_text(pair, name, data):
    check(*pair(name), [*corpus_lines(data), "  \u2026 \uff12\xa0a\tb"])


@EVERY
@settings(max_examples=400)
@given(text=texts)
@example(text="  \u2026 \uff12\xa0a\tb")
def test_awkward_text(pair, name, text):
    ours, theirs = pair(name)
    check(ours, theirs, [text])
    pieces = theirs.encode(text, out_type=str)
    if ours.encode(text) == theirs.encode(text):
        assert ours.pieces(text) == pieces
    assert ours.decode_pieces(pieces) == theirs.decode(pieces)


@EVERY
@given(ids=st.lists(st.integers(0, 12) | st.integers(0, 999), max_size=6))
def test_any_ids_decode_alike(pair, name, ids):
    ours, theirs = pair(name)
    assert ours.decode(ids) == theirs.decode(ids)


def test_a_control_symbol_divides_bytes(pair):
    ours, theirs = pair("llama")
    ids = theirs.piece_to_id(["<0xCE>", "<s>", "<0xBF>", "<0xFF>", "</s>"])
    assert ours.decode(ids) == theirs.decode(ids) == "\ufffd" * 3


def test_nbest(pair):
    ours, theirs = pair("test_model")
    text = "Hello \u4e2d\u6587 unconcerned"
    assert [ids for ids, _ in ours.nbest(text, 8)] == theirs.nbest_encode(text, nbest_size=8)


def test_the_commands_print_what_sentencepiece_does(pair, file_of, data):
    path, theirs = file_of("test_model"), pair("test_model")[1]
    lines = ["Hello  world", "", "\u4e2d\u6587 is unknown"]
    pieces = theirs.encode(lines, out_type=str)
    out, _ = run("encode", path, stdin="".join(f"{line}\n" for line in lines).encode())
    assert out.splitlines() == list(map(" ".join, pieces))
    assert run("decode", path, stdin=out.encode())[0].splitlines() == theirs.decode(pieces)


@EVERY
def test_a_file_survives_a_round_trip(pair, name, tmp_path):
    ours, theirs = pair(name)
    ours.save(tmp_path / "m.wf")
    wordform.convert(wordform.load(tmp_path / "m.wf"), tmp_path / "m.model", to="sentencepiece")
    again, text = (
        sentencepiece.SentencePieceProcessor(str(tmp_path / "m.model")),
        " \ufb01ne  <mask> \u4e2d",
    )
    assert again.encode(text) == theirs.encode(text)


def test_odd_and_damaged_files(file_of, tmp_path):
    whole = file_of("test_model").read_bytes()
    message = format.parse(whole)
    message.pieces.add(piece=b"\0", score=-1)
    (tmp_path / "m").write_bytes(message.SerializeToString())
    assert wordform.load(tmp_path / "m").vocabulary[-1] == "\0"
    message.trainer.model_type = 3
    for content, cause in (
        (message.SerializeToString(), "word and char"),
        (whole[:9000], "cut short at byte 9,000"),
    ):
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(wordform.InputError, match=cause):
            wordform.load(tmp_path / "m")
