"""A round, tick by tick, and its view from the learner's seat.

A state always rests just after the entities that are due have sensed. Each then holds the actions
that its rules chose, which an env may replace. A round therefore draws the same random numbers
whoever steers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.arena import effects
from neuroevo_envs.arena.actions import act
from neuroevo_envs.arena.board import draw_board, draw_empty_cell, put
from neuroevo_envs.arena.effects import POINT, TICK
from neuroevo_envs.arena.heredity import draw_entity
from neuroevo_envs.arena.moves import eat_or_suffer, move
from neuroevo_envs.arena.names import MOVE_COUNT, PERCEPT_COUNT, Action, Move, Stat
from neuroevo_envs.arena.records import LEARNER, Body, Genes
from neuroevo_envs.arena.senses import LOTS, sense
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below
from neuroevo_envs.game import State, Status


@compiled
def reset(state: State) -> None:
    for seat in range(state.given, state.entities):
        draw_entity(state, state.genes[seat])
    draw_board(state)
    for seat in range(state.entities):
        put(state, seat, draw_empty_cell(state))
        state.bodies[seat].facing = below(state, 4)
    start(state)


@compiled
def start(state: State) -> None:
    """Begin a round with the entities where they stand."""
    for seat in range(state.entities):
        _wake(state.bodies[seat], state.genes[seat])
    state.tick, state.status = 0, Status.RUNNING.value
    state.info.steps = 0
    sum_up(state)
    _sense_all_due(state)


@compiled
def play_tick(state: State) -> None:
    due = state.due
    state.info.steps += is_due(state, LEARNER)
    for index in range(state.due_count):
        act(state, state.bodies[due[index]])
    shuffle(state, due, state.due_count)
    for index in range(state.due_count):
        move(state, due[index])
    for seat in range(state.entities):
        eat_or_suffer(state, state.bodies[seat])
    state.tick += 1
    if state.tick == state.ticks:
        state.status, state.due_count = Status.TRUNCATED.value, 0
    else:
        _sense_all_due(state)


@compiled
def play_round(state: State) -> None:
    """A whole round in which every entity follows its own rules."""
    reset(state)
    while state.status == Status.RUNNING:
        play_tick(state)
    sum_up(state)


@compiled
def step(state: State, action: int) -> float:
    """Play the learner's activation, and on until its next one or the round's end."""
    learner = state.bodies[LEARNER]
    before = learner.score
    learner.action, learner.move = divmod(action, MOVE_COUNT)
    while True:
        play_tick(state)
        if state.status != Status.RUNNING or is_due(state, LEARNER):
            sum_up(state)
            return float((learner.score - before) / POINT)


@compiled
def observe(state: State, observation: NDArray[Any]) -> None:
    noticed = state.bodies[LEARNER].noticed * is_due(state, LEARNER)
    for percept in range(PERCEPT_COUNT):
        observation[percept] = noticed >> percept & 1


@compiled
def is_due(state: State, seat: int) -> bool:
    return bool(state.tick < state.ticks and state.bodies[seat].clock < (state.tick + 1) * TICK)


@compiled
def sum_up(state: State) -> None:
    """Bring `state.info` up to date."""
    score, ahead, level = state.bodies[LEARNER].score, 0, 0
    for seat in range(state.entities):
        ahead += state.bodies[seat].score > score
        level += state.bodies[seat].score == score
    state.info.score, state.info.rank = score / POINT, 1 + ahead
    state.info.won = state.tick == state.ticks and ahead == 0 and level == 1


@compiled
def shuffle(state: State, items: NDArray[Any], count: int) -> None:
    """Put the first `count` items in random order."""
    for index in range(count - 1, 0, -1):
        other = below(state, index + 1)
        items[index], items[other] = items[other], items[index]


@compiled
def _sense_all_due(state: State) -> None:
    count, next_tick = 0, (state.tick + 1) * TICK
    for seat in range(state.entities):
        state.due[np.uint64(count)] = seat  # written always and kept sometimes: no branch
        count += state.bodies[seat].clock < next_tick
    state.due_count = count
    for index in range(count):
        due = state.due[index]
        sense(state, state.bodies[due], state.genes[due])


@compiled
def _wake(body: Body, genes: Genes) -> None:
    body.wait = effects.wait(_stat(genes, Stat.DEXTERITY))
    body.damage = effects.damage(_stat(genes, Stat.CONSTITUTION))
    body.energy = body.full_energy = effects.full_energy(_stat(genes, Stat.EFFICIENCY))
    body.rest = effects.rest_ticks(_stat(genes, Stat.RECOVERY)) * TICK
    body.meal = effects.meal(_stat(genes, Stat.CHARISMA))
    body.missed_lots = int(effects.miss_chance(_stat(genes, Stat.WISDOM)) * LOTS)
    body.score = body.events = body.clock = body.memory = body.conditions = 0
    body.came_from, body.arrived_at = body.cell, -1
    body.last_action, body.last_move = Action.NOTHING.value, Move.STAY.value


@compiled
def _stat(genes: Genes, stat: Stat) -> int:
    return int(np.int64(genes.stats[stat.value]))
