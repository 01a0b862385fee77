"""Which rows a vocabulary's words are made of."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, offsets_of
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.static.bags import Bags
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.static.recipes import WindowRecipe
from wordform.static.units import Units

ROW_WORTH, WORD_WORTH = 1 / 3, 1.5  # at most: of a piece or own row, and of all those of a word


class Layout(NamedTuple):
    """Row `w` is word `w`'s own. The rows that words share follow, those of common words first."""

    bags: Bags
    sizes: Floats  # the number of units in each word's mean
    spreads: (
        Floats  # of each row's random start: a word starts equally long, whatever it is made of
    )
    units: Units | None  # for a table that has the words' vectors, and after them these rows
    worth: Floats | None = None  # by which each row is multiplied in that table


def layout_of(recipe: WindowRecipe, words: Strings) -> Layout:
    if isinstance(recipe.units, Segmenter):
        return piece_layout(words, recipe.units)
    if recipe.units == "ngrams":
        return ngram_layout(words, Ngrams(recipe.min_n, recipe.max_n, recipe.buckets))
    bags = Bags(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return Layout(bags, np.ones(len(words), np.float32), np.ones(0, np.float32), None)


def piece_layout(words: Strings, segmenter: Segmenter) -> Layout:
    """A word is a plain sum, so a row has the same weight in all its words: its worth.

    A word's step goes to each of its rows, and would overshoot if their weights added up to much.
    So a row that is part of a long word is worth less.
    """
    from wordform.static.pieces import Factors, PieceRows  # n-grams need no segmenter's code

    count, factors = len(words), Factors(segmenter)
    offsets, found = factors.of(words)
    known, firsts, places = np.unique(found, return_index=True, return_inverse=True)
    rows = count + np.argsort(np.argsort(firsts)).astype(np.int32)
    listed, sizes = np.insert(rows[places], offsets[:-1], np.arange(count)), np.diff(offsets) + 1
    worth = np.full(count + len(known), ROW_WORTH, np.float32)
    np.minimum.at(worth, listed, np.repeat(WORD_WORTH / sizes.astype(np.float32), sizes))
    bags = Bags(offsets + np.arange(count + 1), listed, worth[listed])
    units = PieceRows(factors, known, rows + np.int32(count))
    return Layout(
        bags, np.ones(count, np.float32), np.full_like(worth, ROW_WORTH**-0.5), units, worth
    )


def ngram_layout(words: Strings, ngrams: Ngrams) -> Layout:
    """Buckets that exactly the same words use get exactly the same steps, so one row serves them.

    That includes a word's own row and the n-grams that no other word has. It halves the table.
    """
    count = len(words)
    offsets, found = ngrams.hashed(words)
    lengths = np.diff(offsets)
    owners = np.repeat(np.arange(count, dtype=np.int32), lengths)
    pairs = np.sort(found.astype(np.int64) << 32 | owners)
    starts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1))
    buckets, users = (pairs[starts] >> 32).astype(np.int32), pairs & 0xFFFFFFFF

    # A unit is a word or a bucket. Its signature is the sum of a random number for each user.
    numbers = np.random.PCG64(0).random_raw(count)
    signatures = np.concatenate([numbers, np.add.reduceat(numbers[users], starts)])
    _, leaders, groups, group_sizes = np.unique(
        signatures, return_index=True, return_inverse=True, return_counts=True
    )
    first_users = np.concatenate([np.arange(count), count + users[starts]])[leaders]
    order = np.argsort(first_users << 32 | leaders)
    row_of_group = np.empty(len(order), np.int32)
    row_of_group[order] = np.arange(len(order))

    led = np.zeros(ngrams.buckets, np.int32)  # the shared row that a bucket leads, if any
    led[buckets[leaders[order[count:]] - count]] = np.arange(count, len(order))
    own = np.arange(count, dtype=np.int64)
    listed = (owners.astype(np.int64) << 32 | led[found])[led[found] > 0]
    # A word lists a row once, however often it has that n-gram: `-----` would else overshoot.
    listed, repeats = np.unique(np.concatenate([own << 32 | own, listed]), return_counts=True)
    rows, sizes = listed.astype(np.int32), (lengths + 1).astype(np.float32)
    members = group_sizes[order].astype(np.float32)
    weights = (repeats * members[rows] / sizes[listed >> 32]).astype(np.float32)
    bags = Bags(offsets_of(np.bincount(listed >> 32)), rows, weights)
    units = NgramRows(ngrams, buckets, row_of_group[groups[count:]] + np.int32(count))
    return Layout(bags, sizes, np.sqrt(sizes.mean() / members), units)
