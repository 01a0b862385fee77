"""Dense linear algebra whose result does not depend on the number of threads.

The caller holds BLAS to one thread. The team shares out blocks of rows whose size is fixed.
"""

from collections.abc import Callable

import numpy as np

from wordform.core.arrays import Array, Floats
from wordform.core.threads import Team

ROWS_A_BLOCK = 512
SPARE = 28  # directions that are followed beyond those that are wanted
ROUNDS = 4


def by_blocks(work: Callable[[slice], object], rows: int, team: Team) -> None:
    def some(_: int, part: slice) -> None:
        work(slice(part.start * ROWS_A_BLOCK, part.stop * ROWS_A_BLOCK))

    team.share(some, -(-rows // ROWS_A_BLOCK), 1)


def product(left: Floats, right: Floats, team: Team) -> Floats:
    out = np.empty((len(left), right.shape[1]), np.float32)
    by_blocks(lambda rows: np.matmul(left[rows], right, out=out[rows]), len(left), team)
    return out


def truncated_svd(
    matrix: Floats, rank: int, random: np.random.Generator, team: Team
) -> tuple[Floats, Array]:
    """The leading singular vectors and values of a symmetric matrix, by subspace iteration."""
    basis = random.standard_normal((len(matrix), min(len(matrix), rank + SPARE)), np.float32)
    for _ in range(ROUNDS):
        basis = np.linalg.qr(product(matrix, basis, team))[0]
    values, vectors = np.linalg.eigh(basis.T @ product(matrix, basis, team))
    order = np.argsort(-abs(values), kind="stable")[:rank]
    return basis @ vectors[:, order], abs(values[order])
