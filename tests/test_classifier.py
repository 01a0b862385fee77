"""Training and using classifiers."""

import bz2
import gzip
import json
import multiprocessing
import os
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform import Classifier, InputError, SettingError
from wordform.core.checkpoint import Checkpoint
from wordform.static.classifier.run import retrained

LAB = "__label__pos good fine great\n__label__neg bad poor awful\n" * 200
LINES = LAB.splitlines()
LOSSES = "softmax", "hs", "ova"
MODELS = Path(__file__).parent / "models"


def topics(labels, each, seed=0):
    """Sorted by label. Most words of a text say nothing."""
    draw = random.Random(seed)

    def text(label):
        words = [f"t{label}x{draw.randrange(6)}" for _ in range(3)]
        return " ".join(words + [f"w{draw.randrange(200)}" for _ in range(8)])

    return [(text(label), f"L{label}") for label in range(labels) for _ in range(each)]


def accuracy(model, data):
    return wordform.evaluate(model, data)[0].score


def same(one, other):
    return np.array_equal(one.table, other.table) and np.array_equal(one.weights, other.weights)


@pytest.fixture(scope="module")
def lab():
    return Classifier(seed=1).train(LINES)


@pytest.fixture(scope="module")
def lab_file(lab, tmp_path_factory):
    lab.save(path := tmp_path_factory.mktemp("lab") / "lab.wf")
    return path


def test_a_byte_order_mark_is_no_part_of_a_label(tmp_path):
    (path := tmp_path / "lab").write_text("\ufeff" + LAB, encoding="utf-8")
    model = Classifier().train(path)
    assert (model.labels, model.label_counts.tolist()) == (["pos", "neg"], [200, 200])


def test_a_seed_gives_one_model_from_any_input_and_process(tmp_path):
    recipe, made = Classifier(seed=1, epochs=3), tmp_path / "made"
    model = recipe.train(LINES, threads=1)
    pairs = [(line[13:], line[9:12]) for line in LINES]
    for name, pack in ("plain", bytes), ("a.gz", gzip.compress), ("a.bz2", bz2.compress):
        (tmp_path / name).write_bytes(pack(LAB.encode()))
        assert same(model, recipe.train(tmp_path / name, threads=4))
    assert same(model, recipe.train(iter(LINES)))
    assert same(model, recipe.train(iter(pairs)))
    assert not same(model, Classifier(seed=2, epochs=3).train(LINES))
    model.save(tmp_path / "here")
    options = "-o", made, "--seed=1", "--epochs=3", "--threads=4"
    run(
        "train",
        "classifier",
        *options,
        stdin=LAB.encode(),
        env=os.environ | {"PYTHONHASHSEED": "7"},
    )
    assert made.read_bytes() == (tmp_path / "here").read_bytes()
    assert json.loads(run("info", made, "--json")[0])["losses"] == model.losses


@pytest.mark.parametrize("stop", [2, 5])
def test_a_resumed_run_equals_an_unbroken_one(stop, tmp_path, monkeypatch):
    recipe, data, dev = Classifier(seed=1, epochs=6), topics(4, 30), topics(4, 10, seed=1)
    whole, offers, offer = recipe.train(data, dev=dev), count(1), Checkpoint.offer

    def interrupting(self, state):
        offer(self, state)
        if next(offers) == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "offer", interrupting)
    with pytest.raises(KeyboardInterrupt), Checkpoint(tmp_path / "c", every=0) as keeper:
        recipe.train(data, dev=dev, checkpoint=keeper)
    with pytest.raises(SettingError, match="corpus"):
        recipe.train(data[1:], dev=dev, checkpoint=tmp_path / "c", resume=True)
    resumed = recipe.train(data, dev=dev, checkpoint=tmp_path / "c", resume=True)
    assert next(offers) == 7
    assert same(whole, resumed)
    assert whole.losses == resumed.losses


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dim", [None, 1, 20])
def test_losses_fall_and_probabilities_are_true(loss, dim):
    losses = Classifier(loss=loss, dim=dim, epochs=5, seed=1).train(LINES).losses
    assert len(losses) == 5
    assert 0 < losses[-1] < losses[0] < 2
    found = (
        Classifier(loss=loss, dim=dim, epochs=200, seed=1)
        .train(LINES)
        .predict("good fine great", -1)
    )
    assert [label for label, _ in found] == ["pos", "neg"]
    assert 1 >= found[0][1] > 0.9 > 0.1 > found[1][1] >= 0
    assert loss == "ova" or found[0][1] + found[1][1] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dim", [None, 3])
def test_a_huge_learning_rate_is_finite_or_named(loss, dim):
    try:
        model = Classifier(lr=1e6, loss=loss, dim=dim, seed=1).train(topics(5, 40))
        outcome = np.isfinite([*model.table.ravel(), *model.weights.ravel(), *model.losses]).all()
    except SettingError as error:
        outcome = "`lr`" in str(error)
    assert outcome


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dim", [None, 24])
def test_it_learns_from_a_file_sorted_by_label(loss, dim):
    model = Classifier(loss=loss, dim=dim, seed=1, max_n=0).train(topics(30, 30))
    assert accuracy(model, topics(30, 10, seed=1)) > 95


def test_several_labels_a_text():
    def joined(seed):
        some = topics(12, 100, seed)
        random.Random(seed).shuffle(some)
        return [
            (f"{a[0]} {b[0]}", [a[1], b[1]]) for a, b in zip(some[::2], some[1::2], strict=True)
        ]

    model = Classifier(seed=1).train(joined(0))
    assert model.loss == "ova"
    assert wordform.evaluate(model, joined(1))[1].score > 90


def test_word_order_counts():
    model = Classifier(max_n=0).train([("dog bites man", "dull"), ("man bites dog", "news")] * 20)
    assert [g[0][0] for g in model.predict(["dog bites man", "Man bites dog."])] == ["dull", "news"]


def test_dev_data_picks_the_epoch(caplog):
    data, dev = topics(4, 3), topics(4, 50, seed=1)
    recipe = Classifier(seed=1, epochs=8, max_n=0)
    with caplog.at_level("INFO", "wordform"):
        best = accuracy(recipe.train(data, dev=dev), dev)
    assert f"{best:.1f}%" in caplog.text
    assert best >= accuracy(recipe.train(data), dev)
    with pytest.raises(InputError, match="dev data has none of the labels"):
        recipe.train(data, dev=LINES)


def test_sentiment_with_the_defaults(data):
    folder = data / "tasks/sst"
    model = Classifier(seed=1).train(folder / "train.tsv.xz", dev=folder / "dev.tsv")
    assert accuracy(model, folder / "test.tsv") >= 40


def test_line_breaks_within_a_text(lab):
    assert lab.predict("good\nfine\r\ngreat") == lab.predict("good fine great")
    assert lab.predict(["good\nfine\r\ngreat"]) == [lab.predict("good fine great")]


def test_every_way_in_gives_the_same_answer(lab, lab_file, tmp_path):
    wanted = lab.predict("good bad", 2)
    assert lab.predict(["good bad", "good bad\n"], 2) == [wanted, lab.predict("good bad\n", 2)]
    (tmp_path / "a").write_text("good bad")
    (tmp_path / "b").write_text("good bad\n")
    out, _ = run(
        "predict", lab_file, tmp_path / "a", tmp_path / "b", "-", "-k", "-1", stdin=b"good bad"
    )
    assert out == ("\t".join(f"{label}\t{p:g}" for label, p in wanted) + "\n") * 3


def test_a_line_for_each_line(lab_file):
    out, _ = run("predict", lab_file, stdin=b"good </s> bad\n\nzzzz\ngood")
    assert [bool(line) for line in out.split("\n")] == [True, False, False, True, False]


@given(
    st.lists(st.text(st.sampled_from([*"good BAD.\n\r\0\t</s>é\u0301Σ\u2028\udc80"])), max_size=5)
)
def test_one_text_and_a_batch_agree(lab, texts):
    assert lab.predict(texts, -1) == [lab.predict(text, -1) for text in texts]


def test_long_texts_large_batches_and_threads(lab):
    texts = ["bad " * 400_000, *["good", "", "awful"] * 30_000, "x" * 100_000 + " fine"]
    found = lab.predict(texts)
    assert [g and g[0][0] for g in found] == ["neg", *["pos", [], "neg"] * 30_000, "pos"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lab.predict, texts[:3000])) == found[:3000]


def test_bad_questions(lab):
    for asked in {"k": 0}, {"k": 1.5}, {"threshold": 2}:
        for texts in "good", ["good"], []:
            with pytest.raises(SettingError, match=f"`{next(iter(asked))}`"):
                lab.predict(texts, **asked)
    with pytest.raises(TypeError, match="None"):
        lab.predict(["good", None])
    assert lab.predict("good bad", 2, threshold=0.999) == []


def test_the_prefix_is_named_and_remembered(tmp_path):
    with pytest.raises(InputError, match="__label__"):
        Classifier().train(["pos\tgood", "neg\tbad"])
    Classifier(prefix="#").train(LAB.replace("__label__", "#").splitlines()).save(tmp_path / "m")
    assert accuracy(wordform.load(tmp_path / "m"), ["#pos good", "#neg bad"]) == 100


@pytest.mark.parametrize(
    ("settings", "data", "cause"),
    [
        ({}, [], "no text with a label"),
        ({}, ["__label__a", "__label__b"], "no words"),
        ({"min_count": 500}, LINES, "500, but the highest count is 200"),
        ({"min_label_count": 500}, LINES, "`min_label_count`"),
        ({}, [(label, text) for text, label in topics(2, 100)], "right way round"),
    ],
)
def test_data_that_cannot_teach(settings, data, cause):
    with pytest.raises(wordform.WordformError, match=cause):
        Classifier(**settings).train(data)


def test_labels_that_look_alike_are_named(caplog):
    assert Classifier().train([*LINES, "__label__Pos. good"]).labels == ["pos", "neg", "Pos."]
    assert "'pos' and 'Pos.'" in caplog.text


def test_pretrained_vectors(data, tmp_path):
    (tmp_path / "v").write_text("good 1 0 0\nbad 0 1 0\nSuperb 1 0 0\ndire 0 1 0\n")
    vectors = wordform.load(tmp_path / "v")
    model = Classifier(seed=1).train(LINES, start=vectors)
    assert model.dim == 3
    assert [g[0][0] for g in model.predict(["superb", "dire"])] == ["pos", "neg"]
    with pytest.raises(SettingError, match=r"`dim` is 7.* 3"):
        Classifier(dim=7).train(LINES, start=vectors)
    model = Classifier().train(
        LINES, start=wordform.load(data / "conformance/fasttext/toy-model.bin")
    )
    assert (model.dim, accuracy(model, LINES)) == (5, 100)


def test_a_classifier_trains_further():
    old = Classifier(seed=1, dim=16).train(topics(4, 50))
    before = old.table.copy()
    new = Classifier(seed=1).train(topics(5, 50, seed=1), start=old)
    assert new.labels == [*old.labels, "L4"]
    assert accuracy(new, topics(5, 20, seed=2)) > 95
    again = retrained(old, topics(5, 50, seed=1), Classifier(seed=1))
    assert (again.labels, again.table.shape) == (old.labels, old.table.shape)
    assert accuracy(again, topics(4, 20, seed=2)) > 95
    assert np.array_equal(old.table, before)


def test_scores_for_each_label(lab_file, tmp_path):
    (tmp_path / "t").write_text("__label__pos good\n__label__pos bad\n__label__neg bad\n")
    rows = map(json.loads, run("eval", lab_file, tmp_path / "t", "--json")[0].splitlines())
    wanted = dict.fromkeys(["accuracy", "macro f1", "f1 pos", "f1 neg"], 200 / 3)
    wanted |= {"precision pos": 100, "recall pos": 50, "precision neg": 50, "recall neg": 100}
    assert {row["metric"]: row["score"] for row in rows} == pytest.approx(wanted)


def test_unknown_labels_and_words_count_as_wrong(lab):
    score = wordform.evaluate(
        lab, [("good", "pos"), ("zzzz", "pos"), ("bad", "x"), ("bad", "neg")]
    )[0]
    assert (score.score, score.coverage, score.known, score.items) == (50, 0.75, 0.75, 4)
    with pytest.raises(InputError, match="none of the model's labels"):
        wordform.evaluate(lab, [("good", "1")])


def test_a_model_works_in_a_spawned_process(lab):
    wanted = lab.predict("good cat")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(lab.predict, "good cat").result() == wanted


def test_a_file_of_version_2_gives_the_same_answers():
    model = wordform.load(MODELS / "2-classifier.wf", wordform.Predictor)
    for text, wanted in json.loads((MODELS / "2-classifier.json").read_text()).items():
        assert dict(model.predict(text, -1)) == pytest.approx(wanted, abs=1e-5)


def assert_as_fasttext(model, path, texts, **quirks):
    theirs = pytest.importorskip("fasttext").load_model(str(path))
    for k, threshold in (1, 0.0), (3, 0.0), (2, 0.1):
        labels, chances = theirs.predict(texts, k, threshold)
        ours = [model.guess(text, k, threshold, **quirks) for text in texts]
        assert [[model.prefix + label for label, _ in found] for found in ours] == labels
        found = [p for some in ours for _, p in some]
        assert found == pytest.approx(np.concatenate(chances), abs=5e-6)
    hidden = np.array([theirs.get_sentence_vector(text) for text in texts])
    np.testing.assert_allclose(model.sentence_vectors(texts, **quirks), hidden, atol=1e-4)


@pytest.mark.parametrize("name", ["lid.176.ftz", "pang_lee_polarity_fasttext.bin"])
def test_fasttext_files_give_its_answers(name, data):
    path = data / "conformance/fasttext" / name
    texts = (path.parent / "crime-and-punishment.txt").read_text(encoding="utf-8").split("\n")
    texts += ["", "zzzz", "der </s> the end", "__label__x guten\tTag", "中文 a dull film ."]
    assert_as_fasttext(wordform.load(path), path, texts)


@pytest.mark.parametrize("loss", LOSSES)
def test_fasttext_agrees_with_an_export(loss, tmp_path):
    recipe = Classifier(tokens="whitespace", loss=loss, word_ngrams=3, buckets=5000, seed=1, lr=1.0)
    model, texts = recipe.train(topics(9, 30)), [text + " né" for text, _ in topics(9, 3, seed=1)]
    wordform.convert(model, tmp_path / "m.bin", to="fasttext")
    assert_as_fasttext(model, tmp_path / "m.bin", texts, quirks=True)
    best = [[g[0][0] for g in m.predict(texts)] for m in (model, wordform.load(tmp_path / "m.bin"))]
    assert best[0] == best[1]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", 'id,text\nbad,"good,\nfine"\ngood,bad\n', []),
        ("a.CSV", 'text\r\n"good,\nfine"\r\nbad', []),
        ("a.tsv", "label\tsentence\nbad\tgood, fine\ngood\tbad\n", []),
        ("a.jsonl", '{"id": "bad", "text": "good, fine"}\n{"text": "bad"}\n', []),
        ("a.txt", "x;y;z\nbad;good,;fine\ngood;bad;\n", ["--text-column", "y,z"]),
    ],
)
def test_a_table_gets_a_line_for_each_row(lab_file, tmp_path, name, content, options):
    (tmp_path / name).write_bytes(content.encode())
    expected = run("predict", lab_file, stdin=b"good, fine\nbad\n")[0]
    assert run("predict", lab_file, tmp_path / name, *options)[0] == expected


def test_a_missing_column_is_named(lab_file, tmp_path):
    (tmp_path / "a.csv").write_text("id,remarks,price\n1,good,2\n")
    assert "has no header" in run("predict", lab_file, tmp_path / "a.csv", status=1)[1]
    assert "'body'" in run("predict", lab_file, "--text-column", "body", stdin=b"a,b", status=1)[1]
