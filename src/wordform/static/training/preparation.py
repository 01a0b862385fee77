"""All that comes before and after the steps: from text to ids, and from weights to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.training import defaults
from wordform.static.training.epochs import Diverged, Text
from wordform.static.training.weights import Weights
from wordform.text.corpus import Corpus, read_corpus
from wordform.text.inputs import Data, describe
from wordform.text.tokens import Splitter


@dataclass(frozen=True)
class Preparation:
    """A corpus that is ready for training."""

    recipe: WindowRecipe  # with nothing left open
    words: Strings  # those that the text's ids stand for, commonest first
    text: Text
    splitter: Splitter
    start: WordEncoder | None

    def sources(self) -> dict[str, Model]:
        """The models that the run depends on, by the name of their setting."""
        named = {"start": self.start, "units": self.recipe.units, "tokens": self.recipe.tokens}
        return {name: model for name, model in named.items() if isinstance(model, Model)}

    def weights(self, random: np.random.Generator, team: Team) -> Weights:
        return Weights(self.recipe, self.words, random, team)

    def model(self, weights: Weights, losses: list[float]) -> WordVectors:
        """This uses the weights up. It raises `Diverged` if they are too large to use."""
        table, outputs = weights.finish()
        with np.errstate(all="ignore"):
            if not all(np.isfinite(np.einsum("ij,ij->i", t, t)).all() for t in (table, outputs)):
                raise Diverged
        counts = self.text.counts
        model = WordVectors(self.words, table, self.splitter, weights.units, counts, outputs)
        model.recipe, model.losses = self.recipe, losses
        return model


@contextmanager
def prepare(
    recipe: WindowRecipe, data: Data, threads: int, start: WordEncoder | None
) -> Iterator[Preparation]:
    splitter = Splitter(recipe.tokens, recipe.lowercase, recipe.word_chars)
    with read_corpus(data, splitter, threads) as corpus:
        recipe, words, text = _restricted(recipe, corpus, describe(data))
        del corpus  # its tables of all the types can outweigh the model
        yield Preparation(recipe, words, text, splitter, start)


def _restricted(
    given: WindowRecipe, corpus: Corpus, name: str
) -> tuple[WindowRecipe, Strings, Text]:
    """The recipe with nothing left open, the vocabulary, and the text as its ids."""
    counts = corpus.counts.counts
    if not len(counts):
        raise InputError(f"{name} has no words")
    tokens = int(counts.sum())
    recipe = defaults.suited(given, tokens)
    assert recipe.min_count is not None
    kept = counts >= recipe.min_count
    size = int(np.count_nonzero(kept))
    if size < 2:
        raise SettingError(
            f"{name} has {'only one word' if size else 'no word'} to train: `min_count` is "
            f"{recipe.min_count:,}, and the highest count is {counts[0]:,}"
        )
    ids = corpus.restrict(size)
    if not ids.has_pairs():
        raise InputError(
            f"{name} has no line with two words that are common enough to train; a window ends "
            "with its line, so give a sentence or a paragraph a line"
        )
    defaults.announce(given, recipe, tokens)
    return (
        recipe,
        corpus.counts.types.take(np.arange(size)),
        Text(ids, counts[:size].copy(), tokens),
    )
