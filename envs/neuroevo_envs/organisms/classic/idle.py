"""idle: eats what is under or beside it, and never divides."""

from neuroevo_envs.compiled import compiled
from neuroevo_envs.organisms.classic.instincts import Me, go
from neuroevo_envs.organisms.moves import STAY


@compiled
def decide(me: Me) -> int:
    return STAY if me.food else go(me, me.food_beside & me.free)
