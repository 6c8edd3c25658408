"""The CPU kernel: a thread fills its slots with episodes, and plays them a step at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.fused.choosing import Player
from neuroevo.engines.fused.cpu_layout import EpisodeSlots, SlotLayout
from neuroevo.engines.fused.primitives import (
    across,
    fetch_and_add,
    read_afresh,
    record_at,
)
from neuroevo_envs.compiled import compiled, kernel
from neuroevo_envs.compiled.lanes import local_floats
from neuroevo_envs.game import State, Status


class Job(NamedTuple):
    """What the threads of one call share. Episodes are numbered match by match."""

    genomes: NDArray[np.float32]
    gene_places: NDArray[np.uint32]
    """Where each gene goes, from the start of a slot's weights."""
    players: NDArray[np.int64]
    """[matches, seats]"""
    seeds: NDArray[np.uint64]
    rewards: NDArray[np.float64]
    info: NDArray[np.int64]
    """[episodes, info_words]"""
    sums: NDArray[np.float64]
    """[episodes, 2 × values], or no rows if observations are not measured."""
    trace: NDArray[Any]
    """[steps, action_size]: takes the first slot's first actions."""
    claimed: NDArray[np.int64]
    """[1]: the next episode to hand out."""
    claim_size: int
    slots: int
    """How many each thread may fill."""
    cancelled: NDArray[np.int64]


def fuse(
    player: Player, layout: SlotLayout
) -> Callable[[tuple[Any, ...], NDArray[np.int64]], None]:
    """The kernel, which takes the fields of a `Job` and the memory of an `EpisodeSlots`."""
    reset, slots, action_size = player.game.rules().reset, layout.slots, player.actions.width
    record, state_room, word_stride = layout.state, layout.state_room, layout.word_stride
    info_at, info_words, sums_size = (
        layout.info_at,
        layout.info_words,
        2 * player.observation_size,
    )
    weights_room, scratch_room = layout.weights_room, layout.scratch_room
    memory_size, stride, embody = player.memory_size, layout.stride, player.compiled.embody
    take_turn, memory_record = _turn(player, layout), layout.record

    # numba takes far longer to check the type of a named tuple or a record than of plain arrays.
    def play_episodes(fields: tuple[Any, ...], words: NDArray[np.int64]) -> None:
        job, memory = Job(*fields), record_at(words, 0, memory_record)
        upcoming = claim_end = steps = 0
        is_measured, is_anyone_playing = len(job.sums) > 0, True
        while is_anyone_playing:
            is_anyone_playing = False
            for slot in range(job.slots):
                state = record_at(memory.words, slot * state_room, record)
                while state.status != Status.RUNNING:
                    ended = memory.episodes[slot]
                    if ended >= 0:
                        memory.episodes[slot], job.rewards[ended] = -1, memory.rewards[slot]
                        for word in range(info_words):
                            at = slot * state_room + (info_at + word) * word_stride
                            job.info[ended, word] = memory.words[at]
                        for item in range(sums_size * is_measured):
                            job.sums[ended, item] = memory.sums[item * slots + slot]

                    if upcoming == claim_end < len(job.seeds):
                        upcoming = fetch_and_add(job.claimed, job.claim_size)
                        claim_end = upcoming + job.claim_size
                    if upcoming >= len(job.seeds):
                        break

                    genome = job.players[upcoming // (len(job.seeds) // len(job.players)), 0]
                    if genome != memory.genomes[slot]:
                        first = np.uint64(slot * weights_room)
                        for gene in range(len(job.gene_places)):
                            memory.weights[first + job.gene_places[gene]] = job.genomes[
                                genome, gene
                            ]
                    for item in range(memory_size):
                        memory.scratch[slot * scratch_room + item * stride] = 0
                    for item in range(sums_size * is_measured):
                        memory.sums[item * slots + slot] = 0
                    memory.episodes[slot], memory.genomes[slot] = upcoming, genome
                    memory.rewards[slot], state.random = 0, job.seeds[upcoming]
                    embody(job.genomes[genome], state)
                    reset(state)
                    upcoming += 1
                is_anyone_playing |= state.status == Status.RUNNING

            has_anyone_ended = not is_anyone_playing
            while not has_anyone_ended:
                if read_afresh(job.cancelled):
                    return
                has_anyone_ended = take_turn(memory, is_measured)
                if steps < len(job.trace):
                    for item in range(action_size):
                        job.trace[steps, item] = memory.actions[item * slots]
                    steps += 1

    return kernel(play_episodes)


Phase = Callable[[EpisodeSlots, int], int]
"""`@compiled`: part of a step, in one slot."""


def _turn(player: Player, layout: SlotLayout) -> Callable[[EpisodeSlots, bool], bool]:
    """A step of every episode in flight. It tells whether any has ended."""
    look, move = _looking(player, layout), _moving(player, layout)
    choose = _picking(player, layout) if layout.abreast else _choosing(player, layout)
    rate = layout.abreast.rate if layout.abreast else _do_nothing
    in_each_slot, slots = across(layout.slots), layout.slots
    values, room, stride = player.observation_size, layout.sight_room, layout.stride

    @compiled
    def take_turn(memory: EpisodeSlots, is_measured: bool) -> bool:
        in_each_slot(look, memory)
        for value in range(values * is_measured):
            for slot in range(slots):  # an empty slot's sums are never read
                seen = np.float64(memory.sights[slot * room + value * stride])
                memory.sums[value * slots + slot] += seen
                memory.sums[(values + value) * slots + slot] += seen * seen
        rate(memory.weights[:], memory.sights[:], memory.scratch[:])
        in_each_slot(choose, memory)
        return in_each_slot(move, memory) > 0

    return take_turn


def _looking(player: Player, layout: SlotLayout) -> Phase:
    look, size, new_sight = player.look, player.sight_size, local_floats(player.sight_size)
    record, state_room = layout.state, layout.state_room
    slots, room = layout.slots, layout.sight_room

    @compiled
    def look_abreast(memory: EpisodeSlots, slot: int) -> int:
        state = record_at(memory.words, slot * state_room, record)
        if state.status == Status.RUNNING:
            sight = new_sight()
            look(state, sight)
            for item in range(size):
                memory.sights[item * slots + slot] = sight[item]
        return 0

    @compiled
    def look_apart(memory: EpisodeSlots, slot: int) -> int:
        state = record_at(memory.words, slot * state_room, record)
        if slots == 1 or state.status == Status.RUNNING:
            look(state, memory.sights[slot * room : slot * room + size])
        return 0

    return look_abreast if layout.abreast else look_apart


def _picking(player: Player, layout: SlotLayout) -> Phase:
    """From the scores that the policy has given all the slots at once."""
    scores_at, slots, pick, keep = (
        layout.form.scores_at,
        layout.slots,
        player.actions.compile(is_masked=player.mask_at is not None),
        player.actions.compile_keeping(),
    )
    score_size, mask_at = player.actions.size, player.mask_at
    mask_size = 0 if mask_at is None else score_size
    new_scores, new_mask, first = local_floats(score_size), local_floats(mask_size), mask_at or 0

    @compiled
    def pick_action(memory: EpisodeSlots, slot: int) -> int:
        scores, mask = new_scores(), new_mask()
        for item in range(score_size):
            scores[item] = memory.scratch[(scores_at + item) * slots + slot]
        for item in range(mask_size):
            mask[item] = memory.sights[(first + item) * slots + slot]
        keep(pick(scores, 0, mask), scores, memory.actions, slot, slots)
        return 0

    return pick_action


def _choosing(player: Player, layout: SlotLayout) -> Phase:
    choose, keep, slots, sight_size = (
        player.choose,
        player.actions.compile_keeping(),
        layout.slots,
        player.sight_size,
    )
    record, state_room = layout.state, layout.state_room
    weights_room, sight_room, scratch_room = (
        layout.weights_room,
        layout.sight_room,
        layout.scratch_room,
    )

    @compiled
    def choose_action(memory: EpisodeSlots, slot: int) -> int:
        if (
            slots == 1
            or record_at(memory.words, slot * state_room, record).status == Status.RUNNING
        ):
            weights, scratch = (
                memory.weights[slot * weights_room :],
                memory.scratch[slot * scratch_room :],
            )
            sight = memory.sights[slot * sight_room : slot * sight_room + sight_size]
            keep(choose(weights, sight, scratch), scratch, memory.actions, slot, slots)
        return 0

    return choose_action


def _moving(player: Player, layout: SlotLayout) -> Phase:
    step, size, new_action = (
        player.game.rules().step,
        player.actions.width,
        local_floats(player.actions.width),
    )
    record, state_room, slots = layout.state, layout.state_room, layout.slots

    @compiled
    def step_by_vector(state: State, memory: EpisodeSlots, slot: int) -> float:
        action = new_action()
        for item in range(size):
            action[item] = memory.actions[item * slots + slot]
        return step(state, action)

    @compiled
    def step_by_index(state: State, memory: EpisodeSlots, slot: int) -> float:
        return step(state, memory.actions[slot])

    take_step = step_by_vector if player.actions.dtype is np.float32 else step_by_index

    @compiled
    def move(memory: EpisodeSlots, slot: int) -> int:
        state = record_at(memory.words, slot * state_room, record)
        if slots > 1 and state.status != Status.RUNNING:
            return 0
        memory.rewards[slot] += take_step(state, memory, slot)
        return int(state.status != Status.RUNNING)

    return move


@compiled
def _do_nothing(weights: Any, sights: Any, scratch: Any) -> None:
    pass
