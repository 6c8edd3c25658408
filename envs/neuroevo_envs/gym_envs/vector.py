"""Any game as a native Gymnasium vector env."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, unpack
from neuroevo_envs.game import Game, Status
from neuroevo_envs.gym_envs.adapter import Renderer, build_game, checked_seed
from neuroevo_envs.gym_envs.opponents import batch_for
from neuroevo_envs.gym_envs.single import GameEnv


class GameVectorEnv(VectorEnv[Any, Any, Any]):
    """Plays what a `SyncVectorEnv` of `GameEnv`s would, in one kernel call a step.

    The step after an episode's end resets it, and ignores its action.
    """

    metadata = GameEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, game: str | Game, num_envs: int = 1, render_mode: str | None = None, **settings: Any
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs should be at least 1, not {num_envs}")
        if "max_episode_steps" in settings:
            raise InputError("max_episode_steps needs vectorization_mode='sync' or 'async'")
        self.game, seating = build_game(game, settings)
        self.metadata = self.metadata | {"render_fps": self.game.frames_per_second}
        self.num_envs = num_envs
        self.single_observation_space = self.game.observation_space()
        self.single_action_space = self.game.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = self._renderer.mode
        self._batch = batch_for(self.game, num_envs, **seating)
        self._batch.seed(self._batch.everyone, self.np_random.integers(2**63, size=num_envs))
        self._is_reset = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """One seed `s` gives env `i` the seed `s + i`. `options["reset_mask"]` picks the envs."""
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask should be {self.num_envs} booleans")
        seeds = self._seeds(seed)
        which = np.flatnonzero(mask)
        if options:
            GameEnv(self.game).reset(options=options)  # refuses a bad position before any change
        if seeded := [index for index in which if seeds[index] is not None]:
            self._batch.seed(seeded, np.array([seeds[index] for index in seeded], np.uint64))
        self._batch.reset(which)
        if options:
            for index in which:
                self.game.arrange(self._batch.state(int(index)), options)
            self._batch.observe()
        self._is_reset = True
        return self._show()

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        if not self._is_reset:
            raise gym.error.ResetNeeded("call reset() first")
        batch = self._batch
        batch.step(batch.everyone, for_rules(self.single_action_space, actions, self.num_envs))
        status = batch.status.copy()
        observations, info = self._show()
        ends = status == Status.TERMINATED.value, status == Status.TRUNCATED.value
        return observations, batch.rewards.copy(), *ends, info

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each env. The `human` mode shows the first env's."""
        if self.render_mode in (None, "human"):
            self._renderer.render(self._batch.state(0))
            return None
        return tuple(self._renderer.render(self._batch.state(i)) for i in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence | np.ndarray):
            first = checked_seed(seed)
            super().reset(seed=first)
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"expected one seed or {self.num_envs}, not {len(seed)}")
        return [None if each is None else checked_seed(each) for each in seed]

    def _show(self) -> tuple[NDArray[Any], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {}
        for name in self.game.results:
            info[name] = self._batch.info[name].copy()
            info[f"_{name}"] = np.ones(self.num_envs, bool)
        if self._batch.masks.size:
            info[MASK], info[f"_{MASK}"] = self._batch.masks.copy(), np.ones(self.num_envs, bool)
        return unpack(self.single_observation_space, self._batch.observations), info
