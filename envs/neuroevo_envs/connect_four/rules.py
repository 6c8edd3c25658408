"""The rules of Connect Four, as in PettingZoo's `connect_four_v3`."""

from typing import Any

from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.connect_four.board import (
    BOARD,
    CELLS,
    COLUMNS,
    ROWS,
    column_cells,
    has_four,
    playable,
    threats,
)
from neuroevo_envs.game import State, Status

NOBODY = -1

_CELLS = CELLS.ravel()


@compiled
def reset(state: State) -> None:
    state.status = Status.RUNNING
    state.info.steps, state.info.winner = 0, NOBODY
    state.discs[0] = state.discs[1] = state.last = 0
    for _ in range(stream.below(state, state.opening + 1)):
        cell = _landing(state, stream.below(state, COLUMNS))
        filled = state.discs[0] | state.discs[1] | cell
        # An opening leaves no line of three that could be completed at once.
        ready = threats(state.discs[state.turn] | cell, filled)
        ready |= threats(state.discs[1 - state.turn], filled)
        if cell and not ready & playable(filled):
            _drop(state, cell)


@compiled
def step(state: State, column: int, rewards: NDArray[Any]) -> None:
    seat, cell = state.turn, _landing(state, column)
    state.info.steps += 1
    if not cell:  # the column is full
        state.status, state.info.winner = Status.TERMINATED, 1 - seat
        rewards[seat] = -1
        return
    _drop(state, cell)
    if has_four(state.discs[seat]):
        state.status, state.info.winner = Status.TERMINATED, seat
        rewards[seat], rewards[1 - seat] = 1, -1
    elif state.discs[0] | state.discs[1] == BOARD:
        state.status = Status.TERMINATED


@compiled
def observe_board(state: State, seat: int, out: NDArray[Any]) -> None:
    """The action mask, and then [rows from the top, columns, own or rival's]."""
    write_mask(state, seat, out)
    own, rivals = state.discs[seat], state.discs[1 - seat]
    for place in range(ROWS * COLUMNS):
        out[COLUMNS + 2 * place] = own & _CELLS[place] != 0
        out[COLUMNS + 2 * place + 1] = rivals & _CELLS[place] != 0


@compiled
def write_mask(state: State, seat: int, out: NDArray[Any]) -> None:
    for column in range(COLUMNS):
        out[column] = (seat == state.turn) & (_landing(state, column) != 0)


@compiled
def _landing(state: State, column: int) -> int:
    return playable(state.discs[0] | state.discs[1]) & column_cells(column)


@compiled
def _drop(state: State, cell: int) -> None:
    state.discs[state.turn] |= cell
    state.last, state.turn = cell, 1 - state.turn
