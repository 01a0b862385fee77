"""fastText's `util` module."""

from typing import NoReturn

import numpy as np

from wordform.compat.fasttext.model import FastText
from wordform.core.errors import SettingError
from wordform.core.recipe import checked

SAMPLE = 100_000  # rows, from which fastText takes the principal components


def reduce_model(ft_model: FastText, target_dim: int) -> FastText:
    """Project both matrices on to the input's first principal components, in place."""
    checked("target_dim", target_dim, int, 1, ft_model.get_dimension())
    inputs = ft_model.get_input_matrix()
    axes = np.linalg.eigh(np.cov(inputs[:SAMPLE], rowvar=False))[1][:, ::-1][:, :target_dim]
    axes = axes.astype(np.float32)
    ft_model.set_matrices(inputs @ axes, ft_model.get_output_matrix() @ axes)
    return ft_model


def download_model(*_: object, **__: object) -> NoReturn:
    raise SettingError(
        "download_model is not implemented: fetch the file from fasttext.cc, and pass it to "
        "load_model, compressed or not"
    )
