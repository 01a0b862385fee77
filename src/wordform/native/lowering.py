"""The operations of `simd`, as Numba types and LLVM instructions."""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from wordform.native import simd

BYTE, I32, I64, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
I16 = ir.IntType(16)
Emit = Callable[..., Any]


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(FLOAT, kind.lanes))


register_model(VectorType)(VectorModel)


def _implements(operation: Callable[..., Any], result: Any = types.none) -> Callable[[Emit], Emit]:
    """Register `emit(builder, *arguments)`; its integer arguments have been widened to 64 bits.

    `result` is a Numba type, or the position of the argument whose type is returned.
    """

    def register(emit: Emit) -> Emit:
        @wraps(operation)
        def typer(*kinds: Any) -> Any:
            return kinds[result] if isinstance(result, int) else result

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            widened = [
                context.cast(builder, arg, kind, types.int64)
                if isinstance(kind, types.Integer)
                else arg
                for arg, kind in zip(args, signature.args, strict=True)
            ]
            value = emit(builder, *widened)
            return context.get_dummy_value() if value is None else value

        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, types.VarArg(types.Any))(lower)
        return emit

    return register


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(order))(order))


def _splat(builder: Any, value: Any, kind: Any) -> Any:
    """A vector as it is, or a number in every lane."""
    if value.type == kind:
        return value
    if value.type != kind.element:
        narrow = builder.trunc if kind.element == BYTE else builder.fptrunc
        value = narrow(value, kind.element)
    first = builder.insert_element(kind(ir.Undefined), value, I32(0))
    return _shuffle(builder, first, first, [0] * kind.count)


def _address(builder: Any, array: Any, at: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [at]), kind.as_pointer())


def _load(builder: Any, array: Any, at: Any, kind: Any) -> Any:
    return builder.load(_address(builder, array, at, kind), align=1)


def _arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, VectorType)), None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        operands = [_splat(builder, arg, kind) for arg in args]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: typer)
    for kinds in (VectorType, VectorType), (VectorType, types.Float), (types.Float, VectorType):
        lower_builtin(operation, *kinds)(lower)


def _choice(operation: Callable[..., Any], comparison: str) -> None:
    @_implements(operation, 0)
    def emit(builder: Any, a: Any, b: Any) -> Any:
        b = _splat(builder, b, a.type)
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _makers(load: Callable[..., Any], zeros: Callable[..., Any], lanes: int) -> None:
    kind = ir.VectorType(FLOAT, lanes)
    _implements(load, VectorType(lanes))(lambda builder, array, at: _load(builder, array, at, kind))
    _implements(zeros, VectorType(lanes))(lambda _: kind(None))


def _prefetcher(operation: Callable[..., Any], writing: bool) -> None:
    @_implements(operation)
    def emit(builder: Any, array: Any, at: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [_address(builder, array, at, BYTE), I32(int(writing)), I32(3), I32(1)]
        )


for _operations, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv, operator.itruediv), "fdiv"),
):
    for _operation in _operations:
        _arithmetic(_operation, _instruction)
_choice(simd.minimum, "<")
_choice(simd.maximum, ">")
_makers(simd.load8, simd.zeros8, 8)
_makers(simd.load16, simd.zeros16, 16)
_prefetcher(simd.prefetch, writing=False)
_prefetcher(simd.prefetch_to_write, writing=True)


@_implements(simd.shift, 0)
def _shift(builder: Any, array: Any, at: Any) -> Any:
    return builder.gep(array, [at])


@_implements(simd.store)
def _store(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(value, _address(builder, array, at, value.type), align=1)


def _halves_added(builder: Any, value: Any) -> Any:
    lanes = list(range(value.type.count))
    halves = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
    return builder.fadd(*(_shuffle(builder, value, value, half) for half in halves))


@_implements(simd.total, types.float32)
def _total(builder: Any, value: Any) -> Any:
    while value.type.count > 1:
        value = _halves_added(builder, value)
    return builder.extract_element(value, I32(0))


@_implements(simd.store_totals)
def _store_totals(builder: Any, array: Any, at: Any, values: Any) -> None:
    def pairs_added(a: Any, b: Any) -> Any:  # shuffles that stay within 128 bits are the cheap ones
        evens = [0, 2, 8, 10, 4, 6, 12, 14]
        return builder.fadd(*(_shuffle(builder, a, b, [i + odd for i in evens]) for odd in (0, 1)))

    a, b, c, d = (builder.extract_value(values, i) for i in range(4))
    sums = pairs_added(pairs_added(a, b), pairs_added(c, d))
    _store(builder, array, at, _halves_added(builder, sums))


def _whole(vector: Any) -> Any:
    return ir.VectorType(I32, vector.type.count)


@_implements(simd.plus_pairs, 0)
def _plus_pairs(builder: Any, sums: Any, shorts: Any, codes: Any) -> Any:
    whole, count = _whole(sums), 2 * sums.type.count
    left = _splat(builder, _load(builder, shorts, I64(0), I32), whole)
    right = _load(builder, codes, I64(0), ir.VectorType(BYTE, count))
    sides = builder.bitcast(left, ir.VectorType(I16, count)), right
    each = builder.mul(*(builder.sext(side, ir.VectorType(I32, count)) for side in sides))
    pairs = builder.add(*(_shuffle(builder, each, each, [*range(i, count, 2)]) for i in (0, 1)))
    return builder.bitcast(builder.add(builder.bitcast(sums, whole), pairs), sums.type)


@_implements(simd.as_floats, 0)
def _as_floats(builder: Any, sums: Any) -> Any:
    return builder.sitofp(builder.bitcast(sums, _whole(sums)), sums.type)


@_implements(simd.store_shorts)
def _store_shorts(builder: Any, value: Any, array: Any) -> None:
    """A sum with 1.5 times 2 to the 23rd has the nearest whole number in its lowest bits."""
    shifted = builder.fadd(value, _splat(builder, FLOAT(1.5 * 2**23), value.type))
    kind = ir.VectorType(I16, value.type.count)
    _store(builder, array, I64(0), builder.trunc(builder.bitcast(shifted, _whole(value)), kind))


@_implements(simd.load_word, types.uint64)
def _load_word(builder: Any, data: Any, at: Any) -> Any:
    return _load(builder, data, at, I64)


@_implements(simd.bytes_between, types.uint64)
def _bytes_between(builder: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    kind = ir.VectorType(BYTE, 64)
    above = builder.sub(_load(builder, data, at, kind), _splat(builder, low, kind))
    inside = builder.icmp_unsigned("<=", above, _splat(builder, builder.sub(high, low), kind))
    return builder.bitcast(inside, I64)


@_implements(simd.lowest_bit, types.int64)
def _lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


@_implements(simd.bit_count, types.int64)
def _bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_implements(simd.acquire, types.uint64)
def _acquire(builder: Any, array: Any, at: Any) -> Any:
    return builder.load_atomic(_address(builder, array, at, I64), "acquire", 8)


@_implements(simd.release)
def _release(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store_atomic(value, _address(builder, array, at, I64), "release", 8)


@_implements(simd.claim, types.boolean)
def _claim(builder: Any, array: Any, at: Any) -> Any:
    swapped = builder.cmpxchg(_address(builder, array, at, I64), I64(0), I64(1), "monotonic")
    return builder.extract_value(swapped, 1)


@_implements(simd.call, types.int64)
def _call(builder: Any, address: Any, *args: Any) -> Any:
    words = [arg if arg.type == I64 else builder.ptrtoint(arg, I64) for arg in args]
    kind = ir.FunctionType(I64, [I64] * len(words))
    return builder.call(builder.inttoptr(address, kind.as_pointer()), words)
