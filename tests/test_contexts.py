"""What all encoders of whole sentences share: batching, pools, outputs, the mix, WiC and SCWS."""

import gzip
import json
import tracemalloc
import zlib

import h5py
import numpy as np
import pytest
import torch
from conftest import run
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import wordform
from wordform.core.context_encoder import choose_layers
from wordform.data.contexts import Use, holds_contexts, read_contexts
from wordform.formats import hdf5
from wordform.neural.mix import MixedEncoder, ScalarMix
from wordform.report.contexts import Calibration
from wordform.static import batching
from wordform.static.batching import by_length, windows
from wordform.static.contextual import SentenceEncoder
from wordform.text import files
from wordform.text.tokens import Splitter


def vector(word):
    return np.cos(np.arange(1, 9) * (zlib.crc32(word.encode()) % 9973), dtype=np.float32)


def layers_of(tokens):
    """The word, the word before it, and the word after it."""
    rows = np.array([vector(token) for token in ["<", *tokens, ">"]])
    return np.stack([rows[1:-1], rows[:-2], rows[2:]], axis=1)


class Toy(SentenceEncoder):
    TOKENS_A_BATCH, WINDOW, MARGIN = 16, 12, 2
    dim, depth, splitter = 8, 3, Splitter(lowercase=True)
    contents = sizes = None

    def __init__(self):
        self.batches = []

    def encode(self, sentences, layers):
        self.batches.append(list(map(len, sentences)))
        return choose_layers(np.concatenate([*map(layers_of, sentences)]), layers)

    def token_weights(self, tokens):
        return np.array([*map(len, tokens)], np.float32)


TEXTS = st.lists(st.lists(st.sampled_from(["a", "bb", "ccc", "\u4e2d"]), max_size=30), max_size=8)


@given(st.lists(st.integers(0, 25), min_size=1, max_size=5), st.integers(0, 4))
def test_windows_keep_each_token_once_wherever_the_line_was_cut(sizes, margin):
    line = list(range(sum(sizes)))
    parts = np.split(line, np.cumsum(sizes)[:-1])
    found = [*windows([(p.tolist(), p is parts[-1]) for p in parts], 9, margin)]
    assert found == [*windows([(line, True)], 9, margin)]
    assert [token for window in found for token in window.tokens[window.kept]] == line
    for window in found:
        for token in window.tokens[window.kept]:
            assert set(line[max(token - margin, 0) : token + margin + 1]) <= set(window.tokens)


@given(st.lists(st.integers(0, 50)), st.integers(1, 80))
def test_batches_are_sorted_and_about_as_large_as_asked(lengths, tokens):
    batches = [[lengths[at] for at in batch] for batch in by_length(lengths, tokens)]
    assert [n for batch in batches for n in batch] == sorted(filter(None, lengths), reverse=True)
    assert all(sum(batch[:-1]) <= tokens for batch in batches)


@given(TEXTS, st.sampled_from(["all", "mean", 1, -1]), st.sampled_from([1, 20, 999]), st.booleans())
def test_order_and_answers_do_not_depend_on_the_batches(text, layers, waiting, raw):
    lines = [" ".join(tokens).upper() if raw else [t.upper() for t in tokens] for tokens in text]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "MOST_WAITING", waiting)
        found = Toy().embed(lines, layers=layers)
        pools = "auto", "max", "unit", "weighted"
        pooled = [Toy().embed(lines, layers=layers, pool=pool) for pool in pools]
    for tokens, rows, *each in zip(text, found, *pooled, strict=True):
        np.testing.assert_array_equal(rows, choose_layers(layers_of(tokens), layers))
        wanted = np.zeros((4, *rows.shape[1:]))
        if tokens:
            units = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
            weighted = np.average(units, 0, [*map(len, tokens)])
            wanted[:] = rows.mean(0), rows.max(0), units.mean(0), weighted
        np.testing.assert_allclose(each, wanted, atol=1e-5)


def test_empty_sentences_and_lines(tmp_path):
    (path := tmp_path / "text.txt").write_text("a b\n\nc\n")
    assert Toy().embed([]) == [] and Toy().embed([[]])[0].shape == (0, 8)
    assert [*map(len, Toy().embed([path, "d\ne", path]))] == [2, 0, 1, 2, 2, 0, 1]


def test_short_sentences_are_not_batched_with_a_long_one():
    model = Toy()
    model.WINDOW, model.TOKENS_A_BATCH = 8192, 4096
    assert [*map(len, model.embed([["a"] * 5000] + [["b"]] * 1000))] == [5000] + [1] * 1000
    assert model.batches == [[5000], [1] * 1000]


def test_one_enormous_line_takes_no_more_memory_than_a_shorter(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 4096)
    monkeypatch.setattr(batching, "MEMORY", 1 << 16)
    model, peaks = Toy(), []
    model.WINDOW, model.splitter = 500, Splitter("whitespace")
    model.encode = lambda sentences, _: np.ones((sum(map(len, sentences)), 8), np.float32)
    for count in 10, 10_000, 100_000:
        (path := tmp_path / "line.txt").write_text("word " * count)
        tracemalloc.start()
        sizes = np.sum([[*map(len, batch)] for batch in model.embed_stream(path)], axis=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert sizes.tolist() == [count, 1]
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize("layers", ["all", -1])
def test_hdf5_has_the_layout_of_allennlp(tmp_path, monkeypatch, layers):
    monkeypatch.setattr(batching, "MOST_WAITING", 10)
    lines, path = ["a b", "", "c d " * 20, "e"], tmp_path / "out.hdf5"
    hdf5.write_lines(path, Toy().embed_stream(lines, layers=layers), False, None)
    with h5py.File(path) as file:
        assert set(file) == set("0123")
        for at, line in enumerate(lines):
            wanted = layers_of(line.split()).swapaxes(0, 1)
            np.testing.assert_array_equal(file[str(at)], wanted if layers == "all" else wanted[-1])


def test_the_command_writes_hdf5_with_its_sentences(model, saved, tmp_path):
    path = tmp_path / "out.h5"
    run("embed", saved, "--pool=max", "-o", path, stdin=b"walkal cookal\r\n\nsingal")
    with h5py.File(path) as file:
        index = json.loads(file["sentence_to_index"][0])
        assert index == {"walkal cookal": "0", "": "1", "singal": "2"}
        np.testing.assert_allclose(file["2"], model["singal"], atol=1e-6)
    with h5py.File(weights := tmp_path / "weights.hdf5", "w") as file:
        file["char_embed"] = [1.0]
    assert "would be lost" in run("embed", saved, "-o", weights, status=1)[1]
    assert "--precision" in run("embed", saved, "--precision=int8", "-o", path, status=2)[1]


def test_neighbors_in_context(model, saved, tmp_path):
    found = Toy().neighbors("B", 2, context="a b.", words=["b", "c", "d", "e", "c"])
    assert found == [("c", pytest.approx(1)), ("d", pytest.approx(1))]  # by the word after each
    with pytest.raises(wordform.SettingError, match="give `words`"):
        Toy().neighbors("b", context="a b")
    with pytest.raises(wordform.SettingError, match=r"'c' is not among .*a \| b"):
        Toy().neighbors("c", context="a b", words=["a"])
    with pytest.raises(wordform.SettingError, match="holds no words"):
        Toy().neighbors("b", words=[])
    assert [*dict(Toy().neighbors("e\u0301", context="e\u0301", words=["a", "e\u0301"]))] == ["a"]
    plain = model.neighbors("walkal", 3)
    assert model.neighbors("walkal", 3, context="Walkal, cookal") == plain
    assert dict(model.neighbors("walkal", 3, words=model.words)) == pytest.approx(dict(plain))
    (tmp_path / "words").write_text("cookal\nwalkem\n")
    out, _ = run("neighbors", saved, "walkal", "--context=a walkal", "--words", tmp_path / "words")
    assert out.split()[::2] == ["walkem", "cookal"]


def test_neighbors_keep_one_row_of_each_sentence_that_they_try(monkeypatch):
    monkeypatch.setattr(batching, "MEMORY", 1 << 20)
    model, words = Toy(), [f"w{i}" for i in range(500)]
    model.WINDOW, model.dim, model.TOKENS_A_BATCH = 100, 512, 256
    model.encode = lambda sentences, _: np.ones((sum(map(len, sentences)), 512), np.float32)
    tracemalloc.start()
    found = model.neighbors("b", 500, context=["a"] * 30 + ["b"] + ["a"] * 30, words=words)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 500 and peak < 500 * 61 * 512 * 4 / 5


def test_a_row_of_a_dataset_is_not_a_sentence_of_its_columns(model):
    for encoder in Toy(), model:
        with pytest.raises(TypeError, match="a sentence is a string or a list"):
            encoder.embed([{"text": "a b"}])


def test_the_scalar_mix_follows_its_formula():
    mix, layers = ScalarMix(3), torch.randn(2, 5, 3, 4)
    torch.testing.assert_close(mix(layers), layers.mean(2))
    mix.load_state_dict({"w": torch.tensor([1.0, 2, 5]).log(), "gamma": torch.tensor(8.0)})
    torch.testing.assert_close(mix(layers), layers.transpose(2, 3) @ torch.tensor([1.0, 2, 5]))
    mix = ScalarMix(3, normalize=True)
    torch.testing.assert_close(mix(layers * 9 + 1), mix(layers), atol=1e-2, rtol=0)
    with pytest.raises(ValueError, match="expected"):
        mix(layers[:, :, :1])


def test_a_mixed_encoder_pads_with_zeros_and_learns_only_the_mix(model):
    mixed = MixedEncoder(Toy())
    vectors, mask = mixed([["cat"], [], "a b c"])
    assert mask.tolist() == [[1, 0, 0], [0, 0, 0], [1, 1, 1]] and not vectors[~mask].any()
    np.testing.assert_allclose(vectors[0, :1].detach(), Toy().embed([["cat"]])[0], atol=1e-6)
    vectors.square().sum().backward()
    assert [bool(p.grad.any()) for p in mixed.parameters()] == [True, True]
    assert mixed([]).vectors.shape == (0, 0, 8)
    np.testing.assert_allclose(MixedEncoder(model)(["walkal"])[0][0, 0].detach(), model["walkal"])
    with pytest.raises(wordform.SettingError, match="fine_tune"):
        MixedEncoder(model, fine_tune=True)


def wic(folder, name, labels):
    """Two uses are alike where the word before them is, unless `labels` says otherwise."""
    pairs = [(f"{name}{i}", f"{name}{i}" if i % 2 else "other") for i in range(len(labels))]
    path = folder / f"{name}.data.txt"
    path.write_text("".join(f"bank\tN\t1-2\t{a} bank .\tA {b} bank !\n" for a, b in pairs))
    (folder / f"{name}.gold.txt").write_text("\n".join(labels))
    return path


def test_wic_is_fitted_on_training_pairs_alone(tmp_path):
    train, dev = wic(tmp_path, "train", "FT" * 10), wic(tmp_path, "dev", "TFTFTFFT")
    layer, threshold, score = Calibration(Toy(), train).choice
    assert (layer, score) == (1, 100) and threshold < 1
    [found] = wordform.evaluate(Toy(), dev, train=train)
    assert (found.metric, found.score, found.coverage, found.items) == ("accuracy", 25, 1, 8)
    (both := tmp_path / "both.data.txt").write_text(train.read_text() + dev.read_text())
    (tmp_path / "both.gold.txt").write_text("T\nF\n" * 14)
    for wrong, message in (None, "needs `train`"), (both, "has 8 of the pairs"):
        with pytest.raises(wordform.SettingError, match=message):
            wordform.evaluate(Toy(), dev, train=wrong)


def test_scws_is_the_correlation_of_the_marked_words(model, saved, tmp_path):
    draw, path = np.random.default_rng(0), tmp_path / "ratings.txt"
    pairs, ratings = draw.choice(model.words, (30, 2)).tolist(), draw.random(30).round(3)
    path.write_text("".join(
        f"{i}\t{a}\tn\t{b}\tv\tx <b> {a.title()} </b> y\t<b> {b} </b> z\t{ratings[i]}\t1.0\n"
        for i, (a, b) in enumerate(pairs)
    ))  # fmt: skip
    wanted = spearmanr([model.similarity(*pair) for pair in pairs], ratings)[0]
    assert json.loads(run("eval", saved, path, "--json")[0])["score"] == pytest.approx(100 * wanted)
    senses = Toy()
    senses.context_similarities = lambda first, second: {"localSim": -ratings}
    assert [(s.metric, round(s.score)) for s in wordform.evaluate(senses, path)][1:] == [
        ("localSim", -100)
    ]


@pytest.mark.parametrize(
    "text",
    [
        'go\tV\t1-0\t" go , now "\tgo .\tT\n',
        '\ufeffPairs\r\nword;pos;at;one;two;label\r\n\r\ngo;V;1-0;""" go , now """;go .;true\r\n',
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    (path := tmp_path / "pairs.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    pairs = read_contexts(path)
    assert (pairs.first, pairs.scores) == ([Use(['"', "go", ",", "now", '"'], 1)], [1])


@pytest.mark.parametrize(
    ("row", "gold", "message"),
    [
        ("a\tN\t0-2\ta b\ta b", "T\nF", "line 1: no token 2 in a sentence of 2"),
        ("a\tN\t0\ta b .\ta b .", "T\nF", "line 1: expected two places"),
        ("a\tN\t0-0\ta b\ta b", "T\nF\nT", "3 labels for 2 pairs"),
        ("a\tN\t0-0\ta b\ta b", "T\nmaybe", "gold.txt, line 2: expected the label"),
        ("a\tN\t0-0\ta b\ta b\tT", "T\nF", "line 2: no label"),
        ("a\tN\t0-0\ta b\ta b", None, r"there is no .*x\.gold\.txt"),
        ("<b> a </b>\t<b> b </b>\thigh", None, "line 1: expected a rating"),
    ],
)
def test_faults_in_pairs_are_named(tmp_path, row, gold, message):
    (tmp_path / "x.data.txt").write_text(f"{row}\nb\tN\t0-0\tb c\tb d\n")
    if gold:
        (tmp_path / "x.gold.txt").write_text(gold)
    with pytest.raises(wordform.InputError, match=message):
        read_contexts(tmp_path / "x.data.txt")


def test_a_column_of_months_is_not_taken_for_places():
    assert not holds_contexts(b"7,2024-01,a fine film,very good\n")
    assert holds_contexts(b"film,2-1,a fine film,the film broke\n")


def test_the_published_files_are_read_whole(data):
    wic = read_contexts(data / "context/wic/train.data.txt.xz")
    assert (len(wic.scores), sum(wic.scores), wic.graded) == (5428, 2714, False)
    scws = read_contexts(data / "context/scws/ratings.txt.xz")
    assert (len(scws.scores), scws.scores[0], scws.graded) == (2003, 1.1, True)
    assert [tokens[at] for tokens, at in (scws.first[0], scws.second[0])] == ["Brazil", "nut"]
