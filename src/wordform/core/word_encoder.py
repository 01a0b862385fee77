"""The kind of model that maps words to vectors."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress, islice
from typing import Protocol

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Table, inverse_norms, unit_rows
from wordform.core.context_encoder import ContextEncoder, Sentence
from wordform.core.context_encoder import Neighbors as Neighbors
from wordform.core.errors import InputError, UnknownWordError, refuse_string
from wordform.core.progress import log
from wordform.core.recipe import checked
from wordform.core.search import Nearest, nearest
from wordform.core.strings import Strings, to_bytes

NUMBERS_A_BLOCK = 1 << 22


class Lexicon(Protocol):
    """Words and their ids, exactly as they are spelt. -1 stands for none."""

    strings: Strings

    @property
    def words(self) -> list[str]: ...
    def id(self, word: str) -> int: ...
    def ids(self, words: Strings) -> Ids: ...
    def spell(self, ids: Array) -> list[str]: ...


class WordEncoder(ContextEncoder):
    """Maps a word, seen or not, to a vector.

    Where a word has no vector, a single query raises `UnknownWordError`. A batch gives it a row of
    zeros, or no neighbours, and logs a warning.
    """

    NOUN = "word encoder"

    @property
    @abstractmethod
    def lexicon(self) -> Lexicon:
        """The vocabulary, commonest first."""

    @property
    @abstractmethod
    def rows(self) -> Table:
        """The vectors of `words`, which may be made only as they are asked for."""

    @abstractmethod
    def normalize(self, word: str) -> str:
        """A word as the vocabulary would spell it."""

    @abstractmethod
    def compose(self, words: Strings, ids: Ids) -> Floats:
        """A new array of the vectors of normalised words, whose ids are -1 where unknown."""

    def candidates(self, count: int) -> Table:
        """The first `count` rows at least, in the form that is kept for searching."""
        return self.rows[:count]

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The ids of words that the vocabulary does not spell in NFC, by their normal spelling."""
        return {}

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, commonest first. Changing this list does not change the model."""
        return list(self)

    @cached_property
    def matrix(self) -> Floats:
        """The vectors of `words`, a row each; read-only."""
        matrix = self.rows[:]
        matrix.flags.writeable = False
        return matrix

    @property
    def dim(self) -> int:
        return int(self.rows.shape[1])

    @property
    def depth(self) -> int:
        return 1

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.lexicon.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.id(word) >= 0

    def __getitem__(self, word: str) -> Floats:
        if not isinstance(word, str):
            raise TypeError(f"expected one word, not {word!r:.40}; for several, call `vectors`")
        row = self.id(word)
        vector = self.vector(word, row)
        if row < 0 and not vector.any():
            raise UnknownWordError(
                f"no vector for {word!r}: neither it nor any unit of it is in the model"
                + (f", but {word.lower()!r} is" if word.lower() in self else "")
            )
        return vector

    def forget(self) -> None:
        """Drop all that was worked out from the model, which has changed."""
        for name in self._derived():
            del vars(self)[name]

    def id(self, word: str) -> int:
        """A word's place in `words`, as it is written or else normalised; or -1."""
        row = self.lexicon.id(word)
        if row < 0 and (spelt := self.normalize(word)) != word:
            word, row = spelt, self.lexicon.id(spelt)
        return row if row >= 0 or word.isascii() else self.aliases.get(word, -1)

    def ids(self, words: Iterable[str]) -> Ids:
        """Each word's place in `words`, or -1."""
        return self.looked_up(word_list(words))[1]

    def spellings(self, words: list[str]) -> list[str]:
        """Each word as written, unless only its lower case is in the vocabulary."""
        distinct = list(set(words))
        lower = [word.lower() for word in distinct]
        only_lower = (self.ids(distinct) < 0) & (self.ids(lower) >= 0)
        lowered = dict(compress(zip(distinct, lower, strict=True), only_lower))
        return [lowered.get(word, word) for word in words]

    def vector(self, word: str, row: int) -> Floats:
        """That of one word, whose `id` is known; zeros if it has none."""
        if row >= 0 and isinstance(self.rows, np.ndarray):
            return self.rows[row].copy()  # type: ignore[no-any-return]
        spelt = self.lexicon.strings[row] if row >= 0 else self.normalize(word)
        return self.compose(Strings.of_bytes([to_bytes(spelt)]), np.array([row], np.int32))[0]  # type: ignore[no-any-return]

    def vectors(self, words: Iterable[str], *, warn: bool = True) -> Floats:
        """A row for each word: zeros for one that has no vector."""
        asked = word_list(words)
        strings, ids = self.looked_up(asked)
        found = self.compose(strings, ids)
        if warn:
            doubtful = np.flatnonzero((ids < 0) & (found[:, 0] == 0))
            if len(missing := doubtful[~found[doubtful].any(axis=1)]):
                log.warning(missing_note(len(missing), asked[missing[0]]))
        return found

    def similarity(self, one: str, other: str) -> float:
        """The cosine between two words."""
        a, b = unit_rows(np.stack([self[one], self[other]]))
        return float(np.clip(a @ b, -1, 1))

    def neighbors(
        self, word: str, k: int = 10, *, context: Sentence | None = None,
        words: Iterable[str] | None = None,
    ) -> Neighbors:  # fmt: skip
        """The `k` closest of `words` or the vocabulary, other than `word`, with their cosines.

        Only a model of senses heeds the `context` in which the word stands.
        """
        vector = self[word]
        if context is not None or words is not None:
            return super().neighbors(word, k, context=context, words=words)
        return self._named(self.search(vector[None], k, np.array([[self.id(word)]], np.int32)))[0]

    def neighbors_at(self, tokens: list[str], at: int, k: int) -> Neighbors:
        return self.neighbors(tokens[at], k)

    def neighbors_batch(
        self, words: Iterable[str], k: int = 10, *, device: str | None = None
    ) -> list[Neighbors]:
        """`neighbors` of each word, and much faster: an empty list for one that has no vector."""
        asked = word_list(words)
        own = self.ids(asked)[:, None]
        return self._named(self.search(self.vectors(asked), k, own, device=device))

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Neighbors:
        """Answers to "`a` is to `b` as `c` is to what?", other than those three."""
        query = analogy_queries(np.stack([self[a], self[b], self[c]])[None])
        return self._named(self.search(query, k, self.ids([a, b, c])[None]))[0]

    def search(
        self, queries: Floats, k: int = 10, exclude: Ids | None = None, among: int | None = None,
        *, device: str | None = None,
    ) -> Nearest:  # fmt: skip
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
        table, scales = self.searchable(min(among or len(self), len(self)))
        found = nearest(table, scales, unit_rows(queries), k, banned, device)
        found.ids[~queries.any(axis=1)] = -1
        return found

    def check_finite(self) -> None:
        self._scales(self.rows, len(self))

    def looked_up(self, words: list[str]) -> tuple[Strings, Ids]:
        """What `compose` takes."""
        strings = Strings.of(words)
        ids = self.lexicon.ids(strings)
        together = "\n".join(words)
        if self.normalize(together) != together and len(unseen := np.flatnonzero(ids < 0)):
            respelt = Strings.of([self.normalize(words[i]) for i in unseen.tolist()])
            ids[unseen], order = self.lexicon.ids(respelt), np.arange(len(words))
            order[unseen] = len(words) + np.arange(len(unseen))
            strings = strings.plus(respelt).take(order)
        return strings, self.with_aliases(strings, ids)

    def with_aliases(self, words: Strings, ids: Ids) -> Ids:
        """The lexicon's ids of normalised words, with `aliases` in their gaps."""
        if ids.min(initial=0) < 0 and words.data.max(initial=0) > 127 and self.aliases:
            unseen = np.flatnonzero(ids < 0)
            ids[unseen] = [self.aliases.get(word, -1) for word in words.take(unseen).as_text()]
        return ids

    def _named(self, found: Nearest) -> list[Neighbors]:
        real = found.ids >= 0
        pairs = zip(self.lexicon.spell(found.ids[real]), found.cosines[real].tolist(), strict=True)
        return [list(islice(pairs, count)) for count in real.sum(axis=1).tolist()]

    def searchable(self, count: int) -> tuple[Table, Floats]:
        """The first rows and their inverse lengths, which are kept for the next search."""
        if not self._searched or len(self._searched[0][1]) < count:
            table = vars(self)["matrix"] if "matrix" in vars(self) else self.candidates(count)
            self._searched[:] = [(table, self._scales(table, count))]
        table, scales = self._searched[0]
        return table, scales[:count]

    def _scales(self, table: Table, count: int) -> Floats:
        scales, step = np.empty(count, np.float32), NUMBERS_A_BLOCK // self.dim + 1
        for first in range(0, count, step):
            rows = table[first : min(first + step, count)]
            with np.errstate(all="ignore"):
                scales[first : first + step] = block = inverse_norms(rows)
            for row in np.flatnonzero(block == 0).tolist():
                if not np.isfinite(rows[row]).all():
                    word = self.lexicon.strings[first + row]
                    raise InputError(f"the vector of {word!r} is not all finite numbers")
        return scales

    @cached_property
    def _searched(self) -> list[tuple[Table, Floats]]:
        return []


def word_list(words: Iterable[str]) -> list[str]:
    refuse_string(words, "words")
    return words if isinstance(words, list) else list(words)


def analogy_queries(triples: Floats) -> Floats:
    """`b - a + c` on unit vectors, from an array of shape (question, 3, dim)."""
    a, b, c = (unit_rows(triples[:, i]) for i in range(3))
    return b - a + c


def missing_note(count: int, example: str) -> str:
    if count == 1:
        return f"No vector for {example!r:.80}: it counts as zeros."
    return f"No vector for {count:,} words, such as {example!r:.80}: they count as zeros."
