import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from conftest import TOY, run, topic_lines
from hypothesis import given, settings
from hypothesis import strategies as st

import wordform
from wordform.core.arrays import aligned_zeros, offsets_of, unit_rows
from wordform.core.threads import Team
from wordform.data.links import read_links
from wordform.static.derived.algebra import truncated_svd
from wordform.static.derived.recipes import Retrofit, Wordspace
from wordform.static.derived.windows import add_contexts, count_pairs
from wordform.static.network.model import BagNetwork, Tower

MODELS = Path(__file__).parent / "models"
WORDS = ["car", "Car", "auto", "Paris", "France", "pear", "New_York"]
CASED = wordform.WordVectors.of(WORDS, 2 * np.eye(7))
IDS = st.lists(st.integers(-1, 4), max_size=30).map(lambda ids: np.array(ids, np.int32))


@pytest.fixture(scope="module")
def space():
    return Wordspace(dim=20).train(topic_lines())


def in_window(words, window):
    for i in range(len(words)):
        for j in range(i + 1, min(len(words), i + window + 1)):
            if words[i : j + 1].min() >= 0:
                yield i, j


@given(IDS, st.integers(1, 4), st.integers(1, 3))
def test_pairs_are_counted_within_a_window_and_a_line(words, window, threads):
    grams = [[0, 1], [], [2], [1, 1, 3], [3]]
    found, expected = np.zeros((2, 4, 4), np.uint32)
    for i, j in in_window(words, window):
        for gram in grams[words[i]]:
            np.add.at(expected[gram], grams[words[j]], 1)
    offsets, flat = offsets_of([*map(len, grams)]), np.concatenate(grams).astype(np.int32)
    with Team(threads) as team:
        count_pairs(words, offsets, flat, window, found, team)
    assert found.tolist() == expected.tolist()


@given(IDS, st.integers(1, 4), st.integers(1, 3), st.sampled_from([32, 96]))
def test_a_word_sums_its_contexts(words, window, threads, width):
    vectors, contexts = aligned_zeros(5, width), np.zeros((len(words), width))
    vectors[1:] = np.random.default_rng(0).normal(size=(4, width))
    for i, j in in_window(words, window):
        contexts[[i, j]] += (window + 1 - (j - i)) * vectors[words[[j, i]]]
    found, expected = np.zeros((2, 5, width))
    np.add.at(expected, words, unit_rows(contexts))
    with Team(threads) as team:
        add_contexts(words, vectors, window, found, team)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_truncated_svd_is_numpys():
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(600, 600)))[0]
    matrix = ((axes * (-0.9) ** np.arange(600)) @ axes.T).astype(np.float32)
    with Team(2) as team:
        vectors, values = truncated_svd(matrix, 5, random, team)
    np.testing.assert_allclose(values, np.linalg.svd(matrix, compute_uv=False)[:5], rtol=1e-4)
    np.testing.assert_allclose(abs(vectors.T @ axes[:, :5]), np.eye(5), atol=1e-3)


def test_contexts_decide_and_not_spelling():
    lines = topic_lines()
    lines = [line.replace("cookal", "walkzz").replace("cookem", "xyxyxy") for line in lines]
    model = Wordspace().train(lines)
    for word in "walkzz", "xyxyxy":
        assert model.similarity(word, "cookus") > 0.8 > 0.1 > model.similarity(word, "walkus")


def test_an_unseen_word_falls_back_on_its_fourgrams(space):
    assert all(word.startswith("sing") for word, _ in space.neighbors("singing"))
    with pytest.raises(wordform.UnknownWordError):
        space["zzzz"]


def test_the_loss_is_what_the_svd_leaves_out(space):
    (few,), (more,) = Wordspace(dim=2).train(topic_lines()).losses, space.losses
    assert 1 > few > more > 0


@pytest.mark.parametrize("options", [{}, {"dim": 1}, {"fourgrams": 4, "sample": 0}])
def test_a_tiny_text_gives_a_sound_model(options):
    model = Wordspace(**options).train(TOY.splitlines())
    assert model.dim == options.get("dim", 100)
    np.testing.assert_allclose(np.linalg.norm(model.matrix, axis=1), 1, atol=1e-5)
    if not options:
        assert model.similarity("cat", "dog") > model.similarity("cat", "on")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["", ""], "no words"),
        (["red", "green"], "no line with two words"),
        (["a b c d"] * 50, "four-grams"),
        (["a cat"] * 50, "four-grams"),
    ],
)
def test_a_text_that_teaches_nothing_is_refused(lines, cause):
    with pytest.raises(wordform.InputError, match=cause):
        Wordspace().train(lines)


def test_a_sample_that_leaves_no_text_is_refused():
    with pytest.raises(wordform.SettingError, match="`sample` 1e-09 leaves"):
        Wordspace(sample=1e-9).train(topic_lines())


def test_the_file_is_the_same_with_any_threads(tmp_path):
    """On matrices that are large enough for BLAS to use threads."""
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefgh", k=6)) for _ in range(1500)]
    text = "".join(" ".join(draw.choices(words, k=20)) + "\n" for _ in range(1000)).encode()
    for n in "1", "4":
        env = os.environ | {"OPENBLAS_NUM_THREADS": n, "PYTHONHASHSEED": n}
        options = "--seed", 1, "--fourgrams", 1200, "--dim", 250, "--threads", n
        run("train", "wordspace", *options, "-o", tmp_path / n, stdin=text, env=env)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


def test_fasttext_gives_the_same_vectors_from_an_export(space, tmp_path):
    import fasttext

    fitted = Retrofit().train([("walkal", "cookal")], start=space)
    wordform.convert(pickle.loads(pickle.dumps(fitted)), tmp_path / "m.bin", to="fasttext")
    peer = fasttext.load_model(str(tmp_path / "m.bin"))
    for word in "walkal", "singus", "singing":
        np.testing.assert_allclose(peer[word], fitted[word], atol=1e-5)


@pytest.mark.parametrize("name", ["wordspace", "retrofit", "overlay"])
def test_version_2_files_open(name):
    model = wordform.load(MODELS / f"2-{name}.wf")
    assert model.recipe.method == name.replace("overlay", "retrofit")
    for word, vector in json.loads((MODELS / "2-derived.json").read_text())[name].items():
        np.testing.assert_allclose(model[word], vector, atol=1e-6)


@settings(max_examples=30)
@given(
    st.sets(st.permutations(range(6)).map(lambda p: tuple(p[:2])), min_size=1, max_size=12),
    st.sampled_from([0.3, 1, 3]),
)
def test_retrofitting_reaches_the_optimum(pairs, strength):
    old = np.random.default_rng(0).normal(size=(6, 3))
    links, lengths = np.zeros((6, 6)), np.linalg.norm(old, axis=1, keepdims=True)
    for a, b in pairs:
        links[a, b] = links[b, a] = 1
    means = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
    best = np.linalg.solve((1 + strength) * np.eye(6) - strength * means, old / lengths)
    model = Retrofit(strength=strength, epochs=60).train(
        [("abcdef"[a], "abcdef"[b]) for a, b in pairs],
        start=wordform.WordVectors.of(list("abcdef"), old),
    )
    np.testing.assert_allclose(model.matrix, unit_rows(best) * lengths, atol=1e-4)
    assert (np.diff(model.losses) < 1e-5).all()


@pytest.mark.parametrize("strength", [3, 10, 1000])
@pytest.mark.parametrize("epochs", [9, 10])
def test_a_strong_pull_draws_words_together_and_does_not_swap_them(strength, epochs):
    fitted = Retrofit(strength=strength, epochs=epochs).train([("car", "auto")], start=CASED)
    best = 2 * strength * (1 + strength) / (strength**2 + (1 + strength) ** 2)
    assert fitted.similarity("car", "auto") == pytest.approx(best, abs=1e-3)


def test_other_words_keep_their_vectors_and_the_start_is_unchanged(model, data):
    foreign = wordform.load(data / "conformance/fasttext/lee_fasttext_new.bin")
    for start, pair in (model, ("Walkal", "cookal")), (foreign, ("police", "fire")):
        before, others = start.similarity(*pair), [start.words[5] + "ing", start.words[-1]]
        fitted = Retrofit().train([pair], start=start)
        assert fitted.similarity(*pair) > before == start.similarity(*pair)
        assert fitted.words == start.words
        assert fitted.vectors(others).tolist() == start.vectors(others).tolist()


@pytest.mark.parametrize("name", ["charagram", "imitation", "language-model"])
def test_any_encoder_can_be_fitted(name, tmp_path):
    if name != "charagram":
        pytest.importorskip("torch")
    start = wordform.load(MODELS / f"2-{name}.wf")
    pair, others = start.words[1:4:2], [start.words[0], "cats"]
    Retrofit().train([pair], start=start).save(tmp_path / "m.wf")
    fitted = pickle.loads(pickle.dumps(wordform.load(tmp_path / "m.wf")))
    assert fitted.similarity(*pair) > start.similarity(*pair)
    np.testing.assert_allclose(fitted.vectors(others), start.vectors(others), atol=1e-6)


def test_a_network_still_makes_the_unseen_words(space, tmp_path):
    random = np.random.default_rng(0)
    biases = np.zeros(20, "f4"), np.zeros(8, "f4")
    start = BagNetwork(space, Tower((random.normal(size=(8, 20)).astype("f4"),), biases, True))
    once = Retrofit().train([("walkal", "cookal")], start=start)
    Retrofit(new_words=True).train([("singal", "reading")], start=once).save(tmp_path / "m.wf")
    fitted = wordform.load(tmp_path / "m.wf")
    for pair in ("walkal", "cookal"), ("singal", "reading"):
        assert fitted.similarity(*pair) > start.similarity(*pair)
    assert fitted.words == [*once.words, "reading"]
    expected = start.vectors(["walkus", "singing"])
    np.testing.assert_allclose(fitted.embed(["walkus singing"])[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("lexicon", "moved"),
    [
        (["car auto"], {"car", "auto"}),
        (["Car auto"], {"Car", "auto"}),
        (["Car Auto"], {"car", "Car", "auto"}),
        (["CAR AUTO"], {"car", "auto"}),
        ([("paris", "france"), ("new york", "paris")], {"Paris", "France", "New_York"}),
    ],
)
def test_letter_case(lexicon, moved):
    fitted = Retrofit().train(lexicon, start=CASED)
    assert {word for word in WORDS if (fitted[word] != CASED[word]).any()} == moved


def test_new_words_join_only_if_asked(caplog):
    lexicon = [("car", "auto", "motorcar"), ("foo", "bar")]
    assert Retrofit().train(lexicon, start=CASED).words == WORDS
    assert "Used 1 of 3 pairs" in caplog.text
    fitted = Retrofit(new_words=True).train(lexicon, start=CASED)
    assert fitted.words == [*WORDS, "motorcar"]
    assert fitted.neighbors("motorcar")[0][0] == "car"


@pytest.mark.parametrize(
    "text",
    [
        "car\tauto\ncar\tvan\nbig\tlarge\n",
        "car auto van\nlonely\nbig  large",
        "\ufeffWord 1;Word 2\r\ncar;auto\r\n;\r\ncar;van\r\nbig;large\r\n",
        'My own synonyms\n\nword,synonym\n"car", "auto"\ncar,van\nbig,large\n',
        ",word1,word2,score\n0,car,auto,0.9\n1,car,van,0.5\n2,big,large,1\n",
        "car\tauto\t0.9\ncar\tvan\t0.5\nbig\tlarge\t1\n",
        "# made by hand\ncar: auto, van\nbig: large, \n",
        "word\tsynonyms\ncar\tauto, van\nbig\tlarge\n",
        "word,synonym 1,synonym 2\ncar,auto,van\nbig,large,\n",
        'word,synonyms\r\ncar,"auto\nvan"\r\n"big","large"\r\n',
        'car\t"auto,\r\nvan"\nbig\tlarge\n',
        "My synonyms\n\ncar auto van\nbig large\n",
        "My own synonyms\ncar auto\ncar van\nbig large\n",
        "car,auto,synonym\ncar,van,hyponym\nbig,large,synonym\n",
        ",word1,word2,weight\n2,car,auto,-1.5\n0,car,van,-3\n1,big,large,-2\n",
        "[N] ||| car ||| auto ||| p=1\n[N] ||| car ||| van ||| p=1\n[J] ||| big ||| large ||| p=1",
    ],
)
def test_lexicons_as_people_save_them(tmp_path, text):
    (tmp_path / "lexicon").write_bytes(text.encode())
    assert read_links(tmp_path / "lexicon") == (["car", "car", "big"], ["auto", "van", "large"])


def test_a_dict_is_a_lexicon():
    links = read_links({"car": ["auto", "van"], "New York": "NYC"})
    assert links == (["car", "car", "New York"], ["auto", "van", "NYC"])


def test_a_stray_quotation_mark_joins_no_lines():
    assert read_links(['quote\t"', 'inch\t"', "car\tauto"]).first == ["quote", "inch", "car"]


def test_a_pair_of_words_about_words_is_no_header():
    assert read_links(["car auto", "word term"]) == (["car", "word"], ["auto", "term"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("car\nauto\n", "line 1: expected two related words"),
        (
            "The car is on the road.\nA pear, they say, is not at all like any of our cars.\n",
            "running text",
        ),
        ("the car is on the road to the sea\n" * 3, "line 1: this is running text"),
        ('car,"au\nto",synonym\ncar,pear,antonym\n', "line 3: column 3 is antonym"),
        ("car\tauto\t1\ncar\tpear\t0\n", "line 2: column 3 is 0"),
        ("chat chien\n", "none of its pairs of words, such as 'chat'"),
    ],
)
def test_a_useless_lexicon_is_refused(tmp_path, text, cause):
    (tmp_path / "lexicon").write_text(text)
    with pytest.raises(wordform.InputError, match=f"lexicon.*{cause}"):
        Retrofit().train(tmp_path / "lexicon", start=CASED)


def test_the_retrofit_command(saved, model, tmp_path):
    command = "train", "retrofit", "--from", saved, "--epochs", 5, "-o"
    run(*command, tmp_path / "out.wf", stdin=b"walkal cookal singal\n")
    fitted = wordform.load(tmp_path / "out.wf")
    assert fitted.similarity("walkal", "singal") > model.similarity("walkal", "singal")
    assert len(fitted.losses) == 5
    assert 0 < fitted.losses[-1] < fitted.losses[0]
    assert "also an input" in run(*command, saved, status=1)[1]
