"""The CPU kernel: a thread fills its slots with episodes, and plays them a step at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.fused.choosing import Player
from neuroevo.engines.fused.cpu_layout import EpisodeSlots, SlotLayout
from neuroevo.engines.fused.primitives import (
    across,
    copy_back,
    fetch_and_add,
    local_copy,
    read_afresh,
    record_at,
    view_at,
)
from neuroevo.policies.dice import first_word
from neuroevo.policies.policy import Floats
from neuroevo_envs.compiled import compiled, kernel
from neuroevo_envs.compiled.lanes import WIDTH, load, local_array, local_floats, store, widened
from neuroevo_envs.game import State, Status
from neuroevo_envs.seats import beginning, drawing, first_mover, mask_span, movers, stepping


class Job(NamedTuple):
    """What the threads of one call share. Episodes are numbered match by match."""

    genomes: NDArray[np.float32]
    gene_places: NDArray[np.uint32]
    """Where each gene goes, from the start of a slot's weights."""
    players: NDArray[np.int64]
    """[matches, seats], with -1 for a random player."""
    seeds: NDArray[np.uint64]
    rewards: NDArray[np.float64]
    """[episodes, seats]"""
    info: NDArray[np.int64]
    """[episodes, info_words]"""
    sums: NDArray[np.float64]
    """[episodes, 2 × values], or no rows if observations are not measured."""
    last: NDArray[np.float64]
    """[episodes, values], or no rows if the last observations are not kept."""
    trace: NDArray[Any]
    """[steps, move_size]: takes the first slot's first actions."""
    claimed: NDArray[np.int64]
    """[1]: the next episode to hand out."""
    claim_size: int
    slots: int
    """How many each thread may fill."""
    cancelled: NDArray[np.int64]


def fuse(
    player: Player, layout: SlotLayout
) -> Callable[[tuple[Any, ...], NDArray[np.int64], int], bool]:
    """The kernel, which takes the fields of a `Job` and the memory of an `EpisodeSlots`.

    It pauses once it has taken so many turns, and tells whether it must be called again.
    """
    reset, slots, seats = beginning(player.game), layout.slots, layout.seats
    record, state_room, word_stride = layout.state, layout.state_room, layout.word_stride
    info_at, info_words, sums_size = (
        layout.info_at,
        layout.info_words,
        2 * player.observation_size,
    )
    take_seat, embody, move_size = (
        _seating(player, layout),
        player.compiled.embody,
        player.move_size,
    )
    take_turn, memory_record = _turn(player, layout), layout.record
    values, sight_room, stride = player.observation_size, layout.sight_room, layout.stride

    # numba takes far longer to check the type of a named tuple or a record than of plain arrays.
    def play_episodes(fields: tuple[Any, ...], words: NDArray[np.int64], pause_at: int) -> bool:
        job, memory = Job(*fields), record_at(words, 0, memory_record)
        progress = memory.progress
        upcoming, claim_end, turns = progress[0], progress[1], progress[2]
        is_measured, is_anyone_playing = len(job.sums) > 0, True
        while is_anyone_playing:
            is_anyone_playing = False
            for slot in range(job.slots):
                state = record_at(memory.words, slot * state_room, record)
                while state.status != Status.RUNNING:
                    ended = memory.episodes[slot]
                    if ended >= 0:
                        memory.episodes[slot] = -1
                        for seat in range(seats):
                            job.rewards[ended, seat] = memory.rewards[seat * slots + slot]
                        for word in range(info_words):
                            at = slot * state_room + (info_at + word) * word_stride
                            job.info[ended, word] = memory.words[at]
                        for item in range(sums_size * is_measured):
                            job.sums[ended, item] = memory.sums[item * slots + slot]
                        for item in range(values if len(job.last) else 0):
                            job.last[ended, item] = memory.sights[slot * sight_room + item * stride]

                    if upcoming == claim_end < len(job.seeds):
                        upcoming = fetch_and_add(job.claimed, job.claim_size)
                        claim_end = upcoming + job.claim_size
                    if upcoming >= len(job.seeds):
                        break

                    match = upcoming // (len(job.seeds) // len(job.players))
                    for seat in range(seats):
                        take_seat(memory, seat, slot, job, job.players[match, seat])
                        memory.dice[seat * slots + slot] = first_word(job.seeds[upcoming], seat)
                    for item in range(sums_size * is_measured):
                        memory.sums[item * slots + slot] = 0
                    memory.episodes[slot], state.random = upcoming, job.seeds[upcoming]
                    if seats == 1:
                        embody(job.genomes[job.players[match, 0]], state)
                    reset(state)
                    upcoming += 1
                is_anyone_playing |= state.status == Status.RUNNING

            has_anyone_ended = not is_anyone_playing
            while not has_anyone_ended:
                if turns == pause_at or read_afresh(job.cancelled):
                    progress[0], progress[1], progress[2] = upcoming, claim_end, turns
                    return True
                has_anyone_ended = take_turn(memory, is_measured)
                if turns < len(job.trace):
                    for item in range(move_size):
                        job.trace[turns, item] = memory.actions[item * slots]
                turns += 1
        return False

    return kernel(play_episodes)


def _seating(player: Player, layout: SlotLayout) -> Callable[..., None]:
    slots, stride, memory_size = layout.slots, layout.stride, player.memory_size
    weights_span, weights_room = layout.weights_span, layout.weights_room
    scratch_span, scratch_room = layout.scratch_span, layout.scratch_room

    @compiled
    def take_seat(memory: EpisodeSlots, seat: int, slot: int, job: Job, genome: int) -> None:
        if genome >= 0 and genome != memory.genomes[seat * slots + slot]:
            first = np.uint64(seat * weights_span + slot * weights_room)
            for gene in range(len(job.gene_places)):
                memory.weights[first + job.gene_places[gene]] = job.genomes[genome, gene]
        for item in range(memory_size):
            memory.scratch[seat * scratch_span + slot * scratch_room + item * stride] = 0
        memory.genomes[seat * slots + slot], memory.rewards[seat * slots + slot] = genome, 0

    return take_seat


Phase = Callable[[EpisodeSlots, EpisodeSlots, int, int], int]
"""`@compiled`: part of a step, for one seat in one slot, as `across` calls it."""


def _turn(player: Player, layout: SlotLayout) -> Callable[[EpisodeSlots, bool], bool]:
    """A step of every episode in flight. It tells whether any has ended."""
    look, move = _looking(player, layout), _moving(player, layout)
    choose = _picking(player, layout) if layout.abreast else _choosing(player, layout)
    rate = layout.abreast.rate if layout.abreast else _do_nothing
    gamble = _gambling(player, layout) if layout.seats > 1 else _do_nothing
    in_each_slot, slots, count = across(layout.slots), layout.slots, movers(player.game)
    measure = _measuring(player, layout)
    weights_span, sight_span = layout.weights_span, layout.sight_span
    scratch_span, record, first_of = layout.scratch_span, layout.state, first_mover(player.game)

    @compiled
    def take_turn(memory: EpisodeSlots, is_measured: bool) -> bool:
        for mover in range(count):
            seat = first_of(record_at(memory.words, 0, record)) + mover
            in_each_slot(look, memory, seat)
            sights = memory.sights[seat * sight_span :]
            weights = memory.weights[seat * weights_span :]
            rate(weights, sights, memory.scratch[seat * scratch_span :])
            in_each_slot(choose, memory, seat)
            gamble(memory, seat, slots)
            if is_measured:  # last, so that one slot's sight can stay in registers until it is used
                measure(sights, memory.sums[:])
        return in_each_slot(move, memory, 0) > 0

    return take_turn


def _measuring(player: Player, layout: SlotLayout) -> Callable[[Floats, Any], None]:
    """Adds what a seat sees in each slot to the sums. An empty slot's are never read."""
    values, slots, room = player.observation_size, layout.slots, layout.sight_room

    @compiled
    def measure_abreast(sights: Floats, sums: NDArray[np.float64]) -> None:
        for at in range(0, values * WIDTH, WIDTH):
            seen, squares_at = widened(load(sights, at)), values * WIDTH + at
            store(sums, at, load(sums, at) + seen)
            store(sums, squares_at, load(sums, squares_at) + seen * seen)

    @compiled
    def measure_apart(sights: Floats, sums: NDArray[np.float64]) -> None:
        for value in range(values):
            for slot in range(slots):
                seen = np.float64(sights[slot * room + value])
                sums[value * slots + slot] += seen
                sums[(values + value) * slots + slot] += seen * seen

    return measure_abreast if layout.abreast else measure_apart


def _looking(player: Player, layout: SlotLayout) -> Phase:
    look, size, new_sight = player.look, player.sight_size, local_floats(player.sight_size)
    record, state_room = layout.state, layout.state_room
    slots, room, span = layout.slots, layout.sight_room, layout.sight_span

    @compiled
    def look_abreast(memory: EpisodeSlots, apart: EpisodeSlots, seat: int, slot: int) -> int:
        state = record_at(memory.words, slot * state_room, record)
        sight = new_sight()
        if state.status == Status.RUNNING:
            look(state, seat, sight)
        for item in range(size):
            apart.sights[np.uint64(seat * span + item * slots + slot)] = sight[item]
        return 0

    @compiled
    def look_apart(memory: EpisodeSlots, apart: EpisodeSlots, seat: int, slot: int) -> int:
        state, start = record_at(memory.words, slot * state_room, record), seat * span + slot * room
        if slots == 1 or state.status == Status.RUNNING:
            look(state, seat, view_at(memory.sights, start, size))
        return 0

    return look_abreast if layout.abreast else look_apart


def _action_span(player: Player, layout: SlotLayout) -> int:
    """From one seat's actions to the next's. Seats that take turns share one place."""
    return 0 if player.game.takes_turns else player.actions.width * layout.slots


def _picking(player: Player, layout: SlotLayout) -> Phase:
    """From the scores that the policy has given all the slots at once."""
    pick = player.actions.compile(is_masked=player.mask_at is not None)
    keep, scores_at, slots = player.actions.compile_keeping(), layout.form.scores_at, layout.slots
    score_size, mask_at = player.actions.size, player.mask_at
    mask_size = 0 if mask_at is None else score_size
    new_scores, new_mask, first = local_floats(score_size), local_floats(mask_size), mask_at or 0
    sight_span, scratch_span = layout.sight_span, layout.scratch_span
    action_span, width = _action_span(player, layout), player.actions.width

    @compiled
    def pick_action(memory: EpisodeSlots, apart: EpisodeSlots, seat: int, slot: int) -> int:
        scores, mask = new_scores(), new_mask()
        scratch = view_at(memory.scratch, seat * scratch_span, scratch_span)
        sights = view_at(memory.sights, seat * sight_span, sight_span)
        for item in range(score_size):
            scores[item] = scratch[(scores_at + item) * slots + slot]
        for item in range(mask_size):
            mask[item] = sights[(first + item) * slots + slot]
        actions = view_at(apart.actions, seat * action_span, width * slots)
        dice = view_at(memory.dice, seat * slots + slot, memory.draws[0])
        keep(pick(scores, 0, mask, dice), scores, actions, slot, slots)
        return 0

    return pick_action


def _choosing(player: Player, layout: SlotLayout) -> Phase:
    choose, keep, sight_size = player.choose, player.actions.compile_keeping(), player.sight_size
    record, state_room, slots, seats = layout.state, layout.state_room, layout.slots, layout.seats
    weights_span, weights_room = layout.weights_span, layout.weights_room
    sight_span, sight_room = layout.sight_span, layout.sight_room
    scratch_span, scratch_room = layout.scratch_span, layout.scratch_room
    action_span, width = _action_span(player, layout), player.actions.width

    @compiled
    def choose_action(memory: EpisodeSlots, apart: EpisodeSlots, seat: int, slot: int) -> int:
        if (
            slots > 1
            and record_at(memory.words, slot * state_room, record).status != Status.RUNNING
        ):
            return 0
        if seats > 1 and memory.genomes[seat * slots + slot] < 0:
            return 0
        weights = view_at(memory.weights, seat * weights_span + slot * weights_room, weights_room)
        scratch = view_at(memory.scratch, seat * scratch_span + slot * scratch_room, scratch_room)
        sight = view_at(memory.sights, seat * sight_span + slot * sight_room, sight_size)
        actions = view_at(memory.actions, seat * action_span, width * slots)
        dice = view_at(memory.dice, seat * slots + slot, memory.draws[0])
        keep(choose(weights, sight, dice, scratch), scratch, actions, slot, slots)
        return 0

    return choose_action


def _gambling(player: Player, layout: SlotLayout) -> Callable[[EpisodeSlots, int, int], None]:
    """Gives a random action to a seat in each slot where no genome has it."""
    draw, flags = drawing(player.game), mask_span(player.game)
    record, state_room, stride = layout.state, layout.state_room, layout.stride
    sight_span, sight_room, mask_at = layout.sight_span, layout.sight_room, flags.start
    action_span, mask_size = _action_span(player, layout), flags.stop - flags.start

    @compiled
    def gamble(memory: EpisodeSlots, seat: int, slots: int) -> None:
        for slot in range(slots):
            if memory.genomes[seat * slots + slot] < 0 <= memory.episodes[slot]:
                first = seat * sight_span + slot * sight_room + mask_at * stride
                mask = memory.sights[first : first + mask_size * stride : stride]
                action = memory.actions[seat * action_span + slot :: slots]
                draw(record_at(memory.words, slot * state_room, record), mask, action)

    return gamble


def _moving(player: Player, layout: SlotLayout) -> Phase:
    record, state_room, slots, seats = layout.state, layout.state_room, layout.slots, layout.seats
    step, count, width = stepping(player.game), movers(player.game), player.actions.width
    new_actions = local_array((count, width), player.actions.dtype)
    new_rewards = local_array((seats,), np.float64)

    @compiled
    def step_in_place(state: State, actions: Any, rewards: Any) -> int:
        if slots > 1 and state.status != Status.RUNNING:
            return 0
        step(state, actions, rewards)
        return int(state.status != Status.RUNNING)

    # Vectorised, a store under a condition is a masked one, which AMD's processors take slowly.
    @compiled
    def step_a_copy(state: State, actions: Any, rewards: Any) -> int:
        copy = local_copy(state)
        has_ended = step_in_place(copy, actions, rewards)
        copy_back(copy, state)
        return has_ended

    advance = step_a_copy if layout.is_spread and slots > 1 else step_in_place

    @compiled
    def move(memory: EpisodeSlots, apart: EpisodeSlots, _: int, slot: int) -> int:
        actions, rewards = new_actions(), new_rewards()
        for mover in range(count):
            for item in range(width):
                actions[mover, item] = apart.actions[(mover * width + item) * slots + slot]
        has_ended = advance(record_at(memory.words, slot * state_room, record), actions, rewards)
        for seat in range(seats):
            memory.rewards[seat * slots + slot] += rewards[seat]
        return has_ended

    return move


@compiled
def _do_nothing(first: Any, second: Any, third: Any) -> None:
    pass
