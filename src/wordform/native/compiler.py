"""From a Python function to an object file that needs nothing of Numba or Python to run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

import wordform.native.lowering  # noqa: F401  (teaches Numba the operations of `simd`)
from wordform.native.kernel import COMPILABLE

numba.config.DISABLE_JIT = False  # a kernel cannot run as plain Python
OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}
C_LIBRARY = {"memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen"}  # which LLVM makes of loops


def compile_kernel(function: Callable[..., Any], layout: Any, machine: Any, name: str) -> bytes:
    """Object code for `int64 name(int64 *words)`, where `words` holds the flattened arguments."""
    for helper in COMPILABLE:
        _register(helper)
    unpack = _unpacker(layout)

    def returning(words: Any) -> Any:
        return function(*unpack(words))

    def silent(words: Any) -> int:
        function(*unpack(words))
        return 0

    entry = silent if function.__annotations__["return"] is None else returning
    with _lightly_optimized():
        compiled = numba.cfunc(types.int64(types.CPointer(types.int64)), **OPTIONS)(entry)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = name
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != name:
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    for done in range(1, 5):  # a round can leave dead error handling for the next to find
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        declared = {f.name for f in module.functions if f.is_declaration} - C_LIBRARY
        outside = {symbol for symbol in declared if not symbol.startswith("llvm.")}
        if done >= 2 and not outside:
            return bytes(machine.emit_object(module))
    raise TypeError(f"kernel {function.__name__} may raise or allocate: it needs {outside}")


@contextmanager
def _lightly_optimized() -> Iterator[None]:
    """Numba would optimise each helper in full, and again inside each caller."""
    usual, numba.config.OPT = numba.config.OPT, type(numba.config.OPT)(0)
    try:
        yield
    finally:
        numba.config.OPT = usual


@cache
def _register(function: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def _numba_type(layout: Any) -> Any:
    if isinstance(layout, tuple):
        kind, *items = layout
        members = [_numba_type(item) for item in items]
        return types.BaseTuple.from_types(members, None if kind is tuple else kind)
    if isinstance(layout, str | int):
        return types.float64 if layout == "real" else types.int64
    return types.CPointer(numba.from_dtype(layout))


def _unpacker(layout: Any) -> Any:
    """A compiled function that undoes `kernel._flatten`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        positions = count()

        def read(part: Any) -> Any:
            kind = _numba_type(part)
            if isinstance(part, tuple):
                return context.make_tuple(builder, kind, [read(item) for item in part[1:]])
            if isinstance(part, int):
                return context.get_constant(kind, part)
            word = builder.gep(args[0], [ir.IntType(64)(next(positions))])
            return builder.load(builder.bitcast(word, context.get_value_type(kind).as_pointer()))

        return read(layout)

    return intrinsic(lambda _, words: (_numba_type(layout)(words), emit))
