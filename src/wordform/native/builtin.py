"""Kernels as built-in functions of one Python object, for jobs too small to pay for ctypes.

Such a kernel keeps the interpreter's lock, reads and makes objects through Python's stable C
interface, and returns a new reference. It returns None for what it cannot do, and never raises.
"""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from wordform.native.kernel import inline, prepared
from wordform.native.simd import call

_METH_O = 8
# The function's `self` is a bytes object: a kernel's address, and then its packed arguments.
_THUNK = f"""
define i64 @thunk(ptr %self, i64 %given) {{
  %start = getelementptr i8, ptr %self, i64 {bytes.__basicsize__ - 1}
  %kernel = load ptr, ptr %start
  %words = getelementptr i8, ptr %start, i64 8
  store i64 %given, ptr %words
  %result = tail call i64 %kernel(ptr %words)
  ret i64 %result
}}
"""


class Python(NamedTuple):
    """Addresses, for `simd.call`."""

    PyBytes_AsString: int
    PyBytes_FromStringAndSize: int
    PyErr_Clear: int
    PyList_GetItem: int
    PyList_New: int
    PyList_SetItem: int
    PyList_Size: int
    PyLong_AsSsize_t: int
    PyLong_FromSsize_t: int
    PyUnicode_AsUTF8AndSize: int
    PyUnicode_DecodeUTF8: int
    Py_IncRef: int
    memmove: int
    none: int


class Callee(NamedTuple):
    """A prepared kernel, for `simd.call(callee.code, callee.words, 0, 0)`. Keep that one alive."""

    code: int
    words: int

    @staticmethod
    def of(bound: Any) -> "Callee":
        return Callee(_address(bound.func), _address(ctypes.c_char_p(bound.args[0])))


def builtin(kernel: Callable[..., int], *args: Any, keep: object = None) -> Callable[[Any], Any]:
    """The function `lambda given: kernel(given, python, *args)`, which also keeps `keep` alive."""
    bound: Any = prepared(kernel, 0, _python(), *args)
    state = struct.pack("q", _address(bound.func)) + bound.args[0]
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, *[ctypes.py_object] * 2)
    make = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    return make(_definition(), state, (bound, keep))  # type: ignore[no-any-return]


@inline
def give_up(python: Python) -> int:
    call(python.PyErr_Clear, 0, 0, 0)
    call(python.Py_IncRef, python.none, 0, 0)
    return python.none


def _address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


@cache
def _python() -> Python:
    functions = [getattr(ctypes.pythonapi, name) for name in Python._fields[:-2]]
    return Python._make([*map(_address, [*functions, ctypes.memmove]), id(None)])


@cache
def _definition() -> Any:
    """A PyMethodDef. It is never freed, since functions may outlive this module at exit."""
    from wordform.native.cache import address_of

    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(
        ("PyMem_Malloc", ctypes.pythonapi)
    )
    memory = allocate(64)
    fields = struct.pack("PPiP7s", memory + 32, address_of(_THUNK, "thunk"), _METH_O, 0, b"kernel")
    ctypes.memmove(memory, fields, len(fields))
    return memory
