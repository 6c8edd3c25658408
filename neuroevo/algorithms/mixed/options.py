"""The chance of each option of each choice, which moves towards the options that ranked high."""

import math
from typing import NamedTuple, Self

import numpy as np

from neuroevo.algorithms.box import Array

_MOST_RATE = 0.15


class Chances(NamedTuple):
    table: Array
    """[choices, most options]. A row sums to 1, and is 0 past its own options."""

    @classmethod
    def even(cls, counts: Array) -> Self:
        return cls((np.arange(counts.max(initial=1)) < counts[:, None]) / counts[:, None])

    def picks(self, draws: Array, counts: Array) -> Array:
        """From uniform numbers [N, choices] to the index of an option for each."""
        picks: Array = np.minimum((draws[..., None] >= self.table.cumsum(1)).sum(2), counts - 1)
        return picks

    def updated(self, picks: Array, counts: Array, doubt: float) -> Self:
        """From picks [N, choices] in order, best first. Each choice stays in `doubt` at least."""
        half = len(picks) // 2
        weights = math.log(half + 0.5) - np.log(np.arange(1, half + 1))
        weights /= weights.sum()
        options = np.arange(self.table.shape[1])
        seen = np.einsum("i,ijk->jk", weights, picks[:half, :, None] == options)
        # More options are learned more slowly, or chance alone would settle them.
        rate = min(0.25 / np.square(weights).sum() / math.sqrt(counts.sum()), _MOST_RATE)
        least = (options < counts[:, None]) * doubt / np.maximum(counts[:, None] - 1, 1)
        table = np.maximum(self.table + rate * (seen - self.table), least)
        return type(self)(table / table.sum(1, keepdims=True))
