"""Reading a position from a state, and setting one up in it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from neuroevo_envs.compiled import bitboard
from neuroevo_envs.compiled.bitboard import Cell
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Settings
from neuroevo_envs.game import State
from neuroevo_envs.snake.rules import NO_HEADING, ahead


class Position(Settings):
    """The options of `reset`."""

    body: list[Cell]
    fruit: Cell


def body_of(state: State) -> list[Cell]:
    """Head first."""
    slots = state.head_slot - np.arange(state.info.score + 1)
    return list(zip(state.body_rows[slots].tolist(), state.body_cols[slots].tolist(), strict=True))


def fruit_of(state: State) -> Cell | None:
    """None on a full board."""
    return None if state.info.won else (int(state.fruit_row), int(state.fruit_col))


def arrange(state: State, options: Mapping[str, Any]) -> None:
    position = Position.parse({"body": body_of(state), "fruit": fruit_of(state), **options})
    body, fruit = position.body, position.fruit
    free = np.ones((state.rows, state.cols), bool)
    for row, col in (*body, fruit):
        if not (0 <= row < state.rows and 0 <= col < state.cols):
            raise InputError(f"cell {[row, col]} is off the {state.rows} × {state.cols} board")
    if not body:
        raise InputError("the body needs at least a head")
    for cell in body:
        if not free[cell]:
            raise InputError(f"the body crosses itself at {list(cell)}")
        free[cell] = False
    headings = [_heading(older, newer) for newer, older in pairwise(body)]
    if "fruit" not in options and not free[fruit] and free.any():
        # Spare cells are drawn from the episode's stream, so that the seed still decides.
        spare = np.argwhere(free)
        fruit = tuple(spare[int(state.random) % len(spare)])
    if not free[fruit]:
        raise InputError(f"the fruit at {list(fruit)} lies on the body")

    rows, cols = np.transpose(body[::-1])
    state.body_rows[: len(body)], state.body_cols[: len(body)] = rows, cols
    state.slots[rows * len(state.free) + cols] = np.arange(len(body))
    state.head_slot = state.info.score = len(body) - 1
    state.heading = headings[0] if headings else NO_HEADING
    state.fruit_row, state.fruit_col = fruit
    state.free, state.region = bitboard.pack(free), 0


def _heading(source: Cell, target: Cell) -> int:
    for action in range(4):
        if ahead(source, action) == target:
            return action
    raise InputError(f"the body has a gap between {list(target)} and {list(source)}")
