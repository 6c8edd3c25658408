"""The torch engine: one forward pass a step for the whole population, on any device."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute, torch_threads
from neuroevo.engines.drivers import Driver, GameDriver, SingleEnvDriver, VectorEnvDriver
from neuroevo.engines.engine import Engine, Episodes
from neuroevo.engines.task import Task
from neuroevo.policies import Policy

_SHRINK_BELOW = 0.75
"""Finished games leave the forward pass once fewer than this share of its games go on."""

_GENES_PER_THREAD = 2**17
"""With less work than this in a forward pass, another thread costs more than it saves."""


class TorchEngine(Engine):
    name = "torch"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        self._exact = GameDriver(task.game) if task.game else SingleEnvDriver(task, compute.threads)
        self._fast = VectorEnvDriver(task) if task.has_foreign_vector_env else self._exact

    def close(self) -> None:
        self._exact.close()
        self._fast.close()

    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        return self._play_on(self._exact, genomes, seeds)

    def _play_inexactly(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        return self._play_on(self._fast, genomes, seeds)

    def _record(self, genomes: Tensor, seeds: Tensor) -> NDArray[Any]:
        return np.concat(list(self._steps(self._exact, genomes, seeds)))

    def _play_on(self, driver: Driver, genomes: Tensor, seeds: Tensor) -> Episodes:
        count, episodes = seeds.shape
        width = max(min(episodes, driver.capacity), 1)
        results = {name: np.zeros(seeds.shape) for name in self.task.results}
        for block in product(_slices(count, driver.capacity // width), _slices(episodes, width)):
            for _ in self._steps(driver, genomes[block[0]], seeds[block]):
                pass
            for name, values in driver.results().items():
                results[name][block] = values.reshape(seeds[block].shape)
        return {name: torch.from_numpy(v).to(genomes.device) for name, v in results.items()}

    def _steps(self, driver: Driver, genomes: Tensor, seeds: Tensor) -> Iterator[NDArray[Any]]:
        """Play to the end, yielding the actions of each step."""
        policy, device = self.policy, genomes.device
        driver.start(seeds.flatten().cpu().numpy())
        grid = np.arange(seeds.numel()).reshape(seeds.shape)  # the episodes in the forward pass
        memory = policy.blank_memory().to(device).expand(*seeds.shape, -1)
        while (running := driver.running[grid]).any():
            rows, columns = np.flatnonzero(running.any(1)), np.flatnonzero(running.any(0))
            genomes, memory = genomes[rows], memory[rows][:, columns]
            grid, running = grid[rows][:, columns], running[rows][:, columns]
            score, enough = policy.bind_with_memory(genomes), _SHRINK_BELOW * running.sum()
            threads = min(grid.size * policy.genes // _GENES_PER_THREAD + 1, self.compute.threads)
            with torch_threads(threads):
                while len(live := grid[running]) > enough:
                    observations = torch.from_numpy(driver.observations.take(grid, 0)).to(device)
                    scores, memory = score(observations, memory)
                    actions = policy.actions.for_env(scores)[running]
                    driver.step(live, actions)
                    yield actions
                    running = driver.running[grid]


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, total, size)]
