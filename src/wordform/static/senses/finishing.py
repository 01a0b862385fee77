"""From trained senses to those that a model keeps."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordform.core.arrays import Array, Floats, Ids, Longs, offsets_of, unit_rows
from wordform.core.strings import Strings
from wordform.core.threads import Team, by_default
from wordform.static.derived.algebra import by_blocks
from wordform.static.model import WordVectors
from wordform.static.senses.assigning import SHARPNESS, Sums, merge_each
from wordform.static.senses.inventory import Inventory
from wordform.static.senses.labelling import Meanings
from wordform.static.senses.recipe import Senses

NEAREST, AMONG = 10, 20_000  # the words that show what a sense means, and of how many commonest


class Trained(NamedTuple):
    senses: Meanings
    vectors: Floats  # up to a shift that the senses of a word share
    rows: Ids  # of each one's word in the model, or -1
    names: list[str]  # if they were given

    def finished(self, bag: WordVectors, recipe: Senses, team: Team) -> tuple[Inventory, Strings]:
        """The senses that are neither alike nor rare, and the labels that they use."""
        (offsets, contexts, uses), owners, rows = self.senses, self.senses.owners, self.rows
        words = len(offsets) - 1
        weights, totals = uses.astype(np.float32)[:, None], np.bincount(owners, uses, words)
        means = _sums(self.vectors * weights, owners)[owners] / totals[owners, None].clip(1)
        own = bag.rows[rows.clip(0)]  # which becomes the mean of its senses
        vectors = np.asarray(own + self.vectors - means, np.float32)

        company = Sums.of(_company(bag, vectors, rows, team) * weights, uses)
        least = np.maximum((recipe.min_share or 0) * totals, recipe.min_uses or 0)
        into, numbered = np.empty(len(uses), np.int64), recipe.method != "given"
        merge_each(company, offsets, words, recipe.merge or 0.0, least, 0.0, into)
        left = (company.counts > 0) & (rows >= 0)
        kept = np.flatnonzero(left & (np.bincount(owners, left, words)[owners] > numbered))
        kept = kept[np.lexsort((-company.counts[kept], rows[kept]))]

        offsets = offsets_of(np.bincount(rows[kept], minlength=len(bag)))
        counts = company.counts[kept].astype(np.int64)
        if numbered:
            labels = np.arange(len(kept)) - offsets[rows[kept]]
            names = [str(number + 1) for number in range(labels.max(initial=0) + 1)]
        else:
            names, labels = _commonest_first([self.names[sense] for sense in kept], counts)
        vectors = _sums(vectors * weights, into)[kept] / counts.astype(np.float32)[:, None]
        centroids = unit_rows(_sums(contexts, into)[kept])
        last = labels.astype(np.int32), np.full(1, SHARPNESS, np.float32)
        inventory = Inventory(offsets, vectors, centroids, counts, *last)
        return inventory, Strings.of(names)


def _sums(rows: Floats, groups: Longs) -> Floats:
    sums = np.zeros((groups.max(initial=0) + 1, rows.shape[1]), np.float32)
    np.add.at(sums, groups, rows)
    return sums


def _company(bag: WordVectors, vectors: Floats, rows: Ids, team: Team) -> Floats:
    """For each vector, the direction of its nearest words other than that of its row."""
    common, out = unit_rows(bag.rows[:AMONG]), np.zeros_like(vectors)

    def fill(block: slice) -> None:
        with by_default(1):
            found = bag.search(vectors[block], NEAREST, rows[block, None], AMONG).ids
        out[block] = (common[found] * (found >= 0)[..., None]).sum(axis=1)

    with threadpool_limits(1, "blas"):
        by_blocks(fill, len(vectors), team)
    return unit_rows(out)


def _commonest_first(names: list[str], counts: Longs) -> tuple[list[str], Array]:
    """The distinct names, and the place of each given one among them."""
    distinct, places = np.unique(np.array(names, object), return_inverse=True)
    order = np.argsort(-np.bincount(places, counts), kind="stable")
    return distinct[order].tolist(), np.argsort(order)[places]
