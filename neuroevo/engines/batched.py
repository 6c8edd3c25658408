"""The torch engine: one forward pass a step for the whole population, on any device."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import torch_threads
from neuroevo.engines.engine import Engine, Episodes
from neuroevo_envs.adapter import action_indices
from neuroevo_envs.batch import Batch
from neuroevo_envs.game import Status

_MEMORY_BYTES = 2**26
"""How much the episodes that are played at once may take."""

_SHRINK_BELOW = 0.75
"""Finished games leave the forward pass once fewer than this share of its games go on."""


class TorchEngine(Engine):
    name = "torch"

    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        one = Batch(self.task.game, 1)
        at_once = max(_MEMORY_BYTES // (one.states.nbytes + one.observations.nbytes), 1)
        width = max(min(seeds.shape[1], at_once), 1)
        rewards, info = np.zeros(seeds.shape), np.zeros(seeds.shape, one.info.dtype)
        for block in product(_slices(len(seeds), at_once // width), _slices(seeds.shape[1], width)):
            batch = self._start(seeds[block])
            totals = np.zeros(len(batch.states))
            for live, _ in self._steps(batch, genomes[block[0]]):
                totals[live] += batch.rewards[live]
            rewards[block] = totals.reshape(seeds[block].shape)
            info[block] = batch.info.reshape(seeds[block].shape)
        return self._episodes(rewards, info)

    def _record(self, genomes: Tensor, seeds: Tensor) -> NDArray[Any]:
        return np.concat([actions for _, actions in self._steps(self._start(seeds), genomes)])

    def _start(self, seeds: Tensor) -> Batch:
        batch = Batch(self.task.game, seeds.numel())
        batch.seed(batch.everyone, seeds.flatten().cpu().numpy())
        batch.reset(batch.everyone)
        return batch

    def _steps(self, batch: Batch, genomes: Tensor) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Play to the end, yielding after each step which episodes moved, and their actions."""
        device, space = genomes.device, self.task.action_space
        grid = batch.everyone.reshape(len(genomes), -1)  # the episodes in the forward pass
        with torch_threads(self.compute.threads):
            while (running := batch.status[grid] == Status.RUNNING.value).any():
                rows, columns = running.any(1), running.any(0)
                genomes = genomes[torch.from_numpy(rows).to(device)]
                grid, running = grid[rows][:, columns], running[rows][:, columns]
                score = self.policy.bind(genomes)
                enough = _SHRINK_BELOW * running.sum()
                while len(live := grid[running]) > enough:
                    observations = torch.from_numpy(batch.observations.take(grid, 0)).to(device)
                    actions = self.policy.actions.decode(score(observations)).cpu().numpy()[running]
                    batch.step(live, action_indices(space, actions, len(live)))
                    yield live, actions
                    running = batch.status[grid] == Status.RUNNING.value


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, total, size)]
