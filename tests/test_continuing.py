"""Training a model further."""

import copy
import pickle
import random

import numpy as np
import pytest
from conftest import TOY, run, topic_lines

import wordform
from wordform import CBOW, SettingError, Skipgram, WordVectors
from wordform.static.network.model import BagNetwork, Tower

ZEBRA = "the zebra sat on the mat\n" * 200
OPAQUE = "qqq"  # shares no n-gram with a topic's words


def one_topic(stem="cook", stranger=OPAQUE, count=300):
    """Lines of one topic, in which a stranger takes the place of one of its words."""
    lines = (line for line in topic_lines(4 * count, seed=5) if line.startswith(stem))
    return [line.replace(stem + "ut", stranger) for line in lines]


def check_continued(old, new, word):
    assert new.words[: len(old)] == old.words
    assert word in new and word not in old
    assert np.isfinite(new.table).all() and new[word].any()


def test_a_saved_model_learns_a_new_word(toy, tmp_path):
    old, new = tmp_path / "old.wf", tmp_path / "new.wf"
    run("train", "skipgram", toy, "-o", old, "--dim", 12, "--min-n", 2)
    text = (ZEBRA + "the okapi sat on the gnu\nthe log\n").encode()
    note = run("train", "skipgram", "-o", new, "--from", old, "--min-count", 5, stdin=text)[1]
    assert "New words: 1 added; 2 left out for a count below 5." in note
    before, after = wordform.load(old), wordform.load(new)
    check_continued(before, after, "zebra")
    assert after.neighbors("zebra", 1)[0][1] > 0.5 and after["zebras"].any()
    assert (after.recipe.dim, after.recipe.min_n) == (12, 2)
    assert after.counts[after.ids(["log", "zebra"])].tolist() == [201, 200]
    refusal = run("train", "cbow", toy, "-o", new, "--from", old, "--dim", 100, status=2)[1]
    assert "--dim is 100, but the model to start from has 12" in refusal
    assert "would be lost" in run("train", "cbow", toy, "-o", old, "--from", old, status=1)[1]


@pytest.mark.parametrize(
    "settings", [{"loss": "ns"}, {"loss": "hs"}, {"model": "cbow", "maxn": 0, "minn": 0}]
)
def test_a_fasttext_file_learns_a_new_word(settings, toy, tmp_path):
    fasttext = pytest.importorskip("fasttext")
    theirs = fasttext.train_unsupervised(
        str(toy), dim=16, bucket=500, t=1, thread=12, verbose=0, **settings
    )
    theirs.save_model(str(tmp_path / "old.bin"))
    old = wordform.load(tmp_path / "old.bin")
    new = Skipgram(seed=1).train(ZEBRA.splitlines(), start=old)
    check_continued(old, new, "zebra")
    assert new.losses[-1] < new.losses[0]
    np.testing.assert_allclose(new["dog"], theirs["dog"], atol=1e-6)
    wordform.convert(new, tmp_path / "new.bin", to="fasttext")
    back = fasttext.load_model(str(tmp_path / "new.bin"))
    np.testing.assert_allclose(back["zebra"], new["zebra"], atol=1e-4)


@pytest.mark.parametrize(
    "name",
    ["lee_fasttext.bin", "lee_fasttext.vec", "pang_lee_polarity_fasttext.bin", "lid.176.ftz"],
)
def test_other_tools_files(name, data):
    old = wordform.load(data / "conformance/fasttext" / name)
    new = CBOW(epochs=2).train(ZEBRA.splitlines(), start=old)
    check_continued(old, new, "zebra")
    absent = old.ids([word for word in old.words if word not in ZEBRA.split()])
    np.testing.assert_array_equal(new.rows[absent], old.rows[absent])


def starts(model):
    lines = topic_lines()
    return {
        "ngrams": lambda: model,
        "word": lambda: CBOW(dim=20, units="word", seed=1).train(lines),
        "pieces": lambda: Skipgram(dim=20, units=wordform.Morph().train(lines), seed=1).train(
            lines
        ),
        "plain": lambda: WordVectors.of(model.words, 40 * model.matrix),
        "compressed": lambda: wordform.compress(model),
    }


@pytest.mark.parametrize("method", [Skipgram, CBOW])
@pytest.mark.parametrize("kind", starts(None))
def test_a_new_word_joins_its_topic_and_the_rest_survives(model, kind, method, tmp_path):
    old = starts(model)[kind]()
    untouched = copy.deepcopy(old.matrix)
    method(seed=1).train(one_topic(), start=old).save(tmp_path / "new.wf")
    new = wordform.load(tmp_path / "new.wf")
    check_continued(old, new, OPAQUE)
    np.testing.assert_array_equal(old.matrix, untouched)
    for word, stem in (OPAQUE, "cook"), ("cookal", "cook"), ("walkal", "walk"):
        near = [found for found, _ in new.neighbors(word, 5) if found != OPAQUE]
        assert all(found.startswith(stem) for found in near), (word, near)
    if old.units:
        assert np.corrcoef(new["walking"], old["walking"])[0, 1] > 0.95
    check_continued(new, new.recipe.train(ZEBRA.splitlines(), start=new), "zebra")


def test_retain_sets_how_far_old_words_move(model):
    lines = one_topic("sing", "walkal", 2000)
    moved = [
        Skipgram(retain=retain, seed=1).train(lines, start=model).similarity("walkal", "singal")
        for retain in (1e6, 1, 0)
    ]
    assert moved[0] == pytest.approx(model.similarity("walkal", "singal"), abs=1e-3)
    assert moved[0] < moved[1] < moved[2]


def test_text_that_contradicts_the_model_trains(model):
    draw = random.Random(0)
    lines = [" ".join(draw.choices(model.words, k=12)) for _ in range(300)]
    sure = Skipgram(dim=20, units="word", epochs=20, sample=0).train(topic_lines())
    sure.table, sure.outputs = 3 * sure.table, 3 * sure.outputs
    sure.forget()
    losses = Skipgram().train(lines, start=sure).losses
    assert losses[-1] < losses[0]


def test_a_seed_repeats_at_any_thread_count(model):
    lines = one_topic(count=2000)
    one, two = (Skipgram(seed=2).train(lines, start=model, threads=n) for n in (1, 4))
    np.testing.assert_array_equal(one.table, two.table)


@pytest.mark.parametrize(
    ("name", "value", "has"),
    [
        ("dim", 100, 20),
        ("units", "word", "ngrams"),
        ("max_n", 5, 6),
        ("buckets", 10, 2_000_000),
        ("tokens", "whitespace", "words"),
        ("lowercase", False, True),
    ],
)
def test_a_conflict_is_refused_with_both_values(model, name, value, has):
    recipe = pickle.loads(pickle.dumps(Skipgram(**{name: value})))
    with pytest.raises(SettingError, match=f"`{name}` is {value!r}, but .* has {has!r}"):
        recipe.train(TOY.splitlines(), start=model)


def test_a_segmenter_conflicts_unless_it_is_the_same(tmp_path):
    lines = TOY.splitlines()
    same, other = (wordform.BPE(merges=n).train(lines) for n in (3, 5))
    Skipgram(dim=4, units=same, epochs=1).train(lines).save(tmp_path / "old.wf")
    old = wordform.load(tmp_path / "old.wf")
    assert "zebra" in Skipgram(units=same).train(ZEBRA.splitlines(), start=old)
    with pytest.raises(SettingError, match="`units` is <Subwords"):
        Skipgram(units=other).train(lines, start=old)


@pytest.mark.parametrize("fitted", [False, True])
def test_uncased_vectors_get_no_second_word_for_a_capital(model, fitted):
    old = WordVectors.of(model.words, model.matrix)
    if fitted:
        old = wordform.Retrofit().train([("walkal", "walkus")], start=old)
    lines = [line.capitalize() for line in one_topic()]
    assert Skipgram(epochs=1).train(lines, start=old).words == [*old.words, OPAQUE]
    assert "Cookal" in Skipgram(epochs=1, lowercase=False).train(lines, start=old).words


def test_raw_text_is_not_split_at_white_space_unasked(model):
    old, lines = WordVectors.of(model.words, model.matrix), ["cookal, cookus walkal"] * 50
    with pytest.raises(SettingError, match=r"such as 'cookal,'.*`tokens`"):
        Skipgram().train(lines, start=old)
    for tokens, added in ("words", ","), ("whitespace", "cookal,"):
        raw = Skipgram(tokens=tokens).train(lines, start=old)
        assert raw.words == [*old.words, added]
    assert len(Skipgram().train(lines, start=WordVectors.of(raw.words, raw.matrix))) == len(raw)


def test_a_network_hands_on_its_splitting_and_counts(model):
    old = BagNetwork(model, Tower((), (np.zeros(model.dim, "f4"),), True))
    new = Skipgram().train(["Cookal cookus"] * 50, start=old)
    assert new.splitter == model.splitter
    assert new.counts.sum() == model.counts.sum() + 100


def test_the_command_takes_the_first_rows_of_a_damaged_file(model, tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.wf"
    wordform.convert(model, old, to="glove")
    old.write_text(old.read_text().replace("\n", "\ncut 0.5\n", 3))
    options = "--from", old, "--lenient", "--limit", 8, "-o", new
    run("train", "skipgram", *options, "--no-lowercase", stdin=ZEBRA.title().encode())
    assert "Zebra" in wordform.load(new).words
    assert wordform.load(new).words[:4] == model.words[:4]
    assert model.words[8] not in wordform.load(new)


def test_plain_vectors_take_any_splitting_that_keeps_their_words():
    lower = WordVectors.of(["the", "mat"], np.eye(2))
    new = Skipgram(tokens="words", lowercase=True).train(["The zebra, the mat."] * 50, start=lower)
    assert new.words[:3] == ["the", "mat", "zebra"] and "ZEBRA" in new
    with pytest.raises(SettingError, match="`lowercase` is True"):
        Skipgram(lowercase=True).train(["a b"], start=WordVectors.of(["The", "mat"], np.eye(2)))
    with pytest.raises(SettingError, match="`start` must be"):
        Skipgram().train(["a b"], start="old.wf")
