"""Reading arguments. Every call reads all of its own before it changes anything."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]


def whole(value: object, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} should be a whole number from {least} up, not {value!r}")
    return int(value)


def reals(values: ArrayLike, name: str) -> Floats:
    """Finite numbers, in any shape."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} should be numeric, not {values!r}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} should be finite, not {array[~np.isfinite(array)][0]}")
    return array.astype(np.float64, copy=False)


def number(value: float, name: str, most: float = math.inf) -> float:
    """One finite number from 0 to `most`."""
    array = reals(value, name)
    if array.ndim or not 0 <= array <= most:
        limit = "up" if most == math.inf else f"to {most:g}"
        raise ValueError(f"{name} should be one number from 0 {limit}, not {value!r}")
    return float(array)


def amounts(values: ArrayLike, count: int, name: str) -> Floats:
    """[count] finite numbers from 0 up, given as such or as one for all."""
    array = reals(values, name)
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} should be one number or {count}, not of shape {array.shape}")
    if (array < 0).any():
        raise ValueError(f"{name} cannot be negative, as {array.min()} is")
    return np.broadcast_to(array, count)


def lengths(values: ArrayLike, dim: int, name: str) -> Floats:
    """The [dim] sides of a world, given as such or as one for all."""
    sides = amounts(values, dim, name)
    if not sides.all():
        raise ValueError(f"{name} should be above 0, not {values!r}")
    return sides.copy()


def integers(values: ArrayLike, name: str) -> NDArray[np.integer[Any]]:
    array = np.asarray(values)
    if array.size == 0:  # NumPy reads [] as floats
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} should hold whole numbers, not {array.dtype}")
    return array


def indices(values: ArrayLike, count: int, name: str, least: int = 0) -> Indices:
    """A list of indices from `least` to `count - 1`."""
    array = integers(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} should have one axis, not the shape {array.shape}")
    if len(outside := array[(array < least) | (array >= count)]):
        raise IndexError(f"{name} has the index {outside[0]}, in a population of {count}")
    return array.astype(np.int64)


def partners(values: ArrayLike, count: int, name: str) -> Indices:
    """For each of `count` agents the index of another, or -1 for none."""
    if np.shape(values) != (count,):
        raise ValueError(
            f"{name} should have one index for each of {count} agents, not the shape "
            f"{np.shape(values)}"
        )
    return indices(values, count, name, least=-1)


def picked(mask: ArrayLike, count: int) -> Indices:
    """The agents that a mask picks, each once, in the order in which it first names them."""
    array = np.asarray(mask)
    if array.dtype != bool:
        named = indices(array, count, "a mask that is not boolean")
        return named[np.sort(np.unique(named, return_index=True)[1])]
    if array.shape != (count,):
        raise ValueError(f"a boolean mask should have the shape ({count},), not {array.shape}")
    return np.flatnonzero(array)


def kind_indices(kind: ArrayLike, kinds: Sequence[str]) -> Indices:
    """One kind or many, each by name or by index."""
    given = np.asarray(kind)
    if given.dtype.kind == "U":
        matches = given[..., None] == np.array(kinds)
    else:
        matches = integers(given, "kind")[..., None] == np.arange(len(kinds))
    if len(unknown := given[~matches.any(-1)]):
        raise ValueError(f"unknown kind {unknown[0].item()!r}: the kinds are {tuple(kinds)}")
    return np.asarray(matches.argmax(-1), np.int64)


def generator(rng: np.random.Generator) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng should come from numpy.random.default_rng(seed), not be {rng!r}")
    return rng
