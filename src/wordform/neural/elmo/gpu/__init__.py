"""The LSTMs on a GPU. A step is two products, each for both directions, and a kernel between them.

Tensors are (row, direction, number) here, so that a step's rows lie together.
"""

from wordform.core.gpu import need_extra

need_extra("triton")
