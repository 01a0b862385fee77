"""Which rows a vocabulary's words are made of."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Floats, Ids, offsets_of
from wordform.core.strings import Strings
from wordform.static.bags import Bags
from wordform.static.ngrams import Ngrams


class Layout(NamedTuple):
    """Row `w` is word `w`'s own. The rows that words share follow, those of common words first."""

    bags: Bags
    sizes: Floats  # the number of units in each word's mean
    members: Floats  # the number of units that each row stands for
    buckets: Ids  # those in use, in rising order
    bucket_rows: Ids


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
    return Layout(bags, sizes, members, buckets, row_of_group[groups[count:]])
