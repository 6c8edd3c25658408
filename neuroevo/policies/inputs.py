"""From an env's observations to a network's inputs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo_envs.errors import InputError

_MAX_DEVIATIONS = 10.0


class Statistics(NamedTuple):
    """The mean and deviation of each input, [size]."""

    mean: Tensor
    deviation: Tensor


def leaves(space: gym.Space[Any]) -> list[gym.Space[Any]]:
    """The simple spaces that make up `space`, in its own order."""
    if isinstance(space, Tuple | Dict):
        parts = space.spaces.values() if isinstance(space, Dict) else space.spaces
        return [leaf for part in parts for leaf in leaves(part)]
    if not isinstance(space, Box | Discrete | MultiBinary | MultiDiscrete):
        raise InputError(
            f"a policy cannot observe {space}. Wrap the env so that it gives Box, Discrete, "
            "MultiDiscrete or MultiBinary observations, or a Tuple or Dict of those"
        )
    return [space]


def packed_shape(space: gym.Space[Any]) -> tuple[int, ...]:
    if isinstance(space, Tuple | Dict):
        return (sum(math.prod(leaf.shape or ()) for leaf in leaves(space)),)
    return space.shape or ()


def pack(space: gym.Space[Any], observations: Sequence[Any] | NDArray[Any]) -> NDArray[np.float32]:
    """N observations as one array, [N, *packed_shape]. A Tuple or Dict is its values in a row."""
    count = len(observations)
    if not isinstance(space, Tuple | Dict):
        return np.asarray(observations, np.float32).reshape(count, *packed_shape(space))
    parts = space.spaces.items() if isinstance(space, Dict) else enumerate(space.spaces)
    packed = [pack(part, [each[key] for each in observations]) for key, part in parts]
    return np.concat([values.reshape(count, -1) for values in packed], axis=1)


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
        self._leaves = leaves(space)
        self.size = sum(map(gym.spaces.flatdim, self._leaves))
        self.register_buffer("mean", statistics and statistics.mean)
        self.register_buffer("deviation", statistics and statistics.deviation)
        self._has_one_hot = any(isinstance(leaf, Discrete | MultiDiscrete) for leaf in self._leaves)
        self.is_plain = not self._has_one_hot and statistics is None
        """Whether the inputs are just the flattened observation."""
        self._one_hot: tuple[Tensor, Tensor] | None = None

    def forward(self, observations: Tensor) -> Tensor:
        batch = observations.shape[: observations.dim() - len(self.shape)]
        inputs = observations.reshape(*batch, math.prod(self.shape)).float()
        if self._has_one_hot:
            sources, matches = (each.to(inputs.device) for each in self._one_hot_layout())
            inputs = inputs.index_select(-1, sources)
            inputs = torch.where(matches.isnan(), inputs, (inputs == matches).float())
        if self.mean is not None and self.deviation is not None:
            inputs = (inputs - self.mean.to(inputs.device)) / self.deviation.to(inputs.device)
            inputs = inputs.clamp(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        return inputs

    def measure(self, observations: Tensor) -> Statistics:
        """The statistics of a sample [N, *shape]. Only inputs from a Box are changed."""
        inputs = Inputs(self.space)(observations).double()
        from_box = torch.cat(
            [torch.full((gym.spaces.flatdim(x),), isinstance(x, Box)) for x in self._leaves]
        )
        mean, deviation = inputs.mean(0), inputs.std(0, correction=0)
        varies = deviation > 1e-6 * mean.abs().clamp(min=1e-6)
        return Statistics(
            mean.where(from_box, 0).float(), deviation.where(from_box & varies, 1).float()
        )

    def _one_hot_layout(self) -> tuple[Tensor, Tensor]:
        """For each input, the value that it reads, and what that must equal (NaN: copy it)."""
        if self._one_hot is None:
            matches = [match for leaf in self._leaves for match in _matches(leaf)]
            sources = np.repeat(np.arange(len(matches)), [len(match) for match in matches])
            self._one_hot = (
                torch.tensor(sources),
                torch.tensor(np.concat(matches), dtype=torch.float32),
            )
        return self._one_hot


def _matches(leaf: gym.Space[Any]) -> list[NDArray[Any]]:
    if not isinstance(leaf, Discrete | MultiDiscrete):
        return [np.array([np.nan])] * gym.spaces.flatdim(leaf)
    counts = np.ravel(leaf.n if isinstance(leaf, Discrete) else leaf.nvec)
    return [
        start + np.arange(count) for start, count in zip(np.ravel(leaf.start), counts, strict=True)
    ]
