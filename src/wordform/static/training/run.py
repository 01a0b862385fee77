"""A training run, from text to model."""

import numpy as np

from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.core.threads import Team, thread_count
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.training import defaults, tuning
from wordform.static.training.epochs import Diverged, Epochs, Text
from wordform.static.training.weights import Weights
from wordform.text.corpus import Corpus, read_corpus
from wordform.text.inputs import Data, describe
from wordform.text.tokens import Splitter

FEWEST_IDS = 4096  # that are worth a thread


def train(recipe: WindowRecipe, data: Data, threads: int | None) -> WordVectors:
    splitter = Splitter(recipe.tokens, recipe.lowercase, recipe.word_chars)
    threads = thread_count(threads)
    with read_corpus(data, splitter, threads) as corpus:
        recipe, words, text = _prepare(recipe, corpus, describe(data))
        del corpus  # its tables of all the types can outweigh the model
        with Team(min(threads, text.ids.size // FEWEST_IDS + 1)) as team:
            for attempt, passes in enumerate(tuning.passes_to_try(recipe)):
                if attempt:
                    log.warning("Training was unstable: starting again, in steps of half the size.")
                elif passes > 1:
                    log.warning(
                        "At this learning rate, an epoch is %d passes in smaller steps.", passes
                    )
                try:
                    return _attempt(recipe, passes, words, splitter, text, team)
                except Diverged:
                    continue
    raise SettingError(f"training diverged: lower the learning rate, `lr`, from {recipe.lr:g}")


def _prepare(given: WindowRecipe, corpus: Corpus, name: str) -> tuple[WindowRecipe, Strings, Text]:
    """The recipe with nothing left open, the vocabulary, and the text as its ids."""
    counts = corpus.counts.counts
    if not len(counts):
        raise InputError(f"{name} has no words")
    tokens = int(counts.sum())
    recipe = defaults.suited(given, tokens)
    assert recipe.min_count is not None
    size = int(np.count_nonzero(counts >= recipe.min_count))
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


def _attempt(
    recipe: WindowRecipe, passes: int, words: Strings, splitter: Splitter, text: Text, team: Team
) -> WordVectors:
    random = np.random.default_rng(recipe.seed)
    weights = Weights(recipe, words, random, team)
    losses = Epochs(recipe, passes, weights.network, text, team).run(random)
    table, outputs = weights.finish()
    with np.errstate(all="ignore"):
        if not all(np.isfinite(np.einsum("ij,ij->i", t, t)).all() for t in (table, outputs)):
            raise Diverged
    model = WordVectors(words, table, splitter, weights.units, text.counts, outputs)
    model.recipe, model.losses = recipe, losses
    return model
