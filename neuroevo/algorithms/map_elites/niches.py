"""The cells of an archive that has no grid, for any number of descriptors.

A cell is all that lies nearest to one centre. The centres are behaviours that have been met, so
none is wasted on what no genome can do, and they spread out as the search finds new ones.
"""

from typing import NamedTuple, Self

import numpy as np

from neuroevo.algorithms.elites.store import Array
from neuroevo.algorithms.map_elites.grid import Grid

_WORTH_MOVING = 1.25
"""Moving a centre may cost an elite, so a new one must be this much further from the rest."""


class Niches(NamedTuple):
    """It serves as a `Grid` does. Each descriptor is measured in shares of its range so far."""

    cells: tuple[int]
    low: Array = np.empty(0)
    high: Array = np.empty(0)
    centres: Array = np.empty((0, 0))

    def stretched(self, descriptors: Array) -> Self:
        """With the furthest of [N, descriptors] as centres, in place of the most crowded."""
        width = descriptors.shape[1]
        span = Grid((), self.low, self.high) if len(self.low) else Grid.of([1] * width, None)
        _, low, high = span.stretched(descriptors)
        self = self._replace(low=low, high=high)
        points = np.concat([self.centres.reshape(-1, width), descriptors])
        chosen = _spread(self._shares(points), len(self.centres), *self.cells)
        return self._replace(centres=points[chosen])

    def numbers(self, descriptors: Array) -> Array:
        """[N]: each one's cell."""
        numbers: Array = _distances(self._shares(descriptors), self._shares(self.centres)).argmin(1)
        return numbers

    @np.errstate(all="ignore")
    def _shares(self, descriptors: Array) -> Array:
        low, high = self.low, self.high
        shares = (descriptors.clip(low, high) / 2 - low / 2) / (high / 2 - low / 2)
        return np.where(low < high, shares, 0)


def _spread(points: Array, taken: int, most: int) -> list[int]:
    """Up to `most` of the points, far apart. It starts from the first `taken`."""
    chosen = list(range(max(taken, 1)))
    gaps = _distances(points[taken:], points[chosen]).min(1)
    while len(chosen) < most and gaps.max() > 0:
        chosen.append(taken + int(gaps.argmax()))
        gaps = np.minimum(gaps, _distances(points[taken:], points[chosen[-1:]])[:, 0])
    apart = _distances(points[chosen], points[chosen])
    np.fill_diagonal(apart, np.inf)
    while gaps.max() > _WORTH_MOVING * apart.min():
        crowded, new = int(apart.min(1).argmin()), taken + int(gaps.argmax())
        chosen[crowded] = new
        apart[crowded] = apart[:, crowded] = _distances(points[[new]], points[chosen])[0]
        apart[crowded, crowded] = np.inf
        gaps = np.minimum(gaps, _distances(points[taken:], points[[new]])[:, 0])
    return chosen


def _distances(first: Array, second: Array) -> Array:
    from scipy.spatial.distance import cdist  # it takes long to import

    distances: Array = cdist(first, second)
    return distances
