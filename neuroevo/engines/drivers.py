"""How the torch engine steps a batch of episodes: in one of our games, or in any other env."""

import time
from abc import ABC, abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from neuroevo.engines.task import Task
from neuroevo.engines.workers import Workers
from neuroevo.policies.inputs import pack
from neuroevo_envs.adapter import action_indices
from neuroevo_envs.batch import Batch
from neuroevo_envs.foreign import EnvError, EnvList, blaming
from neuroevo_envs.game import Game, Status

Indices = NDArray[np.int64]

MEMORY_BYTES = 2**26
"""How much the states and observations that are played at once may take."""

_MAX_SINGLE_ENVS = 256
_WORKERS_PAY_ABOVE_SECONDS = 30e-6
"""The cost of a step above which sending it to another process saves time."""


class Driver(ABC):
    """`capacity` episodes at most. Its arrays have an item for each, which steps overwrite."""

    capacity: int
    observations: NDArray[Any]
    running: NDArray[np.bool_]
    rewards: NDArray[np.float64]
    """The sums so far."""

    @abstractmethod
    def start(self, seeds: Indices) -> None: ...

    @abstractmethod
    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        """Play `actions[i]` in episode `live[i]`."""

    @abstractmethod
    def results(self) -> dict[str, NDArray[Any]]:
        """Each of the task's results."""

    def close(self) -> None:  # noqa: B027
        """Release envs and processes."""


class GameDriver(Driver):
    def __init__(self, game: Game) -> None:
        self._batch = Batch(game, 1)
        self._space = game.action_space()
        episode_bytes = self._batch.states.nbytes + self._batch.observations.nbytes
        self.capacity = max(MEMORY_BYTES // episode_bytes, 1)

    def start(self, seeds: Indices) -> None:
        self._batch = batch = Batch(self._batch.game, len(seeds))
        batch.seed(batch.everyone, seeds)
        batch.reset(batch.everyone)
        self.observations, self.rewards = batch.observations, np.zeros(len(seeds))
        self.running = batch.status == Status.RUNNING.value

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        self._batch.step(live, action_indices(self._space, actions, len(live)))
        self.rewards[live] += self._batch.rewards[live]
        self.running[live] = self._batch.status[live] == Status.RUNNING.value

    def results(self) -> dict[str, NDArray[Any]]:
        info = self._batch.info
        return {"reward": self.rewards} | {name: info[name] for name in self._batch.game.results}


class _ForeignDriver(Driver):
    def __init__(self, task: Task) -> None:
        self._task = task

    def results(self) -> dict[str, NDArray[Any]]:
        return {"reward": self.rewards, "steps": self._steps}

    def _begin(self, observations: NDArray[Any]) -> None:
        self.observations = self._finite(observations, "observation").copy()
        self.running = np.ones(len(observations), bool)
        self.rewards = np.zeros(len(observations))
        self._steps = np.zeros(len(observations), np.int64)

    def _note(self, live: Indices, observations: NDArray[Any], rewards: Any, ended: Any) -> None:
        self.observations[live] = self._finite(observations, "observation")
        self.rewards[live] += self._finite(np.asarray(rewards), "reward")
        self._steps[live] += 1
        self.running[live] = ~np.asarray(ended) & (self._steps[live] < self._task.max_episode_steps)

    def _pack(self, observations: Any) -> NDArray[Any]:
        try:
            return pack(self._task.observation_space, observations)
        except (ValueError, TypeError, LookupError) as error:
            space = self._task.observation_space
            raise EnvError(f"{self._task.id} returned an observation outside {space}") from error

    def _finite(self, values: NDArray[Any], what: str) -> NDArray[Any]:
        if not np.isfinite(values).all():
            raise EnvError(f"{self._task.id} returned NaN or infinity in its {what}")
        return values


class SingleEnvDriver(_ForeignDriver):
    """An env for each episode, so that a seed means what it does in `env.reset(seed=...)`.

    It moves the envs to worker processes once they prove slow. The results are the same.
    """

    capacity = _MAX_SINGLE_ENVS

    def __init__(self, task: Task, processes: int) -> None:
        super().__init__(task)
        self._envs: EnvList | Workers = EnvList(task.spec)
        self._processes = processes
        self._seconds_stepping, self._steps_timed = 0.0, 0

    def start(self, seeds: Indices) -> None:
        is_slow = self._seconds_stepping > max(self._steps_timed * _WORKERS_PAY_ABOVE_SECONDS, 0.2)
        if is_slow and self._processes > 1 and isinstance(self._envs, EnvList):
            self._envs.close()
            self._envs = Workers(self._task.spec, self._processes)
        observations, _, _ = zip(*self._envs.reset(range(len(seeds)), seeds.tolist()), strict=True)
        self._begin(self._pack(observations))

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        started = time.perf_counter()
        is_discrete = isinstance(self._task.action_space, gym.spaces.Discrete)
        outcomes = self._envs.step(
            live.tolist(), actions.tolist() if is_discrete else list(actions)
        )
        self._seconds_stepping += time.perf_counter() - started
        self._steps_timed += len(live)
        observations, rewards, ended = zip(*outcomes, strict=True)
        self._note(live, self._pack(observations), rewards, ended)

    def close(self) -> None:
        self._envs.close()


class VectorEnvDriver(_ForeignDriver):
    """The env's own vector version, which takes one seed for the batch.

    It restarts each finished episode by itself. Those steps are ignored.
    """

    capacity = 4096

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._envs: gym.vector.VectorEnv[Any, Any, Any] | None = None

    def start(self, seeds: Indices) -> None:
        with blaming(self._task.id):
            if self._envs is None or self._envs.num_envs != len(seeds):
                self.close()
                self._envs = gym.make_vec(self._task.spec, len(seeds), "vector_entry_point")
            observations, _ = self._envs.reset(seed=int(seeds[0]))
        self._actions = np.zeros(self._envs.action_space.shape or (), self._envs.action_space.dtype)
        self._begin(self._pack_batch(observations))

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        assert self._envs is not None
        self._actions[live] = actions
        with blaming(self._task.id):
            observations, rewards, terminated, truncated, _ = self._envs.step(self._actions)
        ended = terminated | truncated
        self._note(live, self._pack_batch(observations)[live], rewards[live], ended[live])

    def close(self) -> None:
        if self._envs is not None:
            self._envs.close()

    def _pack_batch(self, observations: Any) -> NDArray[Any]:
        assert self._envs is not None
        if not isinstance(observations, np.ndarray):
            observations = list(iterate(self._envs.observation_space, observations))
        return self._pack(observations)
