"""roamer: walks in straight lines at a pace that evolves. It is built for contests."""

import numpy as np

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import Fields
from neuroevo_envs.organisms.classic.instincts import Me, Memory, across, chance, go, pick
from neuroevo_envs.organisms.moves import DIVIDE, FOUNDER_KEY, MOVE, STAY

MEMORY: Fields = {
    "round": np.int32,  # by its own count, which began at its parent's
    "threshold": np.float32,
    "interval": np.int16,  # rounds between moves
    "rested": np.int16,
    "heading": np.int8,
}

# A key is the round, then the interval, then 2 bits of heading.
_INTERVAL_BITS, _ROUND_BITS = 10, 19
_MAX_INTERVAL, _MAX_ROUND = 2**_INTERVAL_BITS - 1, 2**_ROUND_BITS - 1

_EARLY, _LATE, _SPREAD = 0.4, 0.8, 0.15  # shares of M
_RISING_ROUNDS = 1000
_RICH = 10  # the u/v above which the threshold falls
_SLOWING = 4
_SIDESTEP_CHANCE = 0.5


@compiled
def born(me: Me, memory: Memory) -> None:
    if me.key == FOUNDER_KEY:
        memory.heading, interval = stream.below(me, 4), me.move_cost - 1
    else:
        memory.heading, memory.round = me.key & 3, me.key >> 2 + _INTERVAL_BITS
        interval = (me.key >> 2 & _MAX_INTERVAL) + stream.below(me, 3) - 1
    memory.interval = min(max(interval, 1), _MAX_INTERVAL)
    share = _EARLY + (_LATE - _EARLY) * min(memory.round / _RISING_ROUNDS, 1)
    share += _SPREAD * (2 * stream.uniform(me) - 1)
    share *= min(_RICH * me.move_cost / me.food_energy, 1) ** 0.25
    memory.threshold = max(share * me.max_energy, me.move_cost + 1)


@compiled
def decide(me: Me, memory: Memory, slows_after: int) -> int:
    memory.round = min(memory.round + 1, _MAX_ROUND)
    sides = across(memory.heading) & me.free
    if me.energy > memory.threshold and sides:
        direction = pick(me, sides)
        me.key = (memory.round << _INTERVAL_BITS | memory.interval) << 2 | direction
        return DIVIDE + direction

    interval = memory.interval * (_SLOWING if memory.round > slows_after else 1)
    memory.rested = min(memory.rested + 1, interval)
    if memory.rested < interval:
        return STAY
    move = go(me, (me.free & 1 << memory.heading) or sides or me.free)
    if move != STAY:
        memory.rested = 0
        if move - MOVE != memory.heading and not chance(me, _SIDESTEP_CHANCE):
            memory.heading = move - MOVE
    return move
