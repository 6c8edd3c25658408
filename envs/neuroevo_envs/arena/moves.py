"""Moves and pushes, and what the cell underfoot does."""

import numpy as np

from neuroevo_envs.arena.board import ENTITY, FOOD, HAZARD, POISON, WALL, flags, put, step_from
from neuroevo_envs.arena.effects import POINT, POISON_POINTS
from neuroevo_envs.arena.names import Move, Percept, Stat
from neuroevo_envs.arena.records import Body
from neuroevo_envs.arena.senses import bit
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import count_set, lowest_bit
from neuroevo_envs.compiled.stream import below
from neuroevo_envs.game import State

PUSH_LUCK = 5

_RIGHT_TURNS = np.array([0, 2, 1, 3])
"""From the facing to the direction of each `Move` that goes somewhere."""


@compiled
def move(state: State, seat: int) -> None:
    body = state.bodies[seat]
    if body.move == Move.STAY:
        return
    target = step_from(body.cell, body.facing + _RIGHT_TURNS[body.move])
    if flags(state, target) & ENTITY:
        _push(state, seat, target)
    elif flags(state, target) & WALL:
        body.events |= bit(Percept.MOVE_DENIED, True)
    else:
        state.cells[body.cell] &= ~ENTITY
        _arrive(state, seat, target)


@compiled
def eat_or_suffer(state: State, body: Body) -> None:
    underfoot = flags(state, body.cell)
    if underfoot & FOOD:
        body.score += -POISON_POINTS * body.damage if underfoot & POISON else body.meal
        body.events |= bit(Percept.ATE, True)
        state.cells[body.cell] = ENTITY
    elif underfoot & HAZARD:
        body.score -= body.damage
        body.events |= bit(Percept.HURT, True)


@compiled
def _push(state: State, seat: int, target: int) -> None:
    other = state.occupants[target]
    mover, occupant = state.bodies[seat], state.bodies[other]
    lead = _effort(state, seat) - _effort(state, other)
    wins = lead > 0 or (lead == 0 and below(state, 2) == 1)
    prize = POINT if wins else -POINT
    mover.score += prize
    occupant.score -= prize
    if not wins:
        mover.events |= bit(Percept.MOVE_DENIED, True)
        return
    state.cells[mover.cell] &= ~ENTITY  # first, so that the loser always has somewhere to go
    _arrive(state, other, _refuge(state, occupant))
    _arrive(state, seat, target)
    occupant.events |= bit(Percept.PUSHED, True)
    occupant.move = Move.STAY.value


@compiled
def _effort(state: State, seat: int) -> int:
    strength = np.int64(state.genes[seat].stats[Stat.STRENGTH.value])
    return int(strength + below(state, 2 * PUSH_LUCK + 1) - PUSH_LUCK)


@compiled
def _refuge(state: State, body: Body) -> int:
    """Where an occupant that has lost a push goes."""
    if body.arrived_at == state.tick and _is_free(state, body.came_from):
        return int(np.int64(body.came_from))
    ways = 0
    for facing in range(4):
        ways |= (1 << facing) * _is_free(state, step_from(body.cell, facing))
    for _ in range(below(state, count_set(ways))):
        ways &= ways - 1
    return step_from(body.cell, lowest_bit(ways))


@compiled
def _is_free(state: State, cell: int) -> bool:
    return flags(state, cell) & (WALL | ENTITY) == 0


@compiled
def _arrive(state: State, seat: int, cell: int) -> None:
    body = state.bodies[seat]
    body.came_from, body.arrived_at = body.cell, state.tick
    put(state, seat, cell)
