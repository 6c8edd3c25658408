"""The record that holds one game. An organism is stored on the cell where it stands."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from neuroevo_envs.game import Fields
from neuroevo_envs.organisms import classic
from neuroevo_envs.organisms.classic import tiles
from neuroevo_envs.organisms.moves import STATES, offset
from neuroevo_envs.organisms.settings import MAX_SIDE, MAX_SPECIES, World

KNOWN = ("stay_cost", "move_cost", "food_energy", "max_energy", "max_food")
"""The settings that an organism knows."""

RECIPROCAL_BITS = 32

_CAPACITIES = (1024, 8192, MAX_SIDE**2)  # code is compiled once for each
_CURVE_STEPS = 200


class Controls(NamedTuple):
    """How a species that is not a classic player sees and acts. These are the env's settings."""

    states: int = STATES
    spin: bool = False


def _record(fields: Fields) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def _array(kind: DTypeLike, *shape: int) -> np.dtype[Any]:
    return np.dtype((kind, shape))


_ME = _record(
    {
        **dict.fromkeys(KNOWN, np.int64),
        "random": np.uint64,  # the players' own stream, so that they cannot foresee the food
        "energy": np.int64,
        "food": np.int64,
        "neighbours": _array(np.int64, 4),  # external states, by direction
        "free": np.int64,  # a bit for each direction
        "food_beside": np.int64,  # likewise
        "shown": np.int64,  # its own external state, which it may change
        "key": np.int64,  # at birth its parent's gift, and on dividing its own
    }
)
"""All that a compiled player is given, apart from its memory."""

_MIND = _record(
    {
        "key": np.int32,
        "last_move": np.int32,  # the learner's memory
        **{name: _record(fields) for name, fields in classic.MEMORIES.items()},
    }
)

_TALLY = _record(
    {
        "kind": np.int64,  # a `classic.Kind`
        "founded_on": np.int64,
        "population": np.int64,
        "energy": np.int64,
        "population_sum": np.float64,  # over the ends of the rounds so far
        "energy_sum": np.float64,
        "extinct_in": np.int64,  # the round, from 1, or 0 while it lives
    }
)


def fields(world: World) -> Fields:
    capacity = next(size for size in _CAPACITIES if size >= world.cells)
    curves = _array(np.float32, MAX_SPECIES, _CURVE_STEPS + 1)
    return {
        **dict.fromkeys(("cells", "rounds", "species_count", "sample_every"), np.int64),
        "roamer_slows_after": np.int64,
        "checkerboard_copies": bool,
        "log_no_sprout": np.float64,  # ln(1 - p)
        "log_no_doubling": np.float64,  # ln(1 - q)
        "luck": np.float64,  # ln(1 - u), for the stream's next uniform number
        "until_sprouting": np.int64,  # tosses that will fail before the next success
        "until_doubling": np.int64,
        "round": np.int64,  # how many are over
        "turn": np.int64,  # an index into the queue
        "turns": np.int64,
        "cell": np.uint16,  # whose turn it is
        "coin": np.float32,  # the learner's toss for this turn
        "facing": np.int64,  # the direction that is the learner's up, for this turn
        "samples": np.int64,  # points on the curves
        "me": _ME,
        "tallies": _array(_TALLY, MAX_SPECIES),
        "signals": _array(np.uint8, MAX_SPECIES, STATES),  # the external state for each choice
        "choices": _array(np.int64, MAX_SPECIES),
        "reciprocals": _array(np.int64, MAX_SPECIES),  # of the choices, since dividing is slow
        "spins": _array(np.uint8, MAX_SPECIES),
        "shown": _array(np.int16, capacity),  # or EMPTY, and then the next three mean nothing
        "species": _array(np.uint8, capacity),
        "energy": _array(np.int32, capacity),
        "minds": _array(_MIND, capacity),
        "food": _array(np.int32, capacity),
        "beside": _array(np.uint16, capacity, 4),
        "queue": _array(np.uint16, capacity),  # this round's cells, in the order of their turns
        "blank_mind": _array(_MIND, 1),
        "tiles": _array(_record(tiles.FIELDS), MAX_SPECIES),
        "population_curves": curves,
        "energy_curves": curves,
    }


def configure(states: NDArray[Any], world: World, seats: Sequence[str | Controls]) -> None:
    """Write the settings, and who plays each species: a classic player, by name, or another."""
    states["cells"], states["rounds"] = world.cells, world.rounds
    states["species_count"] = len(seats)
    states["sample_every"] = math.ceil(world.rounds / _CURVE_STEPS)
    states["roamer_slows_after"] = world.roamer_slows_after
    states["checkerboard_copies"] = world.checkerboard_copies
    states["log_no_sprout"] = _log_failure(world.food_prob)
    states["log_no_doubling"] = _log_failure(world.double_prob)
    for name in KNOWN:
        states["me"][name] = getattr(world, name)
    cells = np.arange(world.cells).reshape(world.rows, world.cols)
    for direction in range(4):
        beside = np.roll(cells, np.negative(offset(direction)), (0, 1))
        states["beside"][:, : world.cells, direction] = beside.ravel()

    for species, seat in enumerate(seats):
        if isinstance(seat, Controls):
            states["choices"][:, species], states["spins"][:, species] = seat
            states["reciprocals"][:, species] = -(-(2**RECIPROCAL_BITS) // seat.states)
            states["signals"][:, species, : seat.states] = signals(seat.states)
            continue
        states["tallies"]["kind"][:, species] = classic.PLAYERS[seat]
        if classic.PLAYERS[seat] == classic.Kind.FARMLAND:
            tile = "compact" if seat == "farmland-compact" else world.farmland_tile
            tiles.write(states["tiles"][:, species], tile)


def signals(count: int) -> list[int]:
    """The external states of a player that chooses from `count` of them."""
    return [round(shown) for shown in np.linspace(0, STATES - 1, count)]


def _log_failure(chance: float) -> float:
    return math.log1p(-chance) if chance < 1 else -math.inf
