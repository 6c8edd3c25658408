"""The CUDA kernel, around the CPU's own rules and policies. No other module imports numba-cuda."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import cuda
from numba.cuda.dispatcher import CUDACache
from torch import Tensor

from neuroevo.engines.fused.choosing import Player
from neuroevo.engines.fused.cuda_layout import Layout
from neuroevo_envs.compiled.kernels import cache_by_name, compiled, kernel
from neuroevo_envs.game import State, Status

STEPS_PER_ROUND = 8
"""Lanes begin episodes only between rounds. A reset stalls the rest of a warp, so several lanes
should reset together. A lane waits for fewer than this many steps after each episode."""

BUSY, IDLE = -1, -2
"""A lane ran out of rounds, or out of episodes."""


class Grid(NamedTuple):
    blocks: int
    lanes_per_block: int


class Buffers(NamedTuple):
    """The kernel's arrays, contiguous and on the GPU. Episodes are numbered genome by genome."""

    rows: Tensor
    """float32 [P, any], from `Layout.rows`."""
    slots: Tensor
    """int64 [genes]."""
    blank: Tensor
    """float32, from `Layout.blank`."""
    seeds: Tensor
    """int64 [E] if the genomes share them, or else [P × E]."""
    parked: Tensor
    """int64 [lane_words, lanes]: the lanes, between launches."""
    claimed: Tensor
    """int64 [1]: the next episode to hand out."""
    endings: Tensor
    """int64 [lanes]: `BUSY` or `IDLE`. On a GPU, a `raise` ends its lane without a word, and so
    leaves the number of its episode here."""
    rewards: Tensor
    """float64 [P × E]."""
    info: Tensor
    """int64 [info_words, P × E]."""
    sums: Tensor
    """float64 [P × E, 2 × values] of zeros, or [1, 1] if observations are not measured."""
    trace: Tensor
    """[(steps + 1) × action_size]: the first actions. A spare keeps its address from null."""


class Kernel:
    def __init__(self, player: Player, layout: Layout) -> None:
        # `kernel` compiles nothing yet. It names the function after all that it can reach.
        parts = (
            player.game.rules().reset,
            player.look,
            player.choose,
            player.actions.compile_keeping(),
            _playing(player),
        )
        fused: Any = kernel(_fuse(*parts, player.compiled.embody, layout))
        self.dispatcher = _for_cuda(fused.py_func)

    def bind(self, grid: Grid, buffers: Buffers) -> Callable[[int], None]:
        """A function that queues a launch of so many rounds, on torch's current stream."""
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        arrays = (cuda.as_cuda_array(tensor, sync=False) for tensor in buffers)
        return partial(self.dispatcher[(*grid, stream)], *arrays)


@cache
def _for_cuda(function: Callable[..., None]) -> Any:
    dispatcher = cuda.jit(function, lto=False)  # with nothing to link, LTO only compiles it twice
    cache_by_name(dispatcher, CUDACache)
    return dispatcher


def _playing(player: Player) -> Callable[[State, int, Any], float]:
    step, size = player.game.rules().step, player.actions.width

    @compiled
    def play_index(state: State, choice: int, scratch: Any) -> float:
        return step(state, choice)

    @compiled
    def play_vector(state: State, choice: int, scratch: Any) -> float:
        return step(state, scratch[choice : choice + size])

    return play_vector if player.actions.dtype is np.float32 else play_index


def _fuse(
    reset: Any, look: Any, choose: Any, keep: Any, play: Any, embody: Any, layout: Layout
) -> Callable[..., None]:
    record, lane_words = layout.lane, layout.lane_words
    info_at, info_words = layout.info_at, layout.info_words
    sight_size, scratch_size, values = (
        layout.sight_size,
        layout.scratch_size,
        layout.observation_size,
    )
    memory_size, action_size = layout.memory_size, layout.action_size
    copies_weights, copy_size = layout.copies_weights, layout.copy_size

    def play_rounds(  # type: ignore[no-untyped-def]
        rows, slots, blank, seeds, parked, claimed, endings, rewards, info, sums, trace, rounds
    ):
        sight = cuda.local.array(sight_size, np.float32)
        scratch = cuda.local.array(scratch_size, np.float32)
        copy, copied = cuda.local.array(copy_size, np.float32), -1
        for slot in range(copy_size):
            copy[slot] = blank[slot]
        words, place = cuda.local.array(lane_words, np.int64), cuda.grid(1)
        for word in range(lane_words):
            words[word] = parked[word, place]
        lane = words.view(record)[0]
        state = lane.state
        for item in range(scratch_size):
            scratch[item] = lane.memory[item] if item < memory_size else 0

        endings[place], ending = lane.episode, BUSY
        for _ in range(rounds):
            if state.status != Status.RUNNING:
                lane.episode = cuda.atomic.add(claimed, 0, 1)
                if lane.episode >= len(rewards):
                    ending = IDLE
                    break
                endings[place] = lane.episode
                lane.genome = lane.episode // (len(rewards) // len(rows))
                lane.steps, lane.reward = 0, 0.0
                for item in range(memory_size):
                    scratch[item] = 0
                state.random = np.uint64(seeds[lane.episode % len(seeds)])
                embody(rows[lane.genome], state)
                reset(state)
            weights = copy if copies_weights else rows[lane.genome]

            for _ in range(STEPS_PER_ROUND):
                # Were this outside the loop, all weights would be hoisted to registers, and spill.
                if copies_weights and lane.genome != copied:
                    copied = lane.genome
                    for gene in range(len(slots)):
                        copy[slots[gene]] = rows[copied, gene]
                look(state, 0, sight)
                if sums.shape[1] > 1:
                    for value in range(values):
                        sums[lane.episode, value] += np.float64(sight[value])
                        sums[lane.episode, values + value] += np.float64(sight[value]) ** 2
                choice = choose(weights, sight, scratch)
                if (lane.steps + 1) * action_size < len(trace):
                    keep(choice, scratch, trace, lane.steps * action_size, 1)
                lane.reward += play(state, choice, scratch)
                lane.steps += 1
                if state.status != Status.RUNNING:
                    break

            if state.status != Status.RUNNING:
                rewards[lane.episode] = lane.reward
                for word in range(info_words):
                    info[word, lane.episode] = words[info_at + word]

        for item in range(memory_size):
            lane.memory[item] = scratch[item]
        for word in range(lane_words):
            parked[word, place] = words[word]
        endings[place] = ending

    return play_rounds
