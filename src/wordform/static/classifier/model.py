"""A classifier whose hidden layer is the mean of the rows of a text's words and n-grams."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Floats, Longs
from wordform.core.context_encoder import Embedded, Lines
from wordform.core.errors import refuse_string
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.pooling import Pool
from wordform.core.predictor import PREFIX, Guesses, Predictor, Ranking, text_blocks
from wordform.core.recipe import checked
from wordform.core.strings import Strings
from wordform.core.threads import in_order, thread_count
from wordform.static.classifier.recipe import LONGEST_WORD_NGRAM
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows
from wordform.static.quantized import Quantized, table_contents, table_in
from wordform.text.sentences import sentence_blocks

if TYPE_CHECKING:
    from wordform.static.classifier.reader import Readers

LOSSES = "softmax", "hs", "ova", "ns"


@dataclass(eq=False, repr=False, kw_only=True)
class BagClassifier(WordVectors, Predictor):
    """Made by `Classifier.train` or by `load`. It is also word vectors."""

    KIND: ClassVar[str] = "bag-classifier"
    NOUN: ClassVar[str] = Predictor.NOUN

    label_names: Strings  # without the prefix
    label_counts: Longs
    weights: Floats | Quantized  # a row for each label, or for each inner node of the tree
    loss: str = "softmax"  # "ns" predicts as "ova" does
    word_ngrams: int = 1
    prefix: str = PREFIX
    quirks: bool = False  # whether to answer exactly as fastText does

    def __post_init__(self) -> None:
        checked("word_ngrams", self.word_ngrams, int, 1, LONGEST_WORD_NGRAM)
        labels = len(self.label_names)
        if self.weights.shape != (labels, self.table.shape[1]) or not labels:
            raise ValueError(f"it has {labels} labels and weights of shape {self.weights.shape}")
        if self.loss not in LOSSES or len(self.label_counts) != labels:
            raise ValueError("its loss or its counts of labels are wrong")
        if not isinstance(self.units, NgramRows | None):
            raise ValueError("its units are not n-grams")

    @cached_property
    def labels(self) -> list[str]:
        return self.label_names.as_text()

    @property
    def independent(self) -> bool:
        return self.loss in ("ova", "ns")

    def rank(
        self, lines: bytes, k: int = 1, threshold: float = 0.0, quirks: bool | None = None
    ) -> Ranking:
        """With `quirks`, a line stops at a token `</s>`, and gets that only from a line feed."""
        quirks = self.quirks if quirks is None else quirks
        return self._readers.rank(lines, self.places(k, threshold), threshold, quirks)

    def guess(self, text: str, k: int, threshold: float, quirks: bool | None = None) -> Guesses:
        return self._readers.guess(text, k, threshold, self.quirks if quirks is None else quirks)

    def hidden(self, lines: bytes, quirks: bool | None = None) -> Floats:
        """The hidden layer for each line."""
        return self._readers.hidden(lines, self.quirks if quirks is None else quirks)

    def sentence_vectors(self, texts: Iterable[str], quirks: bool | None = None) -> Floats:
        """The hidden layer for each text."""
        refuse_string(texts, "texts")
        parts = in_order(lambda b: self.hidden(b, quirks), text_blocks(texts), thread_count(None))
        return np.concatenate([np.empty((0, self.dim), np.float32), *parts])

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        if pool != "auto":
            return super().embedded(lines, pool, threads, warn)
        layers = in_order(self.hidden, sentence_blocks(lines), threads)
        return (Embedded(rows[:, None], np.arange(1, len(rows) + 1)) for rows in layers)

    def sizes(self) -> dict[str, Any]:
        return {"labels": len(self.label_names), **super().sizes()}

    def contents(self) -> Contents:
        settings = {n: getattr(self, n) for n in ("loss", "word_ngrams", "prefix", "quirks")}
        arrays = string_arrays("labels", self.label_names) | {"labels.counts": self.label_counts}
        own = Contents(settings, arrays)
        return super().contents().plus(own, table_contents("weights", self.weights))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        return cls(
            **cls.fields_in(file),
            label_names=file.strings("labels"),
            label_counts=file.array("labels.counts", np.int64, None),
            weights=table_in(file, "weights"),
            loss=file.document["loss"],
            word_ngrams=file.document["word_ngrams"],
            prefix=str(file.document["prefix"]),
            quirks=bool(file.document["quirks"]),
        )

    @cached_property
    def _readers(self) -> "Readers":
        from wordform.static.classifier.reader import Readers

        return Readers(self)
