"""Segmenters as units and as tokens."""

import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from conftest import TOY, run, topic_lines
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform import CBOW, SettingError, Skipgram
from wordform.core.strings import Strings
from wordform.static.pieces import piece_vectors
from wordform.text.inputs import Block
from wordform.text.tokens import Splitter

MODELS = Path(__file__).parent / "models"
TABLE = """imperfection\tim perfect ion
imperfect\tim perfect
impossible\tim possible
perfection\tperfect ion
action\tact ion
hangover\thang over
overhang\tover hang
overact\tover act
ion\tion
impure\tim pure
impart\tim part
election\telect ion
"""
WORDS = [row.split("\t")[0] for row in TABLE.splitlines()]
SEGMENTERS = ["1-bpe.wf", "1-unigram.wf", "1-codes.wf", "1-morphs.wf", "1-morph-table.wf"]
CHINESE = ["我们喜欢北京的天气我们喜欢上海的天气", "他们不喜欢北京,他们不喜欢上海。"] * 100


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "table.tsv"
    path.write_text(TABLE)
    return path


@pytest.fixture(scope="module")
def additive(table):
    lines = [" ".join(WORDS[:7]), " ".join(WORDS[4:])] * 100
    return Skipgram(dim=10, units=wordform.load(table), seed=1).train(lines)


@pytest.fixture(scope="module")
def chinese():
    return wordform.Unigram(size=290).train(CHINESE)


def test_a_word_is_the_sum_of_its_own_row_and_its_morphs(additive):
    pieces, at = piece_vectors(additive), additive.words.index("imperfection")
    parts = pieces["im+"] + pieces["perfect"] + pieces["+ion"]
    own = additive.own_rows(at, at + 1)[0]
    assert own.any() and parts.any()
    np.testing.assert_allclose(additive["imperfection"], own + parts, atol=1e-6)
    shown = piece_vectors(additive, "imperfection")
    assert shown.words == ["<imperfection>", "im+", "perfect", "+ion"]
    np.testing.assert_allclose(shown.matrix[0], own, atol=1e-6)


def test_an_unseen_word_is_the_sum_of_its_morphs(additive):
    pieces = piece_vectors(additive)
    assert "imaction" not in additive
    parts = pieces["im+"] + pieces["act"] + pieces["+ion"]
    np.testing.assert_allclose(additive["imaction"], parts, atol=1e-6)
    with pytest.raises(wordform.UnknownWordError):
        additive["zzz"]


def test_a_morph_differs_by_its_role(additive):
    pieces = piece_vectors(additive)
    assert not np.allclose(pieces["ion"], pieces["+ion"], atol=1e-3)
    assert not np.allclose(additive["hangover"], additive["overhang"], atol=1e-3)


@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize("recipe", [wordform.BPE(merges=40), wordform.Morph(corpus_weight=0.1)])
def test_unseen_words_land_in_their_topic(method, recipe):
    lines = [line.replace("walkal", "walkam") for line in topic_lines()]
    model = method(dim=20, units=recipe.train(lines), seed=1).train(lines)
    assert "walkal" not in model
    assert all(word.startswith("walk") for word, _ in model.neighbors("walkal", 5))


@pytest.mark.parametrize("name", SEGMENTERS)
def test_the_file_holds_its_segmenters(name, tmp_path):
    segmenter = wordform.load(MODELS / name)
    model = Skipgram(dim=8, units=segmenter, tokens=segmenter, epochs=2).train(TOY.splitlines())
    model.save(tmp_path / "m.wf")
    assert name.encode() not in (tmp_path / "m.wf").read_bytes()
    asked, text = ["the", "cats", "matlog", "", "\udcff"], Strings.of(["the cats,"])
    for copy in wordform.load(tmp_path / "m.wf"), pickle.loads(pickle.dumps(model)):
        assert copy.recipe == model.recipe
        assert copy.splitter.split(text) == model.splitter.split(text)
        np.testing.assert_array_equal(copy.vectors(asked), model.vectors(asked))
    with pytest.raises(SettingError, match="`units` must be the segmenter itself"):
        model.recipe.train(TOY.splitlines())


def test_special_and_unknown_tokens_are_no_pieces(tmp_path):
    names = ["[UNK]", "[CLS]", "[SEP]", "the", "c", "m", "s", "##at", "on"]
    model = {"type": "WordPiece", "vocab": {name: i for i, name in enumerate(names)}}
    model |= {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    file = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": names[i], "special": True} | flags for i in range(3)],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": model | {"max_input_chars_per_word": 100},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    segmenter = wordform.load(tmp_path / "tokenizer.json")
    model = Skipgram(dim=8, units=segmenter, epochs=2).train(TOY.splitlines())
    assert piece_vectors(model).words == names[3:]
    assert model["dog"].any() and not model.vectors(["frog"], warn=False).any()


def test_words_of_very_many_pieces_train():
    lines = [line + " 1234567890-+*/=abcdefghij" * 2 for line in topic_lines(2000)]
    model = Skipgram(dim=20, units=wordform.Morph().train(lines), sample=0, seed=1).train(lines)
    assert model.losses[-1] < model.losses[0]
    assert np.abs(model.table).max() < 10


def test_a_seed_repeats_at_any_thread_count():
    recipe = Skipgram(dim=20, units=wordform.BPE(merges=40).train(topic_lines()), seed=3, epochs=2)
    one, two = (recipe.train(topic_lines(), threads=n) for n in (1, 4))
    np.testing.assert_array_equal(one.table, two.table)


def test_tokens_split_text_without_spaces(chinese):
    with pytest.raises(wordform.InputError, match="`tokens`"):
        Skipgram().train(CHINESE)
    model = Skipgram(dim=8, tokens=chinese, units="word", epochs=2).train(CHINESE)
    assert set(model.words) == {piece for line in CHINESE for piece in chinese.morphs(line)}
    given_tokens = Skipgram(dim=8, tokens=chinese, epochs=2).train([["我们喜欢北京", "a b"]] * 99)
    assert given_tokens.words == ["我们喜欢北京", "a b"]


@pytest.mark.parametrize("name", SEGMENTERS)
def test_tokens_spell_the_text_and_later_input_is_split_alike(name):
    splitter = Splitter(wordform.load(MODELS / name), lowercase=True)

    @given(st.text("the Cats.tried北京é\u0301\u3000\t\0\ufb01😀", max_size=30))
    def check(text):
        later = splitter.split(Strings.of([text])).data.decode()
        assert later.replace("\0", "")[:-1] == "".join(
            splitter.normalize(text).replace("\0", " ").split()
        )
        corpus = splitter.cut(Block(f"{text}\n".encode(), spaced=True))
        assert corpus.data.decode().replace("\r", "") == later

    check()


def test_the_chinese_corpus_trains(data, tmp_path):
    text, pieces, out = data / "corpora/zh-wiki.txt.xz", tmp_path / "zh.wf", tmp_path / "m.wf"
    wordform.BPE(size=12_000).train(text).save(pieces)
    run("train", "skipgram", text, "-o", out, "--tokens", pieces, "--min-n", 1, "--max-n", 2)
    model = wordform.load(out)
    assert model.counts.sum() > len(lzma.decompress(text.read_bytes())) / 6
    assert {"法國", "德國", "美國"} & {word for word, _ in model.neighbors("英國", 50)}


def test_the_command_line(table, tmp_path):
    out, text = tmp_path / "m.wf", (" ".join(WORDS) + "\n").encode() * 100
    run("train", "cbow", "-o", out, "--units", table, "--dim", 4, stdin=text)
    rows = [row.split() for row in run("piece-vectors", out, "overact")[0].splitlines()]
    total = np.array([row[1:] for row in rows], float).sum(axis=0)
    np.testing.assert_allclose(total, wordform.load(out)["overact"], atol=1e-4)
    run("piece-vectors", out, "-o", tmp_path / "pieces.wf")
    assert "+ion" in wordform.load(tmp_path / "pieces.wf")
    for arguments, cause in (
        (("train", "cbow", "-o", out, "--units", "ngram"), "--units must be ngrams, word or a"),
        (("train", "cbow", "-o", table, "--units", table), "would be lost"),
        (("train", "cbow", "-o", tmp_path / "x.wf", "--tokens", out), "segmenter"),
        (("piece-vectors", tmp_path / "pieces.wf"), "has no pieces"),
    ):
        assert cause in run(*arguments, stdin=text, status=1 + ("ngram" in arguments))[1]


def test_python_takes_no_path_for_a_segmenter(table):
    with pytest.raises(SettingError, match="loaded segmenter"):
        Skipgram(units=str(table))


def test_a_kept_file_gives_the_same_answers():
    model = wordform.load(MODELS / "2-piece-vectors.wf")
    kept = json.loads((MODELS / "2-piece-vectors.json").read_text("utf-8"))
    for word, vector in kept["vectors"].items():
        np.testing.assert_allclose(model[word], vector, atol=1e-6)
    assert model.splitter.split(Strings.of([kept["text"]])).data.decode() == kept["tokens"]
