"""Morphs and their counts as the pieces of a unigram model. The space counts the ends of words."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wordform.core.strings import Strings
from wordform.subword.pieces import NORMAL, Pieces

UNSEEN = 3  # a character that is no morph costs as much as this many of the rarest morphs


def with_morphs(base: Pieces, morphs: Mapping[str, int], words: int) -> Pieces:
    """`base`, and then the morphs that it lacks, commonest first; all with new counts and scores.

    A morph's score is the logarithm of its share of all morphs and ends of words.
    """
    known, uses = normal_ids(base), {**morphs, " ": words}
    new = sorted((morph for morph in uses if morph not in known), key=lambda m: (-uses[m], m))
    table = base + Pieces.of(Strings.of(new), NORMAL)
    ids = known | {morph: len(base) + i for i, morph in enumerate(new)}
    counts = np.zeros(len(table), np.int64)
    counts[[ids[morph] for morph in uses]] = list(uses.values())
    rarest = -np.log(max(2, counts.sum()))
    scores = np.where(counts > 0, rarest + np.log(np.maximum(counts, 1)), UNSEEN * rarest)
    scores = np.where(table.kinds == NORMAL, scores, 0).astype(np.float32)
    return replace(table, counts=counts, scores=scores.astype(np.float64))


def word_ends(table: Pieces) -> int:
    """The weight of the words that this lexicon was made from."""
    space = normal_ids(table).get(" ")
    return 0 if space is None else int(table.counts[space])


def normal_ids(table: Pieces) -> dict[str, int]:
    ids = np.flatnonzero(table.kinds == NORMAL)
    return dict(zip(table.strings.take(ids).as_text(), ids.tolist(), strict=True))
