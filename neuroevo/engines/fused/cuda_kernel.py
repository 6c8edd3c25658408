"""The CUDA kernel, around the CPU's own rules and policies."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import cuda
from numba.cuda.dispatcher import CUDACache
from torch import Tensor

from neuroevo.engines.fused import cuda_tables  # noqa: F401
from neuroevo.engines.fused.choosing import Player
from neuroevo.engines.fused.cuda_layout import Layout
from neuroevo.policies.dice import first_word
from neuroevo_envs.compiled.kernels import cache_by_name, kernel
from neuroevo_envs.game import Status
from neuroevo_envs.seats import beginning, drawing, first_mover, stepping

STEPS_PER_ROUND = 8
"""Lanes begin episodes only between rounds. A reset stalls the rest of a warp, so several lanes
should reset together. A lane waits for fewer than this many steps after each episode."""

BUSY, IDLE = -1, -2
"""A lane ran out of rounds, or out of episodes."""


class Grid(NamedTuple):
    blocks: int
    lanes_per_block: int


class Buffers(NamedTuple):
    """The kernel's arrays, contiguous and on the GPU. Episodes are numbered match by match."""

    rows: Tensor
    """float32 [P, any], from `Layout.rows`."""
    slots: Tensor
    """int64 [genes]."""
    blank: Tensor
    """float32, from `Layout.blank`."""
    players: Tensor
    """int64 [M, seats]: a row, or -1 for a random player."""
    seeds: Tensor
    """int64 [E] if the matches share them, or else [M × E]."""
    parked: Tensor
    """int64 [lane_words, lanes]: the lanes, between launches."""
    claimed: Tensor
    """int64 [1]: the next episode to hand out."""
    endings: Tensor
    """int64 [lanes]: `BUSY` or `IDLE`. On a GPU, a `raise` ends its lane without a word, and so
    leaves the number of its episode here."""
    rewards: Tensor
    """float64 [M × E, seats]."""
    info: Tensor
    """int64 [info_words, M × E]."""
    sums: Tensor
    """float64 [M × E, 2 × values] of zeros, or [1, 1] if observations are not measured."""
    last: Tensor
    """float64 [M × E + 1, values], or one row if the last observations are not kept."""
    draws: Tensor
    """int64 [1]: whether actions are drawn."""
    trace: Tensor
    """[(steps + 1) × move_size]: the first actions. A spare keeps its address from null."""


class Kernel:
    def __init__(self, player: Player, layout: Layout) -> None:
        # `kernel` compiles nothing yet. It names the function after all that it can reach.
        game, keep = player.game, player.actions.compile_keeping()
        rules = beginning(game), first_mover(game), player.look, drawing(game), stepping(game)
        fused: Any = kernel(_fuse(*rules, player.choose, keep, player.compiled.embody, layout))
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


def _fuse(  # type: ignore[no-untyped-def]
    reset, first_of, look, draw, step, choose, keep, embody, layout: Layout
) -> Callable[..., None]:
    record, lane_words, seats, movers = layout.lane, layout.lane_words, layout.seats, layout.movers
    info_at, info_words, values = layout.info_at, layout.info_words, layout.observation_size
    sight_size, scratch_size = layout.sight_size, layout.scratch_size
    mask_start, mask_stop = layout.mask_span.start, layout.mask_span.stop
    memory_size, width, action_kind = layout.memory_size, layout.action_size, layout.action_kind
    copies_weights, copy_size = layout.copies_weights, layout.copy_size

    def play_rounds(  # type: ignore[no-untyped-def]
        rows, slots, blank, players, seeds, parked, claimed, endings, rewards, info, sums, last,
        draws, trace, rounds,
    ):  # fmt: skip
        sight = cuda.local.array(sight_size, np.float32)
        scratch = cuda.local.array((seats, scratch_size), np.float32)
        copy = cuda.local.array((seats, copy_size), np.float32)
        copied, gains = cuda.local.array(seats, np.int64), cuda.local.array(seats, np.float64)
        actions = cuda.local.array((movers, width), action_kind)
        words, place = cuda.local.array(lane_words, np.int64), cuda.grid(1)
        for word in range(lane_words):
            words[word] = parked[word, place]
        lane = words.view(record)[0]
        state, dice, stream_count = lane.state, cuda.local.array(seats, np.uint64), draws[0]
        for seat in range(seats):
            copied[seat], dice[seat] = -1, lane.dice[seat]
            for slot in range(copy_size):
                copy[seat, slot] = blank[slot]
            for item in range(scratch_size):
                is_kept = item < memory_size
                scratch[seat, item] = lane.memory[seat * memory_size + item] if is_kept else 0

        endings[place], ending = lane.episode, BUSY
        for _ in range(rounds):
            if state.status != Status.RUNNING:
                lane.episode = cuda.atomic.add(claimed, 0, 1)
                if lane.episode >= len(rewards):
                    ending = IDLE
                    break
                endings[place], lane.steps = lane.episode, 0
                match = lane.episode // (len(rewards) // len(players))
                state.random = np.uint64(seeds[lane.episode % len(seeds)])
                for seat in range(seats):
                    lane.genomes[seat], lane.rewards[seat] = players[match, seat], 0.0
                    dice[seat] = first_word(state.random, seat)
                    for item in range(memory_size):
                        scratch[seat, item] = 0
                if seats == 1:
                    embody(rows[lane.genomes[0]], state)
                reset(state)

            for _ in range(STEPS_PER_ROUND):
                for mover in range(movers):
                    seat = first_of(state) + mover
                    look(state, seat, sight)
                    if sums.shape[1] > 1:
                        for value in range(values):
                            sums[lane.episode, value] += np.float64(sight[value])
                            sums[lane.episode, values + value] += np.float64(sight[value]) ** 2
                    genome = lane.genomes[seat]
                    if seats > 1 and genome < 0:
                        draw(state, sight[mask_start:mask_stop], actions[mover])
                        continue
                    # Outside the loop, all weights would be hoisted to registers, and spill.
                    if copies_weights and genome != copied[seat]:
                        copied[seat] = genome
                        for gene in range(len(slots)):
                            copy[seat, slots[gene]] = rows[genome, gene]
                    weights = copy[seat] if copies_weights else rows[genome]
                    choice = choose(weights, sight, dice[seat : seat + stream_count], scratch[seat])
                    keep(choice, scratch[seat], actions[mover], 0, 1)
                if (lane.steps + 1) * movers * width < len(trace):
                    for mover in range(movers):
                        for item in range(width):
                            at = (lane.steps * movers + mover) * width + item
                            trace[at] = actions[mover, item]
                for seat in range(seats):
                    gains[seat] = 0
                step(state, actions, gains)
                for seat in range(seats):
                    lane.rewards[seat] += gains[seat]
                lane.steps += 1
                if state.status != Status.RUNNING:
                    break

            if state.status != Status.RUNNING:
                for seat in range(seats):
                    rewards[lane.episode, seat] = lane.rewards[seat]
                for word in range(info_words):
                    info[word, lane.episode] = words[info_at + word]
                for value in range(values if len(last) > 1 else 0):
                    last[lane.episode, value] = sight[value]

        for seat in range(seats):
            lane.dice[seat] = dice[seat]
            for item in range(memory_size):
                lane.memory[seat * memory_size + item] = scratch[seat, item]
        for word in range(lane_words):
            parked[word, place] = words[word]
        endings[place] = ending

    return play_rounds
