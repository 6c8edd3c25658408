"""A digest of all the code and constants that a compiled function can reach."""

import hashlib
import inspect
import linecache
from collections.abc import Iterator, Sequence
from enum import Enum
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

import numpy as np

_BUILT_INTO_NUMBA = ("builtins", "llvmlite", "math", "numba", "numpy", "operator")
"""What numba compiles these to depends on its own version, which its cache checks."""


def digest_of(function: FunctionType) -> str:
    return hashlib.sha256("\0".join(_ingredients(function, (), set())).encode()).hexdigest()


def _ingredients(value: object, names: Sequence[str], seen: set[object]) -> Iterator[str]:
    """Text that changes whenever the code compiled from `value` would.

    `names` are all that the function in hand spells out, and so all that can follow a dot in it.
    """
    if callable(value) and not isinstance(value, type):
        value = inspect.unwrap(getattr(value, "py_func", value))
    if isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            yield from _function_ingredients(value, seen)
    elif isinstance(value, tuple):
        yield repr(getattr(value, "_fields", len(value)))
        for item in value:
            yield from _ingredients(item, names, seen)
    elif isinstance(value, BuiltinFunctionType | np.ufunc):
        yield value.__name__
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type) and issubclass(value, Enum):
        yield repr(dict(value.__members__))
    elif isinstance(value, ModuleType | type):
        yield from _attribute_ingredients(value, names, seen)
    elif isinstance(value, complex | float | int | str | bytes | Enum | np.generic | np.dtype):
        yield repr(value)
    elif value is None:
        yield "None"


def _attribute_ingredients(
    owner: ModuleType | type, names: Sequence[str], seen: set[object]
) -> Iterator[str]:
    yield f"{owner.__name__}{getattr(owner, '_fields', '') if isinstance(owner, type) else ''}"
    home = owner.__module__ if isinstance(owner, type) else owner.__name__
    if home.partition(".")[0] in _BUILT_INTO_NUMBA:
        return
    for name in names:
        if name in vars(owner) and (owner, name, names) not in seen:
            seen.add((owner, name, names))
            yield from _ingredients(vars(owner)[name], names, seen)


def _function_ingredients(function: FunctionType, seen: set[object]) -> Iterator[str]:
    code = function.__code__
    if code.co_filename not in seen:
        seen.add(code.co_filename)
        yield "".join(linecache.getlines(code.co_filename))
    codes = list(nested_codes(code))
    names = tuple(dict.fromkeys(name for each in codes for name in each.co_names))
    for each in codes:  # for code that has no file, as at the prompt
        yield f"{each.co_code.hex()}{each.co_names}"
        yield from _ingredients(each.co_consts, (), seen)
    captured = tuple(cell.cell_contents for cell in function.__closure__ or ())
    used = tuple(function.__globals__[name] for name in names if name in function.__globals__)
    yield from _ingredients((function.__defaults__, captured, used), names, seen)


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)
