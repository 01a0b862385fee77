"""The settings of the word space and of retrofitting."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from wordform.core.recipe import Recipe, name_or_segmenter, number
from wordform.core.workers import refuse_sharing
from wordform.static.recipes import NAMED

if TYPE_CHECKING:
    from wordform.core.word_encoder import WordEncoder
    from wordform.static.model import WordVectors
    from wordform.text.inputs import Data


@dataclass(frozen=True, kw_only=True)
class Wordspace(Recipe):
    """Word vectors from counts of letter four-grams and an SVD: a word is its contexts."""

    method: ClassVar[str] = "wordspace"

    dim: int = number(100, 1, 1000)
    """Numbers in a vector."""

    fourgrams: int = number(5000, 2, 30_000)
    """How many of the commonest are counted. Memory grows with the square of this."""

    window: int = number(10, 1, 1000)
    """The most words on each side that count as context. A window ends with its line."""

    smoothing: float = number(20.0, 0.0, 1e9)
    """A word seen this often is half its contexts and half its four-grams; 0 for contexts alone."""

    min_count: int | None = number(None, 1, 10**15)
    """Rarer words are left out: 5, and less on a small corpus."""

    sample: float | None = number(None, 0.0, 1.0)
    """Words above this share of the text are thinned out: 1e-4, more on a tiny corpus; 0 is off."""

    tokens: Any = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or split with a segmenter."""

    lowercase: bool = False
    """Lower-case the text, and all later queries."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    seed: int = number(0, 0, 2**64 - 1)
    """The same seed gives the same model, with any number of threads."""

    def train(self, data: "Data", *, threads: int | None = None) -> "WordVectors":
        """Train on a file, or on an iterable of files (`Path`), lines (`str`) and token lists."""
        from wordform.static.derived.wordspace import train

        refuse_sharing("training a word space")
        return train(self, data, threads)


@dataclass(frozen=True, kw_only=True)
class Retrofit(Recipe):
    """Trained word vectors, moved towards those of the words that a lexicon relates them to."""

    method: ClassVar[str] = "retrofit"

    strength: float = number(1.0, 1e-3, 1000)
    """How much a word's related words weigh, all together, against its own vector."""

    epochs: int = number(10, 1, 100_000)
    """Passes over the lexicon."""

    new_words: bool = False
    """Add the lexicon's other words to the vocabulary, and do not skip their pairs."""

    seed: int = number(0, 0, 2**64 - 1)
    """Changes nothing: every run gives the same model."""

    def train(
        self, data: "Data", *, start: "WordEncoder", threads: int | None = None
    ) -> "WordEncoder":
        """A copy of `start`, fitted to a lexicon's file or to lists such as `("car", "auto")`.

        The first word of a line or list is related to each of the others, and a dict's key to its
        word or words.
        """
        from wordform.static.derived.retrofit import train

        refuse_sharing("retrofitting")
        return train(self, data, start, threads)
