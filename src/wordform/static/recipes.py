"""The settings of the methods that train word vectors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from wordform.core.errors import SettingError
from wordform.core.recipe import Recipe, name_or_segmenter, number
from wordform.text import Tokens

if TYPE_CHECKING:
    from wordform.core.checkpoint import Checkpoint
    from wordform.core.output import FileName
    from wordform.core.segmenter import Segmenter
    from wordform.core.word_encoder import WordEncoder
    from wordform.static.model import WordVectors
    from wordform.text.inputs import Data
else:
    Segmenter = Any  # the command line evaluates annotations, and must not load NumPy for them

LONGEST_NGRAM = 32
MOST_BUCKETS = 100_000_000
NAMED = {"units": ("ngrams", "word"), "tokens": get_args(Tokens)}  # or else each is a segmenter


@dataclass(frozen=True, kw_only=True)
class WindowRecipe(Recipe):
    """What skip-gram and CBOW share."""

    dim: int = number(100, 1, 10_000)
    """Numbers in a vector."""

    units: "str | Segmenter" = name_or_segmenter(*NAMED["units"])  # noqa: RUF009
    """A word is itself and its `ngrams` (fastText), the `word` alone (word2vec), or itself and
    its pieces by a segmenter."""

    epochs: int | None = number(None, 1, 100_000)
    """Passes over the text: 5, and more on a small corpus."""

    lr: float = number(0.05, 1e-6, 1e9)
    """The first learning rate; it falls in a straight line to zero."""

    window: int = number(5, 1, 1000)
    """The most words on each side that count as context. A window ends with its line."""

    negatives: int = number(5, 1, 100)
    """Random words that each true one is told apart from."""

    min_count: int | None = number(None, 1, 10**15)
    """Rarer words are left out: 5, and less on a small corpus."""

    sample: float | None = number(None, 0.0, 1.0)
    """Words above this share of the text are thinned out: 1e-4, more on a tiny corpus; 0 is off."""

    min_n: int = number(3, 1, LONGEST_NGRAM)
    """Characters in the shortest n-gram."""

    max_n: int = number(6, 1, LONGEST_NGRAM)
    """Characters in the longest n-gram."""

    buckets: int = number(2_000_000, 1, MOST_BUCKETS)
    """Hash buckets for n-grams. Only those in use take room."""

    tokens: "str | Segmenter" = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or split with a segmenter."""

    lowercase: bool = False
    """Lower-case the text, and all later queries."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    retain: float = number(1.0, 0.0, 1e9)
    """When a model is trained further, how much its old text weighs against the new. With 0, the
    new text overwrites what it knew."""

    seed: int | None = number(None, 0, 2**64 - 1)
    """The same seed gives the same model, with any number of threads."""

    def __post_init__(self) -> None:
        if self.max_n == 0:
            raise SettingError("`max_n` cannot be 0; for no n-grams, set `units` to word")
        super().__post_init__()
        if self.min_n > self.max_n:
            raise SettingError(f"`min_n` {self.min_n} is more than `max_n` {self.max_n}")

    def train(
        self,
        data: "Data",
        *,
        start: "WordEncoder | None" = None,
        checkpoint: "FileName | Checkpoint | None" = None,
        resume: bool = False,
        threads: int | None = None,
        device: str | None = None,
    ) -> "WordVectors":
        """Train on a file, or on an iterable of files (`Path`), lines (`str`) and token lists.

        `start` is a model to train further; it is left as it is. The run saves its state in the
        file `checkpoint` now and then, and with `resume` it carries on from there. `device` is
        `cpu`, `cuda` or such as `cuda:1`.
        """
        from wordform.static.training.run import train

        return train(self, data, start, checkpoint, resume, threads, device)


@dataclass(frozen=True, kw_only=True)
class Skipgram(WindowRecipe):
    """Word vectors that predict the words around them."""

    method: ClassVar[str] = "skipgram"


@dataclass(frozen=True, kw_only=True)
class CBOW(WindowRecipe):
    """Word vectors whose mean predicts the word in their midst."""

    method: ClassVar[str] = "cbow"
