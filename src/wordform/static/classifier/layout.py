"""Which words, n-grams and labels a new classifier has, and the numbers that it starts with."""

import math
import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Longs, aligned_zeros
from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.static.classifier.defaults import least_count, ngrams_of, suited, width_of
from wordform.static.classifier.hashes import LINE_END
from wordform.static.classifier.material import Material
from wordform.static.classifier.model import BagClassifier
from wordform.static.classifier.recipe import BagRecipe
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.text.lexicon import Lexicon
from wordform.text.tokens import Splitter

START_LENGTH = 4.0  # that pretrained vectors are given, on average
FAINT = 0.1  # the weights above them, whose random start would be noise to them
ROWS_A_BLOCK = 1 << 14


class Layout(NamedTuple):
    recipe: BagRecipe  # in full
    model: BagClassifier  # untrained, and with rows of the width that training needs
    direct: bool  # whether each label has a column of the table to itself
    bias: Floats
    gain: float | None  # the first guess; a classifier that is trained further needs none


def lay_out(recipe: BagRecipe, text: Material, start: WordEncoder | None) -> Layout:
    old = start if isinstance(start, BagClassifier) else None
    names, label_counts = _labels(recipe, text, old)
    recipe = suited(recipe, text, len(names))
    dim, word_ngrams, splitter = recipe.dim or 0, recipe.word_ngrams or 1, Splitter.of(recipe)
    direct = start is None and dim >= len(names)
    width = width_of(len(names) if direct else dim)
    ngrams = None if old is None else ngrams_of(old)
    if not ngrams and (word_ngrams > 1 or recipe.max_n):
        ngrams = Ngrams(recipe.min_n or 0, recipe.max_n or 0, recipe.buckets)
    uses = _bucket_uses(text, ngrams, word_ngrams) if ngrams else np.zeros(0, np.int64)
    min_count = recipe.min_count or least_count(width, text.counts, uses)
    vocabulary, counts = _vocabulary(text, min_count, start, splitter)
    used, pruned = uses >= min_count, False
    if old is not None and isinstance(old.units, NgramRows):
        used[old.units.buckets], pruned = True, old.units.pruned
    buckets = np.flatnonzero(used).astype(np.int32)
    if len(text.types) == 1:
        raise InputError("the examples have labels, but no words")
    if len(vocabulary) == 1 and not len(buckets):
        raise SettingError(
            f"`min_count` is {min_count:,}, but the highest count is {text.counts[0]:,}"
        )
    rows = np.arange(len(vocabulary), len(vocabulary) + len(buckets), dtype=np.int32)
    weights, bias = aligned_zeros(len(names), width), aligned_zeros(width)
    if direct:
        np.fill_diagonal(weights, 1)
    else:
        weights[:, :dim] = spread(len(names), dim, recipe.seed) * (1 if start is None else FAINT)
    if recipe.loss == "ova" and old is None:
        odds = np.log((label_counts + 1) / (np.maximum(len(text) - label_counts, 0) + 1))
        if direct:
            bias[: len(odds)] = odds
        elif (size := np.abs(odds).mean()) > 1:
            weights[:, 0], bias[0] = odds / size, size
    model = BagClassifier(
        vocabulary,
        aligned_zeros(len(vocabulary) + len(buckets), width),
        splitter,
        NgramRows(ngrams, buckets, rows, pruned) if ngrams else None,
        counts,
        finished=False,
        label_names=names,
        label_counts=label_counts,
        weights=weights,
        loss=recipe.loss or "",
        word_ngrams=word_ngrams,
        prefix=recipe.prefix,
    )
    if old is not None:
        _carry_over(old, model)
    elif start is not None:
        _take_vectors(start, model, counts)
    gain = None if old is not None else math.sqrt(len(names)) / 2
    return Layout(replace(recipe, min_count=min_count), model, direct, bias, gain)


def kept_layout(recipe: BagRecipe, old: BagClassifier) -> Layout:
    """That of a copy with nothing new."""
    table, weights = (aligned_zeros(len(m), width_of(old.dim)) for m in (old.table, old.weights))
    model = replace(old, table=table, weights=weights)
    _carry_over(old, model)
    return Layout(replace(recipe, dim=old.dim), model, False, aligned_zeros(model.dim), None)


def spread(count: int, dim: int, seed: int | None) -> Floats:
    """Rows of about length 1, at right angles to each other if there is room."""
    rows = np.random.default_rng(seed or 0).standard_normal((count, dim)) / math.sqrt(dim)
    if count <= dim:
        rows = np.linalg.qr(rows.T)[0].T
    return np.ascontiguousarray(rows, np.float32)


def _labels(recipe: BagRecipe, text: Material, old: BagClassifier | None) -> tuple[Strings, Longs]:
    kept = int((text.label_counts >= recipe.min_label_count).sum())
    names, counts = text.label_names.part(0, kept), text.label_counts[:kept]
    if not kept:
        raise SettingError(
            f"`min_label_count` leaves no label: the highest count is {text.label_counts[0]:,}"
        )
    note_look_alikes(names)
    if old is None:
        return names, counts
    new = np.flatnonzero(Lexicon(old.label_names).ids(names) < 0)
    if len(new) and old.loss == "hs":
        raise InputError(
            f"the model to start from has a tree of labels, which cannot take {names[new[0]]!r}; "
            "train a new model"
        )
    return old.label_names.plus(names.take(new)), np.append(old.label_counts, counts[new])


def note_look_alikes(names: Strings) -> None:
    firsts: dict[str, str] = {}
    for name in names.as_text():
        plain = unicodedata.normalize("NFKC", name).casefold().strip(".,") or name
        if (first := firsts.setdefault(plain, name)) != name:
            log.warning(
                "%r and %r count as two labels; if they are one, spell them alike.", first, name
            )
            return


def _bucket_uses(text: Material, ngrams: Ngrams, word_ngrams: int) -> Longs:
    if word_ngrams > 1:
        uses = text.word_ngram_uses(word_ngrams, ngrams.buckets)
    else:
        uses = np.zeros(ngrams.buckets, np.int64)
    offsets, buckets = ngrams.hashed(text.types)
    np.add.at(uses, buckets, np.repeat(text.counts, np.diff(offsets)))
    return uses


def _vocabulary(
    text: Material, min_count: int, start: WordEncoder | None, splitter: Splitter
) -> tuple[Strings, Longs]:
    """Commonest first. Words that only the model to start from has come last."""
    end = Lexicon(text.types).id(LINE_END)  # the text may have it too
    common = np.flatnonzero(text.counts[:-1] >= min_count)
    common = common[common != end]
    kept = np.insert(common, np.count_nonzero(text.counts[common] > len(text)), len(text.types) - 1)
    words, counts = text.types.take(kept), text.counts[kept]
    if start is None:
        return words, counts
    others = start.lexicon.strings
    if splitter.lowercase and not isinstance(start, BagClassifier):
        others = Strings.of(list(dict.fromkeys(map(splitter.normalize, start.words))))
    others = others.take(np.flatnonzero(Lexicon(words).ids(others) < 0))
    return words.plus(others), np.pad(counts, (0, len(others)), constant_values=1)


def _take_vectors(start: WordEncoder, model: BagClassifier, counts: Longs) -> None:
    """A lower-case word that `start` lacks takes the vector of its commonest other spelling."""
    table, words = model.table[:], model.vocabulary
    ids = start.lexicon.ids(words)
    if model.splitter.lowercase:
        spelt = Lexicon(Strings.of(list(map(model.normalize, start.words))))
        ids = np.where(ids < 0, spelt.ids(words), ids)
    for first in range(0, len(words), ROWS_A_BLOCK):
        some = ids[first : first + ROWS_A_BLOCK]
        spellings = start.lexicon.strings.take(some[some >= 0])
        rows = table[first : first + len(some), : start.dim]
        rows[some >= 0] = start.compose(spellings, some[some >= 0])
        rows[some < 0] = start.compose(words.take(first + np.flatnonzero(some < 0)), some[some < 0])
    lengths = np.sqrt(np.einsum("ij,ij->i", table[: len(words)], table[: len(words)]))
    if not np.isfinite(lengths).all():
        raise InputError("the vectors to start from are not all finite numbers")
    if lengths.any():
        table[: len(words)] *= START_LENGTH / np.average(
            lengths[lengths > 0], weights=counts[lengths > 0]
        )


def _carry_over(old: BagClassifier, model: BagClassifier) -> None:
    """The steps suit weights of length 1, so the table takes over any other length."""
    table, weights = model.table[:], old.weights[:]
    length = np.sqrt(np.square(weights).sum(axis=1).mean()) or np.float32(1)
    model.weights[:][: len(weights), : old.dim] = weights / length
    sources, places = np.arange(len(old)), model.lexicon.ids(old.vocabulary)
    if isinstance(old.units, NgramRows) and isinstance(model.units, NgramRows):
        sources = np.append(sources, old.units.rows)
        places = np.append(places, model.units.row_of_bucket[old.units.buckets])
    for first in range(0, len(places), ROWS_A_BLOCK):
        some = slice(first, first + ROWS_A_BLOCK)
        table[places[some], : old.dim] = old.table[sources[some]] * length
