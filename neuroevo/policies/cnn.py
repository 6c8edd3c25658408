"""A small convolutional network, for observations that are images."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, MultiBinary
from pydantic import Field
from torch import Tensor, nn

from neuroevo.policies.inputs import Inputs, Moments, Normalise, Spread, Statistics
from neuroevo.policies.network import Network, NetworkSettings, Sizes
from neuroevo.policies.policy import Policy
from neuroevo.policies.spaces import Actions
from neuroevo_envs.core.errors import InputError

_KERNEL = 3
_MAX_SIDE = 48
"""A larger image is first averaged down to this."""
_MAX_SIDE_FOR_SINGLE_STRIDES = 12


class CNNSettings(NetworkSettings):
    """Convolutions and then dense layers, for images.

    Attributes:
        channels: The channels of each 3 × 3 convolution.
        channels_first: Whether an image's channels are its first axis. By default, its shape
            decides.
    """

    kind: Literal["cnn"] = "cnn"
    channels: Annotated[Sizes, Field(min_length=1)] = (8, 8)
    hidden: Sizes = ()
    channels_first: bool | None = None
    normalise: Normalise = False


def is_image(space: gym.Space[Any]) -> bool:
    """Whether a space looks like pictures, and not like a table of features."""
    if not isinstance(space, Box | MultiBinary) or not 2 <= len(space.shape) <= 4:
        return False
    if len(space.shape) == 2:
        return min(space.shape) >= 16 and space.dtype == np.uint8
    return min(Pixels(space).sides) >= 5


class Pixels(Inputs):
    """Observations [..., *shape] as images [..., channels, height, width].

    Stacked frames become channels. Without statistics, they are scaled from their bounds to run
    from 0 to 1. With them the mean picture is taken away, since a background that outweighs what
    moves makes a random network repeat one action, and each channel is scaled as a whole.
    """

    def __init__(self, space: gym.Space[Any], channels_first: bool | None = None) -> None:
        if not isinstance(space, Box | MultiBinary) or not 2 <= len(space.shape) <= 4:
            raise InputError(f"a cnn needs images, as a Box of 2 to 4 dimensions, not {space}")
        super().__init__(space)
        shape = (1, *self.shape) if len(self.shape) == 2 else self.shape
        first, middle, last = shape[-3:]
        if channels_first is None:  # a square is the picture. Otherwise the smaller end is not
            channels_first = first != middle and (middle == last or first < last)
        self._is_last = not channels_first and len(self.shape) > 2
        self._full = (first, middle) if self._is_last else (middle, last)
        self.channels = math.prod(shape) // math.prod(self._full)
        self._pool = min(-(-max(self._full) // _MAX_SIDE), *self._full)
        self.sides = tuple(side // self._pool for side in self._full)
        low, high = (
            (float(space.low.min()), float(space.high.max())) if isinstance(space, Box) else (0, 1)
        )
        self._bounds = (low, high) if 0 < high - low < 1e30 else (0, 1)

    def forward(self, observations: Tensor) -> Tensor:
        images = self._pooled(self._planes(observations.float()))
        if self.mean is None:
            images = (images - self._bounds[0]) / (self._bounds[1] - self._bounds[0])
        return self.standardise(images)

    def statistics_from(self, moments: Moments) -> Statistics:
        means, squares = (
            self._planes(torch.tensor(each).view(self.shape)) / moments.samples
            for each in moments[1:]
        )
        variance = (squares - means.square()).mean((1, 2), keepdim=True).clamp(min=0)
        varies = variance > 1e-12 * squares.mean((1, 2), keepdim=True).clamp(min=1e-12)
        return Statistics(self._pooled(means).float(), variance.sqrt().where(varies, 1).float())

    def spread(self) -> Spread:
        assert self.statistics
        values = torch.arange(self.size)
        order = self._planes(values.view(self.shape)).flatten().argsort()
        full = (nn.functional.interpolate(each.cpu()[None], self._full) for each in self.statistics)
        return Spread(*(each.flatten()[order].numpy() for each in full))

    def _pooled(self, images: Tensor) -> Tensor:
        if self._pool == 1:
            return images
        flat = images.reshape(-1, self.channels, self._full[0], self._full[1])
        pooled = nn.functional.avg_pool2d(flat, self._pool)
        return pooled.reshape(list(images.shape[:-2]) + list(pooled.shape[-2:]))

    def _planes(self, observations: Tensor) -> Tensor:
        planes = observations.movedim(-1, -3) if self._is_last else observations
        return self._batched(planes, observations, [self.channels, self._full[0], self._full[1]])


class CNN(Policy, settings=CNNSettings):
    """Convolutions of 3 × 3 without padding, which halve a large image, and then an MLP.

    Args:
        observation_space: A `Box` of 2 to 4 dimensions. Stacked frames become channels.
        action_space: The env's.
        channels: The channels of each convolution.
        hidden: The size of each hidden layer after them.
        activation: A name such as `"relu"` or `"tanh"`.
        channels_first: Whether channels are the first axis. By default, the shape decides.
    """

    inputs: Pixels

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        channels: Sequence[int] = (8, 8),
        hidden: Sequence[int] = (),
        activation: str = "relu",
        channels_first: bool | None = None,
    ) -> None:
        self.inputs, self.actions = Pixels(observation_space, channels_first), Actions(action_space)
        self._convolutions: list[tuple[Network, int, int]] = []
        """Each as a dense layer over one patch, with the patch's side and the stride."""
        sides = self.inputs.sides
        for before, after in pairwise([self.inputs.channels, *channels]):
            kernel, stride = min(_KERNEL, *sides), 1 + (max(sides) > _MAX_SIDE_FOR_SINGLE_STRIDES)
            self._convolutions.append(
                (Network([before * kernel**2, after], activation), kernel, stride)
            )
            sides = tuple((side - kernel) // stride + 1 for side in sides)
        self._head = Network(
            [channels[-1] * math.prod(sides), *hidden, self.actions.size], activation
        )
        self._sizes = [each.genes for each, _, _ in self._convolutions] + [self._head.genes]
        self.genes = sum(self._sizes)

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        *parts, rest = genomes.split(self._sizes, -1)
        layers = [
            (dense.bind(part), kernel, stride)
            for (dense, kernel, stride), part in zip(self._convolutions, parts, strict=True)
        ]
        head, activate = self._head.bind(rest), self._head.activation.module().forward

        def score(observations: Tensor) -> Tensor:
            images = self.inputs.forward(observations).movedim(2, -1)
            for dense, kernel, stride in layers:
                patches = images.unfold(2, kernel, stride).unfold(3, kernel, stride)
                images = activate(dense(patches.flatten(4).flatten(1, 3))).unflatten(
                    1, patches.shape[1:4]
                )
            return head(images.movedim(-1, 2).flatten(2))

        return score

    def module(self, genome: Tensor) -> nn.Module:
        *parts, rest = genome.split(self._sizes)
        layers: list[nn.Module] = [self.inputs]
        for (dense, kernel, stride), part in zip(self._convolutions, parts, strict=True):
            ((inputs, outputs),) = dense.layers
            layer = nn.Conv2d(inputs // kernel**2, outputs, kernel, stride, device="meta")
            layer.weight = nn.Parameter(part[:-outputs].view(layer.weight.shape).clone())
            layer.bias = nn.Parameter(part[-outputs:].clone())
            layers += [layer, self._head.activation.module()]
        return nn.Sequential(*layers, nn.Flatten(), *self._head.modules(rest))
