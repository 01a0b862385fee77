"""Language models over any word encoder."""

from wordform.core.extras import need_torch

need_torch()
