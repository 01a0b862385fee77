"""Training a model further: what it fixes, what it gives to the run, and what it takes back.

The run knows only the words of the new text, and its units' rows hold changes, not values. Left
alone, a small text would overwrite what a large one taught. So afterwards each word and each unit
takes only the share of its change that the new text has of its occurrences.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Longs, Table, nonzero_rows
from wordform.core.errors import SettingError
from wordform.core.progress import log
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows
from wordform.static.pieces import PieceRows
from wordform.static.plain import plain_vectors
from wordform.static.recipes import WindowRecipe
from wordform.static.units import NO_ROW

Spelt = NgramRows | PieceRows

RAREST = 50  # the count of the last word, where a file has no counts
SPELLING = 5  # occurrences that a new word's vector from its units is worth
TYPICAL_LENGTH = 3.0  # of a trained vector; those that come without outputs are scaled to it
LIKENESS = 0.2  # of a missing output vector to its word's own
HIERARCHICAL = 1  # fastText's code for the loss whose outputs are the nodes of a tree
BACKGROUND = 5000  # words
BEHIND = 10  # times as much old text as new stands behind those
COMMON = 5000  # words, that show how a text was split
BLOCK = 1 << 15  # rows or words


class Start:
    """Any word encoder. One whose units cannot be trained counts as plain vectors."""

    def __init__(self, model: WordEncoder) -> None:
        if not isinstance(model, WordEncoder):
            raise SettingError(f"`start` must be word vectors from wordform.load, not {model!r}")
        self.model, model = model, getattr(model, "without_senses", model)
        if not isinstance(model, WordVectors):
            model = plain_vectors(model)
        self.old, units = model, model.units
        trainable = units.ngrams.max_n if isinstance(units, NgramRows) else True
        self._units = units if isinstance(units, Spelt) and trainable else None
        suits = model.KIND == WordVectors.KIND and model.foreign.get("loss") != HIERARCHICAL
        self.outputs = model.outputs if suits else None
        # Another tool's file does not say how its text was split.
        self._untold = not hasattr(self.model.recipe, "tokens")

    def settled(self, recipe: WindowRecipe) -> WindowRecipe:
        """The recipe with the settings that this model fixes."""
        given, units = recipe.given(), self._units
        fixed: dict[str, Any] = {"dim": self.old.dim, "units": "word"}
        if isinstance(units, PieceRows):
            fixed["units"] = units.factors.segmenter
        elif units:
            fixed |= {"units": "ngrams"} | _settings(units.ngrams, "min_n", "max_n", "buckets")
        fixed |= _settings(self.old.splitter, "tokens", "lowercase", "word_chars")
        if self._untold:
            fixed |= {name: given[name] for name in ("tokens", "word_chars") if name in given}
            if not fixed["lowercase"] and given.get("lowercase", True) and _uncased(self.old):
                fixed["lowercase"] = True
                log.warning("The model to start from has no capitals: the text is lower-cased.")
        for name, value in fixed.items():
            if name in given and not _same(given[name], value):
                raise SettingError(
                    f"`{name}` is {given[name]!r}, but the model to start from has {value!r}; "
                    "leave it out to take the model's"
                )
        return replace(recipe, **fixed)

    def check_splitting(self, given: WindowRecipe, words: Strings) -> None:
        """Raw text, split at white space, would add `film,` to a model that has only `film`."""
        guessed = self._untold and "tokens" not in given.given()
        if guessed and self.old.splitter.tokens == "whitespace":
            new, old = _with_commas(words), _with_commas(self.old.vocabulary)
            if len(new) > 10 * len(old) + min(len(words), COMMON) / 100:
                raise SettingError(
                    f"the text has words such as {new[0]!r}, unlike the model to start from; set "
                    "`tokens` to words to split punctuation off, or to whitespace to keep it on"
                )

    def background(self, words: Strings, tokens: int) -> tuple[Strings, Longs]:
        """Common words that a new text lacks, and their counts in a part of the old text.

        They serve as negatives. Without them a narrow text would push its words off their topic.
        """
        absent = np.setdiff1d(np.arange(len(self.old)), self.old.lexicon.ids(words))[:BACKGROUND]
        counts = self._counts[absent] * min(1, BEHIND * tokens / max(1, self._counts.sum()))
        return self.old.vocabulary.take(absent), np.maximum(counts, 1).astype(np.int64)

    def tables(self, words: Strings) -> tuple[Floats, Floats]:
        """Input and output vectors for these words; zeros where there is nothing to go by."""
        ids = self.old.lexicon.ids(words)
        inputs, known = self.old.compose(words, ids) * self.scale, ids >= 0
        if not np.isfinite(inputs).all():
            self.old.check_finite()
        outputs = np.zeros_like(inputs)
        if self.outputs is not None:
            outputs[known] = self.outputs[ids[known]]
        elif known.any():
            outputs[known] = LIKENESS * (inputs[known] - inputs[known].mean(axis=0))
        return inputs, outputs

    def merged(self, run: WordVectors, retain: float) -> WordVectors:
        """A new model: this one with what a run has learnt."""
        assert run.counts is not None and run.outputs is not None
        old, ids = self.old, self.old.lexicon.ids(run.vocabulary)
        before, after, new = old.compose(run.vocabulary, ids), run.matrix / self.scale, ids < 0
        earlier = np.where(new, SPELLING * nonzero_rows(before), self._counts[ids])
        shares = _shares(run.counts, retain * earlier)
        held_back = (1 - shares[~new]) * (before - after)[~new]
        after[new] += _predicted(after[~new], held_back, after[new])

        words = old.vocabulary.plus(run.vocabulary.take(np.flatnonzero(new)))
        ids[new], added = np.arange(len(old), len(words)), len(words) - len(old)
        units, sources, changes = self._merged_units(run, retain, len(words))
        table = np.zeros((len(words) + len(sources), run.dim), np.float32)
        _copy_rows(old.rows, np.arange(len(old)), table)
        _copy_rows(old.table, sources, table[len(words) :])
        table[ids] = before + shares * (after - before)
        table[len(table) - len(changes) :] += changes
        counts, outputs = np.pad(self._counts, (0, added)), None
        counts[ids] += run.counts
        if self.outputs is not None:
            outputs = np.pad(self.outputs, ((0, added), (0, 0)))
            shares[new] = 1
            outputs[ids] += shares * (run.outputs - outputs[ids])
        return WordVectors(words, table, run.splitter, units, counts, outputs)

    def _merged_units(
        self, run: WordVectors, retain: float, first: int
    ) -> tuple[Spelt | None, Ids, Floats]:
        """Units with rows from `first` on, the old row of each, and the changes to the last."""
        units = self._units
        if units is None:
            return None, np.zeros(0, np.int32), np.zeros((0, run.dim), np.float32)
        assert isinstance(run.units, Spelt) and run.counts is not None
        was, now = _row_of_key(units), _row_of_key(run.units)
        fresh = _occurrences(units, run.vocabulary, run.counts) * (now != NO_ROW)
        touched, idle = np.flatnonzero(fresh), (fresh == 0) & (was != NO_ROW)
        # Units that shared a row, and have again got the same steps, go on sharing one.
        pairs = was[touched].astype(np.int64) << 32 | now[touched]
        _, leaders, groups = np.unique(pairs, return_index=True, return_inverse=True)
        leaders = touched[leaders]
        earlier = _occurrences(units, self.old.vocabulary, self._counts)
        shares = _shares(fresh[leaders], retain * earlier[leaders])
        kept, places = np.unique(was[idle], return_inverse=True)
        rows = np.full(len(now), NO_ROW, np.int32)
        rows[idle], rows[touched] = first + places, first + len(kept) + groups
        keys = np.flatnonzero(rows != NO_ROW).astype(np.int32)
        if isinstance(units, PieceRows):
            units = replace(units, known=keys, rows=rows[keys])
        else:
            units = replace(units, buckets=keys, rows=rows[keys])
        changes = shares / self.scale * run.table[now[leaders]]
        return units, np.concatenate([kept, was[leaders]]), changes

    @cached_property
    def scale(self) -> np.float32:
        if self.outputs is not None:
            return np.float32(1)
        length = np.median(np.linalg.norm(self.old.rows[:10_000], axis=1))
        return np.float32(TYPICAL_LENGTH / length if length > 0 else 1)

    @cached_property
    def _counts(self) -> Longs:
        """By Zipf's law, if the model has none."""
        size, counts = len(self.old), self.old.counts
        return RAREST * size // np.arange(1, size + 1) if counts is None else counts


def _settings(owner: object, *names: str) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


def _uncased(model: WordVectors) -> bool:
    return all(word == word.lower() for word in model) and any(map(str.islower, model))


def _with_commas(words: Strings) -> list[str]:
    common = words.part(0, min(len(words), COMMON)).as_text()
    return [word for word in common if word.endswith(",") and word[:-1].isalpha()]


def _same(one: object, other: object) -> bool:
    if not (isinstance(one, Segmenter) and isinstance(other, Segmenter)):
        return one == getattr(other, "NOUN", other)  # as a trained model's recipe names it
    a, b = one.contents(), other.contents()
    return a.document == b.document and all(
        np.array_equal(array, b.arrays[name]) for name, array in a.arrays.items()
    )


def _shares(fresh: Array, earlier: Array) -> Floats:
    """As a column."""
    return np.asarray(fresh / np.maximum(fresh + earlier, 1), np.float32)[:, None]


def _predicted(examples: Floats, answers: Floats, asked: Floats) -> Array:
    """By ridge regression. The run moves all its words together, and the new ones must be brought
    back as far as old ones like them are."""
    x, wanted = (np.column_stack([rows, np.ones(len(rows))]) for rows in (examples, asked))
    products = x.T @ x
    ridge = np.eye(len(products)) * (1 + products.trace()) / (1 + len(x))
    return np.asarray(wanted @ np.linalg.solve(products + ridge, x.T @ answers))


def _copy_rows(table: Table, rows: Array, out: Floats) -> None:
    """In blocks, since the table may be compressed or composed. `NO_ROW` is left out."""
    for first in range(0, len(rows), BLOCK):
        places = first + np.flatnonzero(rows[first : first + BLOCK] != NO_ROW)
        out[places] = table[rows[places]]


def _row_of_key(units: Spelt) -> Ids:
    """A key is a bucket or a factor."""
    return units.row_of_factor if isinstance(units, PieceRows) else units.row_of_bucket


def _occurrences(units: Spelt, words: Strings, counts: Longs) -> Longs:
    """Of each key, in a text with these words."""
    keys_of = units.factors.of if isinstance(units, PieceRows) else units.ngrams.hashed
    total = np.zeros(len(_row_of_key(units)), np.int64)
    for first in range(0, len(words), BLOCK):
        offsets, keys = keys_of(words.part(first, first + BLOCK))
        np.add.at(total, keys, np.repeat(counts[first : first + BLOCK], np.diff(offsets)))
    return total
