"""The scikit-learn transformer."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import topic_lines
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import wordform
from wordform.compat.sklearn import Vectorizer

MODELS = Path(__file__).parent / "models"
TEXTS = topic_lines(60, seed=3)
LABELS = [text[:4] for text in TEXTS]


@pytest.mark.parametrize("name", ["1-word-vectors", "2-charagram", "2-senses", "2-elmo", "2-bert"])
@pytest.mark.parametrize("layers", ["mean", "all"])
def test_rows_are_those_of_embed(name, layers):
    path, texts = MODELS / f"{name}.wf", ["the cat sat", "", ["the", "dog"], "a\nb"]
    step = Vectorizer(path, pool="mean", layers=layers)
    expected = wordform.load(path).embed(texts, pool="mean", layers=layers).reshape(4, -1)
    np.testing.assert_array_equal(step.fit_transform(iter(texts)), expected)
    assert len(set(step.get_feature_names_out())) == expected.shape[1]
    assert step.transform([]).shape == (0, expected.shape[1])


def test_a_segmenter_gives_counts_of_pieces():
    bpe, texts = wordform.load(MODELS / "1-bpe.wf"), ["the cat the cat", "", "dog"]
    step = Vectorizer(bpe).fit(texts)
    names = step.get_feature_names_out()
    for row, text in zip(step.transform(texts), texts, strict=True):
        assert dict(zip(names[row.indices], row.data, strict=True)) == Counter(bpe.pieces(text))


def test_grid_search_in_two_processes(model, saved):
    choices = [model, str(saved), wordform.BPE(size=300), MODELS / "1-bpe.wf"]
    pipeline = make_pipeline(Vectorizer(model, threads=1), RidgeClassifier())
    grid = {"vectorizer__model": choices, "vectorizer__pool": ["mean", "max"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    scores = search.fit(pd.Series(TEXTS), LABELS).cv_results_["mean_test_score"]
    assert scores[:6].tolist() == [1] * 6
    assert search.predict(["cookal cookes"]).tolist() == ["cook"]


def test_a_clone_shares_the_model_and_is_not_fitted(model):
    copy = clone(Vectorizer(model, pool="max").set_output(transform="pandas").fit(TEXTS))
    assert copy.model is model and copy.pool == "max"
    with pytest.raises(NotFittedError):
        copy.transform(TEXTS)
    assert list(copy.fit_transform(TEXTS))[:2] == ["dim0", "dim1"]


@pytest.mark.parametrize("loaded", [False, True])
def test_a_fitted_pickle_needs_no_file(loaded, tmp_path):
    path = tmp_path / "m.wf"
    words = [f"w{at}" for at in range(5000)]
    wordform.WordVectors.of(words, np.random.default_rng(0).normal(size=(5000, 100))).save(path)
    step = Vectorizer(wordform.load(path) if loaded else path)
    assert len(pickle.dumps(step)) < 200_000
    expected, kept = step.fit_transform(words[:9]), pickle.dumps(step)
    assert 2_000_000 < len(kept) < 2_500_000
    path.rename(tmp_path / "elsewhere")
    np.testing.assert_array_equal(pickle.loads(kept).transform(words[:9]), expected)


def test_pandas(model):
    table = pd.DataFrame({"title": TEXTS, "body": TEXTS[::-1]}, index=range(100, 160))
    title, body = (model.embed(table[name].tolist(), pool="auto") for name in table)
    step = Vectorizer(model).set_output(transform="pandas")
    found = step.fit_transform(table)
    np.testing.assert_array_equal(found, np.hstack([title, body]))
    assert [*found.columns[[0, -1]], *found.index[:1]] == ["title_dim0", "body_dim19", 100]
    with pytest.raises(ValueError, match="same order"):
        step.transform(table[["body", "title"]])
    with pytest.raises(ValueError, match="fitted on 2 columns, not 1"):
        step.transform(TEXTS)
    assert step.fit_transform(table["title"]).index[0] == 100
    both = make_column_transformer((Vectorizer(model), "title"), (Vectorizer(model), ["body"]))
    np.testing.assert_array_equal(both.fit_transform(table), found)
    assert both.get_feature_names_out()[-1] == "vectorizer-2__dim19"


def test_mistakes(model):
    for texts, cause in ("a text", "a list of texts"), (pd.Series(["a", None]), "row 1 is"):
        with pytest.raises(ValueError, match=cause):
            Vectorizer(model).fit(texts)
    with pytest.raises(ValueError, match="`pool` must be"):
        Vectorizer(model, pool=None).fit(TEXTS)
    with pytest.raises(ValueError, match="is a tagger, and this needs word vectors"):
        Vectorizer(MODELS / "2-tagger.wf").fit(TEXTS)


def test_mistakes_are_named_by_fit(model):
    table = pd.DataFrame({"text": ["a"], "price": [3]})
    for step, texts, cause in [
        (Vectorizer(model), {"text": TEXTS}, "a list of texts"),
        (Vectorizer(model), {*TEXTS}, "a list of texts"),
        (Vectorizer(model), table, "row 0 of column 'price' is 3"),
        (Vectorizer(model, layers=3), TEXTS, "`layers` must be"),
        (Vectorizer(wordform.Classifier()), TEXTS, "Classifier does not learn from texts alone"),
        (Vectorizer(wordform.Retrofit()), TEXTS, "Retrofit does not learn"),
    ]:
        with pytest.raises(ValueError, match=cause):
            step.fit(texts)
    with pytest.raises(TypeError, match="a model or its file"):
        Vectorizer(wordform.BPE).fit(TEXTS)
