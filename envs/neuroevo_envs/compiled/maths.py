"""Functions of a float64 without branches or calls, so that rules which use them vectorise."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext

from neuroevo_envs.compiled.kernels import compiled, compiled_as, primitive

_ROUNDER = 1.5 * 2**52  # a float64 this large has no fraction
_QUARTER_TURN = math.pi / 2
_QUARTER_TURN_REST = math.cos(math.pi / 2)  # by how much a float64 falls short of it
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, 0, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, 0, -1))
_EXP = tuple(1 / math.factorial(n) for n in range(8, 0, -1))


@primitive
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.f64")
        return builder.call(function, values)

    return types.float64(types.float64, types.float64, types.float64), emit


def _emit_as_float(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.zext(values[0], cgutils.int32_t)
        if isinstance(context, CPUContext):  # an empty instruction hides that it is 0 or 1
            kind = ir.FunctionType(number.type, [number.type])
            number = builder.call(ir.InlineAsm(kind, "", "=r,0"), [number], attrs=("readnone",))
        return builder.sitofp(number, ir.FloatType())

    return types.float32(types.boolean), emit


@compiled_as(_emit_as_float)
def as_float(condition: Any) -> float:
    """1 or 0, for a condition that the processor cannot predict.

    Without AVX-512, LLVM turns a bool into a float by a branch. This prevents that, but also
    vectorising, so it is only for rules whose state holds arrays.
    """
    return float(condition)


@compiled
def nearest(x: float) -> float:
    """The nearest whole number, or the even one of two. numba-cuda lacks `np.rint`."""
    return (x + _ROUNDER) - _ROUNDER


@compiled
def sin_cos(angle: float) -> tuple[float, float]:
    """Both, to within about 2e-16 for an angle of up to a few turns."""
    quarters = nearest(angle * (1 / _QUARTER_TURN))
    rest = multiply_add(quarters, -_QUARTER_TURN, angle)
    rest = multiply_add(quarters, -_QUARTER_TURN_REST, rest)
    square = rest * rest
    sine = multiply_add(rest * square, _series(_SINE, square), rest)
    cosine = multiply_add(square, _series(_COSINE, square), 1.0)
    quarters -= 4 * nearest(quarters / 4)  # from -2 to 2
    if abs(quarters) == 1:
        sine, cosine = cosine * quarters, -sine * quarters
    return (-sine, -cosine) if abs(quarters) == 2 else (sine, cosine)


@compiled
def tanh(x: float) -> float:
    """To within 1e-8, from a series for e^(x / 32) - 1 and six doublings of its argument."""
    small = min(max(x, -10.0), 10.0) / 32
    grown = small * _series(_EXP, small)
    for _ in range(6):
        grown *= grown + 2
    return grown / (grown + 2)


@compiled
def decay(x: float) -> float:
    """e^-x for x of 0 or more, to within 1e-12, and 0 from 32 on."""
    small = min(x, 32.0) * (-1 / 64)
    result = 1 + small * _series(_EXP, small)
    for _ in range(6):
        result *= result
    return result if x < 32 else 0.0


@compiled
def softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@compiled
def _series(coefficients: tuple[float, ...], x: float) -> float:
    """A polynomial, from its highest power down."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = multiply_add(total, x, coefficient)
    return total
