"""The torch engine: a whole batch of episodes, stepped together from Python, on any device."""

from itertools import product
from typing import Any

import torch
from numpy.typing import NDArray

from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine
from neuroevo.engines.matches import Episodes, Matches, gathered
from neuroevo.engines.stepped.deciders import decider_for
from neuroevo.engines.stepped.drivers import Driver, GameDriver
from neuroevo.engines.stepped.foreign_drivers import (
    LocomotionDriver,
    SingleEnvDriver,
    VectorEnvDriver,
)
from neuroevo.engines.stepped.rollouts import Rollouts
from neuroevo.engines.stepped.workers import Workers
from neuroevo.engines.task import Task
from neuroevo.policies import Policy


class TorchEngine(Engine):
    name = "torch"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        self._decider = decider_for(task, policy, compute)
        self._exact = Rollouts(exact_driver(task, compute.threads), self._decider)
        self._fast: Rollouts | None = None
        is_shared = isinstance(self._exact.driver, SingleEnvDriver) and compute.device == "cpu"
        self._workers = Workers(task, self._exact, compute, compute.threads if is_shared else 1)

    def close(self) -> None:
        self._workers.close()
        self._exact.close()
        if self._fast:
            self._fast.close()

    def _play(self, matches: Matches) -> Episodes:
        if self.task.game:
            return self._play_in_blocks(self._exact, matches)
        singly = matches.singly()
        return self._as_episodes(gathered(singly.seeds.shape, self._workers.play(singly)), matches)

    def _play_inexactly(self, matches: Matches) -> Episodes:
        if not self.task.has_foreign_vector_env:
            return self._play(matches)
        self._fast = self._fast or Rollouts(VectorEnvDriver(self.task), self._decider)
        return self._play_in_blocks(self._fast, matches)

    def _record(self, matches: Matches) -> NDArray[Any]:
        return self._exact.record(matches)

    def _play_in_blocks(self, rollouts: Rollouts, matches: Matches) -> Episodes:
        (count, episodes), capacity = matches.seeds.shape, rollouts.driver.capacity
        width = max(min(episodes, capacity), 1)
        blocks = product(_slices(count, capacity // width), _slices(episodes, width))
        parts = ((block, rollouts.play(matches.part(*block))) for block in blocks)
        return self._as_episodes(gathered((count, episodes), parts), matches)

    def _as_episodes(self, results: Episodes, matches: Matches) -> Episodes:
        results = results or dict.fromkeys(self.task.results, torch.empty(0, 0).double())
        shape, device = matches.seeds.shape, self.compute.device
        return {name: v.reshape(*shape, *v.shape[2:]).to(device) for name, v in results.items()}


def exact_driver(task: Task, threads: int = 1) -> Driver:
    """One in which a seed is the episode that the env itself plays for it."""
    if task.game:
        return GameDriver(task.game)
    return (
        LocomotionDriver(task, threads)
        if task.twin and not task.compiled
        else SingleEnvDriver(task)
    )


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, total, size)]
