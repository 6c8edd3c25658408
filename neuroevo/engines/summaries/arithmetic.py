"""A parsed formula, and its value on arrays or in compiled code."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from types import ModuleType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from neuroevo_envs.compiled import compiled


class Operation(NamedTuple):
    name: str
    """Of a function in `operator`, or of one that NumPy and torch both have."""
    operands: int


Program: TypeAlias = tuple[str | float | Operation, ...]
"""Names, constants, and operations on the values before them."""

Kind: TypeAlias = Literal["mean", "sum", "min", "max", "last"]


class Summary(NamedTuple):
    """A result that sums up a value over an episode. Steps at which that is NaN are left out.

    Its program reads a step's `reward`, the results and `info.KEY` after the step, and
    `observation[i]`, which is a value of the observation that the step acted on.
    """

    name: str
    kind: Kind
    program: Program

    @property
    def reads(self) -> set[str]:
        return {each for each in self.program if isinstance(each, str)}


def observed_index(name: str) -> int | None:
    """The `i` of `observation[i]`."""
    return int(name[12:-1]) if name.startswith("observation[") else None


def calculate(program: Program, values: Mapping[str, Any], library: ModuleType) -> Any:
    """Its value in float64. `library` is NumPy or torch, whichever `values` are of."""
    stack: list[Any] = []
    for step in program:
        if isinstance(step, Operation):
            function = getattr(operator, step.name, None) or getattr(library, step.name)
            operands, stack = stack[-step.operands :], stack[: -step.operands]
            value = reduce(function, operands) if step.operands > 1 else function(*operands)
        else:
            value = values[step] if isinstance(step, str) else step
        stack.append(library.asarray(value, dtype=library.float64))
    return stack[0]


Reader: TypeAlias = Callable[[Any], float]
"""`@compiled`: a number, from whatever holds the values."""


def compile_program(program: Program, reader_of: Callable[[str], Reader]) -> Reader:
    stack: list[Reader] = []
    for step in program:
        if isinstance(step, Operation):
            function = _ON_NUMBERS.get(step.name) or getattr(operator, step.name)
            (first, *rest), stack = stack[-step.operands :], stack[: -step.operands]
            for second in rest:
                first = _of_two(function, first, second)
            stack.append(first if rest else _of_one(function, first))
        else:
            stack.append(reader_of(step) if isinstance(step, str) else _constant(step))
    return stack[0]


def _constant(number: float) -> Reader:
    @compiled
    def constant(source: Any) -> float:
        return number

    return constant


def _of_one(function: Callable[..., Any], operand: Reader) -> Reader:
    @compiled
    def of_one(source: Any) -> float:
        return np.float64(function(operand(source)))

    return of_one


def _of_two(function: Callable[..., Any], first: Reader, second: Reader) -> Reader:
    @compiled
    def of_two(source: Any) -> float:
        return np.float64(function(first(source), second(source)))

    return of_two


@compiled
def _minimum(first: float, second: float) -> float:
    return first if first < second or math.isnan(first) else second


@compiled
def _maximum(first: float, second: float) -> float:
    return first if first > second or math.isnan(first) else second


_ON_NUMBERS: dict[str, Callable[..., float]] = {
    "abs": math.fabs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "minimum": _minimum,
    "maximum": _maximum,
}
