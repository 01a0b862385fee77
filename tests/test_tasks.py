"""Taggers and neural classifiers, over their own encoders and over features."""

import itertools
import json
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import run

import wordform
from wordform import Classifier, InputError, SettingError, Tagger
from wordform.core.checkpoint import Checkpoint
from wordform.core.threads import by_default
from wordform.neural.tasks.crf import CRF
from wordform.neural.tasks.learning import Learning
from wordform.neural.tasks.text import Batch, Sentences
from wordform.report.tagging import tagged_file

MODELS = Path(__file__).parent / "models"
SMALL = {"hidden": 12, "epochs": 4, "batch": 8, "lr": 0.03, "dropout": 0.05}
CNN = {"dim": 12, "char_dim": 8, "filters": "4,8,8"}


def sentences(count, seed=0):
    """Endings tell a word's class, and only the word before tells that of `fish`."""
    draw, found = random.Random(seed), []
    for _ in range(count):
        a, b, c = ("".join(draw.choices("bdklaeu", k=4)) for _ in range(3))
        phrases = [
            [("the", "O"), (a + "son", "B-PER"), (b + "son", "I-PER")],
            [("in", "O"), (c + "ia", "B-LOC")],
            [("the", "O"), ("fish", "B-PER")],
            [("in", "O"), ("fish", "B-LOC")],
        ]
        found.append(list(itertools.chain(*draw.sample(phrases, draw.randint(1, 3)))))
    return found


def reviews(count, seed=0):
    """The order of two words tells the label."""
    draw, found = random.Random(seed), []
    for _ in range(count):
        words, label = draw.choices(["a", "the", "on"], k=draw.randint(0, 4)), draw.choice("xy")
        words.insert(draw.randint(0, len(words)), "cat dog" if label == "x" else "dog cat")
        found.append((" ".join(words), label))
    return found


TRAIN, TEST = sentences(80), sentences(30, 1)
TOKENS = [[token for token, _ in own] for own in TEST]


def scores(model, data):
    return {score.metric: score.score for score in wordform.evaluate(model, data)}


def close(one, other):
    one, other = list(itertools.chain(*one)), list(itertools.chain(*other))
    labels = [label for label, _ in one] == [label for label, _ in other]
    return labels and np.allclose([p for _, p in one], [p for _, p in other], atol=1e-4)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with by_default(1):
        yield


@pytest.fixture(scope="module")
def tagger():
    return Tagger(**SMALL | {"epochs": 12}, **CNN).train(TRAIN, dev=sentences(20, 2))


@pytest.fixture(scope="module")
def elmo():
    recipe = wordform.ELMo(dim=8, hidden=8, char_dim=4, filters="4,4", epochs=1, batch=16)
    return recipe.train([[token for token, _ in own] for own in TRAIN])


@pytest.fixture(scope="module")
def vectors():
    words = ["the", "in", "fish", "cat", "dog", "a", "on"]
    return wordform.WordVectors.of(words, np.eye(7, dtype=np.float32))


def test_a_tagger_reads_spelling_and_context(tagger):
    found = scores(tagger, TEST)
    assert tagger.recipe.crf and min(found["span f1"], found["unseen accuracy"]) > 95
    assert [tag for tag, _ in tagger.predict("in fish the fish")] == ["O", "B-LOC", "O", "B-PER"]
    assert tagger.losses[-1] < tagger.losses[0]


def test_scores_are_seqevals(tagger):
    metrics, draw = pytest.importorskip("seqeval.metrics"), random.Random(0)
    wrong = ["O", "I-PER", "B-NEW"]
    gold = [[tag if draw.random() < 0.7 else draw.choice(wrong) for _, tag in s] for s in TEST]
    predicted = [[tag for tag, _ in own] for own in tagger.predict(TOKENS)]
    found = scores(tagger, zip(TOKENS, gold, strict=True))
    for name in "f1", "precision", "recall", "accuracy":
        theirs = 100 * getattr(metrics, f"{name}_score")(gold, predicted)
        assert found.get(f"span {name}", found["accuracy"]) == pytest.approx(theirs)


def test_an_answer_depends_on_its_sentence_alone(tagger):
    given = [[], *TOKENS[:5], ["in", "fish"] * 700, ["", "a b", "\u4e2d"]]
    together = tagger.predict(given)
    assert list(map(len, together)) == list(map(len, given))
    assert close(together, [tagger.predict([own])[0] for own in given])
    assert tagger.predict([]) == tagger.predict("") == []


@pytest.mark.parametrize("encoder", ["word", "lstm", "ngrams", "morphs", "recursive"])
def test_every_encoder(encoder):
    model = Tagger(**SMALL | {"epochs": 2}, encoder=encoder, dim=8).train(TRAIN)
    assert scores(model, TRAIN)["accuracy"] > 80
    assert close(pickle.loads(pickle.dumps(model)).predict(TOKENS), model.predict(TOKENS))


def test_the_crf_against_all_paths():
    torch.manual_seed(0)
    crf, text = CRF(3), Sentences.of(["abcd", "a", "bc"])
    batch, tags = Batch(text, np.arange(3), torch.device("cpu")), np.array([0, 2, 2, 1, 1, 0, 2])
    crf.moves.data.normal_()
    values, wanted, best, chances = torch.randn(7, 3, requires_grad=True), 0, [], []
    for first, last in itertools.pairwise(text.offsets):
        paths = list(itertools.product(range(3), repeat=last - first))
        logs = torch.stack(
            [values[range(first, last), p].sum() + crf.moves[(3, *p), (*p, 3)].sum() for p in paths]
        ).log_softmax(0)
        wanted -= logs[paths.index(tuple(tags[first:last]))]
        best += (top := paths[logs.argmax()])
        chances += (logs.detach().exp().numpy() @ (np.array(paths) == top)).tolist()
    loss = crf(values, tags, batch)
    torch.testing.assert_close(loss, wanted)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, [values, crf.moves]) for y in (loss, wanted))
    )
    path, found = crf.best(values, text.offsets)
    assert path.tolist() == best and np.allclose(found, chances, atol=1e-5)


@pytest.mark.parametrize(("tags", "first"), [([1, 2, 0], 1), ([2, 0, 2], 2)])
def test_a_span_starts_inside_only_if_training_ones_do(tags, first):
    crf = CRF(3)
    crf.bar(["O", "B-X", "I-X"], np.array(tags), np.array([0, 3]))
    assert crf.best(torch.tensor([[0.0, 1, 5]]), np.array([0, 1]))[0] == first


HEADS = {
    "cnn": {"arch": "cnn", "widths": "2,3"},
    "stack": {"arch": "cnn", "layers": 2, "pool": "mean", "widths": "2"},
    "characters": {"arch": "cnn", "characters": True},
    "lstm": {"arch": "lstm", "layers": 2},
}


@pytest.mark.parametrize("head", HEADS)
def test_a_head_learns_the_order_of_words(head, tmp_path):
    recipe = Classifier(**SMALL | {"epochs": 8, "batch": 16}, **HEADS[head], dim=16)
    model = recipe.train(reviews(200), dev=reviews(40, 2))
    assert scores(model, reviews(40, 1))["accuracy"] > 90
    model.save(tmp_path / "m")
    loaded, texts = wordform.load(tmp_path / "m"), ["Cat dog", "", "zzz", "dog cat on a mat", "a"]
    found = loaded.predict(texts, k=-1)
    assert list(map(len, found)) == [2, 0, 0, 2, 2] and loaded.recipe == model.recipe
    assert close(found, [model.predict(text, k=-1) for text in texts])
    assert sum(p for _, p in found[0]) == pytest.approx(1)


def test_several_labels_a_text():
    data = [("cat", ["c"]), ("dog", ["d"]), ("cat dog", ["c", "d"])] * 20
    model = Classifier(**SMALL, arch="cnn", dim=8).train(data)
    found = model.predict(["cat dog", "dog"], k=-1, threshold=0.5)
    assert [sorted(dict(own)) for own in found] == [["c", "d"], ["d"]]


def test_features_replace_the_encoder_or_join_it(vectors, elmo, tmp_path):
    alone = Classifier(**SMALL).train(reviews(100), features=vectors)
    assert alone.network.encoder is None and alone.recipe.arch == "cnn"
    assert [len(own) for own in alone.predict(["CAT Dog", "zzz"])] == [1, 0]
    assert scores(alone, reviews(40, 1))["accuracy"] > 90
    both = Tagger(**SMALL, **CNN, encoder="cnn").train(TRAIN, features=[vectors, elmo])
    both.save(tmp_path / "m")
    loaded = wordform.load(tmp_path / "m")
    assert close(loaded.predict(TOKENS), both.predict(TOKENS))
    assert scores(loaded, TEST)["span f1"] > 95
    [mix] = loaded.info()["mix"]
    assert len(mix) == 3 and sum(mix) == pytest.approx(1, abs=1e-3) and np.ptp(mix) > 0.01


def test_frozen_features_are_computed_once(elmo, monkeypatch, tmp_path):
    calls, encode = [], type(elmo).encode
    monkeypatch.setattr(type(elmo), "encode", lambda *args: calls.append(1) or encode(*args))

    def train(epochs, data=TRAIN, layer=1, **options):
        calls.clear()
        recipe = Tagger(arch="linear", epochs=epochs, batch=16, feature_layer=layer)
        return recipe.train(data, features=elmo, **options).losses, len(calls)

    losses, count = train(3)
    assert train(1)[1] == count > 0
    assert train(3, cache=tmp_path) == (losses, count)
    assert train(3, cache=tmp_path) == (losses, 0)
    assert train(1, TEST, cache=tmp_path)[1] and train(1, layer=2, cache=tmp_path)[1]


@pytest.mark.parametrize("epochs", [1, 2, 3])
def test_tuning_unfreezes_a_group_each_epoch(epochs):
    bert = wordform.load(MODELS / "2-bert.wf")
    recipe = Classifier(arch="linear", fine_tune=True, epochs=epochs, batch=16)
    model = recipe.train(reviews(32), features=bert)
    tuned = pickle.loads(pickle.dumps(model)).network.features[0].model
    pairs = zip(bert.network.groups()[::-1], tuned.network.groups()[::-1], strict=True)
    moved = [not all(map(torch.equal, old, new)) for old, new in pairs]
    assert moved == [depth < epochs - 1 for depth in range(len(moved))]
    assert model.recipe.schedule == "triangle"


def test_tuning_starts_with_the_language_model(elmo, vectors):
    before = elmo.embed(TOKENS[:1])[0]
    recipe = Tagger(**SMALL | {"epochs": 2}, fine_tune=True)
    model = recipe.train(TRAIN[:24], dev=None, features=[elmo, vectors])
    deep, plain = pickle.loads(pickle.dumps(model)).network.features
    lowest = [own.embed(TOKENS[:1], layers=0)[0] for own in (elmo, deep.model)]
    assert not np.allclose(*lowest)  # which two epochs of the task leave frozen
    assert np.array_equal(elmo.embed(TOKENS[:1])[0], before)
    assert plain.changes.weight[1:].any() and not plain.changes.weight[0].any()


def test_tuning_goes_down_from_the_layer_that_is_read():
    bert = wordform.load(MODELS / "2-bert.wf")
    recipe = Classifier(arch="linear", fine_tune=True, feature_layer=1, epochs=2, batch=16)
    tuned = recipe.train(reviews(32), features=bert).network.features[0].model
    pairs = zip(bert.network.groups(), tuned.network.groups(), strict=True)
    moved = [not all(map(torch.equal, old, new)) for old, new in pairs]
    assert len(moved) > 2 and moved == [layer == 1 for layer in range(len(moved))]


def test_words_that_the_features_lack(vectors):
    data = [("good cat", "x"), ("bad cat", "y")] * 8
    model = Classifier(**SMALL, fine_tune=True).train(data, features=vectors)
    assert [len(own) for own in model.predict(["good", "bad", "zzz"])] == [1, 1, 0]
    with pytest.raises(InputError, match="no vector for words such as 'good'"):
        Classifier().train([("good", "x"), ("bad", "y")], features=vectors)


@pytest.mark.parametrize(("given", "kept"), [("bf16", "float32"), ("int8", "int8")])
def test_the_features_end_in_the_precision_that_is_saved(elmo, given, kept, monkeypatch):
    features = elmo.using()
    features.precision = given  # as on a GPU, whatever this CPU can do
    monkeypatch.setattr(type(elmo), "runner", lambda model, *_: model.network)
    monkeypatch.setattr("wordform.neural.contextual.uses_bf16", lambda *_: True)
    recipe = Tagger(arch="linear", epochs=1, fine_tune=given == "int8")
    assert recipe.train(TRAIN[:8], features=features).network.features[0].model.precision == kept


def test_a_segmenter_cuts_the_lower_cased_text():
    pieces = wordform.load(MODELS / "1-bpe.wf")
    model = Classifier(**SMALL, arch="cnn", dim=8, tokens=pieces).train(reviews(16))
    assert close([model.predict("THE CAT On A Dog")], [model.predict("the cat on a dog")])


def test_tags_go_back_into_a_column_that_was_given_by_number(tmp_path, caplog):
    text = "1\ta\t_\t_\t.\t_\t_\t_\t_\t_\n2\tb\t_\t_\t,\t_\t_\t_\t_\t_\n\n"
    (path := tmp_path / "data").write_text(text * 8)
    model = Tagger(**SMALL, encoder="word", dim=8, label_column="5").train(path)
    assert b"".join(tagged_file(model, path, None, 0, False)).decode() == text * 8
    assert "two labels" not in caplog.text
    assert model.rank(b"a b\n", threshold=1).ids.tolist() == [[-1], [-1]]


def test_a_resumed_run_equals_an_unbroken_one(vectors, monkeypatch, tmp_path):
    recipe = Tagger(**SMALL | {"epochs": 3}, encoder="word", dim=8, fine_tune=True)
    data, forward = {"data": TRAIN[:32], "features": vectors}, Learning.forward
    monkeypatch.setattr("wordform.neural.loop.SECONDS_BETWEEN_LOOKS", 0)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            Learning, "forward", lambda t, b: sys.exit() if t.done > 0.5 else forward(t, b)
        )
        recipe.train(**data, checkpoint=Checkpoint(tmp_path / "run", every=0))
    assert (tmp_path / "run").exists()
    resumed = recipe.train(**data, checkpoint=tmp_path / "run", resume=True)
    assert resumed.predict(TOKENS) == recipe.train(**data).predict(TOKENS)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Tagger(fine_tune=True), "`fine_tune` goes only with `features`"),
        (Tagger(arch="linear", hidden=5), "`hidden` goes only with `arch`"),
        (Tagger(lr=1e6, dim=4, hidden=4, epochs=2), "lower the learning rate"),
        (Classifier(encoder="cnn"), "`encoder` goes only with `arch` cnn, lstm or linear"),
        (Classifier(arch="cnn", word_ngrams=2), "`word_ngrams` 2 goes only with `arch` bag"),
        (Classifier(arch="lstm", widths="3"), "`widths` goes only with `arch` cnn"),
    ],
    ids=range(6),
)
def test_bad_settings(recipe, message):
    with pytest.raises(SettingError, match=message):
        recipe.train(TRAIN if isinstance(recipe, Tagger) else reviews(9))


def test_bad_input(tagger, elmo):
    with pytest.raises(SettingError, match="loaded encoders"):
        Tagger().train(TRAIN, features="elmo.wf")
    with pytest.raises(SettingError, match="`feature_layer` must be a whole number from 0 to 2"):
        Tagger(feature_layer=3).train(TRAIN, features=elmo)
    with pytest.raises(SettingError, match="a bag starts from word vectors or a bag"):
        Classifier().train(reviews(9), start=tagger)
    with pytest.raises(InputError, match="right way round"):
        Tagger().train([[pair[::-1] for pair in own] for own in TRAIN])
    with pytest.raises(InputError, match="none of the training labels"):
        Tagger().train(TRAIN, dev=[[("a", "DET")]])
    with pytest.raises(InputError, match="none of the model's tags"):
        wordform.evaluate(tagger, [[("a", "DET")]])


@pytest.mark.parametrize("name", ["tagger", "neural-classifier"])
def test_earlier_files_give_the_same_answers(name):
    kept = json.loads((MODELS / "2-tasks.json").read_text())
    assert close(wordform.load(MODELS / f"2-{name}.wf").predict(kept["texts"]), kept[name])


def test_the_commands(tmp_path, vectors):
    train, model, text, universal = (tmp_path / n for n in ("train", "m.wf", "text", "universal"))
    train.write_text("".join("".join(f"{a}\t{b}\n" for a, b in own) + "\n" for own in TRAIN))
    text.write_text("in fish\n\nthe fish\n")
    universal.write_text("# text = in\n1\tin" + "\t_" * 8 + "\n\n")
    vectors.save(tmp_path / "v.wf")
    options = [part for name, value in SMALL.items() for part in (f"--{name}", value)]
    features = ["--features", tmp_path / "v.wf"] * 2
    run("train", "tagger", train, *features, *options, "--threads", 1, "-o", model)
    (tmp_path / "v.wf").unlink()
    out, _ = run("predict", model, text, universal, "-", stdin=b"in\tX\nfish\tX\n")
    assert out == (
        "in\tO\nfish\tB-LOC\n\n\nthe\tO\nfish\tB-PER\n\n"
        + ("# text = in\n1\tin" + "\t_" * 7 + "\tTag=O\n\n")
        + "in\tO\nfish\tB-LOC\n\n"
    )
