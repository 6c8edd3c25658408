"""Moves and pushes, and what the cell underfoot does."""

import numpy as np

from neuroevo_envs.arena.board import (
    ENTITY,
    FOOD,
    HAZARD,
    POISON,
    POISONED_FOOD,
    WALL,
    flags,
    put,
    step_from,
)
from neuroevo_envs.arena.effects import POINT, POISON_POINTS
from neuroevo_envs.arena.names import Move, Percept, Stat
from neuroevo_envs.arena.records import Body
from neuroevo_envs.arena.senses import bit, lowest_bit
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import count_set
from neuroevo_envs.compiled.stream import below
from neuroevo_envs.game import State

PUSH_LUCK = 5
_SEATS_IN_A_WORD = 32

_RIGHT_TURNS = np.array([0, 2, 1, 3, 0])
"""From the facing to the direction of each `Move` that goes somewhere."""

# By the flags underfoot. Tables instead of branches, which the processor could not predict.
_UNDERFOOT = np.arange(2 * POISON) & ~ENTITY
_MEALS = (_UNDERFOOT == FOOD).astype(np.int64)
_HARMS = POISON_POINTS * (_UNDERFOOT == POISONED_FOOD) + (_UNDERFOOT == HAZARD)
_EVENTS = np.where(_UNDERFOOT & FOOD, 1 << Percept.ATE, 1 << Percept.HURT)


@compiled
def move(state: State, seat: int) -> None:
    body = state.bodies[seat]
    cell, tries = int(np.int64(body.cell)), body.move != Move.STAY
    target = step_from(cell, body.facing + _RIGHT_TURNS[body.move])
    ahead = flags(state, target) * tries
    if ahead & ENTITY:
        _push(state, seat, target)
        return
    # Staying and being denied are arriving on its own cell, so that there is no branch.
    body.events |= bit(Percept.MOVE_DENIED, ahead & WALL != 0)
    goes = tries & (ahead & WALL == 0)
    body.came_from += goes * (cell - body.came_from)
    body.arrived_at += goes * (state.tick - body.arrived_at)
    state.cells[np.uint64(cell)] &= ~ENTITY
    put(state, seat, cell + goes * (target - cell))


@compiled
def eat_or_suffer(state: State) -> None:
    """Every entity meets what it stands on."""
    for first in range(0, state.entities, _SEATS_IN_A_WORD):
        seats = 0
        for place in range(min(state.entities - first, _SEATS_IN_A_WORD)):
            cell = state.bodies[np.uint64(first + place)].cell
            seats |= (flags(state, cell) != ENTITY) << place
        while seats:
            body = state.bodies[np.uint64(first + lowest_bit(seats))]
            underfoot = flags(state, body.cell)
            body.score += body.meal * _MEALS[underfoot] - body.damage * _HARMS[underfoot]
            body.events |= _EVENTS[underfoot]
            state.cells[body.cell] = underfoot & ~POISONED_FOOD
            seats &= seats - 1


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
