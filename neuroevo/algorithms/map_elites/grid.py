"""The cells of an archive."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from neuroevo.algorithms.elites.store import Array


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
                along = (values - low) * cells / (high - low)
                numbers = numbers * cells + along.clip(0, cells - 1).astype(np.int64)
            else:
                numbers *= cells
        return numbers
