"""What an entity notices, and which of its rules fires. A set of percepts is a bit for each."""

import numpy as np

from neuroevo_envs.arena.board import (
    EMPTY,
    ENTITY,
    FOOD,
    HAZARD,
    NEARBY,
    POISON,
    POISONED_FOOD,
    WALL,
    flags,
    step_from,
)
from neuroevo_envs.arena.names import Percept
from neuroevo_envs.arena.records import LEFT_OUT, Body, Genes
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import lowest_bit
from neuroevo_envs.compiled.stream import below, uniform
from neuroevo_envs.game import State

LOW_ENERGY = 3
CHANCE = 0.1
LOTS = 2**32
_SLOTS = 64

_FOOD_NEAR, _OBSTACLE_NEAR, _ENTITY_NEAR, _RED, _BLUE, _YELLOW = (1 << bit for bit in range(6))
_SIDES = (0, 3, 1, 2)
"""Turns to the right that face the front, left, right and back: the percepts' order."""


def _table(meanings: dict[int, Percept]) -> "np.ndarray[tuple[int], np.dtype[np.int64]]":
    """For each set of flags, the percepts that they mean."""
    return np.array(
        [sum(1 << meanings[flag] for flag in meanings if flag & given) for given in range(64)]
    )


_IN_FRONT = _table(
    {
        WALL: Percept.WALL_IN_FRONT,
        HAZARD: Percept.HAZARD_IN_FRONT,
        FOOD: Percept.FOOD_IN_FRONT,
        ENTITY: Percept.ENTITY_IN_FRONT,
    }
)
_ADJACENT = _table(
    {
        WALL: Percept.WALL_ADJACENT,
        HAZARD: Percept.HAZARD_ADJACENT,
        FOOD: Percept.FOOD_ADJACENT,
        ENTITY: Percept.ENTITY_ADJACENT,
    }
)
_BECAME = _table(
    {
        _FOOD_NEAR: Percept.FOOD_APPEARED,
        _OBSTACLE_NEAR: Percept.OBSTACLE_APPEARED,
        _ENTITY_NEAR: Percept.ENTITY_APPEARED,
        _RED: Percept.RED_TURNED_ON,
        _BLUE: Percept.BLUE_TURNED_ON,
        _YELLOW: Percept.YELLOW_TURNED_ON,
    }
)
_CEASED = _table(
    {
        _FOOD_NEAR: Percept.FOOD_GONE,
        _OBSTACLE_NEAR: Percept.OBSTACLE_GONE,
        _ENTITY_NEAR: Percept.ENTITY_GONE,
        _RED: Percept.RED_TURNED_OFF,
        _BLUE: Percept.BLUE_TURNED_OFF,
        _YELLOW: Percept.YELLOW_TURNED_OFF,
    }
)


@compiled
def bit(percept: Percept, is_true: bool) -> int:
    return int(np.int64(is_true) << percept.value)


@compiled
def sense(state: State, body: Body, genes: Genes) -> None:
    """Begin an activation: set what the entity notices, and the actions of the rule that fires."""
    true = body.events | _changes(state, body) | _surroundings(state, body)
    if body.energy == 0:
        body.energy = body.full_energy
        true |= bit(Percept.RESTED, True)
    true |= bit(Percept.LOW_ENERGY, body.energy < LOW_ENERGY)
    true |= bit(Percept.CHANCE, uniform(state) < CHANCE)

    # One lot for each true percept settles both whether it is missed and any tie in priority.
    # Priority, lot and percept are the digits of one number, so the winner is a plain maximum.
    noticed, highest = bit(Percept.ALWAYS, True), (LEFT_OUT + 1) * LOTS * _SLOTS
    while true:
        percept, lot = lowest_bit(true), below(state, LOTS)
        is_noticed = -np.int64(lot >= body.missed_lots)
        noticed |= is_noticed & true & -true
        claim = (genes.priorities[percept] * LOTS + lot) * _SLOTS + percept
        highest = max(highest, claim & is_noticed)
        true &= true - 1
    fired = highest % _SLOTS
    body.events, body.noticed = 0, noticed
    body.action, body.move = genes.actions[fired], genes.moves[fired]


@compiled
def _changes(state: State, body: Body) -> int:
    """What became or ceased to be true since the last activation."""
    near = flags(state, body.cell) & ~ENTITY
    for index in range(len(NEARBY)):
        near |= flags(state, body.cell + NEARBY[index])
    now = (
        _FOOD_NEAR * (near & FOOD != 0)
        | _OBSTACLE_NEAR * (near & (WALL | HAZARD) != 0)
        | _ENTITY_NEAR * (near & ENTITY != 0)
        | _RED * body.memory
    )
    before, body.conditions = body.conditions, now
    return int(_BECAME[now & ~before] | _CEASED[before & ~now])


@compiled
def _surroundings(state: State, body: Body) -> int:
    percepts, adjacent = 0, EMPTY
    for side in range(len(_SIDES)):
        beside = flags(state, step_from(body.cell, body.facing + _SIDES[side]))
        percepts |= _IN_FRONT[beside] << side
        adjacent |= beside
    in_front = flags(state, step_from(body.cell, body.facing))
    return int(
        percepts
        | _ADJACENT[adjacent]
        | bit(Percept.ALL_CLEAR, adjacent == EMPTY)
        | bit(Percept.POISON_IN_FRONT, in_front & POISON != 0)
        | bit(Percept.WHOLESOME_IN_FRONT, in_front & POISONED_FOOD == FOOD)
    )
