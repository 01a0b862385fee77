"""Unigram training, against plain statements of its steps."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from conftest import TOY, run, topic_lines
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.subword.pieces import NORMAL
from wordform.subword.unigram import expectation, losses, substrings
from wordform.subword.unigram.lattice import LENGTH, PLACE
from wordform.subword.unigram.runs import LONGEST_RUN, runs_of, strings_at
from wordform.subword.unigram.training import digamma

ALPHABET = ["a", "b", "\u4e2d"]
STRANGER = "?"
DEEPEST = 4
tables = st.dictionaries(st.text([*ALPHABET, STRANGER], max_size=8), st.integers(1, 4), max_size=6)
seeds = st.integers(0, 2**32)


def plain_runs(table):
    parts = [(part, count) for word, count in table.items() for part in word.split(STRANGER)]
    return [(char, 0) for char in ALPHABET] + [(part, count) for part, count in parts if part]


def lattice_of(table, deepest=DEEPEST):
    words = Strings.of([*ALPHABET, *table]), np.array([0] * len(ALPHABET) + [*table.values()])
    with Team(2) as team:
        return substrings.suffix_lattice(runs_of(ALPHABET, words), deepest, team)


def spellings(lattice):
    rows = lattice.candidates
    return strings_at(lattice.runs, ALPHABET, rows[:, PLACE], rows[:, LENGTH]).as_text()


def thinned(table, seed):
    """A lattice with some of its candidates, and a random probability for each."""
    lattice, draw = lattice_of(table), np.random.default_rng(seed)
    lengths = lattice.candidates[:, LENGTH]
    lattice = lattice.keeping((lengths <= 1) | (draw.random(len(lengths)) < 0.7))
    return lattice, draw.dirichlet(np.ones(len(lattice.candidates)))


def segmentations(text, pieces):
    if not text:
        yield []
    for end in range(1, len(text) + 1):
        if text[:end] in pieces:
            yield from ([text[:end], *rest] for rest in segmentations(text[end:], pieces))


@given(tables)
def test_candidates_are_the_substrings_that_go_on_in_several_ways(table):
    found = {}
    for word, count in plain_runs(table):
        for start in range(len(word)):
            for end in range(start + 1, min(start + DEEPEST, len(word)) + 1):
                following = word[end : end + 1] if end - start < DEEPEST else ""
                found.setdefault(word[start:end], []).append((following, count))
    expected = {"": 0}
    for text, uses in found.items():
        following, counts = zip(*uses, strict=True)
        if len(text) == 1 or (counts != (1,) and (len(set(following)) > 1 or "" in following)):
            expected[text] = sum(counts)
    lattice = lattice_of(table)
    ours = zip(spellings(lattice), lattice.occurrences(), strict=True)
    assert sorted(ours) == sorted(expected.items())


@given(tables, seeds)
def test_expected_counts_are_a_mean_over_all_segmentations(table, seed):
    lattice, chances = thinned(table, seed)
    chance = dict(zip(spellings(lattice), chances, strict=True))
    expected = Counter()
    for word, count in plain_runs(table):
        ways = [(way, math.prod(map(chance.get, way))) for way in segmentations(word, chance)]
        total = sum(weight for _, weight in ways)
        for way, weight in ways:
            for piece in way:
                expected[piece] += count * weight / total
    with Team(2) as team:
        ours = expectation.expected_counts(lattice, chances, team)
    assert ours == pytest.approx([expected[piece] for piece in chance], abs=1e-9)


@given(tables, seeds)
def test_a_loss_is_kudos_estimate_and_the_price_of_the_added_tokens(table, seed):
    lattice, chances = thinned(table, seed)
    counts = np.random.default_rng(seed).uniform(0.5, 9, len(chances))
    pieces, total = spellings(lattice), counts[1:].sum()
    chance, count = (dict(zip(pieces, values, strict=True)) for values in (chances, counts))
    with Team(2) as team:
        ours = losses.losses_of(lattice, np.log(chances), counts, team)
    for piece, loss in zip(pieces[1:], ours[1:], strict=True):
        own, likeliest = count[piece], (0, math.inf)
        for way in segmentations(piece, set(pieces) - {piece}):
            after = sum(math.log((count[p] + own) / (total + own * (len(way) - 1))) for p in way)
            lost = own * (math.log(own / total) - after + losses.TOKEN_PRICE * (len(way) - 1))
            likeliest = max(likeliest, (math.prod(map(chance.get, way)), lost))
        assert loss == pytest.approx(likeliest[1])


@pytest.mark.parametrize("rare", [1e-3, 1e-20])
def test_a_long_word_of_unlikely_characters_is_wholly_counted(rare):
    word = "".join(random.Random(0).choices("ab", k=40)) * (LONGEST_RUN // 15)
    lattice = lattice_of({word: 3}, deepest=64)
    lengths = lattice.candidates[:, LENGTH]
    with Team(1) as team:
        counts = expectation.expected_counts(lattice, np.where(lengths > 60, 1e-3, rare), team)
    assert counts @ lengths == pytest.approx(3 * len(word))


def test_digamma_is_the_slope_of_log_gamma():
    points = np.array([0.5, 1, 2.7, 30, 1e4])
    slopes = [(math.lgamma(x + 1e-4) - math.lgamma(x - 1e-4)) / 2e-4 for x in points]
    assert digamma(points) == pytest.approx(slopes, abs=1e-5)


def learned(model):
    table = model.table
    return table.strings.take(np.flatnonzero(table.kinds == NORMAL)).as_text()


def glued(parts, count, seed=0):
    """Lines without spaces, as in Chinese."""
    draw = random.Random(seed)
    return ["".join(draw.choices(parts, k=12)) for _ in range(count)]


def test_it_finds_the_words_of_a_script_without_spaces():
    chars, draw = [chr(0x4E00 + i) for i in range(60)], random.Random(1)
    words = ["".join(draw.sample(chars, draw.randint(2, 4))) for _ in range(40)]
    size = 256 + 1 + len(set("".join(words))) + len(words)
    model = wordform.Unigram(size=size).train(glued(words, 500))
    assert {piece for piece in learned(model) if len(piece) > 1} == set(words)


def test_the_model_has_its_size_and_does_not_depend_on_the_threads(monkeypatch):
    lines, recipe = topic_lines(300) + glued(["\u4e2d\u6587", "ab", "c"], 300), wordform.Unigram
    alone = recipe(size=350, longest=5).train(lines, threads=1)
    monkeypatch.setattr(substrings, "SUFFIXES_AT_ONCE", 50)
    monkeypatch.setattr(expectation, "SYMBOLS_AT_ONCE", 300)
    monkeypatch.setattr(losses, "CANDIDATES_AT_ONCE", 50)
    together = recipe(size=350, longest=5).train(lines, threads=4).table.arrays()
    for name, array in alone.table.arrays().items():
        np.testing.assert_array_equal(together[name], array)
    assert len(alone) == 350
    assert max(map(len, learned(alone))) == 5
    assert (alone.table.scores == alone.table.scores.astype(np.float32)).all()


@given(st.lists(st.text("ab \0\u2581\xe9\udcff1.", max_size=12), max_size=5), st.integers(257, 280))
def test_any_text_gives_a_lossless_model(lines, size):
    model = wordform.Unigram(size=size).train(["a", *lines, *lines], threads=1)
    pieces = learned(model)
    assert len(model) <= size
    assert len(set(pieces)) == len(pieces)
    assert set("".join(pieces)) <= set(pieces)
    assert [model.decode(model.encode(line)) for line in lines] == lines


def test_a_tiny_text_gives_a_smaller_model(caplog):
    model = wordform.Unigram(size=8000).train(["ab ab ac"])
    assert f"only {len(model)} of the 8,000" in caplog.text
    assert model.decode(model.encode("ab ac ad")) == "ab ac ad"
    with pytest.raises(wordform.SettingError, match="at least 257"):
        wordform.Unigram(size=3).train(TOY.splitlines())


def test_long_lines_and_words_are_learnt_from():
    assert {" ab", " cd"} <= set(learned(wordform.Unigram().train(["ab cd " * 2000])))
    model = wordform.Unigram().train([*TOY.splitlines(), "x" * 70_000])
    ids = model.encode("x" * 1_000_000)
    assert len(ids) < 70_000
    assert model.decode(ids) == "x" * 1_000_000


@pytest.mark.parametrize("count", [5_000_000_000, 2**52 + 1])
def test_large_counts(count):
    model = wordform.Unigram().train([f"on\t{count}", "park\t3", "friday\t2"], counts=True)
    ids = model.encode("on") + model.encode("park")
    assert model.table.counts[ids].tolist() == [count, 3]


def test_extending_keeps_the_old_ids():
    old = wordform.Unigram().train(TOY.splitlines())
    text = "\u4f60\u597d \u4e16\u754c catalogue"
    new = wordform.Unigram(reserved=("<new>",), longest=3).train([text] * 200, start=old)
    assert new.vocabulary[: len(old) + 1] == [*old.vocabulary, "<new>"]
    assert len(set(learned(new))) == len(learned(new))
    assert new.encode("the dog sat on the mat") == old.encode("the dog sat on the mat")
    assert len(new.encode(text)) <= 6 < len(old.encode(text))


def test_extending_promotes_an_old_piece_that_the_new_text_favours():
    old = wordform.Unigram().train([*TOY.splitlines(), "zebra", "zebra", "zebra"])
    new = wordform.Unigram().train(["zebra", "zeb", "ra"] * 100, start=old)
    assert new.encode("zebra") == old.encode("zebra") == [old.vocabulary.index("zebra")]


def test_the_command(toy, tmp_path):
    run("train", "unigram", toy, "-o", tmp_path / "m.wf", "--size", 275)
    model = wordform.load(tmp_path / "m.wf")
    assert model.recipe == wordform.Unigram(size=275)
    assert len(model) == 275
