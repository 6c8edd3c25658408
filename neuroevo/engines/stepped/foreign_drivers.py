"""The drivers of other people's envs: what they share, and those of a vector version and a twin."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from neuroevo.engines.matches import CUT
from neuroevo.engines.stepped.drivers import Driver, Indices
from neuroevo.engines.summaries.in_envs import StepLog
from neuroevo.engines.task import Task
from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.core.observations import pack, packed_shape, values_of
from neuroevo_envs.foreign.recipe import close_quietly

_MAX_SIMULATIONS = 256


class ForeignDriver(Driver):
    def __init__(self, task: Task) -> None:
        self._task = task
        self._shape = packed_shape(task.observation_space)
        values = values_of(task.observation_space)
        self._digits = np.flatnonzero(values.is_digit)
        self._lowest = values.starts[self._digits]
        self._highest = self._lowest + values.widths[self._digits] - 1

    def results(self) -> dict[str, NDArray[Any]]:
        return (
            {"reward": self.rewards, "steps": self._steps} | self._last_info | self._log.results()
        )

    def _begin(self, count: int) -> None:
        self.observations = np.zeros((count, *self._shape), np.float32)
        self.running = np.ones(count, bool)
        self.rewards = np.zeros(count)
        self._steps = np.zeros(count, np.int64)
        self._last_info: dict[str, NDArray[np.float64]] = {}
        self._log = StepLog(self._task.terms.summaries, count)
        self._age, self.flags = 0, {}
        self._limit: float = min(self._task.max_episode_steps, self.max_steps or math.inf)

    def _end(self, which: Any, info: Mapping[str, Any], rows: Any = ()) -> None:
        """End episodes on this step. `rows` picks theirs from the `info` of a batch."""
        self.running[which], self._steps[which] = False, self._age
        for name, values in numbers_in(info, dimensions=np.ndim(which)):
            column = self._last_info.setdefault(name, np.full(len(self.running), np.nan))
            column[which] = values[rows]

    def _cut(self, which: Any) -> None:
        """Note that the step limit ended these, unless that limit is the env's own."""
        if np.size(which) and not self._task.has_own_limit:
            self.flag(CUT, which)

    def _check(self) -> None:
        name, rows = self._task.id, self.observations.reshape(len(self.running), -1)
        if not math.isfinite(self.rewards.sum()):
            raise InputError(f"{name} returned NaN or infinity in its reward")
        if not np.isfinite(rows).all():
            raise InputError(f"{name} returned NaN or infinity in its observation")
        if len(self._digits):
            digits = rows[:, self._digits]
            if (outside := (digits < self._lowest) | (digits > self._highest)).any():
                raise InputError(
                    f"{name} returned an observation outside {self._task.observation_space}: it "
                    f"holds {digits[outside][0]:g}"
                )


class VectorEnvDriver(ForeignDriver):
    """The env's own vector version, which takes one seed for the batch.

    It restarts each finished episode by itself. Those steps are ignored.
    """

    capacity = 4096

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._envs: gym.vector.VectorEnv[Any, Any, Any] | None = None

    def start(self, seeds: Indices) -> None:
        self._begin(len(seeds))
        with blaming(self._task.id):
            if self._envs is None or self._envs.num_envs != len(seeds):
                self.close()
                self._envs = gym.make_vec(self._task.spec, len(seeds), "vector_entry_point")
            self.observations[:] = self._pack(self._envs.reset(seed=int(seeds[0]))[0])
        self._actions = np.zeros(self._envs.action_space.shape or (), self._envs.action_space.dtype)
        self._check()

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        assert self._envs is not None
        self._age += 1
        self._actions[live] = actions
        self._log.begin_step(live, self.observations)
        with blaming(self._task.id):
            observations, rewards, terminated, truncated, info = self._envs.step(
                self._actions.copy()
            )
            self.rewards[live] += np.ravel(rewards)[live]
            self._log.end_step(np.ravel(rewards)[live], self._age, {})
            ended = np.ravel(terminated)[live] | np.ravel(truncated)[live]
            if self._age == self._limit:
                self._cut(live[~np.ravel(terminated)[live].astype(bool)])
                ended[:] = True
            self.observations[live[~ended]] = self._pack(observations)[live[~ended]]
        if ended.any():
            self._end(live[ended], info.get("final_info", info), live[ended])
        self._check()

    def close(self) -> None:
        if self._envs is not None:
            close_quietly(self._task.id, self._envs)
        self._envs = None

    def _pack(self, observations: Any) -> NDArray[Any]:
        assert self._envs is not None
        if isinstance(observations, Mapping | tuple):
            observations = list(iterate(self._envs.observation_space, observations))
        return pack(self._task.observation_space, observations)


class LocomotionDriver(ForeignDriver):
    """The twin of a MuJoCo task, whose physics runs on `threads` threads."""

    capacity = _MAX_SIMULATIONS

    def __init__(self, task: Task, threads: int) -> None:
        super().__init__(task)
        self._env, self._threads = task.recipe.make_quietly(), threads
        self._simulations: Any = None

    def start(self, seeds: Indices) -> None:
        from neuroevo_envs.twins.locomotion import Locomotion, Simulations

        assert isinstance(self._task.twin, Locomotion)
        if self._simulations is None or self._simulations.count < len(seeds):
            self._simulations = Simulations(self._task.twin, self._env, len(seeds), self._threads)
        self._begin(len(seeds))
        self.observations[:] = self._simulations.start(seeds)
        self._limit = self._task.twin.max_episode_steps

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        self._age += 1
        self._log.begin_step(live, self.observations)
        with blaming(self._task.id):
            observations, rewards, ended = self._simulations.step(live, actions)
        self.observations[live] = observations
        self.rewards[live] += rewards
        info = self._simulations.info() if self._log.info_names else {}
        self._log.end_step(rewards, self._age, {f"info.{key}": v for key, v in info.items()})
        if (ended := ended | (self._age == self._limit)).any():
            self._end(live[ended], self._simulations.info(), ended)
            self._check()

    def close(self) -> None:
        self._simulations = None
        close_quietly(self._task.id, self._env)


def numbers_in(
    info: Mapping[str, Any], prefix: str = "info", dimensions: int = 0
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each number of an `info` as `info.KEY`. That of a batch has one more dimension."""
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from numbers_in(value, f"{prefix}.{key}", dimensions)
        elif isinstance(value, int | float | np.generic | np.ndarray):
            values = np.asarray(value) if dimensions else np.squeeze(value)
            is_flag_of_presence = dimensions and str(key).startswith("_")
            if (
                values.ndim == dimensions
                and values.dtype.kind in "biuf"
                and not is_flag_of_presence
            ):
                yield f"{prefix}.{key}", values
