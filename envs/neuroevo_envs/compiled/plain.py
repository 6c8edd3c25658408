"""Compiled code run as Python, under `NUMBA_DISABLE_JIT=1`, with the results that it has compiled.

`PRIMITIVES` stand in for those of the same names that rules may use.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from neuroevo_envs.core.record import Record

_WIDTH = 16


def as_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that takes NumPy's records, and lets integers wrap without a warning."""

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(_as_in_numba, arguments))

    return run


def _as_in_numba(value: Any) -> Any:
    is_record = isinstance(value, np.void | np.ndarray) and value.dtype.names
    return value.view((_State, value.dtype)) if is_record else value


def _widened(value: Any) -> Any:
    """numba widens a narrow integer before any arithmetic, where NumPy would let it overflow."""
    if isinstance(value, np.ndarray):
        return _as_in_numba(value) if value.dtype.names else value.view(_Array)
    is_narrow = isinstance(value, np.integer) and value.itemsize < 8
    return np.int64(value) if is_narrow else value


def _wrapped(value: Any, dtype: np.dtype[Any]) -> Any:
    return np.asarray(value).astype(dtype.base) if dtype.base.kind in "iu" else value


class _State(Record):  # type: ignore[misc]
    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return _as_in_numba(value) if isinstance(value, np.void) else _widened(value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self.dtype[name] if name in (self.dtype.names or ()) else np.dtype(object)
        super().__setattr__(name, _wrapped(value, kind))


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _widened(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _wrapped(value, self.dtype))


class _Lanes(np.ndarray):
    """A value: a scalar operand takes its type, and no operator changes it in place."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **_: Any) -> Any:
        alike = (np.asarray(each).astype(self.dtype) for each in operands)
        return np.asarray(getattr(ufunc, method)(*alike)).view(_Lanes)


def _load(array: Any, start: int) -> Any:
    lanes = array if isinstance(array, _Array) else array[start : start + _WIDTH]
    return np.array(lanes).view(_Lanes)


def _store(array: Any, start: int, lanes: Any) -> None:
    array[start : start + len(lanes)] = np.asarray(lanes)


def _slide(lanes: Any, offset: int) -> Any:
    padded = np.pad(np.asarray(lanes), abs(offset))
    return padded[abs(offset) - offset :][: len(lanes)].view(_Lanes)


def _only(like: Any, lane: int, value: Any) -> Any:
    return ((np.arange(len(like)) == lane) * np.asarray(value).astype(like.dtype)).view(_Lanes)


def _count_set(bits: Any) -> np.int64:
    unsigned = np.asarray(bits) if np.ndim(bits) else np.asarray(bits).astype(np.uint64)
    return np.int64(np.bitwise_count(unsigned).sum())


def _above(lanes: Any, limit: int) -> np.int64:
    return np.int64((1 << np.flatnonzero(np.asarray(lanes) > limit)).sum())


def _total_except(lanes: Any, bits: int) -> np.int64:
    return np.int64(np.asarray(lanes)[bits >> np.arange(len(lanes)) & 1 == 0].sum())


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "load": _load,
    "store": _store,
    "slide": _slide,
    "only": _only,
    "any_set": lambda lanes: np.asarray(lanes).any(),
    "count_set": _count_set,
    "count_more": lambda bits, others: _count_set(bits) - _count_set(others),
    "above": _above,
    "total_except": _total_except,
    "total": lambda lanes: np.asarray(lanes).sum(),
    "multiply_add": lambda a, b, c: a * b + c,
}
