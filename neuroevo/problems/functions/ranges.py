"""The ranges that a dict of settings is searched over."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from neuroevo_envs.core.errors import InputError, shown

_LARGEST_WHOLE = 2**51


@dataclass(frozen=True)
class Float:
    """A range of real numbers, for `minimize` and `maximize`.

    Attributes:
        low: The lowest value.
        high: The highest value.
        log: Search on a log scale, so that 0.001 to 0.01 gets as much attention as 0.1 to 1.

    Raises:
        InputError: If an end is not finite, `low` is above `high`, or a log scale starts at 0 or
            less.

    Examples:
        >>> ranges = {"learning_rate": Float(1e-6, 1, log=True)}
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        _check_ends(self, Real, "finite numbers", math.inf)


@dataclass(frozen=True)
class Int:
    """A range of whole numbers, for `minimize` and `maximize`.

    Attributes:
        low: The lowest value.
        high: The highest value, which is included.
        log: Search on a log scale.

    Raises:
        InputError: If an end is not whole, `low` is above `high`, or a log scale starts at 0 or
            less.

    Examples:
        >>> ranges = {"layers": Int(1, 8)}
    """

    low: int
    high: int
    log: bool = False

    def __post_init__(self) -> None:
        _check_ends(self, Integral, "whole numbers within ±2**51", _LARGEST_WHOLE)


@dataclass(frozen=True, init=False)
class Choice:
    """One of several options that have no order, for `minimize` and `maximize`.

    Args:
        options: A list of any objects. If one is not a Python literal, another process that loads
            the run gets its name instead.

    Raises:
        InputError: If `options` is empty, or is a text, a set or a dict.

    Examples:
        >>> ranges = {"optimiser": Choice(["sgd", "adam"])}
    """

    options: tuple[Any, ...]

    def __init__(self, options: Iterable[Any]) -> None:
        if isinstance(options, str | Mapping | set | frozenset) or not isinstance(
            options, Iterable
        ):
            raise InputError(f"Choice takes a list of options, not {shown(options)}")
        listed = options.tolist() if isinstance(options, np.ndarray) else options
        object.__setattr__(self, "options", tuple(listed))
        if not self.options:
            raise InputError("Choice needs at least one option")


Range = Float | Int | Choice


def _check_ends(span: Float | Int, kind: Any, words: str, limit: float) -> None:
    ends: tuple[Any, Any] = span.low, span.high
    if not all(isinstance(e, kind) and not isinstance(e, bool) and abs(e) < limit for e in ends):
        raise InputError(f"the ends of {span} should be {words}")
    if span.low > span.high:
        raise InputError(f"{span} should run from low to high")
    if not isinstance(span.log, bool):
        raise InputError(f"log should be True or False in {span}")
    if span.log and span.low <= 0:
        raise InputError(f"{span} is on a log scale, so its low end should be above 0")
