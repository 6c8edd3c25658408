"""Compile with numba, behind a disk cache that neither misses nor goes stale.

numba's own cache watches one file and misses on closures. Here a kernel is named after a digest
of all the code and constants that it can reach, and that name is its key.
"""

import contextlib
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.extending import intrinsic, register_jitable

from neuroevo_envs.compiled import plain
from neuroevo_envs.compiled.cache_files import CheckedFiles
from neuroevo_envs.compiled.digest import digest_of
from neuroevo_envs.compiled.pipelines import InlinedCompiler, KernelCompiler
from neuroevo_envs.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

IS_PLAIN_PYTHON = bool(numba.config.DISABLE_JIT)
"""Whether `NUMBA_DISABLE_JIT=1` has everything run uncompiled, for `print` and a debugger."""

# Callees inherit these. Without the runtime (_nrt) no array is reference-counted.
_OPTIONS = {"nogil": True, "forceinline": True, "error_model": "numpy", "_nrt": False}

_kernels: dict[str, Any] = {}
_marked: weakref.WeakSet[Any] = weakref.WeakSet()


def compiled(function: Function) -> Function:
    """Mark a function that kernels may call. It is inlined there, and must not allocate."""
    register_jitable(pipeline_class=InlinedCompiler)(function)
    _marked.add(function)
    return function


def is_compiled(function: FunctionType) -> bool:
    return function in _marked


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for compiled code by the LLVM instructions that it emits."""
    name = definition.__name__

    def refuse(*_: Any) -> None:
        raise InputError(f"this needs {name}, which exists only compiled: unset NUMBA_DISABLE_JIT")

    defined: Callable[..., Any]
    defined = plain.PRIMITIVES.get(name, refuse) if IS_PLAIN_PYTHON else intrinsic(definition)
    return defined


def compiled_as(definition: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a Python function, in whose place compiled code has a `primitive`."""

    def mark(function: Function) -> Function:
        if IS_PLAIN_PYTHON:
            return function
        defined: Any = primitive(definition)
        defined.__class__ = type("Both", (type(defined),), {"__call__": staticmethod(function)})
        defined.__doc__ = function.__doc__
        return cast(Function, defined)

    return mark


def kernel(function: Function) -> Function:
    """Make `function` callable from Python as machine code that releases the GIL."""
    assert isinstance(function, FunctionType)
    if IS_PLAIN_PYTHON:
        return uncached_kernel(function)
    digest = digest_of(function)
    if digest not in _kernels:
        named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        named.__qualname__ = f"{function.__name__}_{digest[:20]}"
        _kernels[digest] = uncached_kernel(named)
        cache_by_name(_kernels[digest], _CpuCache)
    dispatcher: Function = _kernels[digest]
    return dispatcher


def uncached_kernel(function: Function) -> Function:
    jit = numba.njit(pipeline_class=KernelCompiler, no_cfunc_wrapper=True, **_OPTIONS)
    made: Function = (plain.as_python if IS_PLAIN_PYTHON else jit)(function)  # type: ignore[assignment]
    return made


def cache_folder(function: Callable[..., Any]) -> str | None:
    """Where the kernels of a function's file are kept, if any folder is writable."""
    with contextlib.suppress(RuntimeError):
        return str(FunctionCache(function).cache_path)
    return None


def cache_by_name(dispatcher: Any, numbas_cache: type) -> None:
    """Keep a dispatcher's code on disk under its name, in the CPU's or the GPU's kind of cache."""
    kind = type("CacheByName", (_ByName, numbas_cache), {})
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = kind(dispatcher.py_func)


class _ByName:
    """One file for each kernel and signature, so that processes can fill the cache at once.

    numba's own key has a hash of the closure, which differs from process to process.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[call-arg]
        self._cache_file: Any = CheckedFiles(self._cache_file)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next start a compilation
            super().save_overload(signature, result)  # type: ignore[misc]


class _StoredKernel(CompileResultCacheImpl):  # type: ignore[misc]
    """A kernel, with the names of what it needs from outside."""

    def reduce(self, result: Any) -> Any:
        module = result.library._final_module
        outside = [
            v.name for v in (*module.functions, *module.global_variables) if v.is_declaration
        ]
        return [name for name in outside if not name.startswith("llvm.")], super().reduce(result)

    def rebuild(self, context: Any, stored: Any) -> Any:
        needed, result = stored
        if not all(map(binding.address_of_symbol, needed)):
            context.refresh()
        return super().rebuild(context, result)


class _CpuCache(FunctionCache):  # type: ignore[misc]
    """numba's own first loads its whole compiler, SciPy included, which few kernels need to run."""

    _impl_class = _StoredKernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._load_overload(signature, context)
