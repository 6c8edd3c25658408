"""How the torch engine steps a batch of episodes, and how it does so in a compiled game."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.task import Task
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.core.observations import MASK, span_of
from neuroevo_envs.game import Game, State, Status
from neuroevo_envs.gym_envs.batch import Batch
from neuroevo_envs.twins.compiled import CompiledTwin

Indices = NDArray[np.int64]

MEMORY_BYTES = 2**26
"""How much the states and observations that are played at once may take."""


class Driver(ABC):
    """`capacity` episodes at most. Its arrays have an item for each, which steps overwrite."""

    capacity: int
    observations: NDArray[Any]
    masks: NDArray[Any]
    """Those from `info`, where the task has them."""
    running: NDArray[np.bool_]
    rewards: NDArray[np.float64]
    """The sums so far."""
    flags: dict[str, NDArray[np.bool_]]
    max_steps: int | None = None
    """Where the next episodes of a foreign env are cut."""

    def admit(self, seeds: Indices) -> int:
        """How many of these, from the first on, can be started together."""
        return min(len(seeds), self.capacity)

    @abstractmethod
    def start(self, seeds: Indices) -> None: ...

    @abstractmethod
    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        """Play `actions[i]` in episode `live[i]`."""

    @abstractmethod
    def results(self) -> dict[str, NDArray[Any]]:
        """Each of the task's results, and any `info.KEY`."""

    def finish(self) -> bool:
        """Call it after the last step. False if the episodes must be played again."""
        return True

    def align(self, env: Any) -> None:  # noqa: B027
        """For a twin: put the env that it copies in the state of the first episode."""

    def flag(self, name: str, which: Any) -> None:
        self.flags.setdefault(name, np.zeros(len(self.running), bool))[which] = True

    def legal(self, task: Task, which: Indices) -> NDArray[np.bool_] | None:
        """The action masks of some episodes, [*which.shape, choices], if the task has any."""
        if (source := task.mask_source) is None:
            return None
        if source == "info":
            return self.masks[which].astype(bool)
        span = span_of(task.observation_space, MASK)
        return self.observations[:, span][which].astype(bool, order="C")

    def close(self) -> None:  # noqa: B027
        """Release envs and processes."""


class GameDriver(Driver):
    def __init__(self, game: Game) -> None:
        self._batch = Batch(game, 1)
        self._space = game.action_space()
        episode_bytes = self._batch.states.nbytes + self._batch.observations.nbytes
        self.capacity = max(MEMORY_BYTES // episode_bytes, 1)

    def start(self, seeds: Indices, embody: Callable[[Any], None] = lambda _: None) -> None:
        self._batch = batch = Batch(self._batch.game, len(seeds))
        embody(batch.states)
        batch.seed(batch.everyone, seeds)
        batch.reset(batch.everyone)
        self.observations, self.rewards = batch.observations, np.zeros(len(seeds))
        self.masks, self.flags = batch.masks, {}
        self.running = batch.status == Status.RUNNING.value

    def step(self, live: Indices, actions: NDArray[Any]) -> None:
        self._batch.step(live, for_rules(self._space, actions, len(live)))
        self.rewards[live] += self._batch.rewards[live]
        self.running[live] = self._batch.status[live] == Status.RUNNING.value

    def results(self) -> dict[str, NDArray[Any]]:
        info = self._batch.info
        return {"reward": self.rewards} | {name: info[name] for name in self._batch.game.results}

    def align(self, env: Any) -> None:
        if isinstance(twin := self._batch.game, CompiledTwin):
            twin.align(env, self.state(0))

    def state(self, episode: int) -> State:
        return self._batch.state(episode)
