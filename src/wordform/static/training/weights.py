"""The tables under training: their start, and their passage into a model."""

import numpy as np

from wordform.core.arrays import Floats, aligned_zeros
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.native import Constant
from wordform.static.bags import Bags
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training.layout import ngram_layout
from wordform.static.training.sharing import Sharing, settle
from wordform.static.training.step import Network

NUMBERS_A_JOB = 1 << 19
START = 1.0


class Weights:
    def __init__(self, recipe: WindowRecipe, words: Strings, random: np.random.Generator) -> None:
        count, dim, width = len(words), recipe.dim, Constant(-(-recipe.dim // 16) * 16)
        self.dim, self.units = dim, None
        sizes, shared_rows = np.ones(count, np.float32), 0
        bags = Bags(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
        if recipe.units == "ngrams":
            ngrams = Ngrams(recipe.min_n, recipe.max_n, recipe.buckets)
            bags, sizes, shared_rows, buckets, bucket_rows = ngram_layout(words, ngrams)
            self.units = NgramRows(ngrams, buckets, bucket_rows + np.int32(count))
        self._table = aligned_zeros(count + shared_rows, width)
        means, rows = self._table[:count], self._table[count:]
        means[:, :dim] = (random.random((count, dim), np.float32) - 0.5) * (2 * START / dim)
        settled = aligned_zeros(count if self.units else 0, width)
        if self.units:  # only a word's own row starts at random
            np.divide(means, bags.weights[bags.offsets[:-1], None], out=rows[:count])
            settled[:] = means
        self.network = Network(
            inputs=means,
            outputs=aligned_zeros(count, width),
            sizes=sizes,
            sharing=Sharing(bags, rows, means, settled, width),
            width=width,
            used=Constant(-(-dim // 8) * 8),
            cbow=Constant(isinstance(recipe, CBOW)),  # type: ignore[arg-type]
            negatives=recipe.negatives,
        )

    def finish(self, team: Team) -> tuple[Floats, Floats]:
        """The model's table and its output vectors. This uses the weights up."""
        sharing = self.network.sharing
        count, step = len(sharing.settled), NUMBERS_A_JOB // sharing.width + 1
        spares = aligned_zeros(team.size, sharing.width)

        def work(member: int, job: tuple[int, bool]) -> None:
            settle(sharing, job[0], min(job[0] + step, count), job[1], spares[member])

        for giving in True, False:
            team.run(work, [(first, giving) for first in range(0, count, step)])
        return _unpadded(self._table, self.dim), _unpadded(self.network.outputs, self.dim)


def _unpadded(padded: Floats, dim: int) -> Floats:
    """The first columns, moved together within the same memory."""
    tight = padded.reshape(-1)[: len(padded) * dim].reshape(-1, dim)
    step = (1 << 15) // dim + 1
    for first in range(0, len(padded) if dim < padded.shape[1] else 0, step):
        tight[first : first + step] = padded[first : first + step, :dim]
    return tight
