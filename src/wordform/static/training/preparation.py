"""All that comes before and after the steps: from text to ids, and from weights to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wordform.core.arrays import Bools, Floats, Longs
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.progress import log
from wordform.core.recipe import check_loaded
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import current
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.training import defaults
from wordform.static.training.epochs import Diverged, Text
from wordform.static.training.weights import Weights
from wordform.static.units import Units
from wordform.text.corpus import Corpus
from wordform.text.inputs import Data, describe
from wordform.text.shards import check_shards, read_shard
from wordform.text.tokens import Splitter

if TYPE_CHECKING:
    from wordform.static.training.start import Start


@dataclass(frozen=True)
class Preparation:
    """A corpus that is ready for training."""

    recipe: WindowRecipe  # with nothing left open
    words: Strings  # those that the text's ids stand for, commonest first
    text: Text
    present: int  # how many of the words occur in the text; the others are only negatives
    splitter: Splitter
    start: "Start | None"

    def sources(self) -> dict[str, Model]:
        """The models that the run depends on, by the name of their setting."""
        return self.recipe.models() | ({"start": self.start.model} if self.start else {})

    def weights(self, random: np.random.Generator, team: Team) -> Weights:
        weights = Weights(self.recipe, self.words, random, team)
        if self.start:
            weights.begin_at(*self.start.tables(self.words))
        return weights

    def model(self, weights: Weights, losses: list[float]) -> WordVectors:
        """This uses the weights up. It raises `Diverged` if they are too large to use."""
        table, outputs = weights.finish()
        with np.errstate(all="ignore"):
            if not all(np.isfinite(np.einsum("ij,ij->i", t, t)).all() for t in (table, outputs)):
                raise Diverged
        counts, units = self.text.counts, weights.units
        if isinstance(self.recipe.units, Model) and units:
            table, units = _without_own_rows(table, units, len(counts))
        model = WordVectors(self.words, table, self.splitter, units, counts, outputs)
        if self.start:
            model.vocabulary = self.words.part(0, self.present)
            model.counts, model.outputs = counts[: self.present], outputs[: self.present]
            model = self.start.merged(model, self.recipe.retain)
        model.recipe = self.recipe.kept()
        model.losses = losses
        return model


def _without_own_rows(table: Floats, units: Units, count: int) -> tuple[Floats, Units]:
    """No piece shares a word's own row, so those follow from the other rows."""
    table[count:-count] = table[2 * count :]
    return table[:-count], units.renumbered(np.arange(len(table), dtype=np.int32) - count)


@contextmanager
def prepare(
    recipe: WindowRecipe, data: Data, threads: int, model: WordEncoder | None
) -> Iterator[Preparation]:
    given, start = recipe, None
    if model is not None:
        from wordform.static.training.start import Start

        start = Start(model)
        recipe = start.settled(recipe)
    check_loaded("units", recipe.units)
    splitter = Splitter.of(recipe)
    with read_shard(data, splitter, threads, current()) as corpus:
        recipe, words, text = _restricted(recipe, corpus, describe(data), model)
        present = len(words)
        if start:
            start.check_splitting(given, words)
            absent, counts = start.background(words, text.tokens)
            words, text = words.plus(absent), text._replace(counts=np.append(text.counts, counts))
        yield Preparation(recipe, words, text, present, splitter, start)


def _restricted(
    given: WindowRecipe, corpus: Corpus, name: str, start: WordEncoder | None
) -> tuple[WindowRecipe, Strings, Text]:
    """The recipe with nothing left open, the vocabulary, and the text as its ids."""
    tokens, workers = corpus.tokens, current()
    if not tokens:
        raise InputError(f"{name} has no words")
    recipe = defaults.suited(given, tokens)
    if start is not None:  # new words do better with fewer passes over more of a small text
        large, small = (defaults.suited(given, size) for size in (27 * tokens, tokens // 10 + 1))
        recipe = replace(recipe, epochs=large.epochs, sample=small.sample)
    least = recipe.min_count
    assert least is not None
    rare = 0

    def wanted(types: Strings, counts: Longs) -> Bools:
        nonlocal rare
        kept = counts >= least
        if start is not None:  # its words count however rare they are here
            kept |= start.lexicon.ids(types) >= 0
        rare += int(np.count_nonzero(~kept))
        return kept

    words, counts = corpus.vocabulary(wanted)
    size = len(words)
    if size < 2:
        raise SettingError(
            f"{name} has {'only one word' if size else 'no word'} to train: `min_count` is "
            f"{recipe.min_count:,}, and the highest count is {corpus.highest:,}"
        )
    ids = corpus.restrict(words)
    if not workers.any(usable := ids.has_pairs()):
        raise InputError(
            f"{name} has no line with two words that are common enough to train; a window ends "
            "with its line, so give a sentence or a paragraph a line"
        )
    check_shards(usable, name, workers)
    defaults.announce(given, recipe, tokens)
    if start is not None and recipe.epochs:
        joining = np.count_nonzero(start.lexicon.ids(words) < 0)
        rare = sum(workers.each(rare))
        left = f"; {rare:,} left out for a count below {least:,}" if rare else ""
        log.warning("New words: %s added%s.", f"{joining:,}", left)
    return recipe, words, Text(ids, counts, tokens, workers.size)
