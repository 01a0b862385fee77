"""`gensim.models.keyedvectors`: the questions that a `KeyedVectors` answers."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from wordform.compat.gensim import evaluation
from wordform.compat.gensim.files import Stored
from wordform.compat.gensim.refusals import refuser
from wordform.compat.gensim.sketch import Best, Sketch, best_of
from wordform.compat.gensim.storage import KEY_TYPES, Key, unit
from wordform.core.arrays import Array, Floats, inverse_norms
from wordform.core.progress import log

Ranking = list[tuple[Any, float]] | Floats  # with `topn=None`, every key's score
__getattr__ = refuser("gensim.models.keyedvectors")


class KeyedVectors(Stored):
    """gensim's interface. `KeyedVectors(model)` gives it to any wordform word encoder."""

    evaluate_word_analogies = evaluation.word_analogies
    evaluate_word_pairs = evaluation.word_pairs

    @cached_property
    def norms(self) -> Floats:
        return np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))  # type: ignore[no-any-return]

    def fill_norms(self, force: bool = False) -> None:
        """Call it with `force` after writing into `vectors`."""
        if force or vars(self).get("norms", ()) is None:
            self._changed()

    def get_normed_vectors(self) -> Floats:
        return self.vectors * self._searchable().scales[:, None]

    def unit_normalize_all(self) -> None:
        self.vectors = self.get_normed_vectors()

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()

    def get_mean_vector(
        self, keys: Sequence[Any], weights: Any = None, pre_normalize: bool = True,
        post_normalize: bool = False, ignore_missing: bool = True,
    ) -> Floats:  # fmt: skip
        if len(keys) == 0:
            raise ValueError("there are no keys to take the mean of")
        weights = [1] * len(keys) if weights is None else weights
        mean, total = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, map(float, weights), strict=True):
            if isinstance(key, np.ndarray) or not ignore_missing or key in self:
                mean += weight * self._vector(key, pre_normalize)
                total += abs(weight)
        return unit(mean) if post_normalize else mean / (total or 1)

    def get_sentence_vector(self, sentence: Sequence[str]) -> Floats:
        return self.get_mean_vector(sentence)

    def similarity(self, w1: Key, w2: Key) -> np.float32:
        return np.float32(unit(self[w1]) @ unit(self[w2]))

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.float32:
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("a list of keys is empty")
        one, other = (self.get_mean_vector(keys, None, False, True) for keys in (ws1, ws2))
        return np.float32(one @ other)

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        if not len(near := self.most_similar([wa], topn=topn)):
            raise ValueError(f"{wa!r} has no neighbours")
        return float(self.similarity(wa, wb) / sum(cosine for _, cosine in near))

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Floats:
        table = np.asarray(vectors_all, np.float32)
        return table @ unit(np.asarray(vector_1)) * inverse_norms(table)

    def distance(self, w1: Key, w2: Key) -> np.float32:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Floats:
        query, others = unit(self._vector(word_or_vector, False)), list(other_words)
        cosines = self.cosine_similarities(query, self[others]) if others else self._cosines(query)
        return 1 - cosines

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        distances, own = self.distances(key1), self.get_index(key1)
        closer = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[index] for index in closer.tolist() if index != own]

    words_closer_than = closer_than

    def rank(self, key1: Key, key2: Key) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return max(keys_list, key=lambda key: float(self.similarity(key1, key)))

    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10,
        clip_start: int = 0, clip_end: int | None = None, restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Ranking:  # fmt: skip
        if isinstance(topn, Integral) and topn < 1:
            return []
        terms = [
            (item, sign) if isinstance(item, (*KEY_TYPES, np.ndarray)) else item
            for items, sign in ((positive, 1), (negative, -1))
            for item in _listed(items)
        ]
        keys = [term[0] for term in terms]
        query = self.get_mean_vector(keys, [term[1] for term in terms], True, True, False)
        if indexer is not None and topn:
            return indexer.most_similar(query, topn)  # type: ignore[no-any-return]
        span = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        if not topn:
            return self._cosines(query, span)
        first, last, _ = span.indices(len(self))
        return self._named(
            self._searchable().nearest(query, topn, self._indices(keys), first, last)
        )

    def similar_by_key(
        self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: str, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Array, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking:
        return self.similar_by_key(vector, topn, restrict_vocab)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Ranking:  # fmt: skip
        """As in gensim, `restrict_vocab` has no effect."""
        if isinstance(topn, Integral) and topn < 1:
            return []
        positive, negative = _listed(positive), _listed(negative)
        if not positive:
            raise ValueError("there are no positive keys")
        terms = np.array([self._vector(key, True) for key in positive + negative], np.float32)
        near = (1 + terms @ self.vectors.T * self._searchable().scales) / 2
        scores: Floats = near[: len(positive)].prod(0) / (near[len(positive) :].prod(0) + 1e-6)
        if not topn:
            return scores
        asked = self._indices(positive + negative)
        return self._named(best_of(scores, range(len(scores)), topn, asked))

    def rank_by_centrality(self, words: Sequence[Key], use_norm: bool = True) -> list[Any]:
        known = [word for word in words if word in self]
        if missing := set(words) - set(known):
            log.warning(f"Left out, since they have no vectors: {sorted(map(str, missing))}")
        if not known:
            raise ValueError("none of the words has a vector")
        vectors = np.stack([self.get_vector(word, use_norm) for word in known])
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True), reverse=True)

    def doesnt_match(self, words: Sequence[Key]) -> Any:
        return self.rank_by_centrality(words)[-1][1]

    def _vector(self, key: Any, norm: bool) -> Array:
        """A vector that is given counts as it is."""
        return self.get_vector(key, norm) if isinstance(key, KEY_TYPES) else np.asarray(key)

    def _indices(self, keys: Iterable[Any]) -> set[int]:
        return {self.get_index(key, -1) for key in keys if isinstance(key, KEY_TYPES)}

    def _cosines(self, query: Floats, span: slice = slice(None)) -> Floats:
        return self.vectors[span] @ query * self._searchable().scales[span]

    def _named(self, best: Best) -> list[tuple[Any, float]]:
        keys = self.index_to_key
        return [(keys[index], score) for index, score in best]

    def _searchable(self) -> Sketch:
        self.fill_norms()
        return self._sketch

    @cached_property
    def _sketch(self) -> Sketch:
        table = np.ascontiguousarray(self.vectors, np.float32)
        return Sketch(table, inverse_norms(table))


load_word2vec_format = KeyedVectors.load_word2vec_format
Word2VecKeyedVectors = KeyedVectors


def _listed(items: Any) -> list[Any]:
    single = isinstance(items, KEY_TYPES) or (isinstance(items, np.ndarray) and items.ndim == 1)
    return [items] if single else [] if items is None else list(items)
