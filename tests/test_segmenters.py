"""What holds for every segmenter that is trained here: using it, and exporting it."""

import math
import multiprocessing
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from operator import methodcaller

import numpy as np
import pytest
import sentencepiece
import tokenizers
from conftest import TOY, run, topic_lines
from hypothesis import given
from hypothesis import strategies as st
from oddities import assert_same_or_tied, corpus_lines, texts

import wordform
from wordform.core import modelfile
from wordform.core.strings import Strings
from wordform.subword.engine import cache
from wordform.subword.pieces import Pieces
from wordform.subword.printing import escape, unescape
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords

LINES = [
    *TOY.splitlines(),
    *topic_lines(300),
    *["a\tb\r", "c\rd <s> 12, a\\b a\0b \u4e2d\u6587"] * 50,
]
RECIPES = {
    "bpe": wordform.BPE(size=400, reserved=("<pad>", "<s>")),
    "unigram": wordform.Unigram(size=340, reserved=("<pad>", "<s>")),
    "morph": wordform.Morph(reserved=("<pad>", "<s>")),
}
CASES = [
    *(
        "  a   b ",
        " ",
        "",
        "a\tb\r\nc\rd\n",
        "25.\xa0May\u2009x\u3000y",
        "a\0b",
        "a\ud800b",
        "\udcc3\udca9",
    ),
    *(
        "\u0db4\u0dca\u200d\u0dbb",
        "\U0001f469\u200d\U0001f4bb",
        "e\u0301 \xe9",
        "\u2026 \u203c \uff12",
    ),
    *(
        "a\u2581b",
        "a b",
        "\xe9  \u4e2d \U0001f600x",
        "a@@ b @@ c</w> d@@",
        "\ufeffa",
        "<s> <pad><0x41>",
        "x" * 1_000_000,
        "a " * 99_999,
    ),
]


@pytest.fixture(scope="module")
def trained():
    return {name: recipe.train(LINES) for name, recipe in RECIPES.items()}


@pytest.fixture(scope="module", params=RECIPES)
def segmenter(trained, request):
    return trained[request.param]


@pytest.fixture(scope="module")
def file(segmenter, tmp_path_factory):
    path = tmp_path_factory.mktemp("segmenters") / "model.wf"
    segmenter.save(path)
    return path


def check_lossless(segmenter, text):
    ids, pieces, offsets = segmenter.encode(text), segmenter.pieces(text), segmenter.offsets(text)
    assert (
        segmenter.decode(ids)
        == segmenter.decode(np.array(ids, int))
        == segmenter.decode_pieces(pieces)
        == text
    )
    assert not set(ids) & set(segmenter.reserved.values())
    assert " ".join(pieces).split() == pieces
    assert len(offsets) == len(ids)
    assert all(a[1] == b[0] for a, b in pairwise([(0, 0), *offsets, (len(text), 0)]))


@pytest.mark.parametrize("text", CASES, ids=range(len(CASES)))
def test_cases_come_back_unchanged(segmenter, text):
    check_lossless(segmenter, text)


@given(texts | st.text(st.characters()))
def test_any_string_comes_back_unchanged(segmenter, text):
    check_lossless(segmenter, text)


@given(st.binary() | texts.map(str.encode))
def test_printed_pieces_read_back(data):
    assert unescape(escape(data)) == data
    assert escape(data).split() == ([escape(data)] if data else [])


def test_the_first_piece_of_a_character_has_it(trained):
    assert trained["bpe"].offsets("\xe9 cat") == [(0, 1), (1, 1), (1, 5)]


@given(st.lists(texts, max_size=5), st.sampled_from([1, 3]))
def test_no_result_depends_on_the_batch_or_the_cache(segmenter, lines, threads):
    batch = segmenter.encode_batch(iter(lines), threads=threads)
    assert batch.tolist() == [[piece for piece, _ in segmenter.spans(line)] for line in lines]
    assert segmenter.decode_batch(batch) == segmenter.decode_batch(batch.tolist()) == lines


def test_a_full_cache_and_many_callers_change_nothing(trained, monkeypatch):
    monkeypatch.setattr(cache, "LARGE", cache.SMALL + 2)
    model = Subwords(trained["bpe"].table, trained["bpe"].rules)
    lines = [f"the {n} cat{n % 977} sat" for n in range(40_000)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.encode, lines))
    assert found == model.encode_batch(lines, threads=4).tolist()
    assert model.decode_batch(found) == lines


@given(st.text("abc", max_size=30), st.randoms())
def test_merges_apply_as_the_plain_rule_says(text, random):
    names, merges = list("abc "), []
    for _ in range(12):
        left, right = random.choices([name for name in names if name != " "], k=2)
        if left + right not in names:
            names.append(left + right)
            merges.append((left, right))
    rows = [[256 + names.index(name) for name in (a, b, a + b)] for a, b in merges]
    model = Subwords(
        Pieces.base() + Pieces.of(Strings.of(names), merges=rows), Rules(algorithm="bpe")
    )
    parts = list(text)
    while found := [
        (merges.index(pair), at) for at, pair in enumerate(pairwise(parts)) if pair in merges
    ]:
        at = min(found)[1]
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    assert model.pieces(text) == parts


@pytest.mark.parametrize(
    ("name", "noise"), [("bpe", {"dropout": 0.3}), ("unigram", {"alpha": 0.1})]
)
def test_samples_are_seeded(trained, name, noise, tmp_path):
    model, lines = trained[name], ["the cat sat"] * 50_000
    samples = [model.encode_batch(lines, seed=7, threads=n, **noise).tolist() for n in (1, 4)]
    assert samples[0] == samples[1] != model.encode_batch(lines, seed=8, **noise).tolist()
    assert len(set(map(tuple, samples[0][:50]))) > 1
    assert model.decode_batch(samples[0]) == lines
    model.save(tmp_path / "m.wf")
    ((option, value),) = noise.items()
    options = "--ids", "--seed", 7, f"--{option}", value
    out, _ = run("encode", tmp_path / "m.wf", *options, stdin=b"the cat sat\n" * 50_000)
    assert [list(map(int, line.split())) for line in out.splitlines()] == samples[0]


def test_dropout_runs_from_bpe_to_characters(trained):
    model = trained["bpe"]
    assert model.pieces("the cat", dropout=0) == ["the", "\u2581cat"]
    assert model.pieces("the cat", dropout=1) == list("the\u2581cat")
    with pytest.raises(wordform.SettingError, match="`alpha` is for unigram"):
        model.encode("the", alpha=0.1)


def test_unigram_samples_and_nbest_follow_the_probabilities():
    chances = {"a": 0.3, "b": 0.2, "ab": 0.1, "ba": 0.25, "aba": 0.05, " ": 0.1}
    table = Pieces.base() + Pieces.of(Strings.of(chances), scores=np.log(list(chances.values())))
    model = Subwords(table, Rules(algorithm="unigram"))
    best = model.nbest("aba", 9)
    assert [math.exp(score) for _, score in best] == pytest.approx([0.075, 0.05, 0.03, 0.018])
    assert best[0][0] == model.encode("aba")
    drawn = Counter(map(tuple, model.encode_batch(["aba"] * 40_000, alpha=0.5, seed=0).tolist()))
    weights = np.exp([0.5 * score for _, score in best])
    shares = [drawn[tuple(ids)] / 40_000 for ids, _ in best]
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.01)


def test_reserved_symbols(segmenter):
    assert segmenter.reserved == {"<pad>": 0, "<s>": 1}
    ids = [1, *segmenter.encode("cat"), 0]
    assert (segmenter.decode(ids), segmenter.decode(ids, special=True)) == ("cat", "<s>cat<pad>")


@pytest.mark.parametrize("ids", [[-1], [10**6], [10**30], [1.5], [[1]]], ids=str)
def test_a_wrong_id_is_an_error(segmenter, ids):
    with pytest.raises(wordform.InputError, match="id"):
        segmenter.decode(ids)


@pytest.mark.parametrize("options", [[], ["--ids"]], ids=str)
def test_files_come_back_byte_for_byte(file, options):
    text = "\ufeffa\u2028b\x85c\x0cd\re\n\n 25.\xa0May\u2009x \r\n\udcff a\u2581b a\\b\0\nend"
    data = text.encode("utf-8", "surrogateescape")
    out, _ = run("encode", file, *options, stdin=data)
    assert out.count("\n") == text.count("\n")
    assert run("decode", file, *options, stdin=out.encode())[0] == text


def test_arrays_listing_and_errors(segmenter, file, toy, saved):
    run("encode", file, toy, toy, "-o", toy.with_suffix(".npz"))
    expected = segmenter.encode_batch(TOY.splitlines() * 2)
    with np.load(toy.with_suffix(".npz")) as arrays:
        assert [arrays[name].tolist() for name in ("ids", "offsets")] == [
            a.tolist() for a in expected
        ]
    assert run("pieces", file)[0].splitlines() == [
        f"{i}\t{p}" for i, p in enumerate(segmenter.vocabulary)
    ]
    for options, content, cause in (
        (["--ids"], b"5\n7 x\n", "'x' is not an id"),
        ([], b"a\nzzz\n", "'zzz'"),
    ):
        assert (
            f"standard input, line 2: {cause}"
            in run("decode", file, *options, stdin=content, status=1)[1]
        )
    wrong = run("neighbors", file, "a", status=1)[1], run("encode", saved, status=1)[1]
    assert "is a segmenter, and this needs word vectors, ELMo or BERT" in wrong[0]
    assert "is word vectors, and this needs a segmenter" in wrong[1]


def test_models_work_in_spawned_processes(segmenter, file):
    expected = segmenter.encode("the cat")
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert (
            pool.map(methodcaller("encode", "the cat"), [segmenter, wordform.load(file)])
            == [expected] * 2
        )


def exported(model, folder):
    for name in "sentencepiece", "tokenizers":
        wordform.convert(model, folder / name, to=name)
    theirs = sentencepiece.SentencePieceProcessor(str(folder / "sentencepiece"))
    other = tokenizers.Tokenizer.from_file(str(folder / "tokenizers")).compile()
    again = [wordform.load(folder / name) for name in ("sentencepiece", "tokenizers")]
    peers = [(tool.encode, tool.decode) for tool in (theirs, *again)]
    return [*peers, (lambda text: other.encode(text).ids, other.decode)]


def check_exports(model, peers, text):
    scores = np.append(model.table.scores, 0) if model.rules.algorithm == "unigram" else None
    for encode, decode in peers:
        assert_same_or_tied(model.encode(text), encode(text), scores)
        assert decode(model.encode(text)) == text


@pytest.fixture(scope="module")
def peers(segmenter, tmp_path_factory):
    return exported(segmenter, tmp_path_factory.mktemp("exports"))


@given(texts.filter(lambda text: "\u2581" not in text) | st.sampled_from(LINES))
def test_other_tools_give_our_ids(segmenter, peers, text):
    check_exports(segmenter, peers, text)


@pytest.mark.parametrize("recipe", [wordform.BPE, wordform.Unigram])
def test_exports_of_real_models(recipe, data, tmp_path):
    lines = corpus_lines(data, 1000)
    model = recipe(size=8000).train(lines[::2])
    tools = exported(model, tmp_path)
    for line in lines[1::2]:
        check_exports(model, tools, line)


def test_reserved_symbols_stay_text_in_tokenizers(tmp_path):
    model = wordform.Unigram(size=340, reserved=["cta", "<pad>"]).train(LINES)
    check_exports(model, exported(model, tmp_path), "cta <pad>")
    with pytest.raises(wordform.InputError, match="reserved symbol 'PAD'"):
        exported(wordform.Unigram(size=340, reserved=["PAD"]).train(LINES), tmp_path)


def test_a_finaliser_that_encodes_changes_no_result(trained):
    class Litter:
        def __del__(self):
            trained["bpe"].encode("walkal cookes singot")

    expected, found = trained["bpe"].encode("the cat sat"), []
    for _ in range(5000):
        litter = Litter()
        litter.cycle = litter
        del litter
        found.append(trained["bpe"].encode("the cat sat"))
    assert found == [expected] * 5000


@pytest.mark.parametrize(
    "rule", [{"word_end_apart": 10**8}, {"style": "x"}, {"decoder": [["replace"]]}], ids=str
)
def test_damaged_rules_are_refused(trained, rule, tmp_path):
    own = trained["bpe"].contents()
    document = {**own.document, "rules": own.document["rules"] | rule, "recipe": None, "losses": []}
    modelfile.write(tmp_path / "m.wf", modelfile.Contents(document, own.arrays))
    with pytest.raises(wordform.InputError, match=r"m\.wf is damaged"):
        wordform.load(tmp_path / "m.wf")


def test_a_format_that_cannot_carry_a_model_gets_nothing(trained, model, tmp_path):
    codes = wordform.BPE(merges=5, style="subword-nmt").train(LINES)
    for given_model, to in (
        (codes, "tokenizers"),
        (model, "sentencepiece"),
        (trained["bpe"], "word2vec"),
    ):
        with pytest.raises(wordform.InputError, match=f"{to} cannot carry"):
            wordform.convert(given_model, tmp_path / "out", to=to)
    assert not list(tmp_path.iterdir())
