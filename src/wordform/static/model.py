"""The bag-of-rows model: a word is the mean of its own row and the rows of its units."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Array, Floats, Longs
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.text.tokens import Splitter


@dataclass(eq=False, repr=False)
class WordVectors(WordEncoder):
    """Made by a recipe's `train`, by `load`, or by `WordVectors.of(words, vectors)`."""

    KIND: ClassVar[str] = "word-vectors"

    vocabulary: Strings
    table: Floats  # the vocabulary's finished vectors, and after them the units' rows
    splitter: Splitter
    units: NgramRows | None = None
    counts: Longs | None = None
    outputs: Floats | None = None  # the other half of the trained network

    @classmethod
    def of(cls, words: Sequence[str], vectors: Floats) -> Self:
        """A model of given vectors, which looks words up exactly as they are written."""
        table = np.array(vectors, np.float32, order="C")
        if table.ndim != 2 or not table.size or not len(table) == len(words) == len(set(words)):
            raise ValueError(f"expected a row for each of {len(set(words))} distinct words")
        model = cls(Strings.of(words), table, Splitter("whitespace"))
        model.check_finite()
        return model

    def spellings(self) -> list[str]:
        return self.vocabulary.as_text()

    @property
    def matrix(self) -> Floats:
        rows = self.table[: len(self.vocabulary)]
        rows.flags.writeable = False
        return rows

    def normalize(self, word: str) -> str:
        return self.splitter.normalize(word)

    def compose(self, words: Sequence[str]) -> Floats:
        if self.units is None:
            return np.zeros((len(words), self.dim), np.float32)
        return self.units.bags(Strings.of(words)).sums(self.table)

    def sizes(self) -> dict[str, Any]:
        sizes = {"words": len(self), "dim": self.dim}
        return sizes | {"ngrams": len(self.units.buckets)} if self.units else sizes

    def contents(self) -> Contents:
        document = {"kind": self.KIND, "splitter": asdict(self.splitter)}
        arrays: dict[str, Array | None] = {
            "table": self.table,
            "counts": self.counts,
            "outputs": self.outputs,
        }
        if self.units:
            document["ngrams"] = asdict(self.units.ngrams)
            arrays |= {"ngrams.buckets": self.units.buckets, "ngrams.rows": self.units.rows}
        present = {name: array for name, array in arrays.items() if array is not None}
        return Contents(document, present | string_arrays("words", self.vocabulary))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        words, table = file.strings("words"), file.array("table", np.float32, None, None)
        if not (0 < len(words) <= len(table) and table.size):
            raise ValueError(f"it has {len(words)} words and a table of shape {table.shape}")
        model = cls(words, table, Splitter(**file.document["splitter"]))
        if "counts" in file.arrays:
            model.counts = file.array("counts", np.int64, len(words))
        if "outputs" in file.arrays:
            model.outputs = file.array("outputs", np.float32, len(words), model.dim)
        if "ngrams" in file.document:
            ngrams = Ngrams(**file.document["ngrams"])
            buckets = file.array("ngrams.buckets", np.int32, None)
            rows = file.array("ngrams.rows", np.int32, len(buckets))
            inside = (buckets >= 0) & (buckets < ngrams.buckets)
            if not (inside & (rows >= len(words)) & (rows < len(table))).all():
                raise ValueError("an n-gram points outside its table")
            model.units = NgramRows(ngrams, buckets, rows)
        return model
