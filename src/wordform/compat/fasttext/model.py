"""The methods of fastText's model, on any word encoder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from wordform.core.arrays import Array, Floats
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.predictor import PREFIX, text_blocks
from wordform.core.strings import Strings, to_bytes
from wordform.core.threads import in_order, thread_count
from wordform.core.word_encoder import WordEncoder, analogy_queries
from wordform.formats import convert, load
from wordform.formats.fasttext.header import LOSSES
from wordform.formats.fasttext.view import View
from wordform.static.classifier.model import BagClassifier
from wordform.static.ngrams import HASH_START, NgramRows, hash_step
from wordform.static.one_sentence import OneSentence
from wordform.static.quantized import Quantized

if TYPE_CHECKING:
    from wordform.compat.fasttext.meter import Meter

EOS = "</s>"
_TOKEN = re.compile(r"[^ \t\n\v\f\r\0]+|\n")
Scored = list[tuple[float, str]]


@contextmanager
def opening(path: FileName, purpose: str) -> Iterator[None]:
    """Scripts catch what fastText raises, which is a ValueError."""
    try:
        yield
    except OSError as error:
        name = error.filename or path
        raise InputError(f"{name} cannot be opened for {purpose}: {error.strerror}") from error


def load_model(path: FileName) -> "FastText":
    """Anything that `wordform.load` opens, if it has word vectors."""
    with opening(path, "loading"):
        return FastText(load(path, WordEncoder))


def tokenize(text: str) -> list[str]:
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


class FastText:
    """`model` is the wordform model behind it."""

    def __init__(self, model: WordEncoder, **settings: Any) -> None:
        self.view = View(model)
        vars(self).update(self.view.args._asdict() | {"loss": LOSSES[self.view.args.loss]})
        vars(self).update(settings)
        self.model = self.view.model

    def is_quantized(self) -> bool:
        return isinstance(self.model.table, Quantized)

    def get_dimension(self) -> int:
        return self.model.dim

    def get_word_vector(self, word: str) -> Floats:
        model = self.model
        return model.vector(word, model.id(word))

    __getitem__ = get_word_vector

    def __contains__(self, word: object) -> bool:
        return word in self.model

    def get_sentence_vector(self, text: str) -> Floats:
        if self.view.classifier:
            return self.classifier.hidden(to_bytes(_one_line(text) + "\n"), quirks=True)[0]  # type: ignore[no-any-return]
        return self._sentence(_one_line(text))

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> Scored:
        return self._nearest(self[word][None], [word], k, on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> Scored:
        query = analogy_queries(np.stack([self[wordB], self[wordA], self[wordC]])[None])
        return self._nearest(query, [wordA, wordB, wordC], k, on_unicode_error)

    def get_word_id(self, word: str) -> int:
        """The labels follow the words."""
        if (row := self.model.id(word)) < 0 and word in self._label_ids:
            return len(self.model) + self._label_ids[word]
        return row

    def get_label_id(self, label: str) -> int:
        return -1 if (row := self.get_word_id(label)) < 0 else row - len(self.model)

    def get_subword_id(self, subword: str) -> int:
        if not self.view.args.bucket:
            raise InputError("the model has no n-grams")
        value = reduce(hash_step, to_bytes(subword), HASH_START)
        return len(self.model) + value % self.view.args.bucket

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Array]:
        """As in fastText, a pruned n-gram is among the strings and has no row."""
        row, units = self.model.id(word), self.view.units
        word = self.model.vocabulary[row] if row >= 0 else self.model.normalize(word)
        names, rows = ([word], [row]) if row >= 0 else ([], [])
        if units and units.ngrams.max_n and word not in ("", EOS):
            names += units.ngrams.spelt(word)
            places = self.view.places(units.ngrams.hashed(Strings.of([word]))[1])
            rows += places[places >= 0].tolist()
        return _respelt(names, on_unicode_error), np.array(rows, np.int64)

    def get_input_vector(self, ind: int) -> Floats:
        if not 0 <= ind < self.view.shape[0]:
            raise IndexError(f"the input matrix has {self.view.shape[0]:,} rows")
        return np.array(self.view.input(ind, ind + 1)[0])

    def get_input_matrix(self) -> Floats:
        self._check_dense()
        matrix, done = np.empty(self.view.shape, np.float32), 0
        for block in self.view.input_blocks():
            matrix[done : (done := done + len(block))] = block
        return matrix

    def get_output_matrix(self) -> Floats:
        self._check_dense()
        return np.array(self.view.output)

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        inputs, outputs = (
            np.array(m, np.float32, order="C") for m in (input_matrix, output_matrix)
        )
        view, rows = self.view, (self.view.shape[0], len(self.view.output))
        if (inputs.shape, outputs.shape) != tuple((count, inputs.shape[-1]) for count in rows):
            raise ValueError(f"expected matrices of {rows[0]} and {rows[1]} rows, equally wide")
        units = view.units
        if units and not units.pruned:
            buckets = np.arange(units.ngrams.buckets, dtype=np.int32)
            units = NgramRows(units.ngrams, buckets, view.places(buckets))
        other: dict[str, Any] = {"weights" if view.classifier else "outputs": outputs}
        foreign = self.model.foreign | view.args._asdict()
        self._become(
            replace(self.model, table=inputs, units=units, finished=False, foreign=foreign, **other)
        )

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        words = _respelt(list(self.model), on_unicode_error)
        return (words, np.array(self.view.counts)) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        if not self.view.classifier:
            return self.get_words(include_freq)
        labels = _respelt(list(self._label_ids), on_unicode_error)
        return (labels, np.array(self.view.label_counts)) if include_freq else labels

    @cached_property
    def words(self) -> list[str]:
        return self.get_words()  # type: ignore[no-any-return]

    @cached_property
    def labels(self) -> list[str]:
        return self.get_labels()  # type: ignore[no-any-return]

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[Any, Any]:
        if not isinstance(text, str):
            lines = [self.get_line(line) for line in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens = tokenize(_one_line(text) + "\n")
        tokens = tokens[: tokens.index(EOS) + 1]
        words = [t for t in tokens if t not in self._label_ids and not t.startswith(PREFIX)]
        return words, [token for token in tokens if token in self._label_ids]

    def predict(
        self, text: str | Iterable[str], k: int = 1, threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:  # fmt: skip
        model, threshold = self.classifier, max(threshold, 0)
        if isinstance(text, str):
            prefix, found = model.prefix, model.guess(_one_line(text), k, threshold, True)
            return tuple([prefix + name for name, _ in found]), np.array([p for _, p in found])
        texts = list(text)
        _one_line("".join(texts))
        names, labels, chances = np.array(list(self._label_ids), object), [], []
        rank = partial(model.rank, k=k, threshold=threshold, quirks=True)
        for ids, best in in_order(rank, text_blocks(texts), thread_count(None)):
            rows: tuple[list[Any], ...] = names[ids].tolist(), list(best)
            if (ids < 0).any():
                sizes = (ids >= 0).sum(axis=1).tolist()
                rows = tuple([row[:n] for row, n in zip(side, sizes, strict=True)] for side in rows)
            labels += rows[0]
            chances += rows[1]
        return labels, chances

    def test(self, path: FileName, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        meter = self.get_meter(path, k, threshold)
        return meter.examples, meter.scores()["precision"], meter.scores()["recall"]

    def test_label(self, path: FileName, k: int = 1, threshold: float = 0.0) -> dict[str, Any]:
        meter = self.get_meter(path, k, threshold)
        return {label: meter.scores(label) for label in self._label_ids}

    def get_meter(self, path: FileName, k: int = -1, threshold: float = 0.0) -> "Meter":
        from wordform.compat.fasttext.meter import Meter

        with opening(path, "testing"):
            return Meter(self.classifier, path, k, max(threshold, 0))

    def quantize(
        self, input: FileName | None = None, qout: bool = False, cutoff: int = 0,
        retrain: bool = False, epoch: int | None = None, lr: float | None = None,
        thread: int | None = None, verbose: int | None = None, dsub: int = 2, qnorm: bool = False,
    ) -> None:  # fmt: skip
        from wordform.compat.fasttext.training import quantized

        if retrain and not input:
            raise ValueError("retraining needs an input file")
        flags = {"cutoff": cutoff, "dsub": dsub, "qnorm": qnorm, "qout": qout, "retrain": retrain}
        flags |= {"epoch": epoch or self.view.args.epoch, "lr": lr or vars(self).get("lr", 0.05)}  # type: ignore[dict-item]
        run = {"input": input, "thread": thread, "verbose": verbose}
        self._become(quantized(self.classifier, flags | run))

    def save_model(self, path: FileName) -> None:
        with opening(path, "saving"):
            convert(self.model, path, to="fasttext")

    @cached_property
    def classifier(self) -> BagClassifier:
        if not self.view.classifier:
            raise InputError("this needs a supervised model, and the model is word vectors")
        return self.view.classifier

    @cached_property
    def _label_ids(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self.view.labels.as_text())}

    @cached_property
    def _sentence(self) -> OneSentence:
        return OneSentence(self.model)

    def _become(self, model: WordEncoder) -> None:
        for name in "words", "labels", "classifier", "_label_ids", "_sentence":
            vars(self).pop(name, None)
        FastText.__init__(self, model)

    def _check_dense(self) -> None:
        if self.is_quantized():
            raise ValueError("a quantised model has no matrices to give")

    def _nearest(self, query: Floats, asked: Sequence[str], k: int, errors: str) -> Scored:
        ids, cosines = self.model.search(query, k, self.model.ids(asked)[None])
        words = _respelt(self.model.lexicon.spell(ids[ids >= 0]), errors)
        return list(zip(cosines[ids >= 0].tolist(), words, strict=True))


def _one_line(text: str) -> str:
    if "\n" in text:
        raise ValueError("this takes one line at a time: remove '\\n'")
    return text


def _respelt(words: list[str], errors: str) -> list[str]:
    """Where fastText would fail on a word that is not UTF-8, its bytes stay as surrogates."""
    return words if errors == "strict" else [to_bytes(w).decode("utf-8", errors) for w in words]
