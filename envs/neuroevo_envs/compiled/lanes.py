"""SIMD vectors as values in compiled code.

LLVM maps them to whatever the processor has, so speed does not hang on its auto-vectoriser.
Operators work lane by lane, and a scalar operand stands for every lane: `+ - * /` on floats and
`+ - & | ^ ~ << >>` on unsigned integers. `len(x)` and `x[i]` work too.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext
from numba.extending import lower_builtin, models, overload, register_model, type_callable

from neuroevo_envs.compiled.kernels import compiled, primitive

Lanes: TypeAlias = Any

WIDTH = 16
"""How many lanes `load` reads from an array whose size is not part of its type."""


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"lanes({dtype} x {count})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


register_model(LanesType)(_LanesModel)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    """Lanes in the given order. The index `vector.type.count` stands for zero."""
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), indices)


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: LanesType) -> Any:
    if given == kind:
        return value
    scalar = context.cast(builder, value, given, kind.dtype)
    zeros = ir.Constant(context.get_value_type(kind), None)
    first = builder.insert_element(zeros, scalar, cgutils.int32_t(0))
    return _shuffle(builder, first, [0] * kind.count)


def _define(function: Any, on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> None:
    """Teach numba a function of two operands, either of which may be a scalar."""

    def result_type(left: Any, right: Any) -> LanesType | None:
        return next((kind for kind in (left, right) if isinstance(kind, LanesType)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        pairs = zip(values, signature.args, strict=True)
        operands = [_spread(context, builder, value, given, kind) for value, given in pairs]
        return (on_floats if kind.dtype in types.real_domain else on_integers)(builder, *operands)

    type_callable(function)(lambda _: result_type)
    for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *pair)(emit)


def _float(instruction: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-adds, and nothing else that fastmath would.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger of two floats, lane by lane. Both may be scalars."""
    return a if a > b else b


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller of two floats, lane by lane. Both may be scalars."""
    return a if a < b else b


def _allow_scalars(function: Callable[[Any, Any], Any]) -> None:
    @overload(function)  # type: ignore[untyped-decorator]
    def of_scalars(a: Lanes, b: Lanes) -> Lanes:
        return function if isinstance(a, types.Float) and isinstance(b, types.Float) else None


_allow_scalars(maximum)
_allow_scalars(minimum)


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_Builder = ir.IRBuilder
for _functions, _on_integers, _on_floats in (
    ((operator.add, operator.iadd), _Builder.add, _float("fadd")),
    ((operator.sub, operator.isub), _Builder.sub, _float("fsub")),
    ((operator.mul, operator.imul), _Builder.mul, _float("fmul")),
    ((operator.truediv,), None, _float("fdiv")),
    ((operator.and_, operator.iand), _Builder.and_, None),
    ((operator.or_, operator.ior), _Builder.or_, None),
    ((operator.xor, operator.ixor), _Builder.xor, None),
    ((operator.lshift,), _Builder.shl, None),
    ((operator.rshift,), _Builder.lshr, None),
    ((maximum,), None, _pick(">")),
    ((minimum,), None, _pick("<")),
):
    for _function in _functions:
        _define(_function, _on_integers, _on_floats)  # type: ignore[arg-type]

type_callable(operator.invert)(lambda _: lambda x: x if isinstance(x, LanesType) else None)
lower_builtin(operator.invert, LanesType)(lambda _, builder, __, values: builder.not_(*values))

type_callable(len)(lambda _: lambda x: types.intp if isinstance(x, LanesType) else None)
lower_builtin(len, LanesType)(lambda _, __, signature, ___: cgutils.intp_t(signature.args[0].count))

type_callable(operator.getitem)(
    lambda _: lambda x, i: x.dtype if isinstance(x, LanesType) else None
)
lower_builtin(operator.getitem, LanesType, types.Integer)(
    lambda _, builder, __, values: builder.extract_element(*values)
)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: LanesType) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(
        builder.gep(data, [values[1]]), context.get_value_type(kind).as_pointer()
    )


@primitive
def load(_: Any, array: Any, start: Any) -> Any:
    """`WIDTH` items of a contiguous array from `start` on, or a record's whole array field."""
    kind = LanesType(array.dtype, array.nitems if isinstance(array, types.NestedArray) else WIDTH)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, kind)
        return builder.load(address, align=kind.dtype.bitwidth // 8)

    return kind(array, types.intp), emit


@primitive
def one_lane(_: Any, value: Any) -> Any:
    """A number as a single float32 lane, for a function that is written for lanes."""
    kind = LanesType(types.float32, 1)
    return kind(value), lambda context, builder, _, values: _spread(
        context, builder, values[0], value, kind
    )


@primitive
def widened(_: Any, lanes: Any) -> Any:
    """float32 lanes as float64."""
    kind = LanesType(types.float64, lanes.count)
    return kind(lanes), lambda context, builder, _, values: builder.fpext(
        values[0], context.get_value_type(kind)
    )


@primitive
def joined(_: Any, first: Any, second: Any) -> Any:
    """The lanes of one and then of the other."""
    kind = LanesType(first.dtype, 2 * first.count)
    order = ir.Constant(ir.VectorType(ir.IntType(32), kind.count), list(range(kind.count)))
    return kind(first, first), lambda _, builder, __, values: builder.shuffle_vector(*values, order)


@primitive
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write `lanes` to a contiguous array from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, lanes)
        builder.store(values[2], address, align=lanes.dtype.bitwidth // 8)

    return types.none(array, types.intp, lanes), emit


def local_floats(count: int) -> Callable[[], Any]:
    return local_array((count,), np.float32)


@cache
def local_array(shape: tuple[int, ...], dtype: type[np.generic]) -> Callable[[], Any]:
    """Compiled code's way to zeros on the stack, which LLVM can keep in registers."""
    name, like = dtype.__name__, np.empty(shape, dtype)
    count, strides, item_bytes = like.size, like.strides, like.itemsize

    @primitive
    def allocate(_: Any) -> Any:
        kind = types.Array(getattr(types, name), len(shape), "C")

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            items = ir.ArrayType(context.get_data_type(kind.dtype), count)
            room = cgutils.alloca_once(builder, items, zfill=True)
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(room, array.data.type)
            context.populate_array(
                array,
                data=data,
                shape=list(map(cgutils.intp_t, shape)),
                strides=list(map(cgutils.intp_t, strides)),
                itemsize=cgutils.intp_t(item_bytes),
                meminfo=None,
            )
            return array._getvalue()

        return kind(), emit

    return allocate


@primitive
def slide(_: Any, lanes: Any, offset: Any) -> Any:
    """Lane i moves to lane i + `offset`, a literal. Zeros come in."""
    if not isinstance(offset, types.IntegerLiteral):
        return None
    sources = (lane - offset.literal_value for lane in range(lanes.count))
    order = [lane if 0 <= lane < lanes.count else lanes.count for lane in sources]
    return lanes(lanes, offset), lambda _, builder, __, values: _shuffle(builder, values[0], order)


@primitive
def only(_: Any, like: Any, lane: Any, value: Any) -> Any:
    """Integer lanes typed as `like`: `value` in `lane`, if it exists, and 0 elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted, spread = (
            _spread(context, builder, values[i], signature.args[i], like) for i in (1, 2)
        )
        here = builder.icmp_unsigned(
            "==", ir.Constant(wanted.type, list(range(like.count))), wanted
        )
        return builder.select(here, spread, ir.Constant(wanted.type, None))

    return like(like, lane, value), emit


def _as_words(builder: Any, vector: Any) -> Any:
    count = vector.type.count * vector.type.element.width // 64
    return builder.bitcast(vector, ir.VectorType(ir.IntType(64), count))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine all lanes by halving, in an order that is the same on every processor."""
    while (count := vector.type.count) > 1:
        halves = list(range(count // 2)), list(range(count // 2, count))
        vector = combine(*(_shuffle(builder, vector, half) for half in halves))
    return builder.extract_element(vector, cgutils.int32_t(0))


@primitive
def any_set(_: Any, lanes: Any) -> Any:
    """Whether any bit of integer lanes is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.is_not_null(
            builder, _fold(builder, _as_words(builder, *values), builder.or_)
        )

    return types.boolean(lanes), emit


def _counts(context: Any, builder: Any, vector: Any) -> Any:
    """The number of set bits in each 64-bit word."""
    counts = words = _as_words(builder, vector)
    if isinstance(context, CPUContext):
        name, kind = f"llvm.ctpop.v{words.type.count}i64", ir.FunctionType(words.type, [words.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [words])
    for index in map(cgutils.int32_t, range(words.type.count)):  # CUDA counts only in scalars
        count = builder.ctpop(builder.extract_element(words, index))
        counts = builder.insert_element(counts, count, index)
    return counts


@primitive
def count_more(_: Any, bits: Any, others: Any) -> Any:
    """How many more bits are set in some integer lanes than in others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = (_counts(context, builder, each) for each in values)
        return _fold(builder, builder.sub(*counts), builder.add)

    return types.int64(bits, others), emit


@primitive
def count_set(_: Any, bits: Any) -> Any:
    """The number of set bits in integer lanes, or in one integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(bits, LanesType):
            return builder.ctpop(context.cast(builder, *values, bits, types.uint64))
        return _fold(builder, _counts(context, builder, *values), builder.add)

    return types.int64(bits), emit


@compiled
def lowest_bit(bits: int) -> int:
    """The place of the lowest set bit of an int64."""
    return int(count_set(~bits & (bits - 1)))


@primitive
def above(_: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane of integers that is greater than `limit`, from the lowest bit up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compare = builder.icmp_signed if lanes.dtype.signed else builder.icmp_unsigned
        flags = compare(">", values[0], _spread(context, builder, values[1], limit, lanes))
        word = ir.IntType(64)
        if isinstance(context, CPUContext):
            return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), word)
        bits = _lane_bits(word, lanes.count)  # CUDA has no vectors of single bits
        return _fold(
            builder, builder.select(flags, bits, ir.Constant(bits.type, None)), builder.or_
        )

    return types.int64(lanes, limit), emit


def _lane_bits(kind: Any, count: int) -> Any:
    return ir.Constant(ir.VectorType(kind, count), [1 << lane for lane in range(count)])


@primitive
def total_except(_: Any, lanes: Any, bits: Any) -> Any:
    """The sum of the integer lanes whose bit is not set. It must fit in a lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items, flags = values[0], _spread(context, builder, values[1], bits, lanes)
        zeros = ir.Constant(items.type, None)
        own = builder.and_(flags, _lane_bits(items.type.element, lanes.count))
        kept = builder.select(builder.icmp_unsigned("==", own, zeros), items, zeros)
        return context.cast(builder, _fold(builder, kept, builder.add), lanes.dtype, types.int64)

    return types.int64(lanes, bits), emit


@primitive
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes."""
    return lanes.dtype(lanes), lambda _, builder, __, values: _fold(
        builder, values[0], builder.fadd
    )


@primitive
def power_of_two(_: Any, exponents: Any) -> Any:
    """2 ** n for float32 lanes that hold whole numbers from -126 to 127."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), exponents.count)
        bias, mantissa_bits = (ir.Constant(integers, [n] * exponents.count) for n in (127, 23))
        biased = builder.add(builder.fptosi(values[0], integers), bias)
        return builder.bitcast(builder.shl(biased, mantissa_bits), values[0].type)

    return exponents(exponents), emit
