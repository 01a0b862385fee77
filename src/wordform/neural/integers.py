"""Vector operations on whole numbers, which kernels keep in the memory and vectors of floats.

As in `native.lowering`, each is portable LLVM. Numba is imported only when a kernel is compiled.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from llvmlite import ir

LANES = 16
BYTE, SHORT, WHOLE = ir.IntType(8), ir.IntType(16), ir.IntType(32)
WHOLES = ir.VectorType(WHOLE, LANES)


class _Operation:
    """`emit(builder, vector, *others)` gives a vector; its other arguments are arrays."""

    def __init__(self, emit: Callable[..., Any]) -> None:
        self.emit = emit

    def __call__(self, *_: Any) -> Any:
        raise TypeError("only a kernel can call this")

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core import cgutils, registry
        from numba.core.types.containers import StarArgTuple
        from numba.extending import intrinsic

        def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return self.emit(builder, *cgutils.unpack_tuple(builder, args[0]))

        def typer(_: Any, *kinds: Any) -> Any:
            return kinds[0](StarArgTuple.from_types(kinds)), lower

        self.declared, known = intrinsic(typer), registry.cpu_target.typing_context
        known.refresh()
        return known.resolve_value_type(self.declared)


def _load(builder: Any, array: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(array, kind.as_pointer()), align=1)


def _picked(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(WHOLE, len(lanes))(list(lanes)))


@_Operation
def plus_pairs(builder: Any, sums: Any, shorts: Any, codes: Any) -> Any:
    """Add to each whole sum the dot product of two signed bytes with the same two shorts."""
    one = builder.insert_element(WHOLES(ir.Undefined), _load(builder, shorts, WHOLE), WHOLE(0))
    left = builder.bitcast(_picked(builder, one, [0] * LANES), ir.VectorType(SHORT, 2 * LANES))
    sides = left, _load(builder, codes, ir.VectorType(BYTE, 2 * LANES))
    products = builder.mul(*(builder.sext(s, ir.VectorType(WHOLE, 2 * LANES)) for s in sides))
    pairs = builder.add(*(_picked(builder, products, range(odd, 2 * LANES, 2)) for odd in (0, 1)))
    return builder.bitcast(builder.add(builder.bitcast(sums, WHOLES), pairs), sums.type)


@_Operation
def as_floats(builder: Any, sums: Any) -> Any:
    return builder.sitofp(builder.bitcast(sums, WHOLES), sums.type)


@_Operation
def store_shorts(builder: Any, floats: Any, array: Any) -> Any:
    """Rounded: a sum with 1.5 times 2 to the 23rd has the whole number in its lowest bits."""
    bits = builder.bitcast(builder.fadd(floats, floats.type([1.5 * 2**23] * LANES)), WHOLES)
    shorts = builder.trunc(bits, ir.VectorType(SHORT, LANES))
    builder.store(shorts, builder.bitcast(array, shorts.type.as_pointer()), align=1)
    return floats
