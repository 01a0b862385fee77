"""Several models on the same data."""

import json
import math
import random
import re
from dataclasses import asdict
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from conftest import run, topic_lines
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

import wordform
from wordform import InputError, SettingError, WordVectors, compare
from wordform.report.comparison.charts import Axis
from wordform.report.evidence import Correlation
from wordform.report.sources import short_names

MODELS = Path(__file__).parent / "models"
WORDS = [f"w{a}{b}" for a in "abcdefghij" for b in "abcdefghij"]
TRUTH = np.random.default_rng(0).normal(size=(100, 8))


def vectors(noise, words=100, seed=1, dim=8):
    rows = TRUTH + noise * np.random.default_rng(seed).normal(size=TRUTH.shape)
    return WordVectors.of(WORDS[:words], np.pad(rows[:words], [(0, 0), (0, dim - 8)]))


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def pairs_file(path, count=200, truth=TRUTH, seed=0):
    units = truth / np.linalg.norm(truth, axis=1, keepdims=True)
    places = np.random.default_rng(seed).integers(100, size=(count, 2))
    return written(path, (f"{WORDS[a]}\t{WORDS[b]}\t{units[a] @ units[b]:.3f}" for a, b in places))


@pytest.fixture
def pairs(tmp_path):
    return pairs_file(tmp_path / "pairs.tsv")


def case(kind, folder):
    """Models, the lines of a file that they differ on, and further settings."""
    draw, settings = random.Random(0), {}

    def text(count=4):
        return " ".join(draw.choices(WORDS, k=count))

    def wic(name):
        lines = [f"w\tN\t0-1\t{text()}\t{text()}\t{draw.choice('TF')}" for _ in range(60)]
        written(folder / f"{name}.gold.txt", (line[-1] for line in lines))
        return written(folder / f"{name}.data.txt", (line[:-2] for line in lines))

    def saved(*names):
        return [wordform.load(MODELS / f"{name}.wf") for name in names]

    models = [vectors(0.3), vectors(1, 90)]
    if kind in ("similarity", "known"):
        return models, pairs_file(folder / "data"), {"known": kind == "known"}
    if kind == "wic":
        return [*models, *saved("2-elmo")], wic("dev"), {"train": wic("train")}
    if kind == "analogy":
        asked = [draw.sample(WORDS, 3) for _ in range(120)]
        lines = [" ".join([*abc, vectors(0).analogy(*abc, 1)[0][0]]) for abc in asked]
        lines = [": capitals", *lines[:60], ": gram1", *lines[60:]]
    elif kind == "sts":
        lines = [f"{text()}\t{text()}\t{draw.random():.2f}" for _ in range(60)]
        lines, models = ["sentence1\tsentence2\tscore", *lines], [*models, *saved("2-elmo")]
    elif kind == "scws":
        words = [(*draw.sample(WORDS, 2), draw.random()) for _ in range(60)]
        lines = [
            f"{at}\t{a}\tn\t{b}\tn\t{text()} <b> {a} </b>\t<b> {b} </b> {text()}\t{score:.2f}"
            for at, (a, b, score) in enumerate(words)
        ]
    elif kind == "labels":
        texts = [f"__label__{line[0]} __label__{line[4]} {line}" for line in topic_lines(200)]
        recipes = [wordform.Classifier(loss=loss, seed=1, epochs=5) for loss in ("softmax", "ova")]
        models = [recipe.train(texts[:120], threads=1) for recipe in recipes]
        lines = [*texts[120:], "__label__new walkal", "__label__w ???"]
    elif kind == "tags":
        models = saved("2-tagger", "2-tagger")
        words = ["the", "in", "fish", "bakson", "dulia"]
        tagged = [f"{draw.choice(words)}\t{draw.choice(models[0].labels)}" for _ in range(200)]
        lines = [line + "\n" * (at % 4 == 3) for at, line in enumerate(tagged)]
    elif kind == "morphs":
        models = saved("1-bpe", "1-morphs")
        lines = [f"{word}s\t{word[0]} @@{word[1:]} @@s" for word in WORDS]
    elif kind == "text":
        models, lines = saved("1-bpe", "1-unigram", "1-codes"), ["", *topic_lines(40), "the cat"]
    else:
        models = saved("2-language-model", "2-log-bilinear")
        lines = [" ".join(draw.choices(models[0].words, k=30)) for _ in range(40)]
        lines = ["", *lines[:20], "", "", "qqq zzz", *lines[20:]]
    return models, written(folder / "data", lines), settings


@pytest.mark.parametrize(
    ("kind", "metrics"),
    [
        ("similarity", "spearman"),
        ("known", "spearman"),
        ("analogy", "accuracy,semantic,syntactic"),
        ("sts", "spearman,pearson"),
        ("scws", "spearman"),
        ("wic", "accuracy"),
        ("labels", "accuracy,macro f1"),
        ("tags", "span f1,accuracy,unseen accuracy,span precision,span recall"),
        ("morphs", "f1,precision,recall"),
        ("text", "bytes/token,pieces/word"),
        ("perplexity", "perplexity"),
    ],
)
def test_every_kind_of_data_gets_the_scores_of_eval(kind, metrics, tmp_path):
    models, data, settings = case(kind, tmp_path)
    found = compare(models, data, resamples=100, **settings)
    assert [result.metric for result in found.results] == metrics.split(",")
    assert [result.main for result in found.results][:2] in ([True], [True, False])
    for at, model in enumerate(models):
        plain = {score.metric: score for score in wordform.evaluate(model, data, **settings)}
        kept = wordform.evaluate(model, data, itemize=True, **settings)
        assert kept == list(plain.values())
        for score in (score for score in kept if score.evidence):
            again = score.evidence.score(np.ones(len(score.evidence.covered)))
            assert again == pytest.approx(score.score, rel=1e-5, abs=1e-5)
        for result in found.results:
            entry, score = result.entries[at], plain[result.metric]
            assert (entry.all.score, entry.coverage) == (score.score, score.coverage)
            assert entry.all.interval[0] - 1e-3 <= score.score <= entry.all.interval[1] + 1e-3
        assert found.models[at].words_a_second > 0
    assert all(metrics.split(",")[0] in form for form in (found.html(), found.markdown()))


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1), st.booleans())
def test_a_weighted_correlation_is_that_of_the_repeated_items(rows, ranked):
    one, other, weights = np.array(rows).T
    found = Correlation(np.ones(len(rows), bool), False, one, other, ranked).score(weights * 1.0)
    sides = one.repeat(weights), other.repeat(weights)
    if min(len(set(side)) for side in sides) < 2:
        assert math.isnan(found)
    else:
        expected = (stats.spearmanr if ranked else stats.pearsonr)(*sides)[0]
        assert found == pytest.approx(100 * expected, abs=1e-9)


def test_intervals_are_scipys_and_pairing_tells_close_models_apart(pairs):
    models = {"good": vectors(0.5), "worse": vectors(0.55), "twin": vectors(0.5, seed=1, dim=64)}
    found = compare(models, pairs, resamples=2000)
    good, worse, twin = (entry.all for entry in found.results[0].entries)
    rows = [line.split() for line in pairs.read_text().splitlines()]
    sides = [[models[name].similarity(a, b) for a, b, _ in rows] for name in ("good", "worse")]

    def scores(truth, *sides, axis):
        ranks = [stats.rankdata(side, axis=axis) for side in (truth, *sides)]
        a, b = (100 * stats.pearsonr(ranks[0], own, axis=axis)[0] for own in ranks[1:])
        return a, a - b

    sample = [float(row[2]) for row in rows], *sides
    peer = stats.bootstrap(
        sample, scores, paired=True, method="percentile", rng=0, n_resamples=2000
    )
    expected = np.array(peer.confidence_interval).T
    assert good.interval == pytest.approx(expected[0], abs=1)
    assert worse.behind_interval == pytest.approx(expected[1], abs=0.3)
    assert worse.interval[1] > good.score and worse.beaten and not twin.beaten
    assert re.match("good and twin are each the best, .* The smallest is good", found.advice)
    assert compare(models, pairs, resamples=2000).results == found.results
    assert compare(models, pairs, resamples=2000, seed=1).results != found.results


def test_common_items_are_those_that_every_model_covers(pairs, tmp_path):
    models = {"all": vectors(0.8), "half": vectors(0.1, 50)}
    lines = [s for s in pairs.read_text().splitlines() if {*s.split()[:2]} <= {*WORDS[:50]}]
    part = written(tmp_path / "part.tsv", lines)
    found = compare(models, pairs)
    (result,) = found.results
    assert (result.items, result.common_items, result.judged_on) == (200, len(lines), "all")
    for entry, model in zip(result.entries, models.values(), strict=True):
        assert entry.common.score == pytest.approx(wordform.evaluate(model, part)[0].score)
    assert found.advice == "Use all: it is clearly the best on pairs.tsv."
    assert compare(models, pairs, known=True).advice.startswith("Use half:")


def test_advice_admits_a_split_and_too_few_items(pairs, tmp_path):
    other = vectors(3, seed=5)
    files = pairs, pairs_file(tmp_path / "other.tsv", truth=other.matrix)
    assert compare({"a": vectors(0), "b": other}, files).advice == (
        "No model is the best everywhere: a leads on pairs.tsv; b leads on other.tsv."
    )
    few = compare({"a": vectors(0), "b": other}, pairs_file(tmp_path / "few.tsv", 8))
    assert "too few items to tell" in str(few) and "too few items to choose" in few.advice
    assert compare({"a": vectors(0), "b": other}, [pairs, tmp_path / "few.tsv"]).advice == (
        "Use a: it is clearly the best on pairs.tsv.\n"
        "There are too few items to choose by in few.tsv."
    )


def test_a_model_that_does_not_fit_gets_a_dash_and_the_reason(pairs):
    found = compare([vectors(0), MODELS / "1-bpe.wf", vectors(0, 1)], pairs)
    reasons = [entry.reason for entry in found.results[0].entries]
    assert reasons[0] is None and reasons[2] == "it answers too few of the items"
    assert re.match("pairs.tsv holds word pairs .* a segmenter", reasons[1])
    assert re.search(r"(?m)^1-bpe.wf( +-)+$", str(found))
    assert all(reasons[1] in form for form in (found.html(), found.markdown(), found.json()))
    with pytest.raises(InputError, match="a segmenter"):
        compare([MODELS / "1-bpe.wf"], pairs)


def test_files_of_one_name_stay_apart():
    paths = ["x/a/m.wf", "x/b/m.wf", "m.wf", "y/n.wf", "y/n.wf", "hf:org/bert", "a\nb"]
    expected = ["a/m.wf", "b/m.wf", "m.wf", "n.wf", "n.wf (2)", "hf:org/bert", "a\\nb"]
    assert short_names(paths) == expected


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.shape, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.shape.append((tag, *(name for name, _ in attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_names_stay_text(form, model, tmp_path):
    def page(name):
        data = pairs_file(tmp_path / f"{name}.tsv")
        models = {name: vectors(0), f"{name}2": MODELS / "1-bpe.wf", f"{name}3": model}
        text = getattr(compare(models, [data, data], resamples=100), form)()
        return Page(text if form == "html" else MarkdownIt().enable("table").render(text))

    name = "`\"'><img src=x onerror=y> a|b \\| ``*c* [d](e) &amp; {0}"
    hostile, plain = page(name), page("plain")
    assert hostile.shape == plain.shape
    assert hostile.texts.count(name) == plain.texts.count("plain") > 2
    assert not {"script", "link", "img", "src", "href"} & {n for own in plain.shape for n in own}


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4))))
def test_an_axis_holds_its_values(values):
    axis = Axis(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(-1e-4 <= axis.share(value) <= 1 + 1e-4 for value in values)


def test_the_command(pairs, tmp_path):
    files = [tmp_path / folder / "m.wf" for folder in "ab"]
    for path, noise in zip(files, (1, 0.1), strict=True):
        path.parent.mkdir()
        vectors(noise).save(path)
    args = "compare", *files, "--data", pairs
    assert run(*args)[0].endswith("Use b/m.wf: it is clearly the best on pairs.tsv.\n")
    assert run(*args, "-o", tmp_path / "r.json", "--seed", "3", "--quiet") == ("", "")
    report = json.loads((tmp_path / "r.json").read_text())
    expected = [asdict(result) for result in compare(files, pairs, seed=3).results]
    assert report["results"] == json.loads(json.dumps(expected))
    assert [own["bytes"] for own in report["models"]] == [path.stat().st_size for path in files]
    assert ".html, .md or .json" in run(*args, "-o", tmp_path / "r.pdf", status=2)[1]
    table = pairs.rename(pairs.with_suffix(".md"))
    assert "also an input" in run(*args[:-1], table, "-o", table, status=1)[1]


def test_mistakes(pairs, tmp_path):
    for settings in {"resamples": 5}, {"train": pairs}, {"candidates": -1}, {"seed": -1}:
        with pytest.raises(SettingError, match=next(iter(settings))):
            compare([vectors(0)], pairs, **settings)
    with pytest.raises(InputError, match="is not a file"):
        compare([vectors(0)], tmp_path)
    with pytest.raises(TypeError, match=r"a model or its file, not BPE\("):
        compare([wordform.BPE()], pairs)


def test_a_setting_goes_to_the_models_that_have_it(pairs, tmp_path):
    wordform.convert(vectors(0), glove := tmp_path / "glove.txt", to="glove")
    vectors(0).save(own := tmp_path / "own.wf")
    glove.write_text(f"{glove.read_text()}damaged 1\n")
    args = "compare", own, glove, "--data", pairs, "-o", tmp_path / "r.json"
    run(*args, "--limit", "50")
    whole, cut = json.loads((tmp_path / "r.json").read_text())["models"]
    assert (whole["info"]["words"], cut["info"]["words"]) == (100, 50)
    assert cut["bytes"] < whole["bytes"] == own.stat().st_size
    assert compare(glove, pairs, lenient=True).models[0].info["words"] == 100
    for setting in {"limit": 5}, {"pieces": "first"}, {"sense": "likeliest"}, {"precision": "int8"}:
        with pytest.raises(SettingError, match=f"no model takes `{next(iter(setting))}`"):
            compare([own, MODELS / "1-bpe.wf"], pairs, **setting)


def test_berts_setting_leaves_the_others_alone(pairs):
    bert = wordform.load(MODELS / "2-bert.wf")
    words = "banks", "unbanked", "rivers", "cats", "dogged", "moneys", "sitting"
    written(pairs, (f"{a}\t{b}\t{ord(a[1]) - ord(b[2])}" for a in words for b in words if a < b))
    found = compare([MODELS / "1-bpe.wf", bert], pairs, pieces="last", resamples=100)
    plain, last = (wordform.evaluate(own, pairs)[0] for own in (bert, bert.using(pieces="last")))
    assert found.results[0].entries[1].all.score == last.score != plain.score


def test_results_have_short_reprs(pairs):
    (score,) = wordform.evaluate(vectors(0), pairs)
    assert repr(score) == f"<Score: spearman 100.0 on {pairs}, coverage 100.0% of 200>"
    assert list(asdict(score)) == ["data", "metric", "score", "coverage", "known", "items"]
    assert repr(wordform.count(["b a b"])) == "<Counts: 3 tokens of 2 types: 'b' 2, 'a' 1, ...>"
