"""What a function's checkpoint opens as."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from torch import Tensor

from neuroevo.algorithms.box import Array
from neuroevo_envs.core.errors import InputError, shown


class Solution:
    """A point, and what the function gave for it.

    Attributes:
        solution: The point, of the same kind as the function takes.
        value: In the function's own sign. With several objectives, an array of them. It is a mean
            for a noisy function, and over the validation batches for a module on data.
        violation: The sum of the constraints' values above 0.
        feasible: Whether it meets every constraint.
        descriptors: Its descriptors, as an array, if the run keeps an archive.
        weights: For a module, its tensors by name. These need no code to load.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        values: Array,
        descriptors: Array,
        violation: float,
        weights: dict[str, Tensor],
    ) -> None:
        self._make, self.descriptors, self.weights = make, descriptors, weights
        self.value: Any = values if len(values) > 1 else float(values[0])
        self.violation, self.feasible = violation, violation <= 0

    @cached_property
    def solution(self) -> Any:
        return self._make()

    def verdict(self) -> str:
        values = ", ".join(f"{each:,.6g}" for each in np.atleast_1d(self.value))
        where = "" if self.weights else f", at {shown(np.asarray(self.solution).tolist())}"
        broken = f" It breaks the constraints by {self.violation:,.3g}." * (self.violation > 0)
        return f"Its value is {values}{where}.{broken}"

    def replay(self, seed: int = 0) -> NoReturn:
        raise InputError("this is a function's solution, which has no game to show. Try plot")

    def __repr__(self) -> str:
        return f"<Solution: {self.verdict()}>"
