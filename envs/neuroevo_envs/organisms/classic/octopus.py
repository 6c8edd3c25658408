"""octopus: grows as a tree and stays in place.

An organism knows its *links*: the directions in which the tree goes on from it. Growing and
healing are one rule: it divides into a link that has stayed open.
"""

import numpy as np

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import Fields
from neuroevo_envs.organisms.classic.instincts import (
    ALL_WAYS,
    Me,
    Memory,
    across,
    can_divide_above,
    chance,
    fullest_hunger,
    go,
    pick,
)
from neuroevo_envs.organisms.moves import DIVIDE, FOUNDER_KEY, MOVE, STAY, opposite

MEMORY: Fields = {
    "heading": np.int8,  # of its arm
    "joint": np.int8,  # cells since the last branch, or 0 at a root
    "is_fork": bool,
    "links": np.int8,
    "open_for": np.dtype((np.int8, (4,))),  # rounds, by direction
    "away_for": np.int8,  # rounds since it left its place to feed
    "way_home": np.int8,
}

GAP_ROUNDS = 12
"""How long a link stays open before it is filled. A meal away from home is shorter."""
_MEAL_ROUNDS = 5
_LOST_ROUNDS = 40
_HUNGER, _DIVIDES_ABOVE = 0.7, 0.5  # shares of M
_FIRST_FORK, _LAST_FORK = 3, 4
_BRANCH_CHANCE = 0.5


@compiled
def born(me: Me, memory: Memory) -> None:
    if me.key == FOUNDER_KEY:
        memory.links = ALL_WAYS
        return
    heading, joint = me.key & 3, me.key >> 2
    memory.heading, memory.joint = heading, joint
    memory.links = 1 << heading | (joint > 0) << opposite(heading)
    memory.is_fork = joint >= _FIRST_FORK + stream.below(me, 1 + _LAST_FORK - _FIRST_FORK)
    for side in (1, 3):
        if memory.is_fork and chance(me, _BRANCH_CHANCE):
            memory.links |= 1 << (heading + side) % 4


@compiled
def decide(me: Me, memory: Memory) -> int:
    if memory.away_for:
        return _come_home(me, memory)
    gaps = _gaps(me, memory)
    if gaps and can_divide_above(me, _DIVIDES_ABOVE * me.max_energy):
        return _fill(me, memory, pick(me, gaps))
    if me.food or me.energy >= min(_HUNGER * me.max_energy, fullest_hunger(me)):
        return STAY
    move = go(me, me.food_beside & me.free)
    if move != STAY:
        memory.away_for, memory.way_home = 1, opposite(move - MOVE)
    return move


@compiled
def _gaps(me: Me, memory: Memory) -> int:
    """The links that have stayed open. An arm that runs alongside another grows no further."""
    gaps = 0
    for direction in range(4):
        is_open = (memory.links & me.free) >> direction & 1
        memory.open_for[direction] = min(memory.open_for[direction] + 1, GAP_ROUNDS) * is_open
        gaps |= (memory.open_for[direction] == GAP_ROUNDS) << direction
    return 0 if across(memory.heading) & ~me.free & ~memory.links else gaps


@compiled
def _fill(me: Me, memory: Memory, direction: int) -> int:
    if memory.joint and direction == opposite(memory.heading):
        me.key = (memory.joint - 1) << 2 | memory.heading
    else:
        me.key = (1 if memory.is_fork else memory.joint + 1) << 2 | direction
    return DIVIDE + direction


@compiled
def _come_home(me: Me, memory: Memory) -> int:
    memory.away_for += 1
    if me.food and me.energy < fullest_hunger(me) and memory.away_for <= _MEAL_ROUNDS:
        return STAY
    move = go(me, me.free & 1 << memory.way_home)
    if move != STAY:
        memory.away_for = 0
    elif memory.away_for == _LOST_ROUNDS:  # its place was taken, so it roots an arm where it is
        memory.away_for = memory.joint = 0
        memory.heading = opposite(memory.way_home)
        memory.links, memory.is_fork = 1 << memory.heading, False
    return move
