"""What the classic players have in common. A set of directions is a bit for each."""

from typing import Any, TypeAlias

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.organisms.moves import MOVE, STAY

Me: TypeAlias = Any
"""What an organism may know, as a record. `state.py` has its fields."""
Memory: TypeAlias = Any
"""An organism's private record, with the fields of its player's `MEMORY`. It is zero at birth."""

ALL_WAYS = 0b1111


@compiled
def count(ways: int) -> int:
    return (ways & 1) + (ways >> 1 & 1) + (ways >> 2 & 1) + (ways >> 3 & 1)


@compiled
def reverse(ways: int) -> int:
    return (ways << 2 | ways >> 2) & ALL_WAYS


@compiled
def across(direction: int) -> int:
    """The two ways at right angles to a direction."""
    return 0b0101 if direction & 1 else 0b1010


@compiled
def chance(me: Me, probability: float) -> bool:
    return stream.uniform(me) < probability


@compiled
def pick(me: Me, ways: int) -> int:
    """One of some ways, at random."""
    for _ in range(stream.below(me, count(ways))):
        ways &= ways - 1
    return count((ways & -ways) - 1)


@compiled
def go(me: Me, ways: int) -> int:
    """A move along one of some free ways. It stays if there is none, or moving would kill it."""
    return MOVE + pick(me, ways) if ways and me.energy > me.move_cost else STAY


@compiled
def fullest_hunger(me: Me) -> int:
    """Below this energy it has room for a unit of food. No hunger may be set higher."""
    return int(me.max_energy - me.food_energy + 1)


@compiled
def can_divide_above(me: Me, threshold: float) -> bool:
    """Whether it is above a threshold, lowered if need be to one that eating is sure to reach."""
    reachable = min(max(me.max_energy - me.food_energy, me.food_energy), me.max_energy - 1)
    return bool(me.energy > max(min(threshold, reachable), me.move_cost + 1))
