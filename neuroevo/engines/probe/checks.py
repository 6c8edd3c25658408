"""Whether what an env gives has the form that it should, and one line that says if not."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Dict, Tuple
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import flat_mask, pack, parts_of
from neuroevo_envs.foreign.recipe import Env, layers_of


def spaces_of(name: str, env: Env) -> tuple[gym.Space[Any], gym.Space[Any]]:
    for attribute in ("observation_space", "action_space"):
        if not isinstance(getattr(env, attribute, None), gym.Space):
            raise InputError(f"{name} should set its {attribute} to a space from gymnasium.spaces")
    return env.observation_space, env.action_space


def step_limit_of(env: Env, ours: int | None) -> int | None:
    """That of a `TimeLimit` that the env came with."""
    limits = [each._max_episode_steps for each in layers_of(env) if isinstance(each, TimeLimit)]
    if ours in limits:
        limits.remove(ours)
    return min(limits, default=None)


def misshape(space: gym.Space[Any], observation: Any) -> str | None:
    """How an observation differs from its space in shape, other than by axes of length 1."""
    if isinstance(space, Tuple | Dict):
        found = (misshape(part, observation[key]) for key, part in parts_of(space))
        return next(filter(None, found), None)
    shape = np.shape(observation)
    fits = [n for n in shape if n != 1] == [n for n in space.shape or () if n != 1]
    return None if fits else f"has the shape {shape}, but its space says {space.shape}"


def packed(name: str, space: gym.Space[Any], observation: Any) -> NDArray[np.float32]:
    """One observation as the engines hold it, or an `InputError` that says why it cannot be."""
    try:
        row: NDArray[np.float32] = pack(space, [observation])[0]
        return row
    except (ValueError, TypeError, LookupError):
        try:
            cause = misshape(space, observation)
        except (ValueError, TypeError, LookupError):
            cause = None
        cause = cause or f"is {observation!r:.100}"
        raise InputError(f"{name} returned an observation outside {space}: it {cause}") from None


def as_number(name: str, what: str, value: Any) -> float:
    try:
        return float(value.item() if hasattr(value, "item") else np.asarray(value).item())
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{name} should give one number as its {what}, not {value!r}") from None


def mask_in(name: str, space: gym.Space[Any], given: Any) -> NDArray[np.bool_]:
    if len(mask := flat_mask(given)) != mask_size(space):
        raise misfit_mask(name, space, len(mask))
    return mask


def misfit_mask(name: str, space: gym.Space[Any], flags: int) -> InputError:
    return InputError(
        f"{name} has an action mask of {flags} flags, but {space} has {mask_size(space)} choices. "
        "Mend it, or set action_masks = false"
    )
