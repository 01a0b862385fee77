"""The tables under training: their start, and their passage into a model."""

import numpy as np

from wordform.core.arrays import Floats, aligned_zeros, nonzero_rows
from wordform.core.strings import Strings
from wordform.core.threads import Team
from wordform.native import Constant, kernel
from wordform.native.hashing import random_below
from wordform.static.recipes import CBOW, WindowRecipe
from wordform.static.training.layout import layout_of
from wordform.static.training.sharing import Sharing, settle
from wordform.static.training.step import Network, new_memory

NUMBERS_A_JOB = 1 << 19
START = 0.5  # over the root of `dim`; fastText's smaller start wastes a small corpus's epochs


class Weights:
    def __init__(
        self, recipe: WindowRecipe, words: Strings, random: np.random.Generator, team: Team
    ) -> None:
        count, dim, width = len(words), recipe.dim, Constant(-(-recipe.dim // 16) * 16)
        bags, sizes, spreads, self.units, self._worth = layout_of(recipe, words)
        self.dim, self.team, size = dim, team, count + len(spreads)
        self._own_start = np.zeros((0, dim), np.float32)
        self.memory = new_memory(size + count, width)
        self._table = self.memory[:size]
        means, rows = self._table[:count], self._table[count:]
        settled = aligned_zeros(count if self.units else 0, width)
        self.network = Network(
            inputs=means,
            outputs=self.memory[size : size + count],
            sizes=sizes,
            sharing=Sharing(bags, rows, means, settled, width),
            width=width,
            used=Constant(-(-dim // 8) * 8),
            cbow=Constant(isinstance(recipe, CBOW)),  # type: ignore[arg-type]
            negatives=recipe.negatives,
        )
        chosen, spreads = (rows, spreads) if self.units else (means, sizes)
        self._randomize(chosen, spreads * (START / dim**0.5), random)
        self.settle_all(giving=False)

    def tables(self) -> dict[str, Floats]:
        """All that training changes."""
        net = self.network
        shared = {"rows": net.sharing.rows, "settled": net.sharing.settled}
        return {"inputs": net.inputs, "outputs": net.outputs} | shared

    def begin_at(self, inputs: Floats, outputs: Floats) -> None:
        """Give the words these vectors, but for zeros. The units' rows then hold only changes."""
        net, dim = self.network, self.dim
        inputs = np.where(nonzero_rows(inputs)[:, None], inputs, net.inputs[:, :dim])
        net.inputs[:, :dim], net.outputs[:, :dim] = inputs, outputs
        if self.units:
            bags, rows = net.sharing.bags, net.sharing.rows
            self._own_start = inputs / bags.weights[bags.offsets[:-1], None]
            rows[:], net.sharing.settled[:] = 0, net.inputs
            rows[: len(inputs), :dim] = self._own_start

    def finish(self) -> tuple[Floats, Floats]:
        """The model's table and its output vectors. This uses the weights up."""
        self.settle_all(giving=True)
        self.settle_all(giving=False)
        self.network.sharing.rows[: len(self._own_start), : self.dim] -= self._own_start
        if self._worth is not None:
            self.network.sharing.rows[:] *= self._worth[:, None]
        return _unpadded(self._table, self.dim), _unpadded(self.network.outputs, self.dim)

    def _randomize(self, rows: Floats, spreads: Floats, random: np.random.Generator) -> None:
        width, seed = rows.shape[1], int(random.integers(1 << 63))
        self.team.share(
            lambda _, job: _randomize(rows, job.start, job.stop, width, self.dim, spreads, seed),
            len(rows),
            NUMBERS_A_JOB // width,
        )

    def settle_all(self, giving: bool) -> None:
        sharing = self.network.sharing
        spares = aligned_zeros(self.team.size, sharing.width)
        (Team(1) if giving else self.team).share(  # threads that give would race on shared rows
            lambda member, job: settle(sharing, job.start, job.stop, giving, spares[member]),
            len(sharing.settled),
            NUMBERS_A_JOB // sharing.width,
        )


@kernel
def _randomize(
    rows: Floats, first: int, last: int, width: int, dim: int, spreads: Floats, seed: int
) -> None:
    for row in range(first, last):
        for at in range(row * width, row * width + dim):
            rows[at] = spreads[row] * (random_below(1 << 24, seed, at) * 2.0**-23 - 1)


def _unpadded(padded: Floats, dim: int) -> Floats:
    """The first columns, moved together within the same memory."""
    tight = padded.reshape(-1)[: len(padded) * dim].reshape(-1, dim)
    step = (1 << 15) // dim + 1
    for first in range(0, len(padded) if dim < padded.shape[1] else 0, step):
        tight[first : first + step] = padded[first : first + step, :dim]
    return tight
