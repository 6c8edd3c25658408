"""The CUDA kernel, around the CPU's own rules and policies. No other module imports numba-cuda."""

import contextlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import cuda
from numba.cuda.dispatcher import CUDACache
from torch import Tensor

from neuroevo.engines.cuda_layout import Layout
from neuroevo_envs.compiled import kernel
from neuroevo_envs.game import Rules, Status

STEPS_PER_ROUND = 8
"""Lanes begin episodes only between rounds. A reset stalls the rest of a warp, so several lanes
should reset together. A lane waits for fewer than this many steps after each episode."""


class Grid(NamedTuple):
    blocks: int
    lanes_per_block: int


class Buffers(NamedTuple):
    """The kernel's arrays, contiguous and on the GPU. Episodes are numbered genome by genome."""

    rows: Tensor
    """float32 [P, any], from `Layout.rows`."""
    slots: Tensor
    """int64 [genes]."""
    seeds: Tensor
    """int64 [E] if the genomes share them, or else [P × E]."""
    parked: Tensor
    """int64 [lane_words, lanes]: the lanes, between launches."""
    claimed: Tensor
    """int64 [1]: the next episode to hand out."""
    busy: Tensor
    """int64 [1]: set by a lane that ran out of rounds before it ran out of episodes."""
    rewards: Tensor
    """float64 [P × E]."""
    info: Tensor
    """int64 [info_words, P × E]."""
    trace: Tensor
    """int64 [steps + 1]: takes the first actions. The spare item keeps its address from null."""


class Kernel:
    def __init__(self, rules: Rules, decide: Callable[..., int], layout: Layout) -> None:
        # `kernel` compiles nothing yet. It names the function after all that it can reach.
        self.dispatcher = _for_cuda(kernel(_fuse(rules, decide, layout)).py_func)  # type: ignore[attr-defined]

    def bind(self, grid: Grid, buffers: Buffers) -> Callable[[int], None]:
        """A function that queues a launch of so many rounds, on torch's current stream."""
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        arrays = (cuda.as_cuda_array(tensor, sync=False) for tensor in buffers)
        return partial(self.dispatcher[(*grid, stream)], *arrays)


@cache
def _for_cuda(function: Callable[..., None]) -> Any:
    dispatcher = cuda.jit(function, lto=False)  # with nothing to link, LTO only compiles it twice
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _CacheByName(function)
    return dispatcher


class _CacheByName(CUDACache):  # type: ignore[misc]
    """numba's own key has a hash of the closure, which differs from process to process."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


def _fuse(rules: Rules, decide: Callable[..., int], layout: Layout) -> Callable[..., None]:
    reset, step, observe = rules
    record, lane_words = layout.lane, layout.lane_words
    info_at, info_words = layout.info_at, layout.info_words
    observation_size, scratch_size = layout.observation_size, layout.scratch_size
    copies_weights, copy_size = layout.copies_weights, layout.copy_size

    def play_rounds(rows, slots, seeds, parked, claimed, busy, rewards, info, trace, rounds):  # type: ignore[no-untyped-def]
        observation = cuda.local.array(observation_size, np.float32)
        scratch = cuda.local.array(scratch_size, np.float32)
        copy, copied = cuda.local.array(copy_size, np.float32), -1
        for slot in range(copy_size):
            copy[slot] = 0
        words, place = cuda.local.array(lane_words, np.int64), cuda.grid(1)
        for word in range(lane_words):
            words[word] = parked[word, place]
        lane = words.view(record)[0]
        state = lane.state

        for _ in range(rounds):
            if state.status != Status.RUNNING:
                lane.episode = cuda.atomic.add(claimed, 0, 1)
                if lane.episode >= len(rewards):
                    break
                lane.genome = lane.episode // (len(rewards) // len(rows))
                lane.steps, lane.reward = 0, 0.0
                state.random = np.uint64(seeds[lane.episode % len(seeds)])
                reset(state)
            weights = copy if copies_weights else rows[lane.genome]

            for _ in range(STEPS_PER_ROUND):
                # Were this outside the loop, all weights would be hoisted to registers, and spill.
                if copies_weights and lane.genome != copied:
                    copied = lane.genome
                    for gene in range(len(slots)):
                        copy[slots[gene]] = rows[copied, gene]
                observe(state, observation)
                action = decide(weights, observation, scratch)
                lane.reward += step(state, action)
                if lane.steps < len(trace) - 1:
                    trace[lane.steps] = action
                lane.steps += 1
                if state.status != Status.RUNNING:
                    break

            if state.status != Status.RUNNING:
                rewards[lane.episode] = lane.reward
                for word in range(info_words):
                    info[word, lane.episode] = words[info_at + word]
        else:
            busy[0] = 1

        for word in range(lane_words):
            parked[word, place] = words[word]

    return play_rounds
