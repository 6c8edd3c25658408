"""The fused CPU engine: whole episodes, policy and rules together, inside one kernel.

Each thread claims a few episodes at a time from a shared counter, so long and short ones balance
out. The calling thread only waits, which leaves it free to take Ctrl-C and call the others off.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from neuroevo.engines.atomics import fetch_and_add, read_afresh
from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine, Episodes
from neuroevo.engines.task import Task
from neuroevo.policies import CompiledPolicy, Policy
from neuroevo_envs.compiled import kernel
from neuroevo_envs.game import Game, Rules, Status

_CACHE_LINE = 128
_CLAIMS_PER_THREAD = 256


class FusedEngine(Engine):
    name = "fused"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        compiled_policy = policy.compile()
        assert task.game is not None
        assert compiled_policy is not None
        self._kernel = _fuse(task.game.rules(), compiled_policy.decide)
        self._slots = compiled_policy.slots.astype(np.uint32)
        self._workspaces = [_workspace(task.game, compiled_policy) for _ in range(compute.threads)]
        self._info_dtype = task.game.new_states(1).dtype["info"]
        self._pool = ThreadPoolExecutor(compute.threads, "fused")
        # Compile now, on the thread that Ctrl-C reaches, and outside anyone's timing.
        nothing = self._job(torch.empty(0, policy.genes).float(), torch.empty(0, 1).long(), 0)
        self._kernel(*nothing.arguments(), self._slots, *self._workspaces[0])

    def close(self) -> None:
        self._pool.shutdown()

    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        job = self._run(self._job(genomes, seeds, 0))
        return self._episodes(job.rewards.reshape(seeds.shape), job.info.reshape(seeds.shape))

    def _record(self, genomes: Tensor, seeds: Tensor) -> NDArray[Any]:
        steps = int(self._play(genomes, seeds)["steps"])
        return self.policy.actions.from_indices(self._run(self._job(genomes, seeds, steps)).trace)

    def _job(self, genomes: Tensor, seeds: Tensor, traced_steps: int) -> "_Job":
        return _Job(genomes, seeds, self._info_dtype, traced_steps, self.compute.threads)

    def _run(self, job: "_Job") -> "_Job":
        futures = []
        try:
            for workspace in self._workspaces[: len(job.seeds)]:
                futures.append(
                    self._pool.submit(self._kernel, *job.arguments(), self._slots, *workspace)
                )
            for future in futures:
                future.result()
        except BaseException:
            job.cancelled[0] = True
            wait(futures)
            raise
        return job


class _Job:
    """What the threads of one call share. Episodes are numbered genome by genome."""

    def __init__(
        self, genomes: Tensor, seeds: Tensor, info: np.dtype[Any], traced_steps: int, threads: int
    ) -> None:
        self.genomes = genomes.numpy()
        self.seeds = seeds.numpy().astype(np.uint64, order="C").ravel()
        self.rewards = np.empty(len(self.seeds))
        self.info = np.empty(len(self.seeds), info)
        self.trace = np.empty(traced_steps, np.int64)
        self.claimed = _alone_in_cache(1, np.int64)
        self.cancelled = _alone_in_cache(1, np.int64)
        self.claim_size = max(len(self.seeds) // (threads * _CLAIMS_PER_THREAD), 1)

    def arguments(self) -> tuple[Any, ...]:
        results = self.rewards, self.info, self.trace
        return self.genomes, self.seeds, *results, self.claimed, self.claim_size, self.cancelled


def _workspace(game: Game, policy: CompiledPolicy) -> tuple[NDArray[Any], ...]:
    """One thread's state, weights, observation and scratch."""
    fresh = game.new_states(1)
    states = _alone_in_cache(1, fresh.dtype)
    states[:] = fresh
    sizes = (
        policy.weights_size,
        math.prod(game.observation_space().shape or ()),
        policy.scratch_size,
    )
    return states, *(_alone_in_cache(size, np.float32) for size in sizes)


def _alone_in_cache(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line and share none, so that threads do not slow each other."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype)


def _fuse(rules: Rules, decide: Callable[..., int]) -> Callable[..., None]:
    reset, step, observe = rules

    def play_episodes(  # type: ignore[no-untyped-def]
        genomes, seeds, rewards, info, trace, claimed, claim_size, cancelled,
        slots, states, weights, observation, scratch,
    ):  # fmt: skip
        state, loaded = states[0], -1
        while True:
            first = fetch_and_add(claimed, claim_size)
            if first >= len(seeds):
                return
            for episode in range(first, min(first + claim_size, len(seeds))):
                genome = episode // (len(seeds) // len(genomes))
                if genome != loaded:
                    loaded = genome
                    for gene in range(len(slots)):
                        weights[slots[gene]] = genomes[genome, gene]

                state.random = seeds[episode]
                reset(state)
                reward, steps = 0.0, 0
                while state.status == Status.RUNNING:
                    if read_afresh(cancelled):
                        return
                    observe(state, observation)
                    action = decide(weights, observation, scratch)
                    reward += step(state, action)
                    if steps < len(trace):
                        trace[steps] = action
                    steps += 1
                rewards[episode] = reward
                info[episode] = state.info

    return kernel(play_episodes)
