"""The board: a byte of flags for each cell, in rows of a fixed length, inside a thick wall.

A cell is its index. The wall is as thick as an entity can see, so no look needs a bounds check,
and each nearby cell is at a constant offset.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below, uniform
from neuroevo_envs.game import State

EMPTY, WALL, HAZARD, FOOD, ENTITY, POISON = 0, 1, 2, 4, 8, 16
POISONED_FOOD = FOOD | POISON

DRAWN = np.array([FOOD, POISONED_FOOD, HAZARD, WALL, EMPTY], np.uint8)
MARKS = {".": EMPTY, "*": FOOD, "!": POISONED_FOOD, "~": HAZARD, "#": WALL}

MAX_SIDE, SIGHT = 64, 3
STRIDE = MAX_SIDE + 2 * SIGHT
CELLS = STRIDE * STRIDE

STEPS = np.array([-STRIDE, 1, STRIDE, -1])
"""To the next cell, for each `Facing`."""

_RANGE = range(-SIGHT, SIGHT + 1)
NEARBY_OFFSETS = np.array(
    [
        (down, right)
        for distance in range(1, SIGHT + 1)
        for down in _RANGE
        for right in _RANGE
        if abs(down) + abs(right) == distance
    ]
)
"""(down, right) to each other cell within sight, nearest first and then in reading order."""
NEARBY = NEARBY_OFFSETS @ (STRIDE, 1)


@compiled
def cell_at(row: int, col: int) -> int:
    return (row + SIGHT) * STRIDE + col + SIGHT


def row_and_col(cell: int) -> tuple[int, int]:
    row, col = divmod(int(cell), STRIDE)
    return row - SIGHT, col - SIGHT


def grid(state: State) -> NDArray[Any]:
    """A writable [rows, cols] view of the flags."""
    square: NDArray[Any] = state.cells.reshape(STRIDE, STRIDE)
    return square[SIGHT : SIGHT + state.rows, SIGHT : SIGHT + state.cols]


@compiled
def flags(state: State, cell: int) -> int:
    # An unsigned index spares the test for a negative one.
    return int(np.int64(state.cells[np.uint64(cell)]))


@compiled
def step_from(cell: int, facing: int) -> int:
    """The next cell. `facing` may have been turned past a full circle."""
    return int(cell + STEPS[facing & 3])


@compiled
def draw_board(state: State) -> None:
    """Draw boards until one has an empty cell for each entity."""
    empty = 0
    while empty < state.entities:
        empty = 0
        for row in range(state.rows):
            for col in range(state.cols):
                lot, kind = uniform(state), 0
                for limit in state.share_limits:
                    kind += lot >= limit
                state.cells[cell_at(row, col)] = DRAWN[kind]
                empty += DRAWN[kind] == EMPTY


@compiled
def draw_empty_cell(state: State) -> int:
    while True:
        row = below(state, state.rows)
        cell = cell_at(row, below(state, state.cols))
        if flags(state, cell) == EMPTY:
            return cell


@compiled
def put(state: State, seat: int, cell: int) -> None:
    state.bodies[seat].cell = cell
    state.cells[cell] |= ENTITY
    state.occupants[cell] = seat
