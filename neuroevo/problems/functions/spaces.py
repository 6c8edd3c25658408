"""What a genome stands for: a vector, or a dict of values. `modules.py` has the third kind.

A genome is in the algorithm's inner units. A point is the same thing in the user's units, as a row
of numbers. An argument is a point in the form that the function takes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from neuroevo.algorithms.box import Array, Box, Variables
from neuroevo.problems.functions.ranges import Choice, Float, Int, Range
from neuroevo.protocol.snapshot import Snapshot
from neuroevo_envs.core.errors import InputError

Points: TypeAlias = Any
"""[N, genes]: a float64 array, or for a module a tensor."""


class Space(ABC):
    variables: Variables
    start: Points
    """[1, genes]"""
    size: float = math.inf
    """How many different points there are."""

    @property
    def genes(self) -> int:
        return len(self.variables.is_closed)

    @abstractmethod
    def points(self, genomes: Tensor) -> Points: ...

    @abstractmethod
    def genomes(self, points: Points) -> Tensor: ...

    @abstractmethod
    def arguments(self, points: Points) -> Iterable[Any]:
        """One for each point. Each may be valid only until the next is taken."""

    def argument(self, points: Points) -> Any:
        """That of one point, for the caller to keep."""
        return next(iter(self.arguments(points)))

    def stored(self, points: Points) -> Snapshot:
        """One point, as a checkpoint keeps it."""
        return {"point": torch.from_numpy(points[0].copy())}

    def point_in(self, stored: Snapshot) -> Points:
        point = stored.get("point")
        if not isinstance(point, Tensor) or point.shape != (self.genes,):
            raise InputError(f"the checkpoint holds no point of {self.genes:,} numbers")
        return point.double().numpy()[None]

    def solution(self, stored: Snapshot) -> Any:
        return self.argument(self.point_in(stored))

    def state(self) -> Snapshot:
        """What its genomes mean only together with."""
        return {}

    def restore(self, state: Snapshot) -> None:  # noqa: B027
        """The reverse of `state`."""


class Vectors(Space):
    """Arrays like `start`, or with a `device`, tensors on it."""

    def __init__(self, start: Array, bounds: Any, dtype: str, device: str | None) -> None:
        self._shape, self._dtype, self._device = start.shape, dtype, device
        flat, rounding = start.reshape(-1), getattr(torch, dtype)
        self._box = box = Box.of(bounds, len(flat), rounding, near=flat)
        box.check_inside(flat, rounding, "the start")
        self.start = flat.clip(box.low, box.high)[None]
        self.variables = Variables.real(box.is_closed)

    def points(self, genomes: Tensor) -> Points:
        return self._box.outward(genomes.cpu().numpy())

    def genomes(self, points: Points) -> Tensor:
        return torch.from_numpy(self._box.inward(points))

    def arguments(self, points: Points) -> Any:
        """They are the rows of one new array, which a batched function takes whole."""
        shaped = points.reshape(-1, *self._shape)
        if self._device is None:
            return shaped.astype(self._dtype)
        return torch.tensor(shaped, dtype=getattr(torch, self._dtype), device=self._device)


class Dicts(Space):
    """A point holds a choice as the index of its option."""

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self._ranges, spans = ranges, list(ranges.values())
        counts = np.array([len(each.options) if isinstance(each, Choice) else 0 for each in spans])
        numbers = [Int(0, len(e.options) - 1) if isinstance(e, Choice) else e for e in spans]
        self._low, self._high = np.array([(each.low, each.high) for each in numbers], float).T
        self._is_log = np.array([each.log for each in numbers])
        self._is_whole = np.array([isinstance(each, Int) for each in numbers])

        half = self._is_whole / 2  # so that each end gets as much room as any other number
        self._box = box = Box(self._scaled(self._low - half), self._scaled(self._high + half))
        is_int = self._is_whole & (counts == 0)
        last = box.high - self._scaled(self._high - half)
        steps = np.divide(2 * last, box.high - box.low, out=np.zeros_like(last), where=is_int)
        lowest = np.where(is_int, box.inward(self._scaled(self._low)), -np.inf)
        highest = np.where(is_int, box.inward(self._scaled(self._high)), np.inf)
        self.variables = Variables(box.is_closed, steps, counts, lowest, highest)
        self.start = self.points(torch.zeros(1, len(spans)))
        self.size = math.prod(
            math.inf
            if isinstance(each, Float) and each.low < each.high
            else each.high - each.low + 1.0
            for each in numbers
        )

    def points(self, genomes: Tensor) -> Points:
        inner, counts = genomes.double().cpu().numpy(), self.variables.choices
        values = self._box.outward(inner)
        values[:, self._is_log] = np.exp(values[:, self._is_log])
        values = np.where(counts, np.floor((inner + 1) / 2 * counts), values)
        values = np.where(self._is_whole, np.rint(values), values)
        return values.clip(self._low, self._high) + 0.0  # minus zero would be another point

    def genomes(self, points: Points) -> Tensor:
        points, counts = points.clip(self._low, self._high), self.variables.choices
        middles = (2 * points + 1) / np.maximum(counts, 1) - 1
        return torch.from_numpy(np.where(counts, middles, self._box.inward(self._scaled(points))))

    def arguments(self, points: Points) -> Iterable[dict[str, Any]]:
        for point in points.tolist():
            pairs = zip(self._ranges.items(), point, strict=True)
            yield {name: _value(span, number) for (name, span), number in pairs}

    def _scaled(self, values: Array) -> Array:
        scaled: Array = np.log(values, out=values.copy(), where=self._is_log)
        return scaled


def _value(span: Range, number: float) -> Any:
    if isinstance(span, Choice):
        return span.options[int(number)]
    return int(number) if isinstance(span, Int) else number
