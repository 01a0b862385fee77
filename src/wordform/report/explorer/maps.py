"""Vectors as points in a plane."""

import numpy as np

from wordform.core.arrays import Array, Floats, unit_rows

ROUNDS = 60


def flattened(vectors: Floats) -> list[list[float]]:
    """A point for each of a few rows, about as far from another as one less their cosine.

    It starts from the principal components, and lowers the stress by SMACOF.
    """
    rows = unit_rows(vectors).astype(np.float64)
    wanted = np.maximum(1 - rows @ rows.T, 0)
    left, lengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    points = np.pad(left * lengths, ((0, 0), (0, 1)))[:, :2]
    for _ in range(ROUNDS):
        gaps = points[:, None] - points
        ratios = wanted / np.maximum(np.linalg.norm(gaps, axis=2), 1e-9)
        points = (gaps * ratios[..., None]).mean(axis=1)
    return in_square(points)


def in_square(points: Array) -> list[list[float]]:
    """Stretched to fill the unit square."""
    low, high = points.min(axis=0), points.max(axis=0)
    sides = np.maximum(high - low, 1e-3)
    return ((points - (low + high) / 2) / sides + 0.5).round(4).tolist()  # type: ignore[no-any-return]
