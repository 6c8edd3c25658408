"""The six classic players, compiled.

Each is a module with a `decide(me, memory)` that returns a move, and perhaps a `born(me, memory)`.
`me` holds what an organism may know, and takes its external state and its child's key. No player
is given the world's state.
"""

from enum import IntEnum
from typing import Any

from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import State
from neuroevo_envs.organisms import world
from neuroevo_envs.organisms.classic import (
    checkerboard,
    farmland,
    idle,
    life_cycle,
    octopus,
    roamer,
)


class Kind(IntEnum):
    OTHER = 0
    IDLE = 1
    CHECKERBOARD = 2
    LIFE_CYCLE = 3
    OCTOPUS = 4
    FARMLAND = 5
    ROAMER = 6


SIX = ("idle", "checkerboard", "life-cycle", "octopus", "farmland", "roamer")
PLAYERS = {name: Kind[name.upper().replace("-", "_")] for name in SIX} | {
    "farmland-compact": Kind.FARMLAND
}

MEMORIES = {
    "life_cycle": life_cycle.MEMORY,
    "octopus": octopus.MEMORY,
    "farmland": farmland.MEMORY,
    "roamer": roamer.MEMORY,
}


def named(names: Any) -> tuple[str, ...]:
    """Classic players from a list, or from names with commas between. `classic` is all six."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    if not isinstance(names, list | tuple):
        raise InputError(f"should be a list of classic players, not {names!r}")
    chosen = [choose(name, [*PLAYERS, "classic"], "classic player") for name in names]
    return tuple(each for name in chosen for each in (SIX if name == "classic" else [name]))


@compiled
def begin(state: State) -> None:
    """`world.begin`, and then the birth of the classic founders."""
    world.begin(state)
    for species in range(state.species_count):
        _born(state, state.tallies[species].founded_on)


@compiled
def take_turn(state: State) -> None:
    """Play the classic organism whose turn it is, and pass the turn on."""
    world.sense(state)
    me, mind, species = state.me, state.minds[state.cell], state.species[state.cell]
    kind, me.key = state.tallies[species].kind, 0
    if kind == Kind.IDLE:
        move = idle.decide(me)
    elif kind == Kind.CHECKERBOARD:
        move = checkerboard.decide(me, state.checkerboard_copies)
    elif kind == Kind.LIFE_CYCLE:
        move = life_cycle.decide(me, mind.life_cycle)
    elif kind == Kind.OCTOPUS:
        move = octopus.decide(me, mind.octopus)
    elif kind == Kind.FARMLAND:
        move = farmland.decide(me, mind.farmland, state.tiles[species])
    else:
        move = roamer.decide(me, mind.roamer, state.roamer_slows_after)
    _, child = world.act(state, move, me.shown, me.key)
    if child != world.NOWHERE:
        _born(state, child)
    world.pass_turn(state)


@compiled
def _born(state: State, cell: int) -> None:
    me, mind = state.me, state.minds[cell]
    kind = state.tallies[state.species[cell]].kind
    me.key, me.shown = mind.key, 0
    if kind == Kind.LIFE_CYCLE:
        life_cycle.born(me, mind.life_cycle)
    elif kind == Kind.OCTOPUS:
        octopus.born(me, mind.octopus)
    elif kind == Kind.FARMLAND:
        farmland.born(me, mind.farmland)
    elif kind == Kind.ROAMER:
        roamer.born(me, mind.roamer)
    state.shown[cell] = me.shown
