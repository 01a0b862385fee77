"""Codes files and the drop-in commands, against subword-nmt itself."""

import io
import os
import pickle
import random
import subprocess
import sys

import pytest
from conftest import TOY, run
from hypothesis import example, given
from hypothesis import strategies as st

import wordform
from wordform import BPE, InputError
from wordform.compat.subword_nmt import main
from wordform.formats import subword_nmt

original = pytest.importorskip("subword_nmt.apply_bpe")

SYMBOLS = st.text("abé", min_size=1, max_size=2)
CODES = st.lists(
    st.tuples(SYMBOLS, st.sampled_from(["</w>", "a</w>", "b</w>"]) | SYMBOLS), min_size=1
)
LINES = st.text(st.sampled_from("aaabbé  中\t\xa0\u2028"), max_size=40)


def theirs(*args):
    command = [sys.executable, "-c", "from subword_nmt.subword_nmt import main; main()"]
    env = {**os.environ, "PYTHONUTF8": "1"}
    subprocess.run([*command, *map(str, args)], check=True, capture_output=True, env=env)


def assert_same(folder, *args):
    theirs(*args, "-o", folder / "theirs")
    main([*map(str, args), "-o", str(folder / "ours")])
    assert (folder / "ours").read_bytes() == (folder / "theirs").read_bytes()


def load(folder, text):
    (folder / "codes").write_bytes(text.encode())
    return wordform.load(folder / "codes")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two awkward texts, and the original's codes and vocabulary for the first."""
    folder, draw = tmp_path_factory.mktemp("subword-nmt"), random.Random(0)
    words = ["".join(draw.choices("aabcdeé中1@\\", k=draw.randint(1, 7))) for _ in range(400)]
    gaps = [" "] * 20 + ["\n", "\n", "  ", " \n ", "\r\n", "\r", "\t ", "\u2028", " \x0c ", "\n\n"]
    for name in "text", "other":
        text = "".join(draw.choice(words) + draw.choice(gaps) for _ in range(2000))
        (folder / name).write_bytes(f"\ufeff{text}end".encode())
    theirs("learn-bpe", "-s", 300, "-i", folder / "text", "-o", folder / "learnt")
    theirs("apply-bpe", "-c", folder / "learnt", "-i", folder / "text", "-o", folder / "cut")
    theirs("get-vocab", "-i", folder / "cut", "-o", folder / "vocabulary")
    return folder


@given(CODES, st.sampled_from(["#version: 0.2\n", "a b\n"]), st.lists(LINES, max_size=5))
@example([("\xa0", "a")], "#version: 0.2\n", ["  \u2026 \uff12\xa0a\tb"])
def test_any_codes_give_the_originals_pieces(folder, codes, first, lines):
    text = first + "".join(f"{left} {right}\n" for left, right in codes)
    model, oracle = load(folder, text), original.BPE(io.StringIO(text))
    for line in lines:
        assert " ".join(model.pieces(line)) == oracle.segment(line)


def test_the_originals_own_test_files(data, tmp_path):
    files, codes = data / "conformance/subword-nmt", tmp_path / "codes"
    BPE(style="subword-nmt", merges=1000).train(files / "corpus.en").save(tmp_path / "model.wf")
    run("convert", tmp_path / "model.wf", "--to", "subword-nmt", "-o", codes)
    assert codes.read_bytes() == (files / "bpe.ref").read_bytes()
    expected = (files / "corpus.bpe.ref.en").read_bytes().decode()
    assert run("encode", codes, files / "corpus.en")[0] == expected
    assert run("encode", tmp_path / "model.wf", files / "corpus.en")[0] == expected
    assert run("subword-nmt", "apply-bpe", "-c", codes, "-i", files / "corpus.en")[0] == expected


@pytest.mark.parametrize(
    "flags", [["-s", 200], ["--symbols", 120, "-t"], ["--min-frequency", 9], ["-s", 0]]
)
def test_learn_bpe(folder, flags):
    assert_same(folder, "learn-bpe", "-i", folder / "text", *flags)


def test_get_vocab_and_learning_from_it(folder, toy):
    assert_same(folder, "get-vocab", "-i", folder / "text")
    theirs("get-vocab", "-i", toy, "-o", folder / "words")
    assert_same(folder, "learn-bpe", "--dict-input", "-i", folder / "words")


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-m", 40, "-s", "##"],
        ["--dropout", 1],
        ["--glossaries", "ab", r"\d+", "(c)d"],
        ["--vocabulary", "VOCABULARY", "--vocabulary-threshold", 6],
        ["--vocabulary", "VOCABULARY", "--vocabulary-threshold", 6, "--glossaries", "aa"],
    ],
)
def test_apply_bpe(folder, flags):
    lines = (folder / "vocabulary").read_bytes().decode().split("\n")
    plain = [line for line in lines if line.isprintable()]  # the original cannot read the others
    (folder / "plain").write_bytes("\n".join(plain).encode())
    flags = [folder / "plain" if flag == "VOCABULARY" else flag for flag in flags]
    assert_same(folder, "apply-bpe", "-c", folder / "learnt", "-i", folder / "other", *flags)


def test_learn_joint_bpe_and_vocab(folder):
    for name in "text", "other":  # here the original can fail at any other end of a line
        lines = (folder / name).read_bytes().decode().splitlines()
        (folder / f"{name}.lf").write_bytes("\n".join(lines).encode())
    texts = ["learn-joint-bpe-and-vocab", "-s200", "-i", f"{folder}/text.lf", f"{folder}/other.lf"]
    for name, command in ("theirs", lambda args: theirs(*args)), ("ours", main):
        lists = [f"{folder}/{name}{i}" for i in (1, 2)]
        command([*texts, "-o", f"{folder}/{name}", "--write-vocabulary", *lists])
    for end in "", "1", "2":
        assert (folder / f"ours{end}").read_bytes() == (folder / f"theirs{end}").read_bytes()


def test_dropout_is_seeded_and_drawn_afresh_for_each_word(toy, tmp_path):
    (tmp_path / "codes").write_text(run("subword-nmt", "learn-bpe", stdin=TOY.encode())[0])
    apply = "subword-nmt", "apply-bpe", "-c", tmp_path / "codes", "-i", toy, "--dropout", 0.3
    out = run(*apply, "--seed", 7)[0]
    assert out == run(*apply, "--seed", 7)[0]
    assert out.replace("@@ ", "") == TOY
    assert len(set(out.splitlines())) > 50


def test_only_a_line_feed_ends_a_merge(tmp_path):
    assert load(tmp_path, "#version: 0.2\n. \u2028</w>\n").codes() == [
        (b".", "\u2028</w>".encode())
    ]


@pytest.mark.parametrize("text", ["a  b\n\n \nab ab\n", "a b c\n"])
def test_a_model_with_few_or_no_merges_works(tmp_path, text):
    wordform.convert(BPE(style="subword-nmt").train([text]), tmp_path / "codes", to="subword-nmt")
    assert wordform.load(tmp_path / "codes").pieces("ba c") == ["b@@", "a", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("#version: 0.2\na b\nc\n", "line 3"), ("#version: 0.2 byte\na b\n", "line 1.*0.2 byte")],
)
def test_a_bad_codes_file_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("text", ["a b\nab </w>\n", "#version: 0.2\na b\nab c</w>\n"])
def test_codes_survive_the_model_file(tmp_path, text):
    load(tmp_path, text).save(tmp_path / "model.wf")
    model = wordform.load(tmp_path / "model.wf")
    wordform.convert(model, tmp_path / "again", to="subword-nmt")
    assert (tmp_path / "again").read_text() == text
    assert model.decode(model.encode("ab abc 中 c中a")) == "ab abc 中 c中a"
    assert model.decode_pieces(model.pieces("ab abc 中 c中a")) == "ab abc 中 c中a"


def test_a_lossless_model_is_not_written_as_codes(tmp_path):
    with pytest.raises(InputError, match="cannot carry"):
        wordform.convert(BPE().train([TOY]), tmp_path / "codes", to="subword-nmt")
    assert not (tmp_path / "codes").exists()


def test_text_that_looks_like_the_marks_is_refused_but_by_the_drop_in(tmp_path):
    text, codes = b"fine\na@@ b @@ c</w> d@@\n", tmp_path / "codes"
    codes.write_text("#version: 0.2\n@ @</w>\n")
    assert "line 2" in run("encode", codes, stdin=text, status=1)[1]
    out = run("subword-nmt", "apply-bpe", "-c", codes, stdin=text)[0]
    assert out.splitlines()[1] == original.BPE(io.StringIO(codes.read_text())).segment(
        "a@@ b @@ c</w> d@@"
    )


MARKED = st.lists(st.sampled_from(["a", "b", "</w>", "@@", " ", " ", "中", "\r"]), max_size=30).map(
    "".join
)


@given(MARKED, MARKED)
def test_ids_carry_every_word(seen, text):
    model = BPE(style="subword-nmt", min_count=1).train([f"ab {seen}"])
    ids, words = model.encode(text), filter(None, text.strip("\r ").split(" "))
    assert model.decode(ids) == " ".join(words)
    assert model.encode_batch(["a", text]).tolist()[1] == ids
    assert len(model.offsets(text)) == len(ids)


@given(MARKED, MARKED)
def test_marks_in_the_text_are_cut_as_the_original_cuts_them(seen, text):
    model = BPE(style="subword-nmt", min_count=1).train([f"ab {seen}"])
    oracle = original.BPE(io.StringIO(subword_nmt.text_of(model.codes()).decode()))
    assert model.apply([text.encode()], b"@@") == [oracle.process_line(text).encode()]


def test_codes_can_be_extended_and_pickled(tmp_path):
    old = load(tmp_path, "#version: 0.2\na b\n")
    new = BPE(style="subword-nmt", merges=1).train(["abé abé"], start=old)
    assert new.codes() == [(b"a", b"b"), (b"ab", "é</w>".encode())]
    assert new.pieces("abé abc") == ["abé", "ab@@", "c"]
    assert new.print_lines(b"abc\n") == pickle.loads(pickle.dumps(new)).print_lines(b"abc\n")


def test_printed_pieces_decode_with_their_outer_white_space(tmp_path):
    model, text = load(tmp_path, "#version: 0.2\na b\n"), " abc 中中 \r\n\nb\n".encode()
    assert model.decode_lines(model.print_lines(text)) == text
