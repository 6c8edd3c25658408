"""What the CPU kernel needs and numba lacks: atomics, and control over where things lie."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from neuroevo_envs.compiled.kernels import primitive
from neuroevo_envs.compiled.pipelines import loop_hints

_WIDEST = '"prefer-vector-width"="512"'


def _first_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


@primitive
def fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _first_item(context, builder, signature, values)
        return builder.atomic_rmw("add", address, values[1], "monotonic")

    return types.int64(counter, types.int64), emit


@primitive
def read_afresh(_: Any, flag: Any) -> Any:
    """`flag[0]`, read in a way that the compiler cannot lift out of a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_first_item(context, builder, signature, values), "monotonic", 8)

    return types.int64(flag), emit


@primitive
def record_at(_: Any, words: Any, index: Any, dtype: Any) -> Any:
    """The record of a constant `dtype` that starts at `words[index]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(_first_item(context, builder, signature, values), [values[1]])
        return builder.bitcast(address, context.get_value_type(dtype.dtype))

    return dtype.dtype(words, types.intp, dtype), emit


@primitive
def local_copy(_: Any, record: Any) -> Any:
    """A copy of a record of numbers, which LLVM can keep in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        _copy_fields(context, builder, record, values[0], copy)
        return copy

    return record(record), emit


@primitive
def copy_back(_: Any, copy: Any, record: Any) -> Any:
    """Write a `local_copy` to its record. LLVM leaves out the fields that cannot have changed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _copy_fields(context, builder, record, *values)

    return types.none(copy, record), emit


def _copy_fields(context: Any, builder: Any, record: Any, source: Any, target: Any) -> None:
    for name, kind in record.members:
        held, offset = context.get_data_type(kind), record.offset(name)
        ends = [cgutils.get_record_member(builder, at, offset, held) for at in (source, target)]
        if isinstance(kind, types.Record):
            _copy_fields(context, builder, kind, *ends)
        else:
            builder.store(builder.load(ends[0]), ends[1])


@primitive
def view_at(_: Any, array: Any, start: Any, size: Any) -> Any:
    """`array[start : start + size]`, without the checks that would hide its size from LLVM."""
    kind = types.Array(array.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(kind)(context, builder)
        item = cgutils.intp_t(array.dtype.bitwidth // 8)
        data = builder.gep(_first_item(context, builder, signature, values), [values[1]])
        context.populate_array(
            view, data=data, shape=[values[2]], strides=[item], itemsize=item, meminfo=None
        )
        return view._getvalue()

    return kind(array, types.intp, types.intp), emit


@cache
def across(count: int) -> Callable[[Any, Any, int], int]:
    """Compiled code's way to the sum of `function(memory, apart, seat, i)` for i below `count`.

    It is a loop that LLVM vectorises where that is safe and pays. Left to itself, LLVM would unroll
    so short a loop first, and would use half of a 512-bit register.

    `apart` is `memory` again, as C's `restrict` would give it: the function must reach each field
    through only one of the two. LLVM cannot tell by itself that fields with items of different
    sizes do not overlap.
    """

    @primitive
    def summed(typing: Any, function: Any, memory: Any, seat: Any) -> Any:
        call = function.get_call_type(typing, (memory, memory, types.intp, types.intp), {})

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            set.add(builder.function.attributes, _WIDEST)  # llvmlite has no name for this one
            total = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
            _, record, seat = values
            with (
                _restricted(builder, record) if count > 1 else nullcontext(record) as apart,
                cgutils.for_range(builder, cgutils.intp_t(count)) as loop,
            ):
                arguments = record, apart, seat, loop.index
                result = context.get_function(function, call)(builder, arguments)
                result = context.cast(builder, result, call.return_type, types.intp)
                builder.store(builder.add(builder.load(total), result), total)
                last = builder.block
            last.terminator.set_metadata("llvm.loop", _loop_hints(context, builder.module, count))
            return builder.load(total)

        return types.intp(function, memory, types.intp), emit

    return summed


@contextmanager
def _restricted(builder: Any, pointer: Any) -> Iterator[Any]:
    """The same address, which LLVM takes for a new object. No access moves in or out of here."""
    barrier = ir.InlineAsm(
        ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0,~{memory}", side_effect=True
    )
    apart = builder.call(barrier, [pointer])
    apart.cconv = "noalias"  # llvmlite has no attributes for results
    yield apart
    builder.call(barrier, [apart])


def _loop_hints(context: Any, module: Any, count: int) -> Any:
    """All the vectors of 64-bit numbers take turns, so that none waits for its own last result."""
    *_, features = context.codegen().magic_tuple()
    vectors = cgutils.int32_t(max(count // (8 if "+avx512f" in features else 4), 1))
    return loop_hints(module, ["llvm.loop.unroll.disable"], ["llvm.loop.interleave.count", vectors])
