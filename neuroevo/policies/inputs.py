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
    word = choose(given, ("true", "false", "running", "stepwise"), "value")
    return {"true": True, "false": False}.get(word, word)


Normalise = Annotated[bool | Literal["running", "stepwise"], BeforeValidator(_spelled)]
"""The setting `normalise`: off, frozen, following the population, or changed only at need."""


class Statistics(NamedTuple):
    """The mean and deviation of each input."""

    mean: Tensor
    deviation: Tensor

    def usable(self) -> "Statistics":
        """An input that never varies is left at its own scale."""
        return Statistics(self.mean, self.deviation.where(self.deviation > 0, 1))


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

    With `statistics`, the inputs are standardised, and kept within ten deviations. `forward` keeps
    to the Python that `torch.jit.script` takes.
    """

    __jit_unused_properties__ = ["statistics"]  # noqa: RUF012

    def __init__(self, space: gym.Space[Any], statistics: Statistics | None = None) -> None:
        super().__init__()
        self.space = space
        self.shape = packed_shape(space)
        self.values = values_of(space)
        self.size = int(self.values.widths.sum())
        self.has_one_hot = bool(self.values.is_digit.any())
        self.mean: Tensor | None
        self.deviation: Tensor | None
        self.register_buffer("mean", statistics and statistics.mean)
        self.register_buffer("deviation", statistics and statistics.deviation)
        self._dimensions, self._count = len(self.shape), math.prod(self.shape)
        self._limit = MAX_DEVIATIONS
        self._first_inputs = torch.tensor(self.values.first_inputs)
        self._is_digit = torch.tensor(self.values.is_digit)
        self._starts = torch.tensor(self.values.starts).float()
        self._widths = torch.tensor(self.values.widths).float()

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
        return self.standardise(self.unscaled(observations))

    def unscaled(self, observations: Tensor) -> Tensor:
        """The inputs before they are standardised."""
        values = self._batched(observations, observations, [self._count]).float()
        return self._one_hot(values) if self.has_one_hot else values

    def standardise(self, inputs: Tensor) -> Tensor:
        mean, deviation = self.mean, self.deviation
        if mean is not None and deviation is not None:
            inputs = (inputs - mean.to(inputs.device)) / deviation.to(inputs.device)
            inputs = inputs.clamp(-self._limit, self._limit)
        return inputs

    def statistics_from(self, moments: Moments) -> Statistics:
        return self.statistics_of(spread_of(moments))

    def statistics_of(self, by_value: Statistics) -> Statistics:
        """The reverse of `statistics_by_value`. Only inputs from a Box are changed."""
        mean, deviation = by_value.usable()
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

    def _batched(self, values: Tensor, observations: Tensor, shape: list[int]) -> Tensor:
        """`values` in this shape, behind the axes that count `observations`."""
        batch = list(observations.shape[: observations.dim() - self._dimensions])
        return values.reshape(batch + shape)

    def _one_hot(self, values: Tensor) -> Tensor:
        """A digit that lies outside its space sets none of its inputs."""
        device = values.device
        is_digit, digits = self._is_digit.to(device), values - self._starts.to(device)
        fits = is_digit & (digits >= 0) & (digits < self._widths.to(device))
        places = self._first_inputs.to(device) + torch.where(fits, digits, 0.0).long()
        shape = list(values.shape)
        shape[-1] = self.size
        return values.new_zeros(shape).scatter(-1, places, fits.float().where(is_digit, values))


def spread_of(moments: Moments) -> Statistics:
    """The mean and deviation of each value. A deviation that may be mere rounding is 0."""
    mean = moments.sums / moments.samples
    deviation = (moments.squares / moments.samples - mean.square()).clamp(min=0).sqrt()
    is_rounding = deviation <= 1e-6 * mean.abs().clamp(min=1e-6)
    return Statistics(mean.float(), deviation.masked_fill(is_rounding, 0).float())
