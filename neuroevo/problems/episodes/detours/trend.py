"""Whether a search is still gaining, read from its fitness alone."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.problems.episodes.stalls import Stalls

_WINDOWS_OF_HOPE = 6
_FIRST_GENERATIONS = 3
_LARGEST = 1e150
"""Its square fits in float64."""


def no_history() -> Tensor:
    return torch.empty(0, 3, dtype=torch.float64)


def extended(history: Tensor, fitness: Tensor) -> Tensor:
    """With a row for one more generation: its mean, standard deviation and highest fitness."""
    values = fitness.numpy(force=True).astype(np.float64).ravel()
    if not abs(values).max() <= _LARGEST:
        values = values[np.isfinite(values)].clip(-_LARGEST, _LARGEST)
    if not (count := len(values)):
        return history
    mean = values.sum() / count  # `mean` and `std` take several times as long for so few
    row = mean, math.sqrt(np.square(values - mean).sum() / count), values.max()
    return torch.from_numpy(np.concat([history.numpy(), [row]]))


class Trend(NamedTuple):
    """The last quarter of a search's generations, beside the quarter before it."""

    level: float
    """The mean fitness."""
    peak: float
    """The highest fitness of a usual generation."""
    gain: float
    """How far `level` has risen, plus a standard error, so that noise cannot pass for a stall."""
    error: float
    """The standard error of `gain`, and so of a difference between two such levels."""
    negligible: float
    """A difference in fitness that does not count."""

    @classmethod
    def of(cls, history: Tensor, stalls: Stalls) -> Self:
        """`history` has at least `stalls.patience` rows."""
        means, spreads, highs = history.numpy().T
        window = max(len(means) // 4, stalls.patience // 3)
        level, before = means[-window:].mean(), means[-2 * window : -window].mean()
        error = np.diff(means[-2 * window :]).std() / window**0.5
        scale = max(level - means[:_FIRST_GENERATIONS].mean(), spreads[-window:].mean())
        peak, gain = np.median(highs[-window:]), level - before + error
        return cls(*map(float, (level, peak, gain, error, stalls.tolerance * scale)))

    @property
    def has_stalled(self) -> bool:
        return self.gain <= self.negligible + 1e-12 * abs(self.level)

    def is_ahead_of(self, other: "Trend") -> bool:
        return self.level > other.level + other.negligible + 2 * max(self.error, other.error)

    def may_reach(self, other: "Trend") -> bool:
        """Whether it would, if it kept up its pace for a good while."""
        return self.level + _WINDOWS_OF_HOPE * self.gain >= other.level
