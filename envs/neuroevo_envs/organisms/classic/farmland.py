"""farmland: tiles the world with farms and streets, and agrees on the tile by signals."""

from typing import Any, TypeAlias

import numpy as np

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import Fields
from neuroevo_envs.organisms.classic.instincts import (
    Me,
    Memory,
    can_divide_above,
    chance,
    fullest_hunger,
    go,
    pick,
)
from neuroevo_envs.organisms.moves import DIVIDE, FOUNDER_KEY, MOVE, STAY, offset, opposite

Tile: TypeAlias = Any
"""A record with the fields of `tiles.FIELDS`."""

MEMORY: Fields = {
    "x": np.int8,  # where in the tile it believes it is
    "y": np.int8,
    "quality": np.int8,  # of the last farm or food that it stood on, from 0 to 3
}

_HUNGER = 0.5  # a share of M
_ADOPTION_CHANCE = 0.02
_STROLLING, _SEARCHING = 0.1, 1.0  # over v, the chance of a step when fed and when hungry
_DIVISION_CHANCES = (0.0005, 0.002, 0.01, 0.05)  # by quality


@compiled
def pack(x: int, y: int, quality: int) -> int:
    """An external state, or a key."""
    return quality << 6 | y << 3 | x


@compiled
def unpack(byte: int) -> tuple[int, int, int]:
    return byte & 7, byte >> 3 & 7, byte >> 6


@compiled
def born(me: Me, memory: Memory) -> None:
    me.shown = 0 if me.key == FOUNDER_KEY else me.key
    memory.x, memory.y, memory.quality = unpack(me.shown)


@compiled
def decide(me: Me, memory: Memory, tile: Tile) -> int:
    heard = _listen(me, memory, tile)
    exits = tile.exits[memory.y, memory.x] & me.free
    farms = tile.farms[memory.y, memory.x]
    hunger = min(_HUNGER * me.max_energy, fullest_hunger(me))
    streets = exits & ~farms
    if me.food or tile.grows[memory.y, memory.x]:
        memory.quality = _quality(me)
    if tile.grows[memory.y, memory.x]:
        move = go(me, streets or exits or (me.free if not tile.exits[memory.y, memory.x] else 0))
    elif me.energy < hunger:
        ripe = me.food_beside & me.free & (farms | exits)
        move = go(me, ripe or (exits if chance(me, _SEARCHING / me.move_cost) else 0))
    elif streets and can_divide_above(me, hunger) and chance(me, _DIVISION_CHANCES[heard]):
        move = DIVIDE + pick(me, streets)
    else:
        move = go(me, exits if chance(me, _STROLLING / me.move_cost) else 0)

    if move != STAY:
        x, y = _beside(tile, memory.x, memory.y, (move - MOVE) % 4)
        if move >= DIVIDE:
            me.key = pack(x, y, 0)
        else:
            memory.x, memory.y = x, y
    me.shown = pack(memory.x, memory.y, memory.quality)
    return move


@compiled
def _listen(me: Me, memory: Memory, tile: Tile) -> int:
    """Look one way, and perhaps adopt that neighbour's view. Returns the worse of two qualities."""
    direction = stream.below(me, 4)
    x, y, quality = unpack(me.neighbours[direction])
    # 0 is what a stranger shows that has nothing to say.
    if me.neighbours[direction] <= 0 or x >= tile.cols or y >= tile.rows:
        return int(memory.quality)
    x, y = _beside(tile, x, y, opposite(direction))
    if (x != memory.x or y != memory.y) and chance(me, _ADOPTION_CHANCE):
        memory.x, memory.y = x, y
    return int(min(memory.quality, quality))


@compiled
def _quality(me: Me) -> int:
    """What is left under it after its meal: nothing, something, an eighth of K, or half of K."""
    return (me.food > 0) + (8 * me.food >= me.max_food) + (2 * me.food >= me.max_food)  # type: ignore[no-any-return]


@compiled
def _beside(tile: Tile, x: int, y: int, direction: int) -> tuple[int, int]:
    down, right = offset(direction)
    return (x + right) % tile.cols, (y + down) % tile.rows
