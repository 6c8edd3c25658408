"""From an env's observations to a network's inputs."""

import copy
import math
import operator
from typing import Annotated, Any, Literal, NamedTuple, Self

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BeforeValidator
from torch import Tensor, nn

from neuroevo_envs.core.errors import choose
from neuroevo_envs.core.observations import packed_shape, values_of

MAX_DEVIATIONS = 10.0


def _spelled(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return {"true": True, "false": False, "running": "running"}[
        choose(given, ("true", "false", "running"), "value")
    ]


Normalise = Annotated[bool | Literal["running"], BeforeValidator(_spelled)]
"""The setting `normalise`: off, frozen before the run, or following the population."""


class Statistics(NamedTuple):
    """The mean and deviation of each input."""

    mean: Tensor
    deviation: Tensor


class Moments(NamedTuple):
    """What statistics are made from: sums over so many packed observations, float64 [values]."""

    samples: int
    sums: Tensor
    squares: Tensor

    @classmethod
    def of(cls, observations: Tensor) -> "Moments":
        values = observations.reshape(len(observations), -1).double()
        return cls(len(values), values.sum(0), values.square().sum(0))

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.add, self, other))


class Inputs(nn.Module):
    """Packed observations [..., *shape] as float32 [..., size]. Discrete values become one-hot.

    With `statistics`, the inputs are standardised, and kept within ten deviations.
    """

    mean: Tensor | None
    deviation: Tensor | None

    def __init__(self, space: gym.Space[Any], statistics: Statistics | None = None) -> None:
        super().__init__()
        self.space = space
        self.shape = packed_shape(space)
        self.values = values_of(space)
        self._first_inputs = torch.tensor(self.values.first_inputs)
        self.size = int(self.values.widths.sum())
        self.register_buffer("mean", statistics and statistics.mean)
        self.register_buffer("deviation", statistics and statistics.deviation)
        self.has_one_hot = bool(self.values.is_digit.any())
        self._one_hot: tuple[Tensor, Tensor] | None = None

    @property
    def statistics(self) -> Statistics | None:
        has_none = self.mean is None or self.deviation is None
        return None if has_none else Statistics(self.mean, self.deviation)  # type: ignore[arg-type]

    def standardised(self, statistics: Statistics) -> Self:
        """A copy with these statistics."""
        other = copy.copy(self)
        nn.Module.__init__(other)  # or it would share its table of buffers with this one
        other.register_buffer("mean", statistics.mean)
        other.register_buffer("deviation", statistics.deviation)
        return other

    def forward(self, observations: Tensor) -> Tensor:
        batch = observations.shape[: observations.dim() - len(self.shape)]
        inputs = observations.reshape(*batch, math.prod(self.shape)).float()
        if self.has_one_hot:
            sources, matches = (each.to(inputs.device) for each in self._one_hot_layout())
            inputs = inputs.index_select(-1, sources)
            inputs = torch.where(matches.isnan(), inputs, (inputs == matches).float())
        return self.standardise(inputs)

    def standardise(self, inputs: Tensor) -> Tensor:
        mean, deviation = self.mean, self.deviation
        if mean is None or deviation is None:
            return inputs
        inputs = (inputs - mean.to(inputs.device)) / deviation.to(inputs.device)
        return inputs.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    def statistics_from(self, moments: Moments) -> Statistics:
        """Only inputs from a Box are changed."""
        mean, deviation = spread_of(moments)
        from_box, widths = torch.tensor(self.values.from_box), torch.tensor(self.values.widths)
        kept = mean.where(from_box, 0), deviation.where(from_box, 1)
        return Statistics(*(each.repeat_interleave(widths) for each in kept))

    def statistics_by_value(self) -> Statistics:
        """The statistics for each value of a packed observation, on the CPU."""
        assert self.statistics
        return Statistics(*(each.cpu()[self._first_inputs] for each in self.statistics))

    def shifts_and_scales(self) -> NDArray[np.float32]:
        """The statistics for compiled code: each value's mean, then 1 over each one's deviation."""
        if self.statistics is None:
            return np.empty(0, np.float32)
        mean, deviation = self.statistics_by_value()
        return np.concat([mean.numpy(), 1 / deviation.numpy()])

    def _one_hot_layout(self) -> tuple[Tensor, Tensor]:
        """For each input, the value that it reads, and what that must equal (NaN: copy it)."""
        if self._one_hot is None:
            values = self.values
            sources = np.repeat(np.arange(len(values.widths)), values.widths)
            matches = np.arange(self.size) + (values.starts - values.first_inputs)[sources]
            matches = np.where(values.is_digit[sources], matches, np.nan).astype(np.float32)
            self._one_hot = torch.tensor(sources), torch.tensor(matches)
        return self._one_hot


def spread_of(moments: Moments) -> Statistics:
    """The mean and deviation of each value. One that never varies is left at its own scale."""
    mean = moments.sums / moments.samples
    deviation = (moments.squares / moments.samples - mean.square()).clamp(min=0).sqrt()
    varies = deviation > 1e-6 * mean.abs().clamp(min=1e-6)
    return Statistics(mean.float(), deviation.where(varies, 1).float())
