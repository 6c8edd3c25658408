"""The driver that gives each episode an instance of the user's own env."""

import math
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from neuroevo.engines import generators
from neuroevo.engines.matches import FAILED
from neuroevo.engines.probe.checks import as_number, mask_in, packed
from neuroevo.engines.stepped.drivers import Indices
from neuroevo.engines.stepped.foreign_drivers import ForeignDriver, numbers_in
from neuroevo.engines.task import Task
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import EpisodeError, InputError, blame, describe
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.foreign.recipe import Env, close_quietly, layers_of
from neuroevo_envs.processes.memory import Growth

MEMORY_BYTES = 2**29
"""How much the instances that one driver has open may take."""
_MAX_INSTANCES = 256
_VALUES_AT_ONCE = 2**21
"""Large observations mean heavy envs, of which a few are as quick as many."""


class SingleEnvDriver(ForeignDriver):
    """A seed means what it does in `env.reset(seed=...)`, and seeds the global generators too."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        room = min(_VALUES_AT_ONCE // max(math.prod(self._shape), 1), _MAX_INSTANCES)
        room = min(room, MEMORY_BYTES // (task.traits.bytes_in_play + 1))
        self.capacity = max(room, 1) if task.allows("interleaving") else 1
        self.envs: list[Env] = []
        self._is_masked = task.mask_source == "info"
        self._is_discrete = isinstance(task.action_space, gym.spaces.Discrete)
        self._are_used = self._draws_at_reset = self._has_warned = False
        self._borrowing = ExitStack()
        self._position: tuple[Any, ...] | None = None
        """Of the global generators, while several episodes are under way."""

    def admit(self, seeds: Indices) -> int:
        if self._are_used and not self._task.allows("reuse"):
            self._close_envs()
        self._are_used = False
        if len(self.envs) < super().admit(seeds):
            with generators.kept():
                self._open(seeds)
        return super().admit(seeds)

    def start(self, seeds: Indices) -> None:
        assert self.admit(seeds) == len(seeds)
        self._begin(len(seeds))
        self.masks = np.ones((len(seeds), mask_size(self._task.action_space)), bool)
        self._borrowing.close()
        self._borrowing.enter_context(generators.kept())
        self._seeds, self._are_used = seeds.tolist(), True
        generators.seed_all(self._seeds[0])
        before = generators.position() if len(seeds) > 1 else None
        for index, seed in enumerate(self._seeds):
            if self._draws_at_reset:  # seeding costs about as much as a light env's reset
                generators.seed_all(seed)
            try:
                self._see(index, *self.envs[index].reset(seed=seed))
            except (Exception, SystemExit) as error:
                self._fail(index, error)
        self._position = before and generators.position()
        if self._position != before and not self._draws_at_reset:
            self._draws_at_reset = True
            self.start(seeds)
        self._check()

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        self._age += 1
        is_last = self._age == self._limit
        rewards: list[float] = []
        self._log.begin_step(live, self.observations)
        read = {name: np.full(len(live), np.nan) for name in self._log.info_names}
        # An env may keep or change its action, so it gets a copy.
        given = actions.tolist() if self._is_discrete else actions.copy()
        for index, action in zip(live.tolist(), given, strict=True):
            try:
                observation, reward, terminated, truncated, info = self.envs[index].step(action)
                if not isinstance(reward, float | int):
                    reward = as_number(self._task.id, "reward", reward)
                for name, value in numbers_in(info) if read else ():
                    if name in read:
                        read[name][len(rewards)] = value
                if terminated or truncated or is_last:
                    self._end(index, info)
                    if not terminated and (is_last or self._is_out_of_steps(index)):
                        self._cut(index)
                else:
                    self._see(index, observation, info)
            except (Exception, SystemExit) as error:
                reward = 0
                self._fail(index, error)
            rewards.append(reward)
        self.rewards[live] += rewards
        self._log.end_step(rewards, self._age, read)
        self._check()

    def finish(self) -> bool:
        have_mingled = bool(self._position) and self._position != generators.position()
        self._borrowing.close()
        for index in np.flatnonzero(self.flags.get(FAILED, ()))[::-1]:  # it may be left broken
            close_quietly(self._task.id, self.envs.pop(index))
        if have_mingled:
            self.capacity = 1
        return not have_mingled

    def close(self) -> None:
        self._borrowing.close()
        self._close_envs()

    def _open(self, seeds: Indices) -> None:
        growth, opened = Growth() if self.capacity > 1 else None, 0
        while len(self.envs) < min(len(seeds), self.capacity):
            generators.seed_all(int(seeds[len(self.envs)]))
            env = self._task.recipe.make_quietly()
            if self.envs and env.unwrapped is self.envs[0].unwrapped:
                self.capacity = 1
            else:
                self.envs.append(env)
                opened += 1
                if growth and len(self.envs) * growth.bytes() > MEMORY_BYTES * opened:
                    self.capacity = len(self.envs)

    def _close_envs(self) -> None:
        while self.envs:
            close_quietly(self._task.id, self.envs.pop())

    def _see(self, index: int, observation: Any, info: Mapping[str, Any]) -> None:
        """Copy at once, since the env may use its arrays again."""
        task = self._task
        if getattr(observation, "shape", None) != self._shape:
            observation = packed(task.id, task.observation_space, observation)
        self.observations[index] = observation
        if self._is_masked:
            mask = info.get(MASK)
            self.masks[index] = mask is None or mask_in(task.id, task.action_space, mask)

    def _is_out_of_steps(self, index: int) -> bool:
        """Our limit lies inside the wrappers, which may take several steps for each of ours."""
        limits = (each for each in layers_of(self.envs[index]) if isinstance(each, TimeLimit))
        return any((each._elapsed_steps or 0) >= self._task.max_episode_steps for each in limits)

    def _fail(self, index: int, error: BaseException) -> None:
        if isinstance(error, InputError):
            raise error
        name, seed = self._task.id, self._seeds[index]
        if not self._task.terms.survives_errors:
            raise EpisodeError(blame(name, error), seed) from error
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"{name} raised {describe(error)}. Such episodes rank last", stacklevel=1)
        self._end(index, {})
        self.flag(FAILED, index)
