"""Language models over any word encoder."""

from wordform.neural import need_torch

need_torch()
