"""Arithmetic over an episode's results. The text is parsed and walked, and never executed."""

import ast
import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

import torch
from torch import Tensor

from neuroevo.engines.summaries.arithmetic import (
    Kind,
    Operation,
    Program,
    Summary,
    calculate,
    observed_index,
)
from neuroevo_envs.core.errors import InputError, choose, shown

MAX_LENGTH = 1000
_MAX_SUMMARISED_PARTS = 24
"""Of a formula inside `mean` and its like. Each is a function for the compiler to inline."""

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.UAdd: "pos",
    ast.USub: "neg",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}
_OF_ONE = ("abs", "sqrt", "exp", "log")
_OF_MANY = {"min": "minimum", "max": "maximum"}
_OVER_STEPS: dict[str, Kind] = {"mean": "mean", "sum": "sum", "min": "min", "max": "max"}
_FUNCTIONS = (*_OF_ONE, *_OVER_STEPS)


class UnmeasuredError(InputError):
    """A formula needs something from each step of an episode, which was not kept."""


def evaluate(formula: str, episodes: Mapping[str, Tensor]) -> Tensor:
    """The formula's value for each episode, in float64."""
    value: Tensor = calculate(_parse(formula, tuple(episodes)), episodes, torch)
    return value.to(episodes["reward"].device).expand(episodes["reward"].shape)


def check(formula: str, names: Collection[str]) -> None:
    """Refuse a formula that is anything but arithmetic over `names`."""
    _parse(formula, tuple(names))


def info_keys(formula: str) -> set[str]:
    """Each `info.KEY` that a formula uses."""
    nodes = list(ast.walk(_tree(formula)))
    inner = [node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    names = (_result_name(node) for node in nodes if node not in inner)
    return {name for name in names if name and name.lower().startswith("info.")}


def summaries(formula: str, names: Collection[str], values: int) -> Iterator[Summary]:
    """Those that a formula uses, where a step has these `names` and so many observed `values`."""
    text, waiting = " ".join(formula.split()), [_tree(formula)]
    while waiting:
        if not (found := _summary(node := waiting.pop())):
            waiting += [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
            continue
        name, kind, inner = found
        observed = list(filter(None, map(_observed_name, ast.walk(inner))))
        for each in observed:
            if not 0 <= (observed_index(each) or 0) < values:
                raise InputError(f"there is no {each}: the last is observation[{values - 1}]")
        yield Summary(name, kind, _program(text, inner, (*names, *observed)))


@lru_cache(maxsize=256)
def _parse(formula: str, names: tuple[str, ...]) -> Program:
    return _program(" ".join(formula.split()), _tree(formula), names)


def _program(text: str, tree: ast.expr, names: tuple[str, ...]) -> Program:
    """Operands come before their operation, so a formula of any depth needs no recursion."""
    steps = list[str | float | Operation]()
    for node, step in reversed(list(_steps_from_the_top(text, tree, names))):
        if isinstance(step, Operation):
            operands = steps[-step.operands :]
            if all(isinstance(operand, float) for operand in operands):
                del steps[-step.operands :]
                step = float(calculate((*operands, step), {}, torch))
        if isinstance(step, float) and not math.isfinite(step):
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


def _observed_name(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(ast.Name(name), ast.Constant(int(at))) if name.lower() == "observation":
            return f"observation[{at:d}]"
    return None


def _summary(node: ast.expr) -> tuple[str, Kind, ast.expr] | None:
    """Its name among the results, its kind, and what it sums up."""
    match node:
        case ast.Call(ast.Name(given), [inner], []) if kind := _OVER_STEPS.get(given.lower()):
            parts = (ast.Name, ast.Constant, ast.operator, ast.unaryop, ast.cmpop, ast.Attribute)
            if sum(isinstance(each, parts) for each in ast.walk(inner)) > _MAX_SUMMARISED_PARTS:
                raise InputError(
                    f"what {kind}() takes is past the limit of {_MAX_SUMMARISED_PARTS} names, "
                    "numbers and signs. Split it into several"
                )
            return f"{kind}({ast.unparse(inner)})", kind, inner
    return (name, "last", node) if (name := _observed_name(node)) else None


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
) -> Iterator[tuple[ast.expr, str | float | Operation]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if summary := _summary(node):
            if summary[0] not in names:
                raise UnmeasuredError(
                    f"{_quoted(text, node)} reads an episode's steps. That cannot be done in "
                    "self-play, nor inside mean(), sum(), min() or max() of one value"
                )
            yield node, summary[0]
        elif name := _result_name(node):
            if name.lower() == "observation":
                raise InputError("name one value of the observation, as in observation[0]")
            if name.startswith("info.") and name[5:] in names and name not in names:
                name = name[5:]  # a compiled game's results are its info
            yield node, name if name in names else choose(name, names, "result")
        elif isinstance(node, ast.Constant) and isinstance(number := node.value, int | float):
            yield node, float(number) if abs(number) < 1e308 else math.inf
        else:
            function, operands = _operation(text, node)
            yield node, Operation(function, len(operands))
            waiting += operands


def _quoted(text: str, node: ast.expr) -> str:
    return shown(ast.get_source_segment(text, node))


def _operation(text: str, node: ast.expr) -> tuple[str, list[ast.expr]]:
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
                return name, operands
            if name in _OF_MANY and operands:
                return _OF_MANY[name], operands
            raise InputError(f"{name}() takes one value{' or more' * (name in _OF_MANY)}")
    raise InputError(
        f"a formula holds only numbers, results, arithmetic, single comparisons and "
        f"{', '.join(_FUNCTIONS)}, not {_quoted(text, node)}"
    )
