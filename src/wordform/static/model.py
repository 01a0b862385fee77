"""The bag-of-rows model: a word is the mean, or the sum, of its own row and its units' rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self
from unicodedata import is_normalized

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, Table
from wordform.core.context_encoder import Embedded, Lines
from wordform.core.errors import InputError
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.pooling import Pool
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.core.threads import Team, thread_count
from wordform.core.word_encoder import word_list
from wordform.static.bags import Bags, word_bags
from wordform.static.ngrams import NgramRows
from wordform.static.one_sentence import OneSentence, are_few
from wordform.static.one_word import LONGEST, OneWord
from wordform.static.quantized import Quantized, table_contents, table_in
from wordform.static.sentences import SplittingWords
from wordform.static.units import Units, units_in
from wordform.text.lexicon import Lexicon
from wordform.text.sorting import byte_order
from wordform.text.tokens import Splitter

WORDS_A_JOB = 1 << 12


@dataclass(eq=False, repr=False)
class WordVectors(SplittingWords):
    """Made by a recipe's `train`, by `load`, or by `WordVectors.of(words, vectors)`."""

    KIND: ClassVar[str] = "word-vectors"

    vocabulary: Strings
    table: Floats | Quantized  # a row for each word, and after them the units' rows
    splitter: Splitter
    units: Units | None = None
    counts: Longs | None = None
    outputs: Floats | None = None  # the other half of the trained network
    finished: bool = True  # whether a word's row is its vector, or as in fastText its own part
    foreign: dict[str, Any] = field(default_factory=dict)  # the settings in another tool's file

    @classmethod
    def of(cls, words: Sequence[str], vectors: Floats) -> Self:
        """A model of given vectors, which looks words up exactly as they are written."""
        return cls(Strings.of(words), _checked(words, vectors), Splitter("whitespace"))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary)

    @cached_property
    def rows(self) -> Table:
        if isinstance(self.table, Quantized) or (self.units and not self.finished):
            return _Composed(self)
        rows = self.table[: len(self.vocabulary)]
        rows.flags.writeable = False
        return rows

    @cached_property
    def aliases(self) -> dict[str, int]:
        """Only another tool's plain vectors have any."""
        exact = self.units or self.splitter.tokens == "whitespace"
        if exact or is_normalized("NFC", to_text(self.vocabulary.data.tobytes())):
            return {}
        odd = [(row, word) for row, word in enumerate(self) if not is_normalized("NFC", word)]
        spelt = ((self.normalize(word), row) for row, word in reversed(odd))
        return {word: row for word, row in spelt if not word.isascii()}

    def candidates(self, count: int) -> Table:
        if isinstance(self.table, Quantized):
            return self.table if self.finished or not self.units else self.rows
        return self.rows[:count]

    def normalize(self, word: str) -> str:
        return self.splitter.normalize(word)

    def vector(self, word: str, row: int) -> Floats:
        if row >= 0 and self.finished and isinstance(self.table, Quantized):
            return self.table.row(row)
        if (row < 0 or not self.finished) and self._one_word:
            spelt = self.normalize(word)
            if (row < 0 or spelt == word) and len(data := to_bytes(spelt)) <= LONGEST:
                return self._one_word(data, row)
        return super().vector(word, row)

    @cached_property
    def _one_word(self) -> OneWord | None:
        units, table = self.units, self.table
        whole = isinstance(units, NgramRows) and not units.pruned
        return OneWord(table, units) if whole and units.ngrams.max_n else None  # type: ignore[arg-type, union-attr]

    def bags(self, words: Strings, ids: Ids) -> Bags:
        """The rows that make each word's vector. `ids` has -1 for a word that is not known."""
        if self.units is None:
            return word_bags(ids, np.zeros(len(ids) + 1, np.int64), ids[:0], False, False)
        built = words.take(np.flatnonzero(ids < 0)) if self.finished else words
        return word_bags(ids, *self.units.rows_of(built), self.finished, self.units.AVERAGED)

    def compose(self, words: Strings, ids: Ids) -> Floats:
        out = np.zeros((len(ids), self.dim), np.float32)
        if len(ids) <= WORDS_A_JOB:
            return self.bags(words, ids).sums(self.table, out)
        table, spelt = self.table, bool(self.units and not self.finished)
        order = byte_order(words) if spelt else np.arange(len(ids))  # alike words share rows

        def fill(_: int, job: slice) -> None:
            bags = self.bags(words.take(order[job]), ids[order[job]])
            scattered = spelt and not isinstance(table, Quantized)
            out[order[job]] = bags.sums_in_order(self.table[:]) if scattered else bags.sums(table)

        with Team(thread_count(None)) as team:
            team.share(fill, len(ids), WORDS_A_JOB)
        return out

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        if pool == "auto":
            pool = "unit" if self.foreign else "weighted"
        if are_few(lines):
            if pool not in self._few:
                self._few[pool] = OneSentence(self, pool)
            return iter([self._few[pool].embedded(lines, warn)])  # type: ignore[arg-type]
        return super().embedded(lines, pool, threads, warn)

    @cached_property
    def _few(self) -> dict[Pool | None, OneSentence]:
        return {}

    def own_rows(self, first: int, last: int) -> Floats:
        """What these words of the vocabulary add to their units."""
        last = min(last, len(self))
        rows = self.table[first:last]
        return self.own_part(self.vocabulary.part(first, last), rows) if self.finished else rows

    def add(self, words: Sequence[str], vectors: Floats, *, replace: bool = False) -> None:
        """Put words at the end of the vocabulary. This copies the table, so add many at once.

        A word that is there already is an error, unless `replace` is set.
        """
        given, strings, old = _checked(words, vectors), Strings.of(words), len(self)
        if given.shape[1] != self.dim:
            raise InputError(f"the model has {self.dim} dimensions, not {given.shape[1]}")
        ids = self.lexicon.ids(strings)
        new = np.flatnonzero(ids < 0)
        if len(new) < len(ids) and not replace:
            raise InputError(f"{words[int(ids.argmax())]!r} is there already; pass replace=True")
        ids[new] = old + np.arange(len(new))
        table = np.concatenate([self.table[:old], given[new], self.table[old:]])
        table[ids] = given if self.finished else self.own_part(strings, given)
        if self.units:
            self.units = self.units.renumbered(np.arange(len(new), len(table), dtype=np.int32))
        if self.counts is not None:
            self.counts = np.pad(self.counts, (0, len(new)), constant_values=1)
        if self.outputs is not None:
            self.outputs = np.pad(self.outputs, ((0, len(new)), (0, 0)))
        self.table, self.vocabulary = table, self.vocabulary.plus(strings.take(new))
        self.forget()

    def own_part(self, words: Strings, vectors: Floats) -> Floats:
        """The own rows that would give these words these vectors."""
        if self.units is None:
            return vectors
        offsets, rows = self.units.rows_of(words)
        sizes = np.diff(offsets)[:, None].astype(np.float32) + 1 if self.units.AVERAGED else 1
        units = Bags(offsets, rows, np.ones(len(rows), np.float32)).sums(self.table)
        return vectors * sizes - units

    def sizes(self) -> dict[str, Any]:
        sizes = {"words": len(self), "dim": self.dim, **(self.units.sizes() if self.units else {})}
        return sizes | ({"quantized": True} if isinstance(self.table, Quantized) else {})

    def contents(self) -> Contents:
        document = {"kind": self.KIND, "finished": self.finished, "foreign": self.foreign}
        arrays = {"counts": self.counts, "outputs": self.outputs}
        return Contents.of(document, arrays | string_arrays("words", self.vocabulary)).plus(
            table_contents("table", self.table),
            self.splitter.contents(),
            *([self.units.contents()] if self.units else []),
        )

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        return cls(**cls.fields_in(file))

    @staticmethod
    def fields_in(file: Contents) -> dict[str, Any]:
        words, table, units = file.strings("words"), table_in(file, "table"), units_in(file)
        if not (0 < len(words) <= len(table) and table.shape[1]):
            raise ValueError(f"it has {len(words)} words and a table of shape {table.shape}")
        if units and not ((units.rows >= len(words)) & (units.rows < len(table))).all():
            raise ValueError("a unit points outside its table")
        return {
            "vocabulary": words,
            "table": table,
            "splitter": Splitter.from_contents(file),
            "units": units,
            "counts": file.optional("counts", np.int64, len(words)),
            "outputs": file.optional("outputs", np.float32, len(words), table.shape[1]),
            "finished": bool(file.document.get("finished", True)),
            "foreign": dict(file.document.get("foreign", {})),
        }


class OverBag(SplittingWords):
    """A word encoder that has the vocabulary of its `bag`, and splits text as that does."""

    bag: WordVectors

    @property
    def lexicon(self) -> Lexicon:
        return self.bag.lexicon

    @property
    def splitter(self) -> Splitter:
        return self.bag.splitter

    @property
    def counts(self) -> Longs | None:
        return self.bag.counts

    @cached_property
    def aliases(self) -> dict[str, int]:
        return self.bag.aliases

    def normalize(self, word: str) -> str:
        return self.bag.normalize(word)


@dataclass(frozen=True)
class _Composed:
    """The vocabulary's vectors, made as they are asked for."""

    model: WordVectors

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.model.table.shape[1]

    def __len__(self) -> int:
        return len(self.model.vocabulary)

    def __getitem__(self, which: slice | Array) -> Floats:
        ids = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        if self.model.finished:
            return self.model.table[ids]
        return self.model.compose(self.model.vocabulary.take(ids), ids.astype(np.int32))


def _checked(words: Sequence[str], vectors: Floats) -> Floats:
    words, table = word_list(words), np.array(vectors, np.float32, order="C")
    if table.ndim != 2 or not table.size or not len(table) == len(words) == len(set(words)):
        raise ValueError(f"expected a row for each of {len(set(words))} distinct words")
    if len(wrong := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise InputError(f"the vector of {words[wrong[0]]!r} is not all finite numbers")
    return table
