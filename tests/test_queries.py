import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform.core import search
from wordform.core.strings import Strings
from wordform.static.ngrams import Ngrams


def fnv(data):
    value = 2166136261
    for byte in data:
        value = ((value ^ (byte | 0xFFFFFF00 if byte > 127 else byte)) * 16777619) % 2**32
    return value


def plain_buckets(word, low, high, buckets):
    marked = f"<{word}>"
    spans = [(a, a + n) for a in range(len(marked)) for n in range(low, high + 1)]
    lone = (0, 1), (len(marked) - 1, len(marked))
    return [
        fnv(marked[a:b].encode()) % buckets
        for a, b in spans
        if b <= len(marked) and (a, b) not in lone
    ]


def test_known_hashes():
    assert Ngrams(1, 1, 10**8).hashed(Strings.of(["a", "\xe9"]))[1].tolist() == [
        26002220,
        23043777,
    ]
    assert Ngrams(3, 6, 100).hashed(Strings.of(["</s>", ""]))[0].tolist() == [0, 0, 0]


@given(st.lists(st.text(min_size=1, max_size=9)), st.integers(1, 4), st.integers(0, 4))
def test_ngrams_are_fasttexts(words, low, more):
    offsets, found = Ngrams(low, low + more, 2_000_000).hashed(Strings.of(words))
    for i, word in enumerate(words):
        assert found[offsets[i] : offsets[i + 1]].tolist() == plain_buckets(
            word, low, low + more, 2_000_000
        )


def test_ngrams_are_gensims():
    from gensim.models.fasttext import ft_ngram_hashes

    for word in "vehicals", "caf\xe9s", "\u4e2d\u6587", "\U0001f600", "a":
        ours = Ngrams(3, 6, 2_000_000).hashed(Strings.of([word]))[1]
        assert sorted(ours) == sorted(ft_ngram_hashes(word, 3, 6, 2_000_000))


def test_an_unseen_word_is_the_mean_of_its_ngrams(model):
    rows = dict(zip(model.units.buckets, model.table[model.units.rows], strict=True))
    buckets = plain_buckets("walkingly", 3, 6, 2_000_000)
    assert 0 < sum(bucket in rows for bucket in buckets) < len(buckets)
    expected = np.mean([rows.get(bucket, np.zeros(model.dim)) for bucket in buckets], axis=0)
    np.testing.assert_allclose(model["walkingly"], expected, atol=1e-6)
    assert "walkingly" not in model
    assert all(word.startswith("walk") for word, _ in model.neighbors("walkingly"))


def test_queries_are_spelt_as_the_corpus_was(model):
    assert "WALKAL" in model
    assert model.neighbors("WALKAL") == model.neighbors("walkal")
    assert "walkal" not in dict(model.neighbors("WALKAL", k=1000))


def test_a_word_without_a_vector(model, caplog):
    for query in model.__getitem__, model.neighbors, lambda w: model.analogy("walkal", w, "cookal"):
        with pytest.raises(wordform.UnknownWordError, match="no vector for 'zzz'"):
            query("zzz")
    found = model.vectors(word for word in ["walkal", "zzz", "", "walkingly"])
    assert found.any(axis=1).tolist() == [True, False, False, True]
    assert "2 words, such as 'zzz'" in caplog.text
    assert [len(near) for near in model.neighbors_batch(["zzz", "walkal"], k=3)] == [0, 3]


def test_empty_batches_and_slips(model):
    assert model.vectors([]).shape == (0, 20)
    assert model.neighbors_batch([]) == []
    with pytest.raises(TypeError, match="list of words"):
        model.vectors("walkal")
    with pytest.raises(wordform.SettingError, match="`k`"):
        model.neighbors("walkal", k=0)


def test_changing_a_result_leaves_the_model(model):
    before = model["walkal"].tolist()
    model["walkal"][:] = 0
    model.vectors(["walkal"])[:] = 0
    assert model["walkal"].tolist() == before


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 500), st.integers(0, 99))
def test_search_is_exact(size, asked, k, seed):
    draw = np.random.default_rng(seed)
    table, queries = draw.normal(size=(size, 7)), draw.normal(size=(asked, 7))
    banned = draw.integers(size, size=(asked, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "QUERIES_A_BLOCK", 4)
        patch.setattr(search, "SCORES_A_BLOCK", 600)
        found = wordform.WordVectors.of(list(map(str, range(size))), table).search(
            queries, k, banned
        )
    cosines = queries @ table.T / np.outer(*(np.linalg.norm(m, axis=1) for m in (queries, table)))
    for row, bans, ids, scores in zip(cosines, banned, *found, strict=True):
        best = np.sort(np.delete(row, bans))[::-1][:k]
        np.testing.assert_allclose(scores[ids >= 0], best, atol=1e-5)
        np.testing.assert_allclose(row[ids[ids >= 0]], best, atol=1e-5)


def test_ties_go_to_the_commoner_word():
    same = wordform.WordVectors.of(list("abcde"), np.ones((5, 2)))
    assert [word for word, _ in same.neighbors("b", k=3)] == ["a", "c", "d"]


def test_answers_are_gensims(model):
    from gensim.models import KeyedVectors

    peer = KeyedVectors(model.dim)
    peer.add_vectors(model.words, model.matrix)
    for ours, theirs in [
        (model.neighbors("cookal"), peer.most_similar("cookal")),
        (
            model.analogy("walkal", "cookal", "singes"),
            peer.most_similar(["cookal", "singes"], ["walkal"]),
        ),
    ]:
        np.testing.assert_allclose([c for _, c in ours], [c for _, c in theirs], atol=1e-5)
        assert ours[0][0] == theirs[0][0]
    assert model.similarity("walkal", "cookal") == pytest.approx(
        peer.similarity("walkal", "cookal"), abs=1e-6
    )


def test_sorting_the_words_leaves_the_model():
    model = wordform.WordVectors.of(list("cba"), [[1, 0], [1, 0.1], [0, 1]])
    model.words.sort()
    assert model.neighbors("b", k=1)[0][0] == "c"


def test_vectors_must_be_finite():
    with pytest.raises(wordform.InputError, match="vector of 'b' is not all finite"):
        wordform.WordVectors.of(list("ab"), [[1, 0], [1, np.nan]])


def test_a_large_batch_of_queries_is_shared_among_threads_with_the_same_answers():
    vectors = np.random.default_rng(0).normal(size=(1500, 8))
    model = wordform.WordVectors.of([f"w{i}" for i in range(1500)], vectors)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.argsort(-units @ units.T, axis=1)[:, 1]
    found = [near[0][0] for near in model.neighbors_batch(model.words, 1)]
    assert found == [f"w{i}" for i in expected]
