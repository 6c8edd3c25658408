"""From observations to a network's inputs, and from its scores to actions."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo_envs.compiled import compiled
from neuroevo_envs.errors import InputError


class Inputs(nn.Module):
    """Observations [..., *shape] as float32 [..., size]. A Discrete one becomes one-hot."""

    def __init__(self, space: gym.Space[Any]) -> None:
        super().__init__()
        if not isinstance(space, Box | MultiBinary | Discrete):
            raise InputError(f"a network cannot observe {space}")
        self.space = space
        self.is_plain = not isinstance(space, Discrete)
        """Whether the inputs are just the flattened observation."""
        self.size = gym.spaces.flatdim(space)

    def forward(self, observations: Tensor) -> Tensor:
        if isinstance(self.space, Discrete):
            return nn.functional.one_hot(
                observations.long() - int(self.space.start), self.size
            ).float()
        batch = observations.shape[: observations.dim() - len(self.space.shape)]
        return observations.reshape(*batch, self.size).float()


class Actions:
    """Each part of an action has a score for each of its choices. The first highest is played."""

    def __init__(self, space: gym.Space[Any]) -> None:
        if not isinstance(space, Discrete | MultiDiscrete):
            raise InputError(f"a policy cannot act in {space}")
        self.space = space
        self.parts = tuple(
            np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
        )
        self.size = sum(self.parts)
        self.shape: tuple[int, ...] = space.shape or ()

    def decode(self, scores: Tensor) -> Tensor:
        """Scores [..., size] as actions [..., *space.shape]."""
        if isinstance(self.space, Discrete):
            return scores.argmax(-1) + int(self.space.start)
        picks = torch.stack([part.argmax(-1) for part in scores.split(self.parts, -1)], -1)
        return picks.view(*picks.shape[:-1], *self.shape) + picks.new_tensor(self.space.start)

    def from_indices(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        """The actions [N, *space.shape] that compiled code knows as `indices` [N]."""
        return np.stack(np.unravel_index(indices, self.parts), -1).reshape(-1, *self.shape)

    def compile(self) -> Callable[[NDArray[np.float32], int], int]:
        """`@compiled`: (array, where the scores start in it) to the action's index."""
        parts, offsets = self.parts, (0, *accumulate(self.parts))

        @compiled
        def decode(scores: NDArray[np.float32], start: int) -> int:
            index = 0
            for part, choices in enumerate(parts):
                index = index * choices + argmax(scores, start + offsets[part], choices)
            return index

        return decode


@compiled
def argmax(scores: NDArray[np.float32], start: int, count: int) -> int:
    """Which of the `count` scores from `start` on is the first highest."""
    best, highest = 0, scores[start]
    for choice in range(1, count):
        if scores[start + choice] > highest:
            best, highest = choice, scores[start + choice]
    return best
