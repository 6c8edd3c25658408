"""The cells of an archive."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from neuroevo.algorithms.elites.store import Array

_ROUNDING = 4 * np.finfo(np.float64).eps
_NEAR_EDGE = 0.01
"""In cells. Further than this from an edge, no value counts as rounded from it."""


class Grid(NamedTuple):
    """A cell holds its lower edge, and the last along an axis holds its upper edge too."""

    cells: tuple[int, ...]
    low: Array
    high: Array

    @classmethod
    def of(cls, cells: Sequence[int], ranges: Sequence[tuple[float, float]] | None) -> Self:
        """Without ranges, it covers nothing until it is stretched."""
        return cls(tuple(cells), *np.array(ranges or [(np.inf, -np.inf)] * len(cells)).T.copy())

    def stretched(self, descriptors: Array) -> Self:
        """Just far enough to cover all that is finite in [N, descriptors]."""
        is_finite = np.isfinite(descriptors)
        return self._replace(
            low=np.minimum(self.low, descriptors.min(0, initial=np.inf, where=is_finite)),
            high=np.maximum(self.high, descriptors.max(0, initial=-np.inf, where=is_finite)),
        )

    def numbers(self, descriptors: Array) -> Array:
        """[N]: each one's cell, counted with the last descriptor running fastest.

        What lies outside goes to the edge.
        """
        numbers = np.zeros(len(descriptors), np.int64)
        for values, cells, low, high in zip(descriptors.T, *self, strict=True):
            if high > low:  # one that stretches may have no width yet
                numbers = numbers * cells + _cells_along(values, cells, low, high)
            else:
                numbers *= cells
        return numbers


def _cells_along(values: Array, cells: int, low: float, high: float) -> Array:
    """A value that only rounding has put below an edge, such as 0.29 of 100 cells, is on it."""
    half_width = high / 2 - low / 2  # halves cannot overflow
    along = (values.clip(low, high) / 2 - low / 2) / half_width * cells
    found: Array = (along + _NEAR_EDGE).astype(np.int64)
    if len(near := np.flatnonzero(found > along)):
        shares, values = found[near] / cells, values[near]
        edges = low * (1 - shares) + high * shares
        is_on_edge = values >= edges - _ROUNDING * max(abs(low), abs(high))
        found[near] -= ~(is_on_edge | (values == edges.astype(np.float32)))
    return found.clip(max=cells - 1)
