"""The rules of the grid walker. `Walker.state_fields` describes the state.

A row of the board is one int64, with a bit for each column that is set if the cell is blocked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import State, Status

ACTIONS = ("up", "right", "down", "left")
UP, RIGHT, DOWN, LEFT = range(4)

NEIGHBOURS = ("NW", "N", "NE", "W", "E", "SW", "S", "SE")
"""The observation's bits, from the lowest."""
_BITS = len(NEIGHBOURS)
_MOVES = sum(1 << NEIGHBOURS.index(name) for name in "NESW")

START = START_ROW, START_COL = 1, 1
_ALL_BLOCKED = -1


@compiled
def reset(state: State) -> None:
    state.status = Status.RUNNING
    state.info.score = state.info.steps = 0
    state.info.avoidable = False
    state.row, state.col = START
    state.blocked[0] = state.blocked[state.rows - 1] = _ALL_BLOCKED
    sides = 0 if state.cylinder else 1 | 1 << (state.cols - 1)
    for row in range(1, state.rows - 1):
        state.blocked[row] = sides | _draw_obstacles(state)
    state.blocked[START_ROW] &= ~(1 << START_COL)


@compiled
def step(state: State, action: int) -> float:
    state.actions[np.uint64(state.info.steps)] = action
    state.info.score = state.info.steps = state.info.steps + 1
    # Branches beat arithmetic here: the processor guesses the move, and runs ahead of the policy.
    if action == UP:
        _move(state, state.row - 1, state.col)
    elif action == DOWN:
        _move(state, state.row + 1, state.col)
    elif action == LEFT:
        _move(state, state.row, _west(state))
    else:
        _move(state, state.row, _east(state))
    return 1.0


@compiled
def observe_index(state: State, out: NDArray[Any]) -> None:
    # As a byte, it is known to pass through a float32 unchanged, so a table skips that detour.
    out[0] = np.uint8(_view(state))


@compiled
def observe_bits(state: State, out: NDArray[Any]) -> None:
    view = _view(state)
    for bit in range(_BITS):
        out[bit] = view >> bit & 1


@compiled
def _draw_obstacles(state: State) -> int:
    obstacles, odds = 0, stream.odds(state.obstacle_prob)
    for col in range(1, state.cols - 1):
        obstacles |= stream.happens(state, odds) << col
    return obstacles


@compiled
def _move(state: State, row: int, col: int) -> None:
    if _cells(state, row) >> col & 1:
        state.status = Status.TERMINATED
        state.info.avoidable = _view(state) & _MOVES != _MOVES
    else:
        state.blocked[np.uint64(state.row)] |= 1 << state.col
        state.row, state.col = row, col


@compiled
def _view(state: State) -> int:
    above, below = _three_abreast(state, -1), _three_abreast(state, 1)
    level = _three_abreast(state, 0)
    return above | (level & 1) << 3 | (level & 4) << 2 | below << 5


@compiled
def _three_abreast(state: State, down: int) -> int:
    """Bits for the walker's column and those beside it, west lowest, in a row near the walker."""
    cells, col = _cells(state, state.row + down), state.col
    if 0 < col < state.cols - 1:
        return int(cells >> (col - 1) & 7)
    west, east = _west(state), _east(state)
    return int(cells >> west & 1 | (cells >> col & 1) << 1 | (cells >> east & 1) << 2)


@compiled
def _west(state: State) -> int:
    """The next column. Only on a cylinder can the walker stand at an edge, and reach around."""
    return int(state.col - 1 if state.col > 0 else state.cols - 1)


@compiled
def _east(state: State) -> int:
    return int(state.col + 1 if state.col < state.cols - 1 else 0)


@compiled
def _cells(state: State, row: int) -> int:
    return int(state.blocked[np.uint64(row)])  # unsigned, to spare the test for a negative index
