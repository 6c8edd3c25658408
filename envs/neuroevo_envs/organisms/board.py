"""A state's board as arrays, and as text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.game import State
from neuroevo_envs.organisms.moves import EMPTY
from neuroevo_envs.organisms.settings import World

_LETTERS = "ABCDEFG"


class Board(NamedTuple):
    """Copies, each [rows, cols]. On a free cell, `species` and `shown` are -1 and `energy` is 0."""

    species: NDArray[np.int64]
    energy: NDArray[np.int64]
    shown: NDArray[np.int64]
    food: NDArray[np.int64]


def read(world: World, state: State) -> Board:
    species, energy, shown, food = (
        state[name][: world.cells].astype(np.int64).reshape(world.rows, world.cols)
        for name in Board._fields
    )
    is_free = shown == EMPTY
    return Board(np.where(is_free, EMPTY, species), np.where(is_free, 0, energy), shown, food)


def text(world: World, state: State, names: Sequence[str]) -> str:
    """A letter for each organism. Food is its count up to 9, and then `*`."""
    board = read(world, state)
    food = np.array([*".123456789*"])[board.food.clip(max=10)]
    marks = np.where(board.species == EMPTY, food, np.array([*_LETTERS])[board.species])
    tallies = [
        f"{letter} {name}: population {tally['population']}, energy {tally['energy']}"
        for letter, name, tally in zip(_LETTERS, names, state["tallies"], strict=False)
    ]
    return "\n".join([f"round {state['round']}", *tallies, *map(" ".join, marks), ""])
