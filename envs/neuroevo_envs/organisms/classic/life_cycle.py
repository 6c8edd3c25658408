"""life-cycle: moves like checkerboard, and is a child, then an adult, then an elder."""

import numpy as np

from neuroevo_envs.compiled import compiled
from neuroevo_envs.game import Fields
from neuroevo_envs.organisms.classic import checkerboard
from neuroevo_envs.organisms.classic.instincts import (
    ALL_WAYS,
    Me,
    Memory,
    chance,
    fullest_hunger,
    pick,
)
from neuroevo_envs.organisms.moves import DIVIDE, FOUNDER_KEY

MEMORY: Fields = {
    "age": np.int16,
    "adult_age": np.int16,
    "old_age": np.int16,
    "childs_adult_age": np.int16,  # what it hands down, and takes up in its own next childhood
    "last_energy": np.int32,
    "gain": np.float32,  # energy eaten a round, as a mean over its age
}

LIFESPAN = 1000
_FIRST_ADULT_AGE, _FERTILE_ROUNDS = 50, 300
_ADULT_AGES = (25, 100)
_AGE_STEP = 2
_GOOD_GAIN = 4  # energy a round
_DIVISION_CHANCE_PER_GAIN = 0.005
_AGE_BITS = 10


@compiled
def born(me: Me, memory: Memory) -> None:
    if me.key == FOUNDER_KEY:
        memory.adult_age, memory.old_age = _FIRST_ADULT_AGE, _FIRST_ADULT_AGE + _FERTILE_ROUNDS
    else:
        memory.adult_age, memory.old_age = me.key % 2**_AGE_BITS, me.key >> _AGE_BITS
    memory.last_energy = me.max_energy  # so that what it was born with is not taken for a meal


@compiled
def decide(me: Me, memory: Memory) -> int:
    _grow_older(me, memory)
    if not memory.adult_age <= memory.age < memory.old_age:
        return checkerboard.keep_lattice(me, fullest_hunger(me))
    if checkerboard.may_divide(me) and chance(me, _DIVISION_CHANCE_PER_GAIN * memory.gain):
        adult_age = memory.childs_adult_age
        me.key = (adult_age + _FERTILE_ROUNDS) << _AGE_BITS | adult_age
        return DIVIDE + pick(me, ALL_WAYS)
    return checkerboard.keep_lattice(me, checkerboard.hunger(me))


@compiled
def _grow_older(me: Me, memory: Memory) -> None:
    memory.age += 1
    if memory.age == LIFESPAN:
        memory.age, memory.gain = 0, 0
        memory.adult_age = memory.childs_adult_age
        memory.old_age = memory.adult_age + _FERTILE_ROUNDS
    elif memory.age < memory.old_age:
        eaten = me.food_energy * (me.energy > memory.last_energy)
        memory.gain += (eaten - memory.gain) / memory.age
    memory.last_energy = me.energy
    if memory.age == memory.adult_age:
        # Plenty brings the next generation on sooner, and want later.
        step = -_AGE_STEP if memory.gain >= _GOOD_GAIN else _AGE_STEP
        memory.childs_adult_age = min(max(memory.adult_age + step, _ADULT_AGES[0]), _ADULT_AGES[1])
