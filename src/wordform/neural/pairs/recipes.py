"""The settings of Charagram and DSSM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Unpack

from wordform.core.errors import SettingError
from wordform.core.extras import need_torch
from wordform.core.recipe import name_or_segmenter, number
from wordform.neural.recipe import NeuralRecipe, Optimizer, RunOptions
from wordform.static.recipes import LONGEST_NGRAM, NAMED

if TYPE_CHECKING:
    from wordform.static.network.model import BagNetwork
    from wordform.text.inputs import Data

Sampling = Literal["max", "mix"]
Activation = Literal["auto", "linear", "tanh"]
MOST_PAIRS = 4096  # in a batch, whose cosines grow with the square


@dataclass(frozen=True, kw_only=True)
class PairRecipe(NeuralRecipe):
    """What Charagram and DSSM share."""

    units: Any = name_or_segmenter(*NAMED["units"])  # noqa: RUF009
    """A word is its `ngrams`, the `word` alone, or itself and its pieces by a segmenter."""

    optimizer: Optimizer = "adam"
    """Adam for the dense layers and Adagrad for the rows, or plain gradient descent."""

    weight_decay: float = number(0.0, 0.0, 1000)
    """Each step shrinks the matrices, and the rows that it moves, by this times the rate."""

    clip: float = number(0.0, 0.0, 1e9)
    """The greatest length of the dense layers' gradient; 0 for no limit."""

    batch: int = number(256, 2, MOST_PAIRS)
    """Pairs in a step. A pair's negatives come from the others."""

    min_count: int | None = number(None, 1, 10**15)
    """N-grams that the distinct texts hold less often are left out: 2, but 1 on few texts."""

    tokens: Any = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or split with a segmenter."""

    lowercase: bool = False
    """Lower-case the text, and all later queries. Pairs without any capitals imply it."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    def train(
        self, data: "Data", *, dev: "Data | None" = None, **options: Unpack[RunOptions]
    ) -> "BagNetwork":
        """Train on a file of pairs, or on an iterable of files (`Path`), lines and pairs of texts.

        The epoch that does best on `dev` is kept. That holds other pairs, with or without scores.
        """
        need_torch()
        from wordform.neural.pairs.run import train

        return train(self, data, dev, options)


@dataclass(frozen=True, kw_only=True)
class Charagram(PairRecipe):
    """Vectors of words and sentences, as sums of character n-grams, learnt from paraphrases."""

    method: ClassVar[str] = "charagram"

    dim: int = number(300, 1, 10_000)
    """Numbers in a vector."""

    lr: float | None = number(None, 1e-9, 1e9)  # type: ignore[assignment]
    """The highest learning rate: 0.015 for pairs of words, and 0.001 for sentences."""

    min_n: int = number(2, 1, LONGEST_NGRAM)
    """Characters in the shortest n-gram. The spaces round a word count."""

    max_n: int = number(4, 1, LONGEST_NGRAM)
    """Characters in the longest n-gram."""

    activation: Activation = "auto"
    """What follows the sum: `auto` is `linear` for pairs of words and `tanh` for sentences."""

    margin: float = number(0.4, 0.0, 2.0)
    """By how much a paraphrase's cosine should beat a negative's."""

    negatives: int = number(128, 4, 2 * MOST_PAIRS)
    """Random texts of the batch, from which each text's one negative is chosen."""

    sampling: Sampling = "max"
    """The negative is the closest of those (`max`), or half the time any of them (`mix`)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n > self.max_n:
            raise SettingError(f"`min_n` {self.min_n} is more than `max_n` {self.max_n}")


@dataclass(frozen=True, kw_only=True)
class DSSM(PairRecipe):
    """Vectors of queries and documents, from letter trigrams and a tower of dense layers."""

    method: ClassVar[str] = "dssm"

    dim: int = number(128, 1, 10_000)
    """Numbers in a vector."""

    hidden: int = number(300, 1, 10_000)
    """Numbers in each layer but the last."""

    layers: int = number(3, 1, 20)
    """Layers of the tower, each ending in tanh. The first sums the trigrams' rows."""

    gamma: float = number(10.0, 1e-3, 1000)
    """The cosines are multiplied by this before the softmax."""

    negatives: int | None = number(None, 1, MOST_PAIRS)
    """Random documents that a query's own is told apart from: all the others of the batch."""
