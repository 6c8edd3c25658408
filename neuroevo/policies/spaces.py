"""From a policy's scores to an env's actions."""

import math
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

_UNBOUNDED_FROM = 1e30  # envs often write the largest float for infinity


class Actions:
    """Turns `size` scores into an action of a space.

    Each part of a discrete action has a score for each of its choices, and the first highest is
    played. Each number in a Box has one score, which is squashed into whatever bounds it has.
    """

    def __init__(self, space: gym.Space[Any]) -> None:
        self.space = space
        self.shape: tuple[int, ...] = space.shape or ()
        self.parts = _parts(space)
        """How many choices each part has. A Box has no parts."""
        self.size = sum(self.parts) or math.prod(self.shape)

    def decode(self, scores: Tensor) -> Tensor:
        """Scores [..., size] as actions [..., *space.shape]."""
        if isinstance(self.space, Discrete):
            return scores.argmax(-1) + int(self.space.start)
        if isinstance(self.space, Box):
            return _into_box(scores.reshape(*scores.shape[:-1], *self.shape), self.space)
        picks = torch.stack([part.argmax(-1) for part in scores.split(self.parts, -1)], -1)
        start = picks.new_tensor(getattr(self.space, "start", 0))
        return picks.reshape(*picks.shape[:-1], *self.shape) + start

    def for_env(self, scores: Tensor) -> NDArray[Any]:
        """`decode`, in the space's own dtype."""
        actions = self.decode(scores).cpu().numpy()
        if isinstance(self.space, Box):  # float32 may have rounded past a bound
            actions = actions.clip(self.space.low, self.space.high)
        return np.asarray(actions, self.space.dtype)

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


def _parts(space: gym.Space[Any]) -> tuple[int, ...]:
    match space:
        case Discrete():
            return (int(space.n),)
        case MultiDiscrete():
            return tuple(space.nvec.ravel().tolist())
        case MultiBinary():
            return (2,) * math.prod(space.shape)
        case Box():
            return ()
    raise InputError(
        f"a policy cannot act in {space}. Wrap the env so that it takes Discrete, MultiDiscrete, "
        "MultiBinary or Box actions"
    )


def _into_box(scores: Tensor, box: Box) -> Tensor:
    low, high = (scores.new_tensor(bound.astype(np.float64)) for bound in (box.low, box.high))
    has_low, has_high = low > -_UNBOUNDED_FROM, high < _UNBOUNDED_FROM
    low, high = low.where(has_low, 0), high.where(has_high, 0)
    between = (low + high) / 2 + (high - low) / 2 * scores.tanh()
    above = low + nn.functional.softplus(scores)
    below = high - nn.functional.softplus(-scores)
    actions = torch.where(has_low, between.where(has_high, above), below.where(has_high, scores))
    return actions if np.issubdtype(box.dtype, np.floating) else actions.round()


@compiled
def argmax(scores: NDArray[np.float32], start: int, count: int) -> int:
    """Which of the `count` scores from `start` on is the first highest."""
    best, highest = 0, scores[start]
    for choice in range(1, count):
        if scores[start + choice] > highest:
            best, highest = choice, scores[start + choice]
    return best
