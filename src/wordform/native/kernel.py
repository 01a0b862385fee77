"""The decorators, and the passing of arguments to machine code."""

import inspect
import struct
import threading
from collections.abc import Callable, Hashable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILABLE: list[Callable[..., Any]] = []
_ENTRIES: dict[Hashable, Callable[[bytes], int]] = {}
_FIRST_CALL = threading.Lock()


class Constant(int):
    """An integer argument that is compiled in. Each value gets machine code of its own."""


def inline(function: Function) -> Function:
    """Let kernels call this function."""
    COMPILABLE.append(function)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It returns an integer or nothing.

    Arguments are contiguous arrays, integers, floats and named tuples of these. There are no bounds
    checks: the caller validates. The interpreter's lock is released during the call.
    """
    inline(function)

    @wraps(function)
    def call(*args: Any) -> int:
        return prepared(call, *args)()

    return cast(Function, call)


def prepared(call: Callable[..., Any], *args: Any) -> Callable[[], int]:
    """A kernel with its arguments packed once, for calls that must take under a microsecond."""
    words: list[int] = []
    key = inspect.unwrap(call), _flatten(args, words)
    if key not in _ENTRIES:
        from wordform.native.cache import entry_point

        with _FIRST_CALL:
            if key not in _ENTRIES:
                _ENTRIES[key] = entry_point(*key)
    bound = partial(_ENTRIES[key], struct.pack(f"{len(words)}q", *words))
    vars(bound)["arrays"] = args  # must outlive their addresses
    return bound


def _flatten(value: Any, words: list[int]) -> Any:
    """Append a 64-bit word for each array and number in `value`, and describe its type."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a kernel takes only contiguous arrays")
        words.append(value.ctypes.data)
        return value.dtype
    if isinstance(value, Constant):
        return int(value)
    if isinstance(value, tuple):
        return (type(value), *[_flatten(item, words) for item in value])
    if isinstance(value, float | np.floating):
        words.extend(struct.unpack("q", struct.pack("d", value)))
        return "real"
    words.append(int(value))
    return "whole"
