"""The policy's side of a step: from the observations of the live episodes to their actions.

A forward pass of torch costs over 100 µs however few episodes are left, which is more than a step
of most envs. So in a foreign env, a policy that has a compiled form decides with that.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute, torch_threads
from neuroevo.engines.matches import FAILED
from neuroevo.engines.stepped.drivers import Driver, Indices
from neuroevo.engines.task import Task
from neuroevo.policies import CompiledPolicy, Policy
from neuroevo.policies.dice import dice_for
from neuroevo.policies.policy import Choose
from neuroevo.policies.spaces import Actions
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON
from neuroevo_envs.core.errors import InputError

Turns = Iterator[tuple[Indices, NDArray[Any]]]
"""Before each step, the live episodes and their actions. The caller then steps the driver."""

_SHRINK_BELOW = 0.75
"""Finished games leave the forward pass once fewer than this share of its games go on."""

_GENES_PER_THREAD = 2**17
"""With less work than this in a forward pass, another thread costs more than it saves."""


class Decider(Protocol):
    def turns(self, policy: Policy, genomes: Tensor, seeds: Indices, driver: Driver) -> Turns:
        """`seeds` [genomes, episodes] are those that the driver has started."""


class TorchDecider:
    def __init__(self, task: Task, threads: int) -> None:
        self._task, self._threads = task, threads

    def turns(self, policy: Policy, genomes: Tensor, seeds: Indices, driver: Driver) -> Turns:
        device, dice = genomes.device, dice_for(seeds)
        grid = np.arange(seeds.size).reshape(seeds.shape)  # in the forward pass
        memory = policy.blank_memory().to(device).expand(*grid.shape, -1)
        while (running := driver.running[grid]).any():
            rows, columns = np.flatnonzero(running.any(1)), np.flatnonzero(running.any(0))
            genomes, memory = genomes[rows], memory[rows][:, columns]
            grid, running = grid[rows][:, columns], running[rows][:, columns]
            score, enough = policy.bind_with_memory(genomes), _SHRINK_BELOW * running.sum()
            threads = min(grid.size * policy.genes // _GENES_PER_THREAD + 1, self._threads)
            with torch_threads(threads):
                while len(live := grid[running]) > enough:
                    observations = torch.from_numpy(driver.observations.take(grid, 0)).to(device)
                    scores, memory = score(observations, memory)
                    self._check(policy, scores, running)
                    if math.isnan(scores.sum()):
                        is_lost = scores.isnan().any(-1).cpu().numpy() & running
                        if is_lost.any():
                            driver.flag(FAILED, grid[is_lost])
                    legal = driver.legal(self._task, grid)
                    mask = legal if legal is None else torch.from_numpy(legal).to(device)
                    uniforms = policy.actions.rolled(dice, grid)
                    yield live, policy.actions.for_env(scores, mask, uniforms)[running]
                    running = driver.running[grid]

    def _check(self, policy: Policy, scores: Tensor, running: NDArray[np.bool_]) -> None:
        if scores.shape != (expected := (*running.shape, policy.actions.size)):
            raise InputError(
                f"{type(policy).__name__} should give scores of shape [genomes, episodes, "
                f"actions], here {list(expected)}, not {list(scores.shape)}"
            )


class CompiledDecider:
    """Making one compiles its kernel."""

    def __init__(self, task: Task, actions: Actions, form: CompiledPolicy, choose: Choose) -> None:
        self._task, self._form = task, form
        self._decide = _fuse(choose, actions.compile_keeping(), actions.width)
        nobody, none = np.empty(0, np.int64), np.empty((0, 0), np.float32)
        masks, dice, taken = none.astype(bool), none.astype(np.uint64), np.empty(0, actions.dtype)
        self._decide(nobody, 1, none, none, masks, dice, none, taken)

    def turns(self, policy: Policy, genomes: Tensor, seeds: Indices, driver: Driver) -> Turns:
        form, count, episodes = self._form, seeds.size, seeds.shape[1]
        weights = np.zeros((len(genomes), form.weights_size), np.float32)
        genes = form.expressed(genomes).numpy()
        weights[:, form.slots[: genes.shape[1]]] = genes
        if len(form.shared_slots):
            weights[:, form.shared_slots] = policy.shared_weights()
        scratch = np.zeros((count, form.scratch_size), np.float32)
        seen = driver.observations.reshape(count, -1)
        actions, no_masks = policy.actions, np.empty((count, 0), bool)
        dice = dice_for(seeds)[:, None].repeat(actions.draws, 1)
        while len(live := driver.running.nonzero()[0]):
            taken, legal = (
                np.empty(len(live) * actions.width, actions.dtype),
                driver.legal(self._task, live),
            )
            masks = no_masks if legal is None else legal
            self._decide(live, episodes, weights, seen, masks, dice, scratch, taken)
            yield live, actions.from_rules(taken.reshape(len(live), -1))


def decider_for(task: Task, policy: Policy, compute: Compute) -> Decider:
    """With `engine = "torch"`, torch decides everywhere."""
    if task.compiled:
        return TorchDecider(task, compute.threads)
    may_compile = compute.engine != "torch" and compute.device == "cpu" and not IS_PLAIN_PYTHON
    form = policy.compile() if may_compile else None
    if form and (choose := form.choosing(policy.actions, is_masked=bool(task.mask_source))):
        return CompiledDecider(task, policy.actions, form, choose)
    # More threads could change how a sum rounds, and workers make better use of the cores.
    return TorchDecider(task, 1)


def _fuse(choose: Choose, keep: Callable[..., None], width: int) -> Callable[..., None]:
    def decide_all(live, episodes, weights, seen, masks, dice, scratch, taken):  # type: ignore[no-untyped-def]
        for row, episode in enumerate(live):
            own, genome = scratch[episode], episode // episodes
            choice = choose(weights[genome], seen[episode], masks[row], dice[episode], own)
            keep(choice, own, taken, row * width, 1)

    return kernel(decide_all)
