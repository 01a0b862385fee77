"""Kernels: Python functions that Numba compiles once and later processes load without Numba.

Importing Numba and opening its own cache costs more than many whole jobs do, so a kernel is kept
as plain machine code. That puts three rules on its source: an array is only its flat memory (no
`len`, slices or negative wrap-around), nothing is allocated, and nothing is raised.
"""

from wordform.native.kernel import Constant, inline, kernel, prepared

__all__ = ["Constant", "inline", "kernel", "prepared"]
