"""Compile with numba, behind a disk cache that neither misses nor goes stale.

numba's own cache watches one file and misses on closures. Here a kernel is named after a digest
of all the code and constants that it can reach, and that name is its key.
"""

import contextlib
import hashlib
import inspect
import linecache
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_kernels: dict[str, Any] = {}


def compiled(function: Function) -> Function:
    """Mark a function that kernels may call. It is inlined there, and must not allocate."""
    register_jitable(function)
    return function


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for compiled code by the LLVM instructions that it emits."""
    defined: Callable[..., Any] = intrinsic(definition)
    return defined


def kernel(function: Function) -> Function:
    """Make `function` callable from Python as machine code that releases the GIL."""
    assert isinstance(function, FunctionType)
    digest = hashlib.sha256("\0".join(_ingredients(function, set())).encode()).hexdigest()
    if digest not in _kernels:
        named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        named.__qualname__ = f"{function.__name__}_{digest[:20]}"
        # Callees inherit these options. Without the runtime (_nrt) no array is reference-counted.
        options = {"nogil": True, "forceinline": True, "error_model": "numpy", "_nrt": False}
        _kernels[digest] = numba.njit(**options)(named)
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
            _kernels[digest]._cache = _CacheByName(named)
    dispatcher: Function = _kernels[digest]
    return dispatcher


class _CacheByName(FunctionCache):  # type: ignore[misc]
    """One file for each kernel and signature, so that processes can fill the cache at once."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next start a compilation
            super().save_overload(signature, result)


def _ingredients(value: object, seen: set[object]) -> Iterator[str]:
    """Text that changes whenever the code compiled from `value` would."""
    if callable(value):
        value = inspect.unwrap(getattr(value, "py_func", value))
    if isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            yield from _function_ingredients(value, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{value.tobytes().hex()}"
    elif isinstance(value, type) and hasattr(value, "__members__"):
        yield repr(dict(value.__members__))
    elif isinstance(value, int | float | str | np.generic | np.dtype):
        yield repr(value)


def _function_ingredients(function: FunctionType, seen: set[object]) -> Iterator[str]:
    code = function.__code__
    if code.co_filename not in seen:
        seen.add(code.co_filename)
        yield "".join(linecache.getlines(code.co_filename))
    yield code.co_code.hex()  # for code that has no file, as at the prompt
    yield from _ingredients((code.co_consts, function.__defaults__), seen)
    yield from _ingredients(tuple(cell.cell_contents for cell in function.__closure__ or ()), seen)
    names = list(_names(code))
    for name in names:
        used = function.__globals__.get(name)
        if isinstance(used, ModuleType) and used.__name__ not in ("math", "numba", "numpy"):
            used = tuple(vars(used).get(attribute) for attribute in names)
        yield from _ingredients(used, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
