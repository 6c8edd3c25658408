"""Actions in the form that compiled rules take."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from neuroevo_envs.core.errors import InputError


def takes_vector(space: gym.Space[Any]) -> bool:
    """Whether rules take an action as a flat float32 array, and not as one whole number."""
    return isinstance(space, Box | MultiBinary)


def new_actions(space: gym.Space[Any], *counts: int) -> Any:
    """Zeros for actions in the form that rules take: [*counts, numbers]."""
    if takes_vector(space):
        return np.zeros((*counts, math.prod(space.shape or ())), np.float32)
    return np.zeros((*counts, 1), np.int64)


def for_rules(space: gym.Space[Any], actions: Any, count: int) -> Any:
    """`count` actions in the form that rules take. Compiled code trusts them, so check here.

    An action outside a Box is clipped, as other libraries' policies expect.
    """
    try:
        given: Any = np.asarray(actions).reshape(count, math.prod(space.shape or ()))
        if isinstance(space, Box):
            clipped = np.clip(given, space.low.ravel(), space.high.ravel())
            return np.asarray_chkfinite(clipped, np.float32, "C")
        if isinstance(space, MultiBinary):
            return np.choose(given, np.arange(2, dtype=np.float32))
        if isinstance(space, MultiDiscrete):
            return np.ravel_multi_index(tuple((given - space.start.ravel()).T), space.nvec.ravel())
        assert isinstance(space, Discrete)
        return np.ravel_multi_index((given[:, 0] - space.start,), (int(space.n),)) + int(
            space.start
        )
    except (TypeError, ValueError):
        expected = "an action" if count == 1 else f"{count} actions"
        raise InputError(f"expected {expected} in {space}, not {actions!r}") from None


def choices_of(space: gym.Space[Any]) -> tuple[int, ...]:
    """How many choices each part of an action has. A Box has no parts."""
    if isinstance(space, Discrete | MultiDiscrete):
        return tuple(np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist())
    return (2,) * math.prod(space.shape) if isinstance(space, MultiBinary) else ()


def mask_size(space: gym.Space[Any]) -> int:
    """A flag for each choice of each part of an action."""
    return sum(choices_of(space))


def is_legal(space: gym.Space[Any], action: Any, mask: Any) -> bool:
    """Whether a mask allows each part of an action of the space. An empty one allows all."""
    if not len(mask):
        return True
    parts = np.array(choices_of(space))
    choices = np.ravel(action).astype(np.int64) - np.ravel(getattr(space, "start", 0))
    return bool(np.asarray(mask)[np.cumsum(parts) - parts + choices].all())
