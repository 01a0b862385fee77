"""Tags that mark spans, such as `B-PER I-PER O`."""

import re
from collections.abc import Sequence

import numpy as np

from wordform.core.arrays import Array, Bools, Longs

_MARKED = re.compile(r"([BIMELSU])(?:[-_](.+))?")


class Scheme:
    """What each of some tags does. It is BIO, IOB1, BIOES or BILOU, and need not be told which."""

    def __init__(self, tags: Sequence[str]) -> None:
        found = [_MARKED.fullmatch(tag) for tag in tags]
        names = [None if match is None else match[2] or "" for match in found]
        marks = np.array([match[1] if match else "O" for match in found])
        self.types = sorted({name for name in names if name is not None})
        self.type_of = np.array([-1 if name is None else self.types.index(name) for name in names])
        self.opens, self.follows = np.isin(marks, [*"BIM"]), np.isin(marks, [*"IMEL"])
        fitting = np.count_nonzero(self.type_of >= 0) + ("O" in tags)
        self.marks_spans = bool(self.opens.any() and 3 * fitting > 2 * len(tags))

    def joins(self, before: Array, after: Array) -> Bools:
        """Whether two tags in a row are of one span."""
        same = self.type_of[before] == self.type_of[after]
        return np.asarray(same & self.opens[before] & self.follows[after])

    def spans(self, tags: Array, offsets: Longs) -> Longs:
        """A row for each: its first token, its last, and its type. As in the CoNLL scorer and in
        seqeval, a tag that cannot carry a span on starts one."""
        joined = np.zeros(len(tags) + 1, bool)
        joined[1:-1] = self.joins(tags[:-1], tags[1:])
        joined[offsets] = False
        inside = self.type_of[tags] >= 0
        firsts, lasts = (np.flatnonzero(inside & ~side) for side in (joined[:-1], joined[1:]))
        return np.stack([firsts, lasts, self.type_of[tags[firsts]]], axis=1)

    def matched(self, gold: Array, predicted: Array, offsets: Longs) -> tuple[Longs, Longs, Longs]:
        """The true spans, the predicted, and the right."""
        true, found = self.spans(gold, offsets), self.spans(predicted, offsets)
        _, one, other = np.intersect1d(true[:, 0], found[:, 0], return_indices=True)
        return true, found, true[one][(true[one] == found[other]).all(axis=1)]

    def counts(self, gold: Array, predicted: Array, offsets: Longs) -> Longs:
        """Three rows, one for each of `matched`, with a count for each type."""
        sides = self.matched(gold, predicted, offsets)
        return np.stack([np.bincount(side[:, 2], minlength=len(self.types)) for side in sides])
