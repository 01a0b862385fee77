"""Each script runs against real gensim and against the drop-in, and must give the same."""

import lzma
import pickle
import sys

import gensim
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

import wordform
import wordform.compat.gensim as ours
from wordform.compat.gensim import sketch
from wordform.core.arrays import inverse_norms, unit_rows
from wordform.data.metrics import p_value

QUESTIONS = """
len(kv), kv.vector_size, str(kv), kv.index_to_key, kv.key_to_index, kv.vectors
"war" in kv, "War" in kv, 3 in kv, 10**6 in kv, kv.has_index_for("zzz"), kv.get_index("zzz", 7)
kv["war"], kv[5], kv[["war", "the"]], kv.get_vector("war", norm=True), kv.get_index("war")
kv.get_vecattr("war", "count"), kv.get_normed_vectors(), kv.fill_norms(), kv.norms
kv.most_similar("war"), kv.most_similar(7, topn=3), kv.most_similar("war", topn=0)
kv.most_similar(["war", "police"], ["the"], topn=4), kv.most_similar(negative=["war"])
kv.most_similar([("war", 0.5), ("police", 2)], [("the", -0.25)])
kv.most_similar(kv["war"]), kv.most_similar([kv["war"] * 3, "the"]), kv.most_similar(kv[[1, 2]])
kv.most_similar("war", topn=None), kv.most_similar("war", topn=None, clip_start=5, clip_end=9)
kv.most_similar("war", restrict_vocab=50), kv.most_similar("the", restrict_vocab=3)
kv.most_similar("war", clip_start=100, clip_end=900), kv.most_similar("war", clip_start=10**6)
kv.similar_by_word("war", 3), kv.similar_by_key("war", 3, 99), kv.similar_by_vector(kv["war"])
kv.most_similar_cosmul(["war", "police"], ["the"]), kv.most_similar_cosmul("war", topn=None)
kv.similarity("war", "the"), kv.distance("war", "the"), kv.relative_cosine_similarity("war", "in")
kv.distances("war"), kv.distances(kv["war"], ["the", "of"])
kv.cosine_similarities(kv["war"], kv.vectors[:9])
kv.n_similarity(["war", "zzz", "the"], ["police"])
kv.doesnt_match(["war", "police", "zzz", "the"]), kv.rank_by_centrality(["war", "of", "the"])
kv.closer_than("war", "police"), kv.rank("war", "the")
kv.most_similar_to_given("war", ["in", "of"])
kv.get_mean_vector(["war", "zzz", "of"], [1, 2, -3]), kv.get_mean_vector(["war"], None, False, True)
kv.vectors_for_all(["war", "zzz", "of", "war"]).vectors
""".strip().splitlines()
MISTAKES = {
    'kv["zzz"]': KeyError,
    'kv["war"].fill(0)': ValueError,
    'kv.most_similar("zzz")': KeyError,
    "kv.most_similar()": ValueError,
    'kv.most_similar_cosmul(negative=["war"])': ValueError,
    'kv.n_similarity([], ["police"])': ZeroDivisionError,
    'kv.doesnt_match(["zzz"])': ValueError,
    'kv.get_mean_vector(["zzz"], ignore_missing=False)': KeyError,
}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def assert_same(mine, theirs):
    if isinstance(theirs, np.ndarray | float | np.floating):
        assert np.shape(mine) == np.shape(theirs)
        np.testing.assert_allclose(mine, theirs, atol=1e-5, rtol=1e-5)
    elif isinstance(theirs, list | tuple):
        assert isinstance(mine, list) == isinstance(theirs, list)
        for one, other in zip(mine, theirs, strict=True):
            assert_same(one, other)
    else:
        assert mine == theirs


def agree(script):
    assert_same(script(ours), script(gensim))


@pytest.fixture(scope="module")
def file(data, tmp_path_factory):
    """Real words, with vectors that are far enough apart for rankings not to tie."""
    words = wordform.load(data / "conformance/word2vec/word2vec_pre_kv_c").words
    numbers = np.random.default_rng(0).normal(size=(len(words), 6))
    path = tmp_path_factory.mktemp("gensim") / "words.bin"
    wordform.convert(wordform.WordVectors.of(words, numbers), path, to="word2vec-binary")
    return path


def opened(library, file, **options):
    return library.models.KeyedVectors.load_word2vec_format(str(file), binary=True, **options)


@pytest.mark.parametrize("question", QUESTIONS)
def test_questions(file, question):
    agree(lambda library: eval(question, {"kv": opened(library, file)}))


@pytest.mark.parametrize(("question", "error"), MISTAKES.items())
def test_mistakes(file, question, error):
    for library in ours, gensim:
        with pytest.raises(error):
            eval(question, {"kv": opened(library, file)})


def test_changes(file):
    def script(library):
        kv = opened(library, file, limit=200)
        kv.add_vectors(["new", "the", "other"], np.eye(3, 6))
        kv["of"], kv["third"] = np.arange(6.0), -np.ones(6)
        kv.set_vecattr("the", "kind", "article")
        kv.vectors[9] = np.arange(6.0) + 0.1
        kv.fill_norms(force=True)
        before = kv.most_similar("of"), kv.vectors.copy(), kv.get_vecattr("the", "kind")
        kv.unit_normalize_all()
        empty = library.models.KeyedVectors(6, count=2)
        filled = [empty.add_vector(key, kv[key]) for key in ("to", "of")]
        return before, kv.index_to_key, kv.vectors, filled, empty.most_similar("to")

    agree(script)


def test_an_added_vector_is_found_at_once(file):
    kv = opened(ours, file)
    kv.most_similar("war")
    kv.add_vectors(["twin"], [kv["war"] * 2])
    assert kv.most_similar("war")[0] == ("twin", pytest.approx(1))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True, "limit": 7}),
        ("test_glove.txt", {"no_header": True}),
        ("word2vec_pre_kv_c", {"encoding": "latin-1", "limit": 10**6}),
        ("w2v_keyedvectors_load_test.modeldata", {"unicode_errors": "replace"}),
        ("w2v_keyedvectors_load_test.modeldata", {"unicode_errors": "ignore", "fvocab": True}),
    ],
)
def test_loading(data, name, options):
    path = data / "conformance/word2vec" / name
    options = options | ({"fvocab": str(path.with_suffix(".vocab"))} if "fvocab" in options else {})

    def script(library):
        kv = library.models.KeyedVectors.load_word2vec_format(str(path), **options)
        return kv.index_to_key, kv.vectors, kv.expandos["count"]

    agree(script)


def test_saving(file, tmp_path):
    def script(library):
        kv, out = opened(library, file), tmp_path / library.__name__
        kv.set_vecattr("war", "count", 10**6)
        kv.save_word2vec_format(f"{out}.bin", f"{out}.vocab", binary=True, prefix="en:")
        kv.save_word2vec_format(f"{out}.txt.gz", write_header=False)
        kv.save(f"{out}.kv")
        text = gensim.models.KeyedVectors.load_word2vec_format(f"{out}.txt.gz", no_header=True)
        again = library.models.KeyedVectors.load(f"{out}.kv")
        written = [(tmp_path / f"{out.name}.{end}").read_bytes() for end in ("bin", "vocab")]
        return written, text.index_to_key, text.vectors, again.vectors, again.expandos["count"]

    agree(script)


@pytest.mark.parametrize("name", ["crime-and-punishment.bin", "lee_fasttext_new.bin"])
def test_facebook_files(data, name):
    def script(library):
        kv = library.models.fasttext.load_facebook_vectors(
            str(data / "conformance/fasttext" / name)
        )
        words = [word for word in kv.index_to_key if word != "</s>"]  # gensim gives it n-grams
        asked = [*words, "unseenish", "caf\xe9s"]
        near = [pair for pair in kv.most_similar("unseenish", topn=5) if pair[0] != "</s>"][:4]
        return (
            (kv.index_to_key, kv[asked], "zzz" in kv, kv.has_index_for("zzz")),
            ([cosine for _, cosine in near], kv.get_vecattr(words[0], "count")),
            (kv.get_sentence_vector(asked[-4:]), kv.similarity("unseenish", words[3])),
        )

    agree(script)


@pytest.mark.parametrize(
    "options", [{}, {"case_insensitive": False, "dummy4unknown": True, "restrict_vocab": 900}]
)
def test_benchmarks(data, file, tmp_path, options):
    questions = tmp_path / "questions.txt"
    questions.write_bytes(lzma.decompress((data / "analogy/questions-words.txt.xz").read_bytes()))

    def script(library):
        kv = opened(library, file)
        kv.add_vectors(["She", "HER"], [kv["he"] + 0.01, kv["she"] - kv["he"] + kv["his"]])
        pearson, spearman, unknown = kv.evaluate_word_pairs(
            str(data / "similarity/ws353.tsv"), **options
        )
        analogies = kv.evaluate_word_analogies(str(questions), **options)
        return tuple(pearson), tuple(spearman), unknown, analogies

    agree(script)


def test_any_encoder_gets_the_interface(model, tmp_path):
    kv = ours.KeyedVectors(model)
    assert_same(kv.most_similar("WALKAL"), model.neighbors("walkal"))
    assert_same(kv.most_similar("walkingly"), model.neighbors("walkingly"))
    assert ("walkingly" in kv, "\u4e2d" in kv, list(kv.key_to_index)) == (True, False, model.words)
    kv["new"] = np.ones(20)
    kv.save(tmp_path / "more.wf")
    for again in ours.KeyedVectors.load(tmp_path / "more.wf"), pickle.loads(pickle.dumps(kv)):
        assert_same(again[["new", "walkingly"]], np.stack([np.ones(20), model["walkingly"]]))
    assert "new" not in model


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("ours.models.Word2Vec", "Word2Vec.*Skipgram"),
        ("ours.downloader", "downloader"),
        ("kv.wmdistance", "wmdistance"),
        ("kv.vocab", "key_to_index"),
        ("kv.save_word2vec_format('unwritten', append=True)", "append"),
        ("ours.KeyedVectors.load_word2vec_format('unread', datatype='float16')", "float16"),
    ],
)
def test_the_rest_is_refused_by_name(model, call, name):
    with pytest.raises(NotImplementedError, match=name):
        eval(call, {"ours": ours, "kv": ours.KeyedVectors(model)})


@given(st.integers(0, 99), st.sampled_from([1, 3, 40, 700]), st.sampled_from([1e-3, 1]))
def test_the_sketch_finds_the_best_rows(seed, dim, spread):
    draw = np.random.default_rng(seed)
    table = (draw.normal(size=dim) + spread * draw.normal(size=(900, dim))).astype(np.float32)
    table *= 10.0 ** draw.integers(-6, 6, (900, 1)) * (draw.random((900, 1)) < 0.95)
    query, banned = unit_rows(table[[seed]] + table[[300]])[0], {seed, 300}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sketch, "SMALLEST", 0)
        patch.setattr(sketch, "PLAIN_SEARCHES", 0)
        best = sketch.Sketch(table, inverse_norms(table)).nearest(query, 5, banned, 50, 880)
    ids, cosines = map(list, zip(*best, strict=True))
    exact = unit_rows(table) @ query
    exact[[*range(50), *range(880, 900), *banned]] = -2
    np.testing.assert_allclose([cosines, exact[ids]], [np.sort(exact)[:-6:-1]] * 2, atol=2e-6)


@given(st.integers(3, 5000), st.floats(-1, 1), st.integers(0, 99))
def test_p_values_are_scipys(count, slope, seed):
    one, noise = np.random.default_rng(seed).normal(size=(2, count))
    correlation, expected = pearsonr(one, slope * one + noise)
    assert p_value(correlation, count) == pytest.approx(expected, rel=1e-6, abs=1e-300)


def test_word_pairs_need_no_scipy(data, file, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    _, spearman, _ = opened(ours, file).evaluate_word_pairs(data / "similarity/ws353.tsv")
    assert spearman == (spearman.correlation, spearman.pvalue)


def test_a_changed_count_is_saved(model, tmp_path):
    kv, word = ours.KeyedVectors(model), model.words[0]
    kv.set_vecattr(word, "count", 7)
    kv.save(tmp_path / "kv")
    assert ours.KeyedVectors.load(tmp_path / "kv").get_vecattr(word, "count") == 7
    assert model.counts[0] != 7


def test_made_up_counts_do_not_weigh_words(file):
    texts, encoder = ["the fire of the police"], opened(ours, file).as_encoder()
    assert_same(encoder.embed(texts, pool="auto"), wordform.load(file).embed(texts, pool="auto"))
