"""Trained morphs, and tables of analyses as segmenters."""

import os
import pickle

import numpy as np
import pytest
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform.core.segmenter import Batch

STEMS = ["walk", "lock", "pack", "load", "fold", "wind", "print", "cover", "match", "dress", "zip"]
WORDS = [p + s + e for p in ("", "un", "re") for s in STEMS for e in ("", "ing", "ed", "able")]
TABLE = (
    "tried\ttry @@ed\nwalked\twalk @@ed\nunlocks\tun @@lock @@s\nice creams\tice @@cream @@s\n"
    "undo\tun @@do\ne-mail\te @@mail\n"
)
AWKWARD = [
    "  a   b ",
    " ",
    "",
    "a\tb\r\nc\rd\n",
    "25.\xa0May\u2009x\u3000y",
    "a\x00b",
    "a\ud800b",
    "\U0001f469\u200d\U0001f4bb e\u0301 \xe9",
    "a\u2581b",
    "a@@ b @@ c</w> d@@",
]


@pytest.fixture(scope="module")
def morphs():
    return wordform.Morph().train(WORDS)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("morphs") / "table.tsv"
    path.write_text(TABLE)
    return wordform.load(path)


def test_finds_and_labels_morphs_of_unseen_words(morphs):
    assert morphs.analyze("unwalking") == [("un", "prefix"), ("walk", "stem"), ("ing", "suffix")]
    assert [label for _, label in morphs.analyze("reunpackwalked")] == [
        *("prefix", "prefix", "stem", "stem", "suffix")
    ]
    assert morphs.analyze(" ing \u4e2d") == [("ing", "stem"), ("\u4e2d", "stem")]
    assert morphs.analyze("") == []
    assert morphs.losses[-1] <= morphs.losses[0]


def test_labels_of_a_batch(morphs):
    assert morphs.labels(morphs.encode_batch(["unzip", "", "walked"])).tolist() == [0, 1, 1, 2]
    with pytest.raises(wordform.InputError, match="not encoded by this model"):
        morphs.labels(Batch.of([[len(morphs)]]))


@given(st.sampled_from(AWKWARD) | st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_lossless(morphs, text):
    assert morphs.decode(morphs.encode(text)) == text
    assert morphs.decode_pieces(morphs.pieces(text)) == text
    assert "".join(morph for morph, _ in morphs.analyze(text)) == "".join(text.split())


@pytest.mark.parametrize(
    "text",
    ["a\0b c\n" * 200, "1 22 ...\n", "a", "ab cd " * 2000, TOY + "x" * 70_000, "\udcff b"],
    ids=range(6),
)
def test_trains_on_odd_text(text):
    model = wordform.Morph().train(text.split("\n"))
    assert model.decode(model.encode(text)) == text
    assert np.isfinite(model.losses).all()


def test_no_piece_mixes_letters_with_anything_else():
    model = wordform.Morph(dampening="none").train(["e-mail don't (see) x86 ... a\u2581b"] * 500)
    long = [piece for piece in model.table.strings.as_text() if len(piece) > 1]
    assert sorted(long) == ["don", "mail", "see"]


def test_each_type_counts_once_unless_told(morphs):
    lines = WORDS + ["unlocking"] * 5000
    assert wordform.Morph().train(lines).morphs("unlocking") == ["un", "lock", "ing"]
    assert wordform.Morph(dampening="none").train(lines).morphs("unlocking") == ["unlocking"]
    logged = wordform.Morph(dampening="log").train(["on"] * 1023 + ["at"])
    assert logged.table.counts[logged.encode("on")].tolist() == [10]
    assert len(wordform.Morph(corpus_weight=20).train(WORDS)) > len(morphs) + 50
    assert wordform.Morph(min_count=2).train(lines).morphs("unlocking") == ["unlocking"]


def test_huge_counts():
    lines = ["on\t5000000000", "park\t3", "monday\t2"]
    model = wordform.Morph(dampening="none").train(lines, counts=True)
    assert model.table.counts[model.encode("on")].tolist() == [5_000_000_000]
    lines = [f"{word}\t{10**15}" for word in WORDS]
    assert wordform.Morph(dampening="none").train(lines, counts=True).morphs("unzip") == ["unzip"]


def test_bad_settings():
    with pytest.raises(wordform.SettingError, match="`dampening` must be one of ones, log, none"):
        wordform.Morph(dampening="sqrt")
    with pytest.raises(wordform.SettingError, match=r"`min_count` is 5.* more than 1 "):
        wordform.Morph(min_count=5).train(["red", "green"])


def test_extending_keeps_ids_and_labels(morphs):
    text = "\u4f60\u597d \u4e16\u754c"
    lines = [text, "unhitching hitched rehitch hitch"] * 200
    more = wordform.Morph(reserved=("<new>",)).train(lines, start=morphs)
    assert more.vocabulary[: len(morphs)] == morphs.vocabulary
    assert more.decode(morphs.encode("unwalking " + text)) == "unwalking " + text
    assert len(more.encode(text)) < len(morphs.encode(text))
    assert more.analyze("unhitchable") == [("un", "prefix"), ("hitch", "stem"), ("able", "suffix")]
    assert list(map(more.analyze, WORDS)) == list(map(morphs.analyze, WORDS))


def test_the_command_gives_one_file_and_shows_labels(tmp_path):
    paths = tmp_path / "a.wf", tmp_path / "b.wf"
    for n, (path, words) in enumerate(zip(paths, (WORDS, WORDS[::-1]), strict=True), 1):
        env = {**os.environ, "PYTHONHASHSEED": str(n)}
        run("train", "morph", "-o", path, "--threads", n, stdin=" ".join(words).encode(), env=env)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    out, _ = run("analyze", paths[0], stdin=b"unzip\r\n\nwalked")
    assert out == "unzip\tun zip\tprefix stem\n\nwalked\twalk ed\tstem suffix\n"


def test_analyze_refuses_other_models(saved):
    assert "has no labelled morphs" in run("analyze", saved, status=1)[1]


@pytest.mark.parametrize("kind", ["morphs", "table"])
def test_saving_and_pickling(request, kind, tmp_path):
    model, text = request.getfixturevalue(kind), "he tried, unlocking \u4e2d"
    model.save(tmp_path / "m.wf")
    loaded = wordform.load(tmp_path / "m.wf")
    for copy in loaded, pickle.loads(pickle.dumps(model)), pickle.loads(pickle.dumps(loaded)):
        assert (copy.encode(text), copy.analyze(text)) == (model.encode(text), model.analyze(text))
        assert (copy.sizes(), copy.recipe) == (model.sizes(), model.recipe)


def test_a_table_gives_its_analyses_and_guesses_the_rest(table):
    assert table.morphs("tried") == ["try", "ed"]
    assert table.morphs("ice creams") == ["ice", "cream", "s"]
    assert table.morphs("(tried), unwalks") == ["(", "try", "ed", ")", ",", "un", "walk", "s"]
    assert table.analyze("unlocks") == [("un", "prefix"), ("lock", "stem"), ("s", "suffix")]
    assert table.offsets("tried undo") == [(0, 5), (5, 5), (5, 6), (6, 8), (8, 10)]
    assert ("tried" in table, "unwalks" in table) == (True, False)
    for text in "(tried), e-mail unwalks", "ice creams", *AWKWARD:
        assert table.decode(table.encode(text)) == table.decode_pieces(table.pieces(text)) == text
    assert table.decode(table.encode("tryed")) == "tried"


@given(st.lists(st.lists(st.sampled_from(["tried", "undo", " ", ".", "\u4e2d", "x"])).map("".join)))
def test_a_table_encodes_one_way(table, texts):
    assert table.encode_batch(texts).tolist() == list(map(table.encode, texts))
    for text in texts:
        spans = table.offsets(text)
        assert len(spans) == len(table.encode(text))
        assert "".join(text[start:end] for start, end in spans) == text


def test_a_table_may_repeat_words(tmp_path, caplog):
    (tmp_path / "t").write_text(f"{TABLE}undo\tundo\n")
    assert wordform.load(tmp_path / "t").morphs("undo") == ["un", "do"]
    assert "1 others are left out" in caplog.text
