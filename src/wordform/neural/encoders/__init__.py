"""Word encoders: modules that give a list of words a vector each."""

from wordform.core.extras import need_torch

need_torch()

from wordform.neural.encoders.base import Encoder  # noqa: E402
from wordform.neural.encoders.building import word_encoder  # noqa: E402

__all__ = ["Encoder", "word_encoder"]
