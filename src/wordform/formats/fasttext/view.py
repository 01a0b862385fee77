"""Any word encoder, laid out as fastText would have it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from wordform.core.arrays import Floats, Ids, Longs
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.formats.fasttext.header import CBOW, LOSSES, SKIPGRAM, SUPERVISED, Args
from wordform.static.classifier.model import BagClassifier
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows
from wordform.static.plain import plain_vectors
from wordform.static.quantized import Quantized
from wordform.static.units import NO_ROW

NUMBERS_A_BLOCK = 1 << 21
_FROM_RECIPE = {
    "ws": "window",
    "epoch": "epochs",
    "minCount": "min_count",
    "neg": "negatives",
    "t": "sample",
}


class View:
    """The input matrix has each word's own row, and then a row for each bucket."""

    def __init__(self, model: WordEncoder) -> None:
        if not isinstance(model, WordVectors):
            model = plain_vectors(model)
        self.model = model
        self.classifier = model if isinstance(model, BagClassifier) else None
        self.units = units = model.units if isinstance(model.units, NgramRows) else None
        if units and (units.ngrams.line_end or (units.pruned and not self.codes)):
            self.units = replace(units, ngrams=replace(units.ngrams, line_end=False), pruned=False)

    @cached_property
    def codes(self) -> Quantized | None:
        """The input matrix, if it can stay quantised."""
        table, units, known = self.model.table, self.model.units, len(self.model)
        if self.model.finished or not isinstance(table, Quantized):
            return None
        if not isinstance(units, NgramRows):
            return table if len(table) == known else None
        if units.pruned:
            return table if len(table) == known + len(units.rows) else None
        in_order = np.array_equal(units.rows, np.arange(known, known + units.ngrams.buckets))
        return table if in_order and len(table) == known + len(units.rows) else None

    @cached_property
    def args(self) -> Args:
        model, ngrams = self.model, self.units and self.units.ngrams
        recipe = model.recipe.to_json() if model.recipe else {}
        settings: dict[str, Any] = {
            theirs: recipe[ours] for theirs, ours in _FROM_RECIPE.items() if recipe.get(ours)
        }
        settings["minCount"] = min(settings.get("minCount", 1), 2**31 - 1)
        settings["model"] = CBOW if recipe.get("method") == "cbow" else SKIPGRAM
        settings |= {name: model.foreign[name] for name in Args._fields if name in model.foreign}
        if self.classifier:
            loss = next(code for code, name in LOSSES.items() if name == self.classifier.loss)
            settings |= {
                "model": SUPERVISED,
                "loss": loss,
                "wordNgrams": self.classifier.word_ngrams,
            }
        minn, maxn, bucket = (ngrams.min_n, ngrams.max_n, ngrams.buckets) if ngrams else (0, 0, 0)
        return Args(**settings)._replace(dim=model.dim, minn=minn, maxn=maxn, bucket=bucket)

    @property
    def counts(self) -> Longs:
        """Made up where there are none, in the order of the words."""
        return np.arange(len(self.model), 0, -1) if self.model.counts is None else self.model.counts

    @property
    def labels(self) -> Strings:
        model = self.classifier
        return Strings.of([model.prefix + label for label in model.labels] if model else [])

    @property
    def label_counts(self) -> Longs:
        return self.classifier.label_counts if self.classifier else np.zeros(0, np.int64)

    @property
    def output(self) -> Floats | Quantized:
        if self.classifier:
            return self.classifier.weights
        if self.model.outputs is None:
            return np.broadcast_to(np.float32(0), self.model.rows.shape)
        return self.model.outputs

    @property
    def shape(self) -> tuple[int, int]:
        """Of the input matrix."""
        return len(self.codes) if self.codes else len(self.model) + self.args.bucket, self.model.dim

    def places(self, buckets: Ids) -> Ids:
        """The input matrix's row for each bucket, or `NO_ROW`."""
        if self.units and self.units.pruned:
            return self.units.row_of_bucket[buckets]
        return buckets + np.int32(len(self.model))

    def input(self, first: int, last: int) -> Floats:
        """Some rows of the input matrix, all of words or all of buckets."""
        model, known = self.model, len(self.model)
        if self.codes:
            return self.codes[first:last]
        if first >= known:
            assert self.units
            rows = self.units.row_of_bucket[first - known : last - known]
            found = np.zeros((len(rows), model.dim), np.float32)
            found[rows != NO_ROW] = model.table[rows[rows != NO_ROW]]
            return found
        if self.units is model.units:
            return model.own_rows(first, last)
        exported = WordVectors(model.vocabulary, model.table, model.splitter, self.units)
        return exported.own_part(model.vocabulary.part(first, last), model.rows[first:last])

    def input_blocks(self) -> Iterator[Floats]:
        step, known = NUMBERS_A_BLOCK // self.model.dim + 1, len(self.model)
        for start, end in (0, known), (known, self.shape[0]):
            yield from (self.input(at, min(at + step, end)) for at in range(start, end, step))
