"""The action masks that an agent's own envs have given it."""

import weakref
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, flat_mask, pack


class Offers:
    """The last observation and mask of each env from `make_env` that is in mid-episode."""

    def __init__(self, name: str, space: gym.Space[Any]) -> None:
        self._name, self._space = name, space
        self._by_env: dict[int, tuple[Any, Any]] = {}

    def note(self, env: int, observation: Any, info: dict[str, Any]) -> None:
        self._by_env[env] = observation, info.get(MASK)

    def withdraw(self, env: int) -> None:
        self._by_env.pop(env, None)

    def mask_for(self, observation: Any) -> Any:
        """The mask that came with this observation. Another observation's mask is never taken."""
        offers = list(self._by_env.values())
        masks = [mask for seen, mask in offers if seen is observation] or [
            mask for seen, mask in offers if self._is_same(seen, observation)
        ]
        if len({mask if mask is None else flat_mask(mask).tobytes() for mask in masks}) != 1:
            cause = (
                "several of its envs show this observation, with different masks"
                if masks
                else "this observation is not the last of an env from agent.make_env()"
            )
            raise InputError(
                f"the agent was trained with the action masks of {self._name}, and {cause}. "
                "Give the mask: act(observation, mask=info['action_mask'])"
            )
        return masks[0]

    def _is_same(self, first: Any, second: Any) -> bool:
        packed = pack(self._space, [first]), pack(self._space, [second])
        return np.array_equal(*packed, equal_nan=True)


class Informing(gym.Wrapper[Any, Any, Any, Any]):
    """Tells an agent of each new episode, and of each action mask."""

    def __init__(
        self, env: gym.Env[Any, Any], begin: Callable[[int | None], None], offers: Offers
    ) -> None:
        super().__init__(env)
        self._begin, self._offers = begin, offers
        weakref.finalize(self, offers.withdraw, id(self))

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._begin(options.get("seed"))
        self._offers.note(id(self), observation, info)
        return observation, info

    def step(self, action: Any) -> Any:
        observation, _, terminated, truncated, info = outcome = self.env.step(action)
        if terminated or truncated:
            self._offers.withdraw(id(self))
        else:
            self._offers.note(id(self), observation, info)
        return outcome

    def close(self) -> None:
        self._offers.withdraw(id(self))
        super().close()
