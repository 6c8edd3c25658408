"""Reading the board from a state, and setting one up in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled.bitboard import Cell
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import State, Status
from neuroevo_envs.walker.rules import DOWN, LEFT, RIGHT, START, UP

_OFFSETS = {UP: (-1, 0), RIGHT: (0, 1), DOWN: (1, 0), LEFT: (0, -1)}


def board_of(state: State) -> NDArray[np.int64]:
    """[rows, cols]: 1 for the border, an obstacle or the trail, and 0 for a free cell."""
    board: NDArray[np.int64] = state.blocked[: state.rows, None] >> np.arange(state.cols) & 1
    return board


def position_of(state: State) -> Cell:
    return int(state.row), int(state.col)


def path_of(state: State) -> list[Cell]:
    """The cells visited, from the start to where the walker stands."""
    path = [START]
    survived = state.info.steps - (state.status == Status.TERMINATED)
    for action in state.actions[:survived].tolist():
        (row, col), (down, right) = path[-1], _OFFSETS[action]
        path.append((row + down, (col + right) % int(state.cols)))
    return path


def border_of(state: State) -> NDArray[np.bool_]:
    """[rows, cols]: the cells that are blocked on every board."""
    border = np.ones((state.rows, state.cols), bool)
    border[1:-1, slice(None) if state.cylinder else slice(1, -1)] = False
    return border


def arrange(state: State, options: Mapping[str, Any]) -> None:
    """The border stays blocked whatever is given, as it keeps the walker inside its array."""
    for key, given in options.items():
        choose(key, ["board"], "reset option")
        blocked = _checked(given, board_of(state).shape) | border_of(state)
        state.blocked[: state.rows] = (blocked << np.arange(state.cols)).sum(1)


def _checked(given: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    try:
        board = np.asarray(given)
    except ValueError:
        raise InputError("the board's rows should all have the same length") from None
    if board.dtype.kind not in "biuf" or np.isnan(board).any():
        raise InputError("the board should be an array of numbers, non-zero where it is blocked")
    if board.shape != shape:
        raise InputError(
            f"the board should have the env's (rows, cols), {shape} with the border, "
            f"not the shape {board.shape}"
        )
    if board[START]:
        raise InputError(f"the board blocks the start, {START}, which has to be free")
    return board.astype(bool)
