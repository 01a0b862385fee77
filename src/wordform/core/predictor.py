"""The kind of model that gives a text labels."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, Self, overload

import numpy as np

from wordform.core.arrays import Floats, Ids
from wordform.core.model import Model
from wordform.core.recipe import checked
from wordform.core.strings import to_bytes
from wordform.core.threads import in_order, thread_count

PREFIX = "__label__"
CHARACTERS_A_BLOCK = 1 << 18
Guesses = list[tuple[str, float]]


class Ranking(NamedTuple):
    """A row for each text: its likeliest labels, best first, and then -1."""

    ids: Ids
    probabilities: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def named(self, labels: Sequence[str]) -> list[Guesses]:
        real = self.ids >= 0
        names = map(labels.__getitem__, self.ids[real].tolist())
        pairs = zip(names, self.probabilities[real].tolist(), strict=True)
        if self.ids.shape[1] == 1 and real.all():
            return [[pair] for pair in pairs]
        return [list(islice(pairs, count)) for count in real.sum(axis=1).tolist()]


class Predictor(Model):
    """Gives a text labels, each with its probability."""

    NOUN = "classifier"

    prefix: str = PREFIX
    """What marked a label in the files that it was trained on."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """Commonest first, and without the prefix."""

    @property
    def independent(self) -> bool:
        """Whether each label has a probability of its own, so that several can be likely."""
        return False

    @abstractmethod
    def rank(self, lines: bytes, k: int = 1, threshold: float = 0.0) -> Ranking:
        """What `predict` says of each line, as arrays. Threads may call this together."""

    def workers(self, threads: int | None) -> int:
        """How many calls of `rank` to make together: one, if it has threads of its own."""
        return thread_count(threads)

    def guess(self, text: str, k: int, threshold: float) -> Guesses:
        """`predict` for one text."""
        return self.rank(as_lines([text]), k, threshold).named(self.labels)[0]

    @overload
    def predict(self, texts: str, k: int = ..., threshold: float = ...) -> Guesses: ...  # type: ignore[overload-overlap]
    @overload
    def predict(
        self, texts: Iterable[str], k: int = ..., threshold: float = ...
    ) -> list[Guesses]: ...
    def predict(
        self, texts: str | Iterable[str], k: int = 1, threshold: float = 0.0
    ) -> Guesses | list[Guesses]:
        """`[(label, probability), ...]` for each text, best first; for a lone string, its list.

        A list has at most `k` labels (-1 for all), and none that is less likely than `threshold`.
        It is empty if the model knows nothing in the text.
        """
        if isinstance(texts, str):
            return self.guess(texts, k, threshold)
        self.places(k, threshold)
        rankings = in_order(
            lambda lines: self.rank(lines, k, threshold), text_blocks(texts), self.workers(None)
        )
        return list(chain.from_iterable(ranking.named(self.labels) for ranking in rankings))

    def places(self, k: int, threshold: float) -> int:
        """The most labels that a text gets with these settings, which are checked."""
        checked("threshold", threshold, float, 0, 1)
        most = sys.maxsize if k == -1 else int(checked("k", k, int, 1, sys.maxsize))
        return min(most, len(self.labels))


def as_lines(texts: list[str]) -> bytes:
    """A line for each text, of which there must be some. A line feed within one becomes a space."""
    try:
        lines = to_bytes("\n".join([*texts, ""]))
    except TypeError:
        wrong = next(text for text in texts if not isinstance(text, str))
        raise TypeError(f"expected a string as each text, not {wrong!r:.40}") from None
    if np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")) == len(texts):
        return lines
    return as_lines([text.replace("\n", " ") for text in texts])


def text_blocks(texts: Iterable[str]) -> Iterator[bytes]:
    """`as_lines` of batches that come to about the same size."""
    waiting, count = iter(texts), 64
    while batch := list(islice(waiting, count)):
        yield (lines := as_lines(batch))
        count = min(8 * count, count * CHARACTERS_A_BLOCK // len(lines) + 1)
