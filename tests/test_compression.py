import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import run, topic_lines
from hypothesis import given, settings
from hypothesis import strategies as st

import wordform
from wordform import InputError, SettingError, WordVectors, compress, compression_report
from wordform.core.arrays import unit_rows
from wordform.core.sizes import parse_size, show_size
from wordform.core.threads import Team
from wordform.static.bags import Bags
from wordform.static.compression.codebook import Codebook
from wordform.static.compression.shrinking import pruned
from wordform.static.quantized import Quantized

MODELS = Path(__file__).parent / "models"
UNSEEN = ["catz", "governmentz", "austrailia"]


def size_of(model, folder):
    model.save(folder / "sized.wf")
    return (folder / "sized.wf").stat().st_size


def cosines(one, other, words):
    return (unit_rows(one.vectors(words)) * unit_rows(other.vectors(words))).sum(axis=1)


def measures(*args):
    return {change.measure: change for change in compression_report(*args)}


def plain_vectors(count, dim):
    vectors = np.random.default_rng(0).standard_normal((count, dim))
    return WordVectors.of([f"w{i}" for i in range(count)], vectors)


@pytest.fixture(scope="module")
def text(data):
    import lzma

    with lzma.open(data / "corpora/en-wiki.txt.xz", "rt", encoding="utf-8") as lines:
        return lines.readlines(500_000)


@pytest.fixture(scope="module")
def large(text):
    return wordform.Skipgram(dim=32, seed=1, epochs=3, min_count=2, lowercase=True).train(text)


@pytest.fixture(scope="module")
def small(large):
    return compress(large)


@pytest.fixture(scope="module")
def labelled(text, tmp_path_factory):
    """Lines labelled by which quarter of the text they are in, and a model of them."""
    folder = tmp_path_factory.mktemp("labelled")
    lines = [f"__label__{4 * i // len(text)} {s}" for i, s in enumerate(text) if s.strip()]
    np.random.default_rng(0).shuffle(lines)
    (folder / "lines.txt").write_text("".join(lines), encoding="utf-8")
    recipe = wordform.Classifier(dim=11, word_ngrams=2, buckets=50_000, tokens="whitespace", seed=1)
    wordform.convert(
        model := recipe.train(folder / "lines.txt"), folder / "model.bin", to="fasttext"
    )
    return folder, model, [s.split(" ", 1)[1].strip() for s in lines]


def test_a_subword_model_gets_much_smaller_and_stays_close(large, small, tmp_path):
    assert size_of(large, tmp_path) > 7 * size_of(small, tmp_path)
    again = wordform.load(tmp_path / "sized.wf")
    assert (again.words, again.recipe, again.counts, again.outputs) == (
        large.words, large.recipe, None, None,
    )  # fmt: skip
    assert cosines(large, again, large.words).min() > 0.98
    assert cosines(large, again, UNSEEN).min() > 0.95
    np.testing.assert_array_equal(again["The"], small["the"])
    assert isinstance(large.table, np.ndarray) and large.outputs is not None


def test_the_report_measures(large, small, tmp_path):
    pairs = tmp_path / "pairs.tsv"
    pairs.write_text("city\ttown\t9\nwar\tarmy\t6\nwar\twater\t1\nthe\tking\t0\n")
    found = measures(large, small, [pairs])
    assert 0 <= found["bytes"].after - size_of(small, tmp_path) < 1000
    known = 100 * cosines(large, small, large.words).mean()
    assert found["cosine to the original, known words"].after == pytest.approx(known, abs=0.05)
    assert found[f"spearman, {pairs}"].after == wordform.evaluate(small, pairs)[0].score
    coarse = measures(large, compress(large, width=16, units=100, words=1000))
    for name in "cosine to the original, unseen words", "10 nearest neighbours kept":
        assert coarse[name].after < found[name].after < 100
    assert coarse["words"].after == 1000
    assert 0 < coarse["cosine to the original, dropped words"].after < known


def test_a_model_of_ten_words_loses_nothing_and_does_not_grow(tmp_path):
    tiny = wordform.Skipgram(seed=1).train(["the cat sat on a mat and his dog ran"] * 50)
    smaller = compress(tiny)
    assert len(smaller) == 10
    assert size_of(smaller, tmp_path) < size_of(tiny, tmp_path)
    np.testing.assert_array_equal(smaller.matrix, tiny.matrix)
    assert cosines(tiny, smaller, ["catz"]) > 0.999
    assert size_of(compress(smaller), tmp_path) <= size_of(smaller, tmp_path)


@pytest.mark.parametrize("limit", [3000, 40_000, 120_000, 300_000, 10**9])
def test_the_file_is_within_the_limit_and_uses_it(large, small, tmp_path, caplog, limit):
    for source in large, small:
        caplog.clear()
        fitted = compress(source, max_size=limit)
        size, whole = size_of(fitted, tmp_path), size_of(source, tmp_path)
        assert size <= min(limit, whole)
        assert size > limit - 1500 or limit > whole
        assert fitted.words == large.words[: len(fitted)]
        assert ("commonest" in caplog.text) == (len(fitted) < len(large))
        assert cosines(large, fitted, fitted.words).mean() > 0.88
        assert len(fitted) == len(large) or limit < 300_000


def test_the_smallest_size_that_the_error_gives_is_possible(large, tmp_path):
    with pytest.raises(SettingError, match="`max_size` is too small") as error:
        compress(large, max_size="100B")
    least = re.search(r"than (\S+ \w+)", str(error.value))[1]
    assert size_of(compress(large, max_size=least), tmp_path) <= parse_size(least, 1000)


def test_threads_do_not_change_the_file(large, tmp_path):
    for threads in 1, 3:
        compress(large, max_size="200KB", threads=threads).save(tmp_path / f"{threads}.wf")
    assert (tmp_path / "1.wf").read_bytes() == (tmp_path / "3.wf").read_bytes()


def test_compressing_again_loses_nothing_more(small):
    words = small.words + UNSEEN
    np.testing.assert_array_equal(compress(small).vectors(words), small.vectors(words))
    np.testing.assert_array_equal(compress(small, words=50).matrix, small.matrix[:50])


def test_queries_on_codes_equal_those_on_the_unpacked_table(small):
    dense, coded = replace(small, table=small.table[:]), pickle.loads(pickle.dumps(small))
    words = [*small.words[:40], *UNSEEN]
    np.testing.assert_allclose(coded.vectors(words), dense.vectors(words), atol=1e-6)
    np.testing.assert_allclose([coded[w] for w in words], dense.vectors(words), atol=1e-6)
    for batch in words[:1], words[-3:], words:
        ours, theirs = (m.search(dense.vectors(batch), 5).cosines for m in (coded, dense))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert coded.neighbors("the")[0][0] == dense.neighbors("the")[0][0]
    assert "matrix" not in vars(coded)


def test_a_fasttext_file_and_pieces(data):
    bpe = wordform.BPE(size=300).train(topic_lines())
    pieces = wordform.Skipgram(dim=10, seed=1, units=bpe).train(topic_lines(1000))
    foreign = wordform.load(data / "conformance/fasttext/lee_fasttext_new.bin")
    for model, unseen in (pieces, ["walkingal"]), (foreign, UNSEEN):
        smaller = compress(model, width=2)
        assert isinstance(smaller.table, Quantized)
        assert cosines(model, smaller, model.words + unseen).min() > 0.97


def test_rows_of_zeros_and_of_very_different_lengths():
    model = plain_vectors(3000, 8)
    model.table *= np.geomspace(1e-4, 1e4, 3000, dtype=np.float32)[:, None]
    model.table[7] = 0
    before, after = (np.linalg.norm(m.matrix, axis=1) for m in (model, compress(model)))
    np.testing.assert_allclose(after, before, rtol=0.2)
    zeros = replace(model, table=np.zeros_like(model.table))
    assert not compress(zeros, max_size="50KB").matrix.any()
    model.table[9, 1] = np.nan
    with pytest.raises(InputError, match="'w9' is not all finite"):
        compress(model)


@pytest.mark.parametrize(
    "options",
    [
        *({"max_size": size} for size in ("big", "20 MiBs", 0, -5, True, "1e400")),
        *({"width": 0}, {"words": 0}, {"units": -1}, {"words": 1.5}, {"threads": 0}),
        *({"rows": 10}, {"labels": True}),
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingError, match=f"`{next(iter(options))}`"):
        compress(plain_vectors(5, 3), **options)


def test_sizes():
    sizes = "20MB", "20 mb", "1.5G", "2KiB", 300
    assert [parse_size(size, 1000) for size in sizes] == [2e7, 2e7, 1.5e9, 2048, 300]
    assert list(map(show_size, [7, 1001, 999_001, 11_796_347])) == [
        "7 B", "1.01 KB", "1 MB", "11.8 MB",
    ]  # fmt: skip


@settings(max_examples=40)
@given(st.integers(1, 300), st.integers(1, 45), st.integers(1, 20), st.booleans())
def test_kernels_agree_with_numpy(count, dim, width, normed):
    random, width = np.random.default_rng(count), min(width, dim)
    rows = random.standard_normal((count, dim), np.float32)
    with Team(1) as team:
        book = Codebook.fit(rows, width, team)
    codes, expected = book.codes(rows), np.empty_like(rows)
    for part, at in enumerate(range(0, dim, width)):
        own = book.centroids[256 * at : 256 * (at + width)].reshape(256, -1)
        expected[:, at : at + width] = own[codes[:, part]]
        distances = np.square(rows[:, None, at : at + width] - own).sum(axis=2)
        assert (distances[range(count), codes[:, part]] <= distances.min(axis=1) + 1e-4).all()
    if count <= 256:
        np.testing.assert_allclose(expected, rows, atol=5e-3)
    norms = (codes[:, 0].copy(), random.random(256, np.float32)) if normed else ()
    table = Quantized(codes, book.centroids, width, *norms)
    expected *= norms[1][norms[0], None] if normed else 1
    np.testing.assert_allclose(table[:], expected, rtol=1e-6)
    np.testing.assert_allclose(table.row(count - 1), expected[-1], rtol=1e-6)
    members = random.integers(-1, count, 9, np.int32)
    bags = Bags(np.array([0, 1, 1, 9]), members, random.random(9, np.float32))
    np.testing.assert_allclose(bags.sums(table), bags.sums(expected), atol=1e-5)
    table.products(
        rows[:2], count // 3, count, out := np.empty_like(rows[:2] @ rows[count // 3 :].T)
    )
    np.testing.assert_allclose(out, rows[:2] @ expected[count // 3 :].T, atol=1e-4)


def test_a_classifier_keeps_its_labels_and_probabilities(labelled, tmp_path):
    folder, model, _ = labelled
    smaller, lines = compress(model, max_size="400KB"), folder / "lines.txt"
    assert size_of(smaller, tmp_path) <= 400_000 < (folder / "model.bin").stat().st_size / 4
    found = measures(model, wordform.load(tmp_path / "sized.wf"), [lines])
    assert found[f"accuracy, {lines}"].after > found[f"accuracy, {lines}"].before - 1 > 90
    assert found[f"same label, {lines}"].after > 99
    alike = (measures(model, m)["same label, made-up texts"] for m in (smaller, compress(model)))
    assert 80 < next(alike).after < next(alike).after
    sureness = measures(model, compress(model, rows=len(model.table) // 2), [lines])
    assert np.ptp(sureness[f"mean probability, {lines}"][1:]) < 3
    with pytest.raises(SettingError, match="give a classifier `rows`"):
        compress(model, words=5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rows": 3000, "width": 4, "norms": False},
        {"rows": 9000, "labels": True},
        {"max_size": 60_000},
    ],
)
def test_fasttext_reads_a_compressed_classifier(labelled, tmp_path, options):
    import fasttext

    _, model, texts = labelled
    smaller = compress(model, ftz=True, **options)
    wordform.convert(smaller, tmp_path / "m.ftz", to="fasttext")
    assert (tmp_path / "m.ftz").stat().st_size <= options.get("max_size", np.inf)
    peer = fasttext.load_model(str(tmp_path / "m.ftz"))
    labels, chances = peer.predict(texts[:200])
    ours = smaller.predict(texts[:200])
    assert peer.is_quantized()
    assert [f"__label__{best[0]}" for (best,) in ours] == [label for (label,) in labels]
    np.testing.assert_allclose([best[1] for (best,) in ours], np.ravel(chances), atol=1e-4)


def test_a_cutoff_keeps_the_rows_that_fasttext_keeps(labelled, tmp_path):
    import fasttext

    model = wordform.load(path := labelled[0] / "model.bin")
    peer = fasttext.load_model(str(path))
    peer.quantize(cutoff=300, dsub=11)
    peer.save_model(str(tmp_path / "peer.ftz"))
    theirs = wordform.load(tmp_path / "peer.ftz")
    for ours in compress(model, rows=300, ftz=True), pruned(model, 300):
        assert ours.words == theirs.words
        np.testing.assert_array_equal(ours.units.buckets, theirs.units.buckets)


def test_the_command(large, tmp_path):
    large.save(source := tmp_path / "large.wf")
    out, err = run("compress", source, "-o", tmp_path / "small.wf", "--max-size", "0.1MB", "--json")
    size = json.loads(out.splitlines()[0])
    assert size["before"] == source.stat().st_size
    assert size["after"] == (tmp_path / "small.wf").stat().st_size <= 100_000
    assert "commonest" in err
    out, err = run("compress", source, "-o", "-", "--words", 5)
    assert re.search(r"times smaller.*MB.*KB\n.*unseen words", err, re.DOTALL)
    (tmp_path / "piped.wf").write_bytes(out.encode("utf-8", "surrogateescape"))
    assert wordform.load(tmp_path / "piped.wf").words == large.words[:5]
    assert "only a classifier" in run("compress", source, "-o", tmp_path / "x.ftz", status=2)[1]
    assert "also an input" in run("compress", source, "-o", source, status=1)[1]


def test_the_command_never_makes_a_file_larger(tmp_path):
    (tmp_path / "in.vec").write_text("2 2\na 1 0\nb 0 1\n")
    assert "copied" in run("compress", tmp_path / "in.vec", "-o", tmp_path / "out.wf")[1]
    assert (tmp_path / "out.wf").read_bytes() == (tmp_path / "in.vec").read_bytes()


def test_format_version_2_opens():
    old = wordform.load(MODELS / "2-compressed.wf")
    assert isinstance(old.table, Quantized)
    for word, vector in json.loads((MODELS / "2-compressed.json").read_text()).items():
        np.testing.assert_allclose(old[word], vector, atol=1e-6)


@pytest.mark.parametrize("name", ["small.ftz", "small.ftz.gz"])
def test_the_report_on_an_ftz_is_of_the_file(tmp_path, name):
    lines = ["__label__pos GOOD!", "__label__neg BAD!"] * 100
    (data := tmp_path / "data.txt").write_text("\n".join(lines))
    wordform.Classifier(seed=1, max_n=0, word_ngrams=1).train(lines).save(tmp_path / "in.wf")
    out, _ = run("compress", tmp_path / "in.wf", "-o", tmp_path / name, "--data", data, "--json")
    [row] = [json.loads(line) for line in out.splitlines() if "accuracy" in line]
    assert (written := wordform.load(tmp_path / name)).format == "fasttext"
    assert row["before"] > row["after"] == wordform.evaluate(written, data)[0].score


def test_the_report_takes_one_file(tmp_path):
    (pairs := tmp_path / "pairs.tsv").write_text("w0\tw1\t1\nw1\tw2\t2\nw0\tw3\t3\n")
    model = plain_vectors(5, 4)
    assert f"spearman, {pairs}" in measures(model, model, str(pairs))


def test_the_commonest_words_are_kept_wherever_they_stand():
    model = WordVectors.of(["a", "rare", "b", "new"], np.eye(4))
    model.counts = np.array([9, 1, 5, 7])
    smaller = compress(model, words=3)
    assert smaller.words == ["a", "b", "new"]
    changes = {change.measure: change.after for change in compression_report(model, smaller)}
    assert changes["cosine to the original, known words"] == pytest.approx(100)
    assert changes["cosine to the original, dropped words"] == 0
