"""The torch engine: a whole batch of episodes, stepped together from Python, on any device."""

from functools import partial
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
    VectorEnvDriver,
)
from neuroevo.engines.stepped.rollouts import Rollouts
from neuroevo.engines.stepped.single_envs import SingleEnvDriver
from neuroevo.engines.stepped.traces import Trace
from neuroevo.engines.stepped.workers import Objection, Workers
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.foreign.recipe import close_quietly


class TorchEngine(Engine):
    """It takes each shortcut that the task allows. `make_engine` adds the checks of those."""

    name = "torch"

    def __init__(
        self, task: Task, policy: Policy, compute: Compute, objection: Objection = lambda _: None
    ) -> None:
        super().__init__(task, policy, compute)
        self._decider = decider_for(task, policy, compute)
        self._exact = Rollouts(task, _driver_for(task, compute.threads), self._decider)
        self._fast: Rollouts | None = None
        is_shared = isinstance(self._exact.driver, SingleEnvDriver) and compute.device == "cpu"
        make, processes = partial(_in_a_worker, task, policy, compute), compute.threads
        self.workers = Workers(task.id, self._exact, make, processes if is_shared else 1, objection)
        self.traces: list[Trace] = []
        """Of the watched episodes that it last played."""

    def close(self) -> None:
        self.workers.close()
        self._exact.close()
        if self._fast:
            self._fast.close()

    def _play(self, matches: Matches) -> Episodes:
        if self.task.compiled:
            return self._play_in_blocks(self._exact, matches)
        singly = matches.singly()
        played = self.workers.play(singly, holds_back=not self._exact.gains_from_batches)
        self.traces = [trace for _, share in played for trace in share.traces]
        results = gathered(singly.seeds.shape, ((at, share.results) for at, share in played))
        return self._as_episodes(results, matches)

    def _play_inexactly(self, matches: Matches) -> Episodes:
        if not self.task.has_foreign_vector_env:
            return self._play(matches)
        self._fast = self._fast or Rollouts(self.task, VectorEnvDriver(self.task), self._decider)
        return self._play_in_blocks(self._fast, matches)

    def _record(self, matches: Matches) -> NDArray[Any]:
        return self._exact.record(matches)

    def _play_in_blocks(self, rollouts: Rollouts, matches: Matches) -> Episodes:
        (count, episodes), capacity = matches.seeds.shape, rollouts.driver.capacity
        width = max(min(episodes, capacity), 1)
        blocks = product(_slices(count, capacity // width), _slices(episodes, width))
        played = ((block, rollouts.play_together(matches.part(*block))) for block in blocks)
        parts = ((block, each.results) for block, each in played if each)
        return self._as_episodes(gathered((count, episodes), parts), matches)

    def _as_episodes(self, results: Episodes, matches: Matches) -> Episodes:
        results = results or dict.fromkeys(self.task.results, torch.empty(0, 0).double())
        shape, device = matches.seeds.shape, self.compute.device
        return {name: v.reshape(*shape, *v.shape[2:]).to(device) for name, v in results.items()}


def exact_driver(task: Task) -> Driver:
    """For play that nothing checks, so its episodes cannot touch each other."""
    return _driver_for(task.without("interleaving"), 1)


def _driver_for(task: Task, threads: int) -> Driver:
    """One in which a seed is the episode that the env itself plays for it."""
    if task.compiled:
        return GameDriver(task.compiled)
    return LocomotionDriver(task, threads) if task.twin else SingleEnvDriver(task)


def _in_a_worker(task: Task, policy: Policy, compute: Compute) -> Rollouts:
    """An env is made, to find out now if that cannot be done here."""
    close_quietly(task.id, task.recipe.make_quietly())
    return Rollouts(task, SingleEnvDriver(task), decider_for(task, policy, compute))


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, total, size)]
