"""Arithmetic over an episode's results. The text is parsed and walked, and never executed."""

import ast
import operator
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from neuroevo_envs.core.errors import InputError, choose, shown

MAX_LENGTH = 1000


class _Operation(NamedTuple):
    function: Callable[..., Tensor]
    operands: int


_Step = str | Tensor | _Operation
"""A result's name, a constant, or an operation on the values of the steps before it."""

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Lt: lambda a, b: (a < b).double(),
    ast.LtE: lambda a, b: (a <= b).double(),
    ast.Gt: lambda a, b: (a > b).double(),
    ast.GtE: lambda a, b: (a >= b).double(),
    ast.Eq: lambda a, b: (a == b).double(),
    ast.NotEq: lambda a, b: (a != b).double(),
}
_OF_ONE = {"abs": torch.abs, "sqrt": torch.sqrt, "exp": torch.exp, "log": torch.log}
_OF_MANY = {"min": torch.minimum, "max": torch.maximum}
_FUNCTIONS = (*_OF_ONE, *_OF_MANY)


def evaluate(formula: str, episodes: Mapping[str, Tensor]) -> Tensor:
    """The formula's value for each episode, in float64."""
    values: list[Tensor] = []
    for step in _parse(formula, tuple(episodes)):
        if isinstance(step, _Operation):
            values[-step.operands :] = [step.function(*values[-step.operands :])]
        else:
            values.append(episodes[step] if isinstance(step, str) else step)
    return values[0].to(episodes["reward"].device).expand(episodes["reward"].shape)


def check(formula: str, names: Collection[str]) -> None:
    """Refuse a formula that is anything but arithmetic over `names`."""
    _parse(formula, tuple(names))


def info_keys(formula: str) -> set[str]:
    """Each `info.KEY` that a formula uses."""
    nodes = list(ast.walk(_tree(formula)))
    inner = [node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    names = (_result_name(node) for node in nodes if node not in inner)
    return {name for name in names if name and name.lower().startswith("info.")}


@lru_cache(maxsize=256)
def _parse(formula: str, names: tuple[str, ...]) -> tuple[_Step, ...]:
    """Operands come before their operation, so a formula of any depth needs no recursion."""
    text, steps = " ".join(formula.split()), list[_Step]()
    for node, step in reversed(list(_steps_from_the_top(text, _tree(formula), names))):
        if isinstance(step, _Operation):
            operands = steps[-step.operands :]
            if all(isinstance(operand, Tensor) for operand in operands):
                del steps[-step.operands :]
                step = step.function(*operands)
        if isinstance(step, Tensor) and not step.isfinite():
            raise InputError(f"{_quoted(text, node)} in a formula is not a finite number")
        steps.append(step)
    return tuple(steps)


def _result_name(node: ast.AST) -> str | None:
    """`info["a key"]` is for a key that is no name."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, key) | ast.Subscript(owner, ast.Constant(str() as key)):
            outer = _result_name(owner)
            return f"{outer}.{key}" if outer and outer.lower().split(".")[0] == "info" else None
    return None


def _tree(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise InputError(
            f"a formula of {len(formula):,} characters is past the limit of {MAX_LENGTH:,}"
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's advice is about its own syntax
            tree = ast.parse(" ".join(formula.split()), mode="eval")
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise InputError(f"cannot read the formula {shown(formula)}: {cause}") from None
    return tree.body


def _steps_from_the_top(
    text: str, tree: ast.expr, names: tuple[str, ...]
) -> Iterator[tuple[ast.expr, _Step]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if name := _result_name(node):
            if name.startswith("info.") and name[5:] in names and name not in names:
                name = name[5:]  # a compiled game's results are its info
            yield node, name if name in names else choose(name, names, "result")
        elif isinstance(node, ast.Constant) and isinstance(number := node.value, int | float):
            value = float(number) if abs(number) < 1e308 else torch.inf
            yield node, torch.tensor(value, dtype=torch.float64)
        else:
            function, operands = _operation(text, node)
            yield node, _Operation(function, len(operands))
            waiting += operands


def _quoted(text: str, node: ast.expr) -> str:
    return shown(ast.get_source_segment(text, node))


def _operation(text: str, node: ast.expr) -> tuple[Callable[..., Tensor], list[ast.expr]]:
    match node:
        case ast.BinOp(_, ast.BitXor(), _):
            raise InputError("write a power in a formula as **, not ^")
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
            type(sign) in _OPERATORS
        ):
            return _OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(given), operands, []):
            name = choose(given, _FUNCTIONS, "function")
            if name in _OF_ONE and len(operands) == 1:
                return _OF_ONE[name], operands
            if name in _OF_MANY and len(operands) > 1:
                return lambda *values: reduce(_OF_MANY[name], values), operands
            raise InputError(
                f"{name}() takes {'one value' if name in _OF_ONE else 'two or more values'}"
            )
    raise InputError(
        f"a formula holds only numbers, results, arithmetic, single comparisons and "
        f"{', '.join(_FUNCTIONS)}, not {_quoted(text, node)}"
    )
