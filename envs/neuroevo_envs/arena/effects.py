"""What each stat does. Every effect is linear from the stat at 1 to the stat at 100.

Time and score are whole numbers of small units, so fractions add up and tie exactly.
"""

from neuroevo_envs.compiled import compiled

MIN_STAT, MAX_STAT, STAT_TOTAL = 1, 100, 400

TICK = MAX_STAT - MIN_STAT
"""A tick, in the units of an entity's clock."""
POINT = 4 * TICK
"""A point, in the units of an entity's score."""

FOOD_POINTS = POISON_POINTS = 10


@compiled
def between(stat: int, at_1: float, at_100: float) -> float:
    return at_1 + (at_100 - at_1) * (stat - MIN_STAT) / (MAX_STAT - MIN_STAT)


@compiled
def whole_between(stat: int, at_1: int, at_100: int) -> int:
    return int(between(stat, at_1, at_100) + 0.5)


@compiled
def wait(dexterity: int) -> int:
    """From one activation to the next, in units of `TICK`."""
    return whole_between(dexterity, 5 * TICK, TICK)


@compiled
def damage(constitution: int) -> int:
    """What a point of poison or hazard damage costs, in units of `POINT`."""
    return whole_between(constitution, POINT, POINT // 4)


@compiled
def full_energy(efficiency: int) -> int:
    return whole_between(efficiency, 3, 7)


@compiled
def rest_ticks(recovery: int) -> int:
    return whole_between(recovery, 30, 18)


@compiled
def meal(charisma: int) -> int:
    """What wholesome food is worth, in units of `POINT`."""
    return whole_between(charisma, FOOD_POINTS * POINT, FOOD_POINTS * POINT * 3 // 2)


@compiled
def miss_chance(wisdom: int) -> float:
    return between(wisdom, 0.30, 0.01)


@compiled
def redraw_chance(mutation: int) -> float:
    """That a child has one action of a percept redrawn."""
    return between(mutation, 0.01, 0.05)


@compiled
def shift_chance(mutation: int) -> float:
    """That a child has a percept's priority shifted."""
    return between(mutation, 0.10, 0.20)


@compiled
def largest_shift(mutation: int) -> int:
    return whole_between(mutation, 3, 10)


@compiled
def stat_change_chance(mutation: int) -> float:
    return between(mutation, 0.25, 0.50)


@compiled
def most_stats_raised(mutation: int) -> int:
    return whole_between(mutation, 2, 6)


@compiled
def largest_raise(mutation: int) -> int:
    return whole_between(mutation, 3, 10)
