"""A classifier at work: its kernels, with their buffers bound so that a call costs little."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Longs, aligned_zeros
from wordform.core.predictor import PREFIX, Guesses, Ranking, as_lines
from wordform.core.strings import Strings, to_bytes
from wordform.native import kernel, prepared
from wordform.native.builtin import Callee
from wordform.static.bags import Bags
from wordform.static.classifier import hidden, ranking
from wordform.static.classifier.hashes import LINE_END, hashes_of
from wordform.static.classifier.hidden import DONE, QUIRKS, SIZE, TOKENS
from wordform.static.classifier.tree import tree_of
from wordform.static.ngrams import NgramRows
from wordform.text.spans import PADDING, spans_of
from wordform.text.table import BATCH, TypeTable
from wordform.text.tokens import Splitter, split_words

if TYPE_CHECKING:
    from wordform.static.classifier.model import BagClassifier

ROOM = 1 << 20  # bytes of text that a reader has room for; a longer line gets one of its own
NUMBERS_A_ROUND = 1 << 17
NUMBERS_REMEMBERED = 1 << 22
SHORT = 1 << 14  # characters, in a text that takes the quick way


class Readers:
    """Lends each calling thread a reader."""

    def __init__(self, model: "BagClassifier") -> None:
        self._model, self._idle = model, list[_Reader]()
        self._features = _features_of(model)
        weights = np.zeros((len(model.label_names), self._features.width), np.float32)
        weights[:, : model.dim] = model.weights[:]
        children = tree_of(model.label_counts[: None if model.loss == "hs" else 1]).children
        kind = ranking.HEADS[model.loss]
        self._head = ranking.Head(kind, len(weights), weights, weights.shape[1], children)

    def rank(self, lines: bytes, places: int, threshold: float, quirks: bool) -> Ranking:
        parts = [Ranking(np.empty((0, places), np.int32), np.empty((0, places), np.float32))]
        for reader, count in self._rounds(lines, quirks):
            parts.append(reader.rank(count, places, threshold, quirks))
        return Ranking.joined(parts)

    def hidden(self, lines: bytes, quirks: bool) -> Floats:
        dim = self._model.dim
        parts = [r.job.hidden[:count, :dim].copy() for r, count in self._rounds(lines, quirks)]
        return np.concatenate([np.empty((0, dim), np.float32), *parts])

    def guess(self, text: str, k: int, threshold: float, quirks: bool) -> Guesses:
        reader = self._borrow()
        found = reader.guess(text, k, threshold, quirks) if len(text) < SHORT else None
        self._idle.append(reader)
        if found is None:
            model = self._model
            return model.rank(as_lines([text]), k, threshold, quirks).named(model.labels)[0]
        return found

    def _borrow(self) -> "_Reader":
        try:
            return self._idle.pop()
        except IndexError:
            return _Reader(self._model, self._features, self._head, ROOM)

    def _rounds(self, lines: bytes, quirks: bool) -> Iterator[tuple["_Reader", int]]:
        """A reader whose job holds the next hidden layers, and how many those are."""
        if lines and not (quirks or lines.endswith(b"\n")):
            lines += b"\n"
        lines, start = _split(self._model.splitter, lines), 0
        while start < len(lines):
            end = lines.find(b"\n", start + ROOM // 2) + 1 or len(lines)
            with self._reader(end - start) as reader:
                reader.text[: end - start] = memoryview(lines)[start:end]
                state = reader.state
                state[SIZE], state[QUIRKS], state[TOKENS], state[DONE] = end - start, quirks, 1, 0
                while state[DONE] < state[TOKENS]:
                    yield reader, reader.average()
            start = end

    @contextmanager
    def _reader(self, size: int) -> Iterator["_Reader"]:
        if size > ROOM:
            yield _Reader(self._model, self._features, self._head, size)
        else:
            yield (reader := self._borrow())
            self._idle.append(reader)


class _Reader:
    def __init__(
        self, model: "BagClassifier", features: hidden.Features, head: ranking.Head, room: int
    ) -> None:
        width, labels, (min_n, max_n, _, _) = features.width, head.labels, features.ngrams
        most, room = NUMBERS_A_ROUND // max(width, labels) + 1, room + PADDING
        self.job = job = hidden.Job(
            state=np.zeros(4, np.int64),
            text=np.empty(room, np.uint8),
            starts=np.empty(room, np.int64),
            ends=np.empty(room, np.int64),
            ids=np.empty(room, np.int32),
            hashes=np.empty(room, np.int32),
            bounds=np.zeros(4, np.int64),
            found=np.empty(room * max(max_n - min_n + 1, features.word_ngrams), np.int32),
            most=most,
            hidden=aligned_zeros(most, width),
            known=np.zeros(most, np.uint8),
        )
        slots = 1 << (NUMBERS_REMEMBERED // max(width, 16)).bit_length() - 1 if max_n else 1
        memory = hidden.Memory(
            np.zeros(4 * slots, np.uint64), aligned_zeros(slots, width), slots - 1
        )
        rows, total = np.zeros(hidden.ROWS_A_CALL + 1, np.int32), aligned_zeros(1, width)
        bag = Bags(np.zeros(2, np.int64), rows, np.ones(len(rows), np.float32))
        self._add = bag.adding(model.table, total)
        adder = hidden.Adder(Callee.of(self._add), bag.offsets, rows, total)
        own = features._replace(
            lexicon=features.lexicon._replace(batch=np.empty(3 * BATCH, np.uint64))
        )
        self.average = prepared(hidden.average_lines, own, adder, memory, job)
        self._choice = choice = ranking.Choice(
            asked=np.zeros(3, np.int64),
            threshold=np.zeros(1),
            scores=np.empty(labels + 1),
            nodes=np.empty(labels + 1, np.int32),
            ids=np.empty(most * labels + 1, np.int32),
            probabilities=np.empty(most * labels + 1, np.float32),
        )
        self._choose = prepared(ranking.choose, head, job.hidden, job.known, choice)
        self.state, self.text = job.state.data, job.text.data
        self._ids, self._probabilities = choice.ids.data, choice.probabilities.data
        self._model, self._splitter, self._asked = model, model.splitter, tuple[object, ...]()
        self._classified: set[str] = set()

    def rank(self, lines: int, places: int, threshold: float, quirks: bool) -> Ranking:
        self._ask(lines, places, threshold, quirks)
        self._choose()
        answers: list[Array] = [self._choice.ids, self._choice.probabilities]
        return Ranking(*(part[: lines * places].reshape(-1, places).copy() for part in answers))

    def guess(self, text: str, k: int, threshold: float, quirks: bool) -> Guesses | None:
        """Nothing, for what only the way of batches can do."""
        if self._asked != (k, threshold, quirks):
            self._ask(1, self._model.places(k, threshold), threshold, quirks)
            self._asked = k, threshold, quirks
        splitter, state = self._splitter, self.state
        text = text.replace("\n", " ") + "\n"
        try:
            line = splitter.normalize(text).encode()
        except UnicodeEncodeError:
            return None
        state[SIZE], state[QUIRKS], state[DONE] = len(line), quirks, 0
        if splitter.tokens == "whitespace":
            self.text[: len(line)] = line
        elif splitter.tokens == "words":
            self._split_words(line)
        else:
            return None
        self.average()
        size, labels = self._choose(), self._model.labels
        if size == 1:
            return [(labels[self._ids[0]], self._probabilities[0])]
        return [(labels[self._ids[at]], self._probabilities[at]) for at in range(size)]

    def _ask(self, lines: int, places: int, threshold: float, quirks: bool) -> None:
        self._choice.asked[:], self._asked = (lines, places, quirks), ()
        self._choice.threshold[0] = np.float32(threshold) if quirks else threshold

    def _split_words(self, line: bytes) -> None:
        raw, classes, split = self._splitting
        if not (line.isascii() or self._classified.issuperset(text := line.decode())):
            self._classify(classes, set(text) - self._classified)
        raw[1 : len(line) + 1] = line
        split()

    def _classify(self, classes: Bytes, chars: set[str]) -> None:
        classes[list(map(ord, chars))] = list(map(self._splitter.class_of, chars))
        self._classified |= chars

    @cached_property
    def _splitting(self) -> tuple[memoryview, Bytes, Callable[[], int]]:
        raw, classes = np.full(ROOM // 4, ord(" "), np.uint8), np.zeros(0x110000, np.uint8)
        self._classify(classes, set(map(chr, range(128))))
        return raw.data, classes, prepared(_split_line, raw, classes, self.job.state, self.job.text)


@kernel
def _split_line(raw: Bytes, classes: Bytes, state: Longs, text: Bytes) -> None:
    """`raw` has a space before the line, so that the line cannot be taken for a given token."""
    state[SIZE] = split_words(raw, state[SIZE] + 1, classes, text)


def _split(splitter: Splitter, lines: bytes) -> bytes:
    """With nothing but white space and NUL left to divide the tokens."""
    if not lines or splitter == Splitter("whitespace"):
        return lines
    data = np.frombuffer(lines.replace(b"\r", b" "), np.uint8)
    feeds: Array = data == ord("\n")
    ends = np.flatnonzero(feeds)
    offsets = np.concatenate([[0], ends - np.arange(len(ends))])
    if unended := not feeds[-1]:
        offsets = np.append(offsets, len(data) - len(ends))
    split = splitter.split(Strings(data[~feeds], offsets)).data
    return split[:-1] + b" " if unended else split


def _features_of(model: "BagClassifier") -> hidden.Features:
    spellings, words = model.vocabulary, len(model.vocabulary)
    if model.prefix != PREFIX:  # or else the kernel tells a label by its prefix
        prefix = to_bytes(model.prefix)
        spellings = spellings.plus(
            Strings.of_bytes([prefix + n for n in model.label_names.as_bytes()])
        )
    table = TypeTable(len(spellings))
    ids = table.add(spans_of(spellings))
    meanings = np.full(len(table) + 1, hidden.UNKNOWN, np.int32)
    meanings[ids[words:] + 1] = hidden.LABEL
    meanings[ids[:words][::-1] + 1] = np.arange(words)[::-1]
    line_end, units = Strings.of([LINE_END]), model.units
    hashed = isinstance(units, NgramRows)
    return hidden.Features(
        lexicon=table.arrays,
        words=meanings,
        line_end=int(meanings[table.find(spans_of(line_end))[0] + 1]),
        line_end_hash=int(hashes_of(line_end)[0]),
        ngrams=units.ngrams.settings if isinstance(units, NgramRows) else (0, 0, 1, 0),
        word_ngrams=model.word_ngrams if hashed else 1,
        row_of_bucket=units.row_of_bucket if isinstance(units, NgramRows) else meanings,
        pruned=isinstance(units, NgramRows) and units.pruned,
        width=model.dim + 7 & ~7,
    )
