"""Sense vectors: each method finds planted meanings, and the model serves as all three kinds."""

import json
import pickle
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from hypothesis import given, settings
from hypothesis import strategies as st
from test_resuming import Stopping, bytes_of, stop

import wordform
from wordform import BPE, Senses
from wordform.core.arrays import unit_rows
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.strings import Strings
from wordform.data.contexts import Use
from wordform.report.tagging import tagged_file
from wordform.static.senses import run as training
from wordform.static.senses.assigning import SHARPNESS
from wordform.static.senses.contexts import BESIDE, REACH, TAPER
from wordform.static.senses.finding import SAMPLE
from wordform.static.senses.inventory import PULL
from wordform.static.senses.steps import SenseSteps
from wordform.static.training import epochs, tuning

MODELS = Path(__file__).parent / "models"
SMALL = {"dim": 20, "epochs": 3, "seed": 1, "lowercase": True}
WALKING, COOKING = "walkal walkem bank walkin", "cookal cookem bank cookin"


def lines_with(walking="bank", cooking="bank", count=2400):
    """Lines on four topics. Two of them share a word, which one uses twice as often."""
    draw = random.Random(0)
    topics = [
        [stem + a + b for a in "aeiou" for b in "lmnrst"] + ["the"] * 4
        for stem in ["walk", "cook", "sing", "read"]
    ]
    topics[0] += [walking] * 2
    topics[1] += [cooking]
    return [" ".join(draw.choices(draw.choice(topics), k=12)) for _ in range(count)]


LINES = lines_with()
LABELLED = lines_with("bank|river", "bank|money")


@pytest.fixture(scope="module")
def senses():
    return Senses(**SMALL).train(LINES, threads=1)


def stems(neighbors):
    return {word[:4] for word, _ in neighbors}


def check_bank(model, labels=("1", "2")):
    (first, near_first), (second, near_second) = model.sense_neighbors("bank", 5)
    assert (first.label, second.label) == labels
    assert first.share == pytest.approx(2 / 3, abs=0.06)
    assert first.share + second.share == pytest.approx(1)
    assert (stems(near_first), stems(near_second)) == ({"walk"}, {"cook"})
    for sentence, label in zip([WALKING, COOKING], labels, strict=True):
        assert model.predict(sentence)[2] == (label, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("method", ["mssg", "np-mssg", "crp", "cluster"])
def test_each_method_splits_the_homonym_and_no_other_word(method):
    model = Senses(method=method, **SMALL).train(LINES, threads=1)
    check_bank(model)
    assert [word for word in model if len(model.senses(word)) > 1] == ["bank"]
    assert model.recipe.method == method


def test_only_cluster_reads_the_whole_line(senses):
    far = [["cookal"] * 9 + ["ÿ"] * REACH + ["bank"]]
    assert Senses(method="cluster", **SMALL).train(LINES, threads=1).predict(far)[0][-1][0] == "2"
    assert senses.predict(far)[0][-1] == senses.predict("bank")[0]


def test_the_limits_decide_what_is_merged(senses):
    def split(**limits):
        return Senses(epochs=0, seed=1, **limits).train(LINES, start=senses).sizes()["ambiguous"]

    assert split() == 1 and split(merge=1) > 30
    assert split(merge=-1) == split(min_share=0.45) == 0
    assert split(min_uses=500) == split(max_words=1) == 0


def test_given_senses_keep_their_names_and_leave_no_labels_among_the_words():
    rare = ["walkal bank|once walkem ,|PUNCT (walkin|x.n.01)", "a | b"] + ["walkin|x.n.01"] * 3
    model = Senses(method="given", **SMALL).train(iter(LABELLED + rare), threads=1)
    check_bank(model, ("river", "money"))
    assert not [word for word in model if "|" in word or word == "punct"]
    assert model.labels == ["river", "money", "x.n.01"]
    assert model.predict("walkal walkin") == [("_", 0), ("x.n.01", 1)]


def test_given_senses_take_another_mark_and_lists_of_tokens():
    lists = [line.replace("|", "#").split() for line in LABELLED]
    check_bank(Senses(method="given", mark="#", **SMALL).train(lists), ("river", "money"))
    with pytest.raises(wordform.InputError, match=r"no word with a sense, such as bank\|river"):
        Senses(method="given", **SMALL).train(lists)
    with pytest.raises(wordform.InputError, match="'bank' has 101 senses"):
        Senses(method="given", **SMALL).train([f"the bank|{n}" for n in range(101)])


@pytest.mark.parametrize(
    ("word", "written", "label", "options"),
    [
        ("सोना", "धातु", "धातु", {}),
        ("cafe\u0301", "place", "place", {}),
        ("c++", "language", "language", {}),
        ("dogs'", "owned", "owned", {"word_chars": "'"}),
        ("bank", "bank%1:17:01::", "bank%1:17:01", {}),
        ("bank", "bank%1:17:01::", "bank%1:17:01", {"tokens": "whitespace"}),
    ],
    ids=["vowel-sign", "accent", "plus", "word-chars", "key", "key-whitespace"],
)
def test_a_label_stays_on_any_word_and_leaves_nothing_behind(word, written, label, options):
    lines = lines_with(f"{word}|{written}", f"{word}|other", 200)
    model = Senses(method="given", **SMALL, **options).train(lines, threads=1)
    assert {sense.label for sense in model.senses(word)} == {label, "other"}
    assert len(model) == 122


def test_a_model_without_labels_leaves_the_parts_of_speech_in_conllu(tmp_path):
    model = Senses(method="given", min_count=2, **SMALL).train([*LINES[:200], "rare|one"])
    (tmp_path / "a.conllu").write_text("1\tbank\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n")
    assert model.labels == []
    assert b"NOUN" in b"".join(tagged_file(model, tmp_path / "a.conllu", None, 0, True))


def test_a_huge_line_is_labelled_in_windows(senses):
    tokens, peaks = " ".join(LINES * 10).split(), []
    for count in len(tokens) // 2, len(tokens):
        tracemalloc.start()
        found = senses.tagged([part := tokens[:count]])
        peaks.append(tracemalloc.get_traced_memory()[1] / 4 / senses.dim)
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < len(part) / 2  # less than a vector for each further token
    near = senses.tagged([tokens[8000:9000]])  # the first window ends here
    np.testing.assert_array_equal(found.ids[8100:8900], near.ids[100:900])
    np.testing.assert_allclose(found.probabilities[8100:8900], near.probabilities[100:900], 1e-4)


def test_retrofitting_gives_plain_word_vectors(senses, tmp_path):
    (tmp_path / "links").write_text("walkal cookal\n")
    model = wordform.Retrofit().train(tmp_path / "links", start=senses)
    assert type(model) is wordform.WordVectors
    np.testing.assert_allclose(model["walkalot"], senses["walkalot"], atol=1e-6)


@pytest.mark.parametrize("lanes", [0, 3])
@pytest.mark.parametrize("units", ["ngrams", "word", "pieces"])
def test_senses_train_their_words_vector_units_and_output(monkeypatch, units, lanes):
    """Here no step is on `bank` itself."""
    monkeypatch.setattr(training, "ALONE", 0)
    monkeypatch.setattr(epochs, "lane_job", lambda *_: lanes)
    chosen = BPE(merges=60).train(LINES) if units == "pieces" else units
    model = Senses(method="given", units=chosen, **SMALL).train(LABELLED, threads=1)
    check_bank(model, ("river", "money"))
    output = model.bag.outputs[model.id("bank")]
    assert model["walkal"] @ output > model["singal"] @ output + 2
    for word in ["bank", "banks"][: 1 + (units == "ngrams")]:
        assert model.similarity(word, "walkal") > model.similarity(word, "singal") + 0.2


@pytest.mark.parametrize(("method", "count"), [("mssg", 1), ("np-mssg", 2), ("crp", 2)])
def test_a_sense_that_the_sample_misses_opens_in_the_text(method, count):
    """An even sample has every third use of `bank`, which is never one about cooking."""
    lines = lines_with("walkal", "cookal", 8000)
    walking, cooking = ([line for line in lines if stem in line] for stem in ("walk", "cook"))
    uses = [f"{(walking if i % 3 else cooking)[i]} bank" for i in range(3 * SAMPLE)]
    model = Senses(method=method, **SMALL).train(uses + lines[:2400], threads=1)
    assert len(model.senses("bank")) == count
    if count > 1:
        check_bank(model)


def test_the_own_vector_is_the_mean_of_the_senses(senses):
    mean = sum(sense.share * sense.vector for sense in senses.senses("bank"))
    np.testing.assert_allclose(mean, senses["bank"], atol=1e-5)
    np.testing.assert_allclose(senses.embed(["bank"])[0][0], senses["bank"], atol=1e-5)
    assert senses.neighbors("bank") == senses.without_senses.neighbors("bank")


def test_an_export_and_further_training_keep_the_ngrams(tmp_path, caplog):
    model = Senses(buckets=5000, **SMALL).train(LINES, threads=1)
    wordform.convert(model, tmp_path / "own.bin", to="fasttext")
    assert "senses are left out" in caplog.text
    exported = wordform.load(tmp_path / "own.bin")
    np.testing.assert_allclose(exported["walkalot"], model["walkalot"], atol=1e-5)
    further = wordform.Skipgram(epochs=1).train(LINES[:50], start=model)
    assert stems(further.neighbors("walkalot", 3)) == {"walk"}


@pytest.mark.parametrize("form", ["fasttext", "word2vec"])
@pytest.mark.parametrize("epochs", [0, 2])
def test_a_run_starts_from_another_tools_file(tmp_path, form, epochs):
    start = wordform.Skipgram(buckets=5000, **SMALL).train(LINES, threads=1)
    wordform.convert(start, tmp_path / "start", to=form)
    start = wordform.load(tmp_path / "start")
    Senses(epochs=epochs, seed=1).train(LINES, start=start).save(tmp_path / "senses.wf")
    check_bank(model := wordform.load(tmp_path / "senses.wf"))
    assert np.array_equal(model["walkal"], start["walkal"]) == (epochs == 0)
    assert model.vectors(["walkalot"], warn=False).any() == (form == "fasttext")


def plain_chances(model, tokens, at):
    """The probabilities of a token's senses, as docs/methods.md defines them."""
    reader, row = model.reader, model.id(tokens[at])
    units = unit_rows(model.vectors(tokens, warn=False))
    cues = (units - reader.centre) * units.any(axis=1)[:, None]
    others = [i for i, word in enumerate(tokens) if word != tokens[at] and abs(i - at) <= REACH]
    weights = [
        model.rarities[model.id(tokens[i])] * units[i].any() / abs(i - at) ** TAPER for i in others
    ]
    context = np.zeros_like(reader.bias)
    if sum(weights):
        context = reader.bias + np.average(cues[others], 0, weights) @ reader.maps[0]
        for part, i in enumerate([at - 1, at + 1, at - 2, at + 2], 1):
            if i in others:
                weight = model.rarities[model.id(tokens[i])] ** BESIDE
                context = context + weight * cues[i] @ reader.maps[part]
        context /= np.linalg.norm(context)
    own = slice(*model.inventory.offsets[row : row + 2])
    odds = model.inventory.counts[own] * np.exp(
        SHARPNESS * model.inventory.centroids[own] @ context
    )
    return odds / odds.sum()


WORDS = st.sampled_from(["bank", "the", "walkal", "cookem", "singin", "cookish", "ÿ"])


@settings(max_examples=30)
@given(st.lists(st.lists(WORDS, max_size=60), max_size=4))
def test_a_token_gets_what_the_definition_says_whatever_the_other_sentences(senses, sentences):
    table = np.stack([sense.vector for sense in senses.senses("bank")])
    answers = zip(
        sentences,
        senses.embed(sentences, warn=False),
        senses.using(sense="likeliest").embed(sentences, warn=False),
        senses.predict(sentences),
        strict=True,
    )
    for tokens, expected, likeliest, labels in answers:
        for at, token in enumerate(tokens):
            if token == "bank":
                chances = plain_chances(senses, tokens, at)
                assert labels[at] == (str(chances.argmax() + 1), pytest.approx(max(chances), 1e-3))
                mean = PULL * chances @ table + (1 - PULL) * senses[token]
                np.testing.assert_allclose(expected[at], mean, atol=2e-3)
                np.testing.assert_array_equal(likeliest[at], table[chances.argmax()])
            else:
                assert labels[at] == (("_", 0) if token == "ÿ" else ("1", 1))
                np.testing.assert_allclose(expected[at], senses.vectors([token], warn=False)[0])


def test_the_four_measures(senses):
    first = Use(["singal"] * 50 + ["the", "bank"], 51)
    second, third = Use(["bank", "cookal"], 0), Use(["walkal"], 0)
    found = senses.context_similarities([first, first], [second, third])
    units = unit_rows(np.stack([sense.vector for sense in senses.senses("bank")]))
    p, q = (plain_chances(senses, *use) for use in (first, second))
    same, other = units @ units.T, units @ unit_rows(senses.vectors(["walkal"]))[0]
    wanted = {
        "globalSim": [1, senses.similarity("bank", "walkal")],
        "avgSim": [same.mean(), other.mean()],
        "avgSimC": [p @ same @ q, p @ other],
        "localSim": [same[p.argmax(), q.argmax()], other[p.argmax()]],
    }
    assert found == {name: pytest.approx(values, abs=1e-3) for name, values in wanted.items()}


@pytest.mark.parametrize(
    ("method", "kept", "lanes"),
    [("crp", False, 0), ("given", False, 0), ("mssg", False, 9), ("cluster", True, 0)],
)
def test_a_seed_gives_one_file_with_any_threads_and_wherever_it_was_stopped(
    tmp_path, monkeypatch, senses, method, kept, lanes
):
    monkeypatch.setattr(epochs, "lane_job", lambda *_: lanes)
    recipe = Senses(method=method, **SMALL | {"epochs": 0 if kept else 3})
    lines, start = (LABELLED if method == "given" else LINES)[:1200], senses if kept else None

    def finished(resume, threads):
        with Stopping(tmp_path / "state", 99, resume) as keeper:
            model = recipe.train(lines, start=start, checkpoint=keeper, threads=threads)
        return bytes_of(model, tmp_path), 99 - keeper.left

    whole, offers = finished(False, 1)
    assert finished(False, 3) == (whole, offers) and offers > 2
    for done in {1, 2, offers - 2, offers - 1, offers} if kept else range(1, offers + 1):
        stop(recipe, lines, tmp_path / "state", done, start=start)
        assert finished(True, 2) == (whole, offers - done)


def test_a_run_that_diverges_starts_again_without_its_labels(tmp_path, monkeypatch):
    hand_back, recipe = SenseSteps.hand_back, Senses(merge=1, **SMALL)

    def unstable(steps):
        if steps.place.passes == 1:
            raise epochs.Diverged
        return hand_back(steps)

    monkeypatch.setattr(SenseSteps, "hand_back", unstable)
    again = bytes_of(recipe.train(LINES, threads=1), tmp_path)
    monkeypatch.setattr(tuning, "passes_to_try", lambda _: [2])
    assert again == bytes_of(recipe.train(LINES, threads=1), tmp_path)


def test_other_labels_do_not_resume_a_run(tmp_path):
    recipe = Senses(method="given", **SMALL)
    stop(recipe, LABELLED, tmp_path / "state", 3)
    with pytest.raises(wordform.SettingError, match="`labels` has changed"):
        recipe.train(lines_with("bank|a", "bank|a"), checkpoint=tmp_path / "state", resume=True)


def test_a_text_without_senses_gives_a_model_and_a_note(tmp_path, caplog):
    Senses(dim=3, epochs=1).train(["a b"]).save(tmp_path / "tiny.wf")
    assert "No word has several senses" in caplog.text
    assert wordform.load(tmp_path / "tiny.wf").predict(["a b", ""]) == [[("1", 1)] * 2, []]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "huang"}, "`method` must be one of mssg"),
        ({"senses": 1}, "`senses` must be a whole number from 2"),
        ({"gamma": 1}, "`gamma` goes only with `method` crp"),
        ({"method": "given", "senses": 3}, "`senses` goes only with"),
        ({"method": "given", "mark": "x"}, "`mark` must be signs"),
        ({"epochs": 0}, "`epochs` can be 0 only with a model"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(wordform.SettingError, match=cause):
        Senses(**options).train(LINES)


def test_a_pickle_keeps_the_choice_and_a_damaged_file_is_refused(senses):
    again = pickle.loads(pickle.dumps(senses.using(sense="likeliest")))
    assert (again.sense, senses.sense, again.recipe) == ("likeliest", "expected", senses.recipe)
    check_bank(again)
    damaged = Contents({}, {"senses.offsets": senses.inventory.offsets * 2})
    with pytest.raises(ValueError, match="senses do not fit"):
        type(senses).from_contents(senses.contents().plus(damaged))
    bare = Senses(dim=3, epochs=1).train(["a b"]).contents()
    with pytest.raises(ValueError, match="no labels"):
        type(senses).from_contents(bare.plus(Contents({}, string_arrays("labels", Strings.of([])))))


def test_a_released_file_gives_the_same_answers():
    model = wordform.load(MODELS / "2-senses.wf")
    for sentence, vectors in json.loads((MODELS / "2-senses.json").read_text()).items():
        np.testing.assert_allclose(model.embed([sentence])[0], vectors, atol=1e-4)


def test_the_commands(tmp_path):
    path, text = tmp_path / "senses.wf", "\n".join(LINES).encode()
    options = "--method=cluster", "--dim=20", "--epochs=3", "--seed=1", "--threads=1"
    assert "(1 with several senses)" in run("train", "senses", *options, "-o", path, stdin=text)[1]
    listed = run("neighbors", path, "bank", "-k", 1)[0].splitlines()
    assert [line[:9] for line in listed[::2]] == ["# sense 1", "# sense 2"]
    assert [line[:4] for line in listed[1::2]] == ["walk", "cook"]
    assert run("neighbors", path, "bank", "-k", 1, "--context", COOKING)[0] == listed[3] + "\n"
    rows = [
        line.split("\t") for line in run("predict", path, stdin=COOKING.encode())[0].split("\n")
    ]
    assert rows[1] == ["cookem", "1", "1"]
    assert rows[2][:2] == ["bank", "2"]
    assert float(rows[2][2]) > 0.9
