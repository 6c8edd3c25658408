"""Who makes the moves of a seat in a PettingZoo env, where that is chance or a function."""

import copy
import random
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Space
from numpy.typing import NDArray

from neuroevo.engines.seated.reading import Reader
from neuroevo.engines.seated.seating import Seating
from neuroevo.usercode.names import name_of
from neuroevo_envs.core.errors import InputError, blaming, shown
from neuroevo_envs.foreign.seated import Mover


class Player(Protocol):
    def mover(self, seat: int, seed: int) -> Mover:
        """Its moves in that seat for one game. Any chance in them follows from `seed`."""


class RandomPlayer:
    """Plays each legal action as often as any other."""

    def __init__(self, name: str, seating: Seating) -> None:
        self._seating, self._readers = seating, [Reader(name, role) for role in seating.roles]

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, space = self._readers[role], self._seating.roles[role].action_space
        if isinstance(space, Discrete):
            choose, first = random.Random(seed).choice, int(space.start)

            def pick(observation: Any, info: Mapping[str, Any]) -> int:
                reader.read_mask(observation, info)
                return first + choose(reader.mask.nonzero()[0].tolist() or [0])

            return pick

        own = copy.deepcopy(space)
        own.seed(seed)

        def sample(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read_mask(observation, info)
            if reader.mask.all() or not isinstance(own, MultiDiscrete) or own.nvec.ndim > 1:
                return own.sample()
            return own.sample(tuple(np.split(reader.mask.astype(np.int8), own.nvec.cumsum()[:-1])))

        return sample


class FunctionPlayer:
    """The user's `function(observation) -> action`, whose every move is checked."""

    def __init__(self, name: str, seating: Seating, function: Callable[[Any], Any]) -> None:
        self._seating, self._readers = seating, [Reader(name, role) for role in seating.roles]
        self._function, self._title = function, f"the rival {name_of(function)}"

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, space = self._readers[role], self._seating.roles[role].action_space

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read_mask(observation, info)
            with blaming(self._title):
                given = self._function(observation)
            if (action := _within(space, given)) is None:
                raise InputError(f"{self._title} played {shown(given)}, which is not in {space}")
            if not _is_legal(space, action, reader.mask):
                raise InputError(
                    f"{self._title} played {shown(action)}, which is illegal here: the action "
                    f"mask of {self._seating.names[seat]} forbids it"
                )
            return action

        return move


def _within(space: Space[Any], given: Any) -> Any:
    """The action in the space's own form, or None if it is not one of the space's."""
    try:
        numbers = np.asarray(given).reshape(space.shape or ())
        if numbers.dtype.kind not in "biuf":
            return None
        with np.errstate(invalid="ignore"):
            action = numbers.astype(space.dtype)
    except (ValueError, TypeError, RuntimeError):
        return None
    is_same = action.dtype.kind == "f" or np.array_equal(action, numbers)
    if not (is_same and action[()] in space):
        return None
    return int(action) if isinstance(space, Discrete) else action


def _is_legal(space: Space[Any], action: Any, mask: NDArray[np.bool_]) -> bool:
    if mask.all():
        return True
    choices = np.ravel(action - getattr(space, "start", 0))
    sizes = np.ravel(getattr(space, "nvec", np.full(len(choices), len(mask) // len(choices))))
    return bool(mask[sizes.cumsum() - sizes + choices].all())
