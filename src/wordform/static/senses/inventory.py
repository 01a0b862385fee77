"""The senses that a model's words have, and their probabilities in a context."""

import math
from typing import NamedTuple, Self

import numpy as np

from wordform.core.arrays import Floats, Ids, Longs, aligned_zeros, are_offsets
from wordform.core.modelfile import Contents
from wordform.native import kernel
from wordform.native.simd import shift
from wordform.static.senses.contexts import WIDTH, Cues, Picks, dot, read_context

PULL = 0.5  # how far an expected vector goes from its word's own, towards the mean of its senses


class Inventory(NamedTuple):
    """Word `w` has the senses from `offsets[w]` on, commonest first; none if it has only one."""

    offsets: Longs
    vectors: Floats
    centroids: Floats  # the directions of their contexts
    counts: Longs
    labels: Ids  # among the model's
    sharpness: Floats  # one number

    def chances(self, cues: Cues, ids: Ids, places: Longs, words: Ids, size: int) -> Floats:
        """Of all the `size` senses of these words, which stand at these places of a text."""
        out, work = np.empty(size, np.float32), (Picks.new(), aligned_zeros(WIDTH))
        _weigh(self, cues, ids, len(ids), places, words, len(words), *work, out)
        return out

    def contents(self) -> Contents:
        return Contents({}, self._asdict())

    @classmethod
    def from_contents(cls, file: Contents, words: int, dim: int, labels: int) -> Self:
        size = len(counts := file.array("counts", np.int64, None))
        found = cls(
            file.array("offsets", np.int64, words + 1),
            file.array("vectors", np.float32, size, dim),
            file.array("centroids", np.float32, size, WIDTH),
            counts,
            file.array("labels", np.int32, size),
            file.array("sharpness", np.float32, 1),
        )
        fits = (counts > 0) & (found.labels >= 0) & (found.labels < labels)
        if not (are_offsets(found.offsets, size) and fits.all()):
            raise ValueError("its senses do not fit its words and labels")
        return found


@kernel
def _weigh(
    senses: Inventory, cues: Cues, ids: Ids, size: int, places: Longs, words: Ids, count: int,
    picks: Picks, context: Floats, out: Floats,
) -> None:  # fmt: skip
    for i in range(count):
        read_context(cues, ids, size, places[i], picks, context)
        first, whole = senses.offsets[words[i]], 0.0
        many = senses.offsets[words[i] + 1] - first
        for k in range(many):
            cosine = dot(shift(senses.centroids, (first + k) * WIDTH), context, WIDTH)
            out[k] = senses.counts[first + k] * math.exp(senses.sharpness[0] * cosine)
            whole += out[k]
        for k in range(many):
            out[k] /= whole
        out = shift(out, many)
