"""The worth of a point whose single calls cannot be trusted: they are noisy, or on one batch."""

import math
from typing import Any, NamedTuple

import numpy as np

from neuroevo import seeds
from neuroevo.algorithms.box import Array
from neuroevo.problems.functions.batches import rows_in
from neuroevo.problems.functions.calls import Calls
from neuroevo.problems.functions.spaces import Points

_LEAST_REPEATS, _CALLS_PER_REPEAT = 8, 200


class Verdict(NamedTuple):
    row: Array
    """The mean of the rows."""
    error: float
    """The standard error of its first value, under noise."""
    first: Array
    """The row of the first call."""


class Judge:
    """Calls a point on each validation batch, or under noise several times."""

    def __init__(self, calls: Calls, validation: list[Any] | None, *, noisy: bool) -> None:
        self._calls, self.is_noisy = calls, noisy and not validation
        self.batches = [(each,) for each in validation] if validation else [()]
        self._weights = [rows_in(each) for each in self.batches]

    def repeats(self, count: int) -> int:
        """After `count` calls. A longer run has finer differences to tell."""
        return max(_LEAST_REPEATS, count // _CALLS_PER_REPEAT) if self.is_noisy else 1

    def cost(self, count: int) -> int:
        """The most calls that a contest takes. Under noise, a winner is judged a second time."""
        return len(self.batches) * self.repeats(count) * (1 + self.is_noisy)

    def verdict(self, point: Points, repeats: int, occasion: str) -> Verdict:
        points, keys = point[[0] * repeats], range(len(self.batches))
        rows = np.concat(
            [
                self._calls.afresh(points, batch, seeds.derive(number, occasion) % 2**32)
                for number, batch in zip(keys, self.batches, strict=True)
            ]
        )
        if len(rows) == 1:
            return Verdict(rows[0], 0, rows[0])
        with np.errstate(all="ignore"):  # any value may be infinite
            mean = np.average(rows, 0, None if self.is_noisy else self._weights)
            error = float(rows[:, 0].std(ddof=1)) / math.sqrt(repeats) if self.is_noisy else 0
        return Verdict(mean, error if math.isfinite(error) else 0, rows[0])
