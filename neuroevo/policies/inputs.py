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


class Spread(NamedTuple):
    """The mean and deviation of each value of a packed observation, float32 [values].

    A run works these out in each generation, and for so few numbers NumPy is far quicker.
    """

    mean: NDArray[np.float32]
    deviation: NDArray[np.float32]

    def usable(self) -> "Spread":
        """A value that never varies is left at its own scale."""
        return Spread(self.mean, np.where(self.deviation > 0, self.deviation, 1))


class Moments(NamedTuple):
    """What statistics are made from: sums over so many packed observations, [values]."""

    samples: int
    sums: NDArray[np.float64]
    squares: NDArray[np.float64]

    @classmethod
    def of(cls, observations: Tensor) -> "Moments":
        values = observations.reshape(len(observations), -1).double()
        return cls(len(values), values.sum(0).numpy(), values.square().sum(0).numpy())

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
        mean, deviation = self.mean, self.deviation
        return None if mean is None or deviation is None else Statistics(mean, deviation)

    def standardised(self, statistics: Statistics) -> Self:
        """A copy with these statistics."""
        other = copy.copy(self)
        vars(other)["_buffers"] = statistics._asdict()  # or it would share this one's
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

    def statistics_of(self, spread: Spread) -> Statistics:
        """The reverse of `spread`. Only inputs from a Box are changed."""
        (mean, deviation), (_, from_box, _, widths) = spread.usable(), self.values
        kept = np.where(from_box, mean, 0), np.where(from_box, deviation, 1)
        return Statistics(*(torch.from_numpy(each.repeat(widths)) for each in kept))

    def spread(self) -> Spread:
        """The statistics, for each value of a packed observation."""
        statistics, firsts = self.statistics, self._first_inputs.numpy()
        assert statistics
        return Spread(*(each.numpy(force=True)[firsts] for each in statistics))

    def shifts_and_scales(self) -> NDArray[np.float32]:
        """The statistics for compiled code: each value's mean, then 1 over each one's deviation."""
        if self.mean is None:
            return np.empty(0, np.float32)
        mean, deviation = self.spread()
        return np.concat([mean, 1 / deviation])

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


@np.errstate(all="ignore")
def spread_of(moments: Moments) -> Spread:
    """A deviation that may be mere rounding is 0."""
    mean = moments.sums / moments.samples
    deviation = np.sqrt(np.maximum(moments.squares / moments.samples - mean * mean, 0))
    deviation[deviation <= 1e-6 * np.maximum(abs(mean), 1e-6)] = 0
    return Spread(mean.astype(np.float32), deviation.astype(np.float32))
