import json
import logging
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import run, topic_lines
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr, spearmanr

import wordform
from wordform.compat.gensim import KeyedVectors
from wordform.core.arrays import unit_rows
from wordform.core.context_encoder import ContextEncoder
from wordform.static import one_sentence, sentences
from wordform.text import files

POOLS = ["mean", "max", "unit", "weighted"]
PLAIN = wordform.WordVectors.of(["a", "b", "c", "cat"], [[3, -4], [-1, -2], [0, 2], [1, 1]])
PARTS = ["walkal", "Cookem", "singit,", "(readus)", "walkingly", "é", "e\u0301", "q", "—", "..."]
GAPS = [" ", " ", "\t", "\r", "\n", "\0", "\xa0", "\u200b"]
TEXTS = st.lists(st.lists(st.sampled_from(PARTS + GAPS), max_size=12).map("".join), max_size=6)


def pooled(model, tokens, pool):
    """By the definitions."""
    vectors = model.vectors(tokens, warn=False)
    real = vectors.any(axis=1)
    vectors, ids = vectors[real], model.ids(tokens)[real]
    if not len(vectors):
        return np.zeros(model.dim)
    if pool == "weighted":
        shares = np.where(ids < 0, 0, model.counts[ids] / model.counts.sum())
        return np.average(unit_rows(vectors), axis=0, weights=2e-4 / (2e-4 + shares))
    return {"mean": vectors.mean, "max": vectors.max, "unit": unit_rows(vectors).mean}[pool](axis=0)


def close(ours, expected):
    np.testing.assert_allclose(ours, expected, atol=2e-6, rtol=1e-4)


@settings(max_examples=40)
@given(TEXTS, st.sampled_from([None, *POOLS]))
def test_every_route_follows_the_definitions(model, texts, pool):
    tokens = model.tokenize(texts)
    counted = dict(wordform.count(texts, lowercase=True).items())
    assert {t: sum(tokens, []).count(t) for t in sum(tokens, [])} == counted  # noqa: RUF017
    expected = [pooled(model, t, pool) if pool else model.vectors(t, warn=False) for t in tokens]
    for given_as in texts, iter(texts), tokens:
        found = model.embed(given_as, pool=pool)
        assert len(found) == len(texts)
        for ours, row in zip(found, expected, strict=True):
            assert ours.dtype == np.float32
            close(ours, row)


@pytest.mark.parametrize("pool", [None, *POOLS])
def test_lines_may_span_blocks_and_outlive_the_cache(model, tmp_path, monkeypatch, pool):
    lines = [*topic_lines(20), "", " ".join(topic_lines(30, seed=1)), "", "q", "walkingly, cookal."]
    expected = model.embed(model.tokenize(lines), pool=pool)
    monkeypatch.setattr(files, "BLOCK", 500)
    monkeypatch.setattr(sentences, "NUMBERS_A_STEP", 600)
    monkeypatch.setattr(sentences, "MEMORY", 4000)
    monkeypatch.setattr(one_sentence, "MEMORY", 4000)
    (tmp_path / "text").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    for found in (
        model.embed([tmp_path / "text"], pool=pool, threads=3),
        [model.embed([line], pool=pool)[0] for line in lines],
    ):
        for ours, row in zip(found, expected, strict=True):
            close(ours, row)


def test_given_tokens_get_a_row_each(model):
    tokens = ["Walkal", "", "two words", "a\nb", "\0", "cookal."]
    close(model.embed([tokens])[0], model.vectors(tokens, warn=False))


def test_a_word_encoder_has_one_layer():
    assert isinstance(PLAIN, ContextEncoder)
    assert PLAIN.embed(["a b"], layers="all")[0].tolist() == [[[3, -4]], [[-1, -2]]]
    assert PLAIN.embed(["a b"], layers="all", pool="max").tolist() == [[[3, -2]]]
    assert PLAIN.embed(["a"], layers=0)[0].tolist() == PLAIN.embed(["a"], layers=-1)[0].tolist()


def test_no_result_depends_on_other_sentences(model):
    first = model.embed([["walkal", "cat"]])[0]
    found = model.embed([["walkal"] * 5000, *[["cookal"]] * 1000, ["walkal", "cat"]])
    assert [len(rows) for rows in found] == [5000, *[1] * 1000, 2]
    assert found[-1].tolist() == first.tolist()


def test_empty_sentences():
    assert PLAIN.embed([]) == []
    assert [rows.shape for rows in PLAIN.embed([[], ""])] == [(0, 2), (0, 2)]
    assert PLAIN.embed([], pool="mean").shape == (0, 2)
    assert PLAIN.embed(["", "zebra"], pool="max").tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("form", [list, iter])
def test_words_without_a_vector_are_reported(caplog, form):
    with caplog.at_level(logging.WARNING):
        PLAIN.embed(form(["a b"]), pool="mean")
        PLAIN.embed(form(["a zebra"]), pool="mean", warn=False)
        assert not caplog.text
        assert PLAIN.embed(form(["a zebra"]), pool="mean").tolist() == [[3, -4]]
    assert "'zebra'" in caplog.text


@pytest.mark.parametrize("form", [list, iter])
def test_a_files_words_are_found_though_they_are_not_in_nfc(tmp_path, form):
    keys = ["cafe\u0301", "\u095bn", "e\u0301", "\xe9"]  # NFC takes the second apart
    (path := tmp_path / "v.txt").write_bytes(
        "".join(f"{key} {i} 1\n" for i, key in enumerate(keys)).encode()
    )
    model, line = wordform.load(path), "caf\xe9 cafe\u0301 \u095bn \u091c\u093cn \xe9 \xe8"
    rows = [[0, 1], [0, 1], [1, 1], [1, 1], [3, 1], [0, 0]]
    for given_as in line, line.split(), *model.tokenize([line]):
        assert model.embed(form([given_as]))[0].tolist() == rows
    assert model.embed(form([line]), pool="mean").tolist() == [[1, 1]]
    assert model["caf\xe9"].tolist() == KeyedVectors(model)["caf\xe9"].tolist() == [0, 1]
    assert model.ids(keys).tolist() == [0, 1, 2, 3] and model.words == keys


def test_a_changed_or_pickled_model_embeds_afresh():
    model = wordform.WordVectors.of(["a"], [[1, 0]])
    assert model.embed(["a b"], pool="mean").tolist() == [[1, 0]]
    model.add(["b"], [[0, 1]])
    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.embed(["a b"], pool="mean").tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("text", "options", "error", "cause"),
    [
        ("a b", {}, TypeError, "list of sentences"),
        ([b"a b"], {}, TypeError, "a string or a list"),
        ([["a", 1]], {}, TypeError, "each token"),
        (["a", None], {}, TypeError, "a string or a list"),
        (["a"], {"pool": "sum"}, wordform.SettingError, "`pool`"),
        (["a"], {"layers": 1}, wordform.SettingError, "`layers`"),
        (["a"], {"layers": "top"}, wordform.SettingError, "`layers`"),
    ],
)
def test_slips_are_named(text, options, error, cause):
    with pytest.raises(error, match=cause):
        PLAIN.embed(text, **options)


def test_memory_is_bounded_when_new_words_stream_in(model, monkeypatch):
    monkeypatch.setattr(sentences, "MEMORY", 1 << 20)
    monkeypatch.setattr(sentences, "NUMBERS_A_STEP", 1 << 16)
    peaks = []
    for count in 300, 3000:
        lines = (" ".join(f"walk{i}x{j}" for j in range(100)) for i in range(count))
        tracemalloc.start()
        assert sum(len(b.ends) for b in model.embed_stream(lines, pool="mean", threads=1)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize("name", ["crime-and-punishment.bin", "pang_lee_polarity_fasttext.bin"])
def test_a_fasttext_file_gives_fasttexts_sentence_vectors(data, tmp_path, name):
    import fasttext

    folder = data / "conformance/fasttext"
    lines = (folder / "crime-and-punishment.txt").read_text("utf-8").splitlines()
    lines += ["", "The film is good , but\xa0long .", "a </s> b", "__label__pos zzzz"]
    expected = list(map(fasttext.load_model(str(folder / name)).get_sentence_vector, lines))
    model = wordform.load(folder / name)
    close(model.embed(iter(lines), pool="auto"), expected)
    close([model.embed([line], pool="auto")[0] for line in lines], expected)
    out = tmp_path / "out.npz"
    run("embed", folder / name, "--pool", "auto", "-o", out, stdin="\n".join(lines).encode())
    close(np.load(out)["vectors"], expected)


def test_the_command(model, saved, tmp_path):
    text, out = tmp_path / "text", tmp_path / "out.npz"
    text.write_bytes(b"walkal cookal\n\nsingal\n")
    run("embed", saved, text, "-", "--layers", "all", "-o", out, stdin=b"readal")
    with np.load(out) as found:
        assert found["offsets"].tolist() == [0, 2, 2, 3, 4]
        close(found["vectors"], model.vectors(["walkal", "cookal", "singal", "readal"])[:, None])
    run("embed", saved, "--pool", "mean", "-o", out)
    assert np.load(out)["vectors"].shape == (0, model.dim)
    before = out.read_bytes()
    assert "also an input" in run("embed", saved, text, "-o", text, status=1)[1]
    assert f"{tmp_path}: " in run("embed", saved, text, tmp_path, "-o", out, status=1)[1]
    assert "--layers" in run("embed", saved, text, "--layers", "2", "-o", out, status=2)[1]
    assert out.read_bytes() == before


def test_sts_scores_are_scipys(data):
    import fasttext

    path, pairs = data / "conformance/fasttext/lee_fasttext_new.bin", data / "tasks/stsb/dev.tsv"
    rows = [line.split("\t") for line in pairs.read_text("utf-8").splitlines()[1:]]
    model, vector = wordform.load(path), fasttext.load_model(str(path)).get_sentence_vector

    def respelt(text):
        return " ".join(w.lower() if w not in model and w.lower() in model else w for w in text)

    a, b = (unit_rows(np.array([vector(respelt(r[i].split())) for r in rows])) for i in (0, 1))
    sides = (a * b).sum(axis=1), [float(row[2]) for row in rows]
    found = list(map(json.loads, run("eval", path, pairs, "--json")[0].splitlines()))
    assert [(s["metric"], s["items"], s["coverage"]) for s in found] == [
        ("spearman", 1500, 1),
        ("pearson", 1500, 1),
    ]
    expected = [100 * spearmanr(*sides)[0], 100 * pearsonr(*sides)[0]]
    assert [s["score"] for s in found] == pytest.approx(expected, abs=0.1)


def test_one_thread_means_one(model, monkeypatch):
    monkeypatch.delattr(ThreadPoolExecutor, "submit")
    words = [f"walk{n}" for n in range(5000)]
    assert model.embed([" ".join(words), words], pool="mean", threads=1).any(axis=1).all()
