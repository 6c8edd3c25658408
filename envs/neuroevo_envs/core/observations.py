"""Observations as rows of numbers. A Tuple or Dict is its values in a row, in its own order."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy.typing import NDArray

from neuroevo_envs.core.errors import InputError

MASK = "action_mask"
"""The key of the action mask, in `info` or in a Dict observation."""


class Values(NamedTuple):
    """An item for each number of a packed observation. A digit is one of a few whole numbers."""

    is_digit: NDArray[np.bool_]
    from_box: NDArray[np.bool_]
    starts: NDArray[np.int64]
    """A digit's lowest value."""
    widths: NDArray[np.int64]
    """How many values a digit has, and 1 for any other number."""

    @property
    def first_inputs(self) -> NDArray[np.int64]:
        """Where each begins once digits are one-hot."""
        return np.cumsum(self.widths) - self.widths


def parts_of(space: Any) -> list[tuple[Any, gym.Space[Any]]]:
    return list(space.spaces.items() if isinstance(space, Dict) else enumerate(space.spaces))


def is_binary(space: gym.Space[Any]) -> bool:
    """Whether each of its numbers is 0 or 1."""
    return all(
        isinstance(leaf, MultiBinary)
        or (
            isinstance(leaf, Box)
            and leaf.dtype.kind in "biu"
            and leaf.low.min() >= 0
            and leaf.high.max() <= 1
        )
        for leaf in leaves(space)
    )


def leaves(space: gym.Space[Any]) -> list[gym.Space[Any]]:
    """The simple spaces that make up `space`, in its own order."""
    if strange := _unreadable(space):
        raise InputError(
            f"a policy cannot observe {type(strange[0]).__name__}. Wrap the env so that it gives "
            "Box, Discrete, MultiDiscrete or MultiBinary observations, or a Tuple or Dict of "
            f"those, as with env.wrappers = [{_wrapper_for(space)}]"
        )
    return _leaves(space)


def _leaves(space: gym.Space[Any]) -> list[gym.Space[Any]]:
    if isinstance(space, Tuple | Dict):
        return [leaf for _, part in parts_of(space) for leaf in _leaves(part)]
    return [space]


def _unreadable(space: gym.Space[Any]) -> list[gym.Space[Any]]:
    readable = Box | Discrete | MultiBinary | MultiDiscrete
    return [leaf for leaf in _leaves(space) if not isinstance(leaf, readable)]


def _wrapper_for(space: gym.Space[Any]) -> str:
    parts = parts_of(space) if isinstance(space, Tuple | Dict) else []
    if keys := [key for key, part in parts if not _unreadable(part)]:
        return f"{{class = 'gymnasium.wrappers:FilterObservation', filter_keys = {keys}}}"
    return "'gymnasium.wrappers:FlattenObservation'"


def values_of(space: gym.Space[Any]) -> Values:
    columns: list[Values] = []
    for leaf in leaves(space):
        ones = np.ones(math.prod(leaf.shape or ()), np.int64)
        if isinstance(leaf, Discrete | MultiDiscrete):
            counts = leaf.n if isinstance(leaf, Discrete) else leaf.nvec
            starts, widths = ones * np.ravel(leaf.start), ones * np.ravel(counts)
            columns.append(Values(ones == 1, ones == 0, starts, widths))
        else:
            columns.append(Values(ones == 0, ones == isinstance(leaf, Box), 0 * ones, ones))
    return Values(*map(np.concat, zip(*columns, strict=True)))


def packed_shape(space: gym.Space[Any]) -> tuple[int, ...]:
    if isinstance(space, Tuple | Dict):
        return (sum(math.prod(leaf.shape or ()) for leaf in leaves(space)),)
    return space.shape or ()


def pack(space: gym.Space[Any], observations: Sequence[Any] | NDArray[Any]) -> NDArray[np.float32]:
    """N observations as one array, [N, *packed_shape]."""
    count = len(observations)
    if not isinstance(space, Tuple | Dict):
        return np.asarray(observations, np.float32).reshape(count, *packed_shape(space))
    packed = [pack(part, [each[key] for each in observations]) for key, part in parts_of(space)]
    return np.concat([values.reshape(count, -1) for values in packed], axis=1)


def unpack(space: gym.Space[Any], packed: NDArray[Any]) -> Any:
    """A copy of one packed observation, or of a batch of them, in the form of the space."""
    if not isinstance(space, Tuple | Dict):
        return packed.astype(space.dtype)[()]
    parts = {}
    for key, part in parts_of(space):
        values = packed[..., span_of(space, key)]
        parts[key] = unpack(part, values.reshape((*packed.shape[:-1], *packed_shape(part))))
    return parts if isinstance(space, Dict) else tuple(parts.values())


def span_of(space: Any, key: Any) -> slice:
    """Where one part of a Tuple or Dict lies in the packed row."""
    sizes = {each: math.prod(packed_shape(part)) for each, part in parts_of(space)}
    start = sum(list(sizes.values())[: list(sizes).index(key)])
    return slice(start, start + sizes[key])


def flat_mask(mask: Any) -> NDArray[np.bool_]:
    """A mask as a flag for each score. A MultiDiscrete's may be a sequence of its parts' masks."""
    if isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0]):
        return np.concat([flat_mask(part) for part in mask])
    return np.asarray(mask, bool).ravel()
