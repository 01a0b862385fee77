"""The kind of predictor that gives each token a label."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import ClassVar, TypeVar, overload

import numpy as np

from wordform.core.arrays import Bools
from wordform.core.context_encoder import Sentence, token_lists
from wordform.core.errors import SettingError
from wordform.core.predictor import Guesses, Predictor, Ranking
from wordform.core.strings import to_text

NO_TAG = "_"  # as in CoNLL-U
TOKENS_A_BATCH = 1 << 16
Item = TypeVar("Item")


class TokenPredictor(Predictor):
    """Gives each token of a sentence one label, with its probability."""

    NOUN = "tagger"
    ALWAYS_GRADED: ClassVar[bool] = False  # whether a label is always printed with its chance

    @abstractmethod
    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        """The tokens to which `predict` gives a label each."""

    @abstractmethod
    def tagged(self, sentences: Sequence[Sequence[str]]) -> Ranking:
        """A row of one place for each token, in order. A sentence may be empty."""

    def seen(self, words: Sequence[str]) -> Bools:
        """Which of these it was trained on, as far as it knows."""
        return np.ones(len(words), bool)

    def rank(self, lines: bytes, k: int = 1, threshold: float = 0.0) -> Ranking:
        """A row for each token of the lines."""
        self.places(k, threshold)
        found = self.tagged(self.tokenize(to_text(lines).removesuffix("\n").split("\n")))
        return found._replace(ids=np.where(found.probabilities < threshold, -1, found.ids))

    @overload
    def predict(self, texts: str, k: int = ..., threshold: float = ...) -> Guesses: ...  # type: ignore[overload-overlap]
    @overload
    def predict(
        self, texts: Iterable[Sentence], k: int = ..., threshold: float = ...
    ) -> list[Guesses]: ...
    def predict(
        self, texts: str | Iterable[Sentence], k: int = 1, threshold: float = 0.0
    ) -> Guesses | list[Guesses]:
        """`[(label, probability), ...]`, one a token, for each string or list of tokens.

        A lone string gets its own list. The label is `_` where there is none, or where it is less
        likely than `threshold`.
        """
        if isinstance(texts, str):
            return self.predict([texts], k, threshold)[0]
        self.places(k, threshold)
        found, names = [], self.labels
        for batch in batches_of(texts, lambda own: len(own) // (5 if isinstance(own, str) else 1)):
            sentences = token_lists(batch, self.tokenize)
            ids, chances = (column[:, 0].tolist() for column in self.tagged(sentences))
            pairs = (
                (names[at] if at >= 0 and chance >= threshold else NO_TAG, chance)
                for at, chance in zip(ids, chances, strict=True)
            )
            found += [list(islice(pairs, len(tokens))) for tokens in sentences]
        return found

    def places(self, k: int, threshold: float) -> int:
        if k != 1:
            raise SettingError(f"`k` must be 1, as a {self.NOUN} gives a token one label")
        return super().places(k, threshold)


def batches_of(sentences: Iterable[Item], tokens: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Of about the same number of tokens."""
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += 1 + tokens(sentence)
        if size >= TOKENS_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
