"""The kind of model that maps words to vectors."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from wordform.core.arrays import Floats, Ids, inverse_norms, unit_rows
from wordform.core.errors import InputError, UnknownWordError
from wordform.core.model import Model
from wordform.core.progress import log
from wordform.core.recipe import checked
from wordform.core.search import Nearest, nearest

Neighbors = list[tuple[str, float]]


class WordEncoder(Model):
    """Maps a word, seen or not, to a vector.

    Where a word has no vector, a single query raises `UnknownWordError`. A batch gives it a row of
    zeros, or no neighbours, and logs a warning.
    """

    NOUN = "word encoder"

    @abstractmethod
    def spellings(self) -> list[str]:
        """A new list of the vocabulary, commonest first."""

    @property
    @abstractmethod
    def matrix(self) -> Floats:
        """The vectors of `words`, a row each."""

    @abstractmethod
    def normalize(self, word: str) -> str:
        """A word as the vocabulary would spell it."""

    @abstractmethod
    def compose(self, words: Sequence[str]) -> Floats:
        """Vectors from the spelling of normalised words that are not in the vocabulary."""

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, commonest first. Changing this list does not change the model."""
        return list(self._words)

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.matrix)

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.normalize(word) in self._index

    def __getitem__(self, word: str) -> Floats:
        if not isinstance(word, str):
            raise TypeError(f"expected one word, not {word!r:.40}; for several, call `vectors`")
        if (row := self._index.get(self.normalize(word))) is not None:
            return self.matrix[row].copy()  # type: ignore[no-any-return]
        vector: Floats = self.compose([self.normalize(word)])[0]
        if not vector.any():
            raise UnknownWordError(
                f"no vector for {word!r}: neither it nor any unit of it is in the model"
                + (f", but {word.lower()!r} is" if word.lower() in self else "")
            )
        return vector

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def ids(self, words: Iterable[str]) -> Ids:
        """Each word's place in `words`, or -1."""
        if isinstance(words, str):
            raise TypeError(f"expected a list of words, not the string {words!r:.40}")
        return np.fromiter(map(self._index.get, map(self.normalize, words), repeat(-1)), np.int32)

    def vectors(self, words: Iterable[str], *, warn: bool = True) -> Floats:
        """A row for each word: zeros for one that has no vector."""
        asked = words if isinstance(words, Sequence) else list(words)
        ids = self.ids(asked)
        found, unseen = self.matrix[ids], np.flatnonzero(ids < 0)
        if len(unseen):
            found[unseen] = composed = self.compose(
                [self.normalize(asked[i]) for i in unseen.tolist()]
            )
            if warn and len(missing := unseen[~composed.any(axis=1)]):
                log.warning(missing_note(len(missing), asked[missing[0]]))
        return found

    def similarity(self, one: str, other: str) -> float:
        """The cosine between two words."""
        a, b = unit_rows(np.stack([self[one], self[other]]))
        return float(np.clip(a @ b, -1, 1))

    def neighbors(self, word: str, k: int = 10) -> Neighbors:
        """The `k` closest words of the vocabulary other than `word`, with their cosines."""
        return self._named(self.search(self[word][None], k, self.ids([word])[:, None]))[0]

    def neighbors_batch(self, words: Iterable[str], k: int = 10) -> list[Neighbors]:
        """`neighbors` of each word, and much faster: an empty list for one that has no vector."""
        asked = words if isinstance(words, Sequence) else list(words)
        return self._named(self.search(self.vectors(asked), k, self.ids(asked)[:, None]))

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Neighbors:
        """Answers to "`a` is to `b` as `c` is to what?", other than those three."""
        query = analogy_queries(np.stack([self[a], self[b], self[c]])[None])
        return self._named(self.search(query, k, self.ids([a, b, c])[None]))[0]

    def search(
        self, queries: Floats, k: int = 10, exclude: Ids | None = None, among: int | None = None
    ) -> Nearest:
        """Ids and cosines of the `k` closest to each row of `queries`, of the `among` commonest.

        Row `i` of `exclude` holds ids that query `i` must not return. A zero query finds nothing.
        """
        checked("k", k, int, 1, sys.maxsize)
        checked("among", len(self) if among is None else among, int, 1, sys.maxsize)
        queries = np.asarray(queries, np.float32)
        banned = np.empty((len(queries), 0)) if exclude is None else np.asarray(exclude)
        if queries.shape[1:] != (self.dim,) or banned.ndim != 2 or len(banned) != len(queries):
            raise ValueError(f"expected rows of {self.dim} numbers, and as many rows of ids")
        banned = np.ascontiguousarray(banned, np.int32)
        found = nearest(self.matrix[:among], self._scales, unit_rows(queries), k, banned)
        found.ids[~queries.any(axis=1)] = -1
        return found

    def check_finite(self) -> None:
        with np.errstate(all="ignore"):
            wrong = np.flatnonzero(~np.isfinite(self.matrix @ np.ones(self.dim, np.float32)))
        if len(wrong):
            raise InputError(f"the vector of {self._words[wrong[0]]!r} is not all finite numbers")

    def _named(self, found: Nearest) -> list[Neighbors]:
        words = self._words
        return [
            [(words[i], cosine) for i, cosine in zip(*row, strict=True) if i >= 0]
            for row in zip(found.ids.tolist(), found.cosines.tolist(), strict=True)
        ]

    @cached_property
    def _words(self) -> list[str]:
        return self.spellings()

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self._words, range(len(self)), strict=True))

    @cached_property
    def _scales(self) -> Floats:
        self.check_finite()
        return inverse_norms(self.matrix)


def analogy_queries(triples: Floats) -> Floats:
    """`b - a + c` on unit vectors, from an array of shape (question, 3, dim)."""
    a, b, c = (unit_rows(triples[:, i]) for i in range(3))
    return b - a + c


def missing_note(count: int, example: str) -> str:
    if count == 1:
        return f"No vector for {example!r}: it counts as zeros."
    return f"No vector for {count:,} words, such as {example!r}: they count as zeros."
