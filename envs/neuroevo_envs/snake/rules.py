"""The rules of snake. `Snake.state_fields` describes the state."""

import numpy as np

from neuroevo_envs.compiled import bitboard, compiled, stream
from neuroevo_envs.compiled.bitboard import Cell
from neuroevo_envs.game import State, Status

ACTIONS = ("up", "right", "down", "left")
UP, RIGHT, DOWN, LEFT = range(4)
NO_HEADING = -1


@compiled
def ahead(cell: Cell, action: int) -> Cell:
    row, col = cell
    return row + (action == DOWN) - (action == UP), col + (action == RIGHT) - (action == LEFT)


@compiled
def segment(state: State, age: int) -> Cell:
    """The body's cell `age` places behind the head."""
    slot = (state.head_slot - age) & (len(state.body_rows) - 1)
    return state.body_rows[slot] + 0, state.body_cols[slot] + 0  # adding widens the int8


@compiled
def age_of(state: State, cell: Cell) -> int:
    """How many places behind the head a cell of the body is. For any other, some number."""
    return int((state.head_slot - state.slots[_place(state, cell)]) & (len(state.slots) - 1))


@compiled
def fruit(state: State) -> Cell:
    return state.fruit_row, state.fruit_col


@compiled
def length(state: State) -> int:
    return int(state.info.score + 1)


@compiled
def reset(state: State) -> None:
    state.status = Status.RUNNING
    state.info.score = state.info.steps = state.hunger = 0
    state.info.won = state.info.starved = False
    state.heading = NO_HEADING
    state.head_slot = 0
    start = divmod(stream.below(state, state.rows * state.cols), state.cols)
    bitboard.write(state.free, bitboard.read(state.board))
    _enter(state, start)
    bitboard.write(state.region, bitboard.read(state.free))
    _drop_fruit(state)


@compiled
def step(state: State, action: int) -> float:
    state.info.steps += 1
    state.heading = action
    target = ahead(segment(state, 0), action)
    eats, tail = target == fruit(state), segment(state, length(state) - 1)
    if not (bitboard.holds(state.free, target) or target == tail):
        state.status = Status.TERMINATED
        return -1.0

    if not eats:
        bitboard.flip(state.free, tail)
    _enter(state, target)
    if not eats:
        state.hunger += 1
        if state.hunger >= state.starve_after:
            state.status = Status.TRUNCATED
            state.info.starved = True
        return 0.0

    state.hunger = 0
    state.info.score += 1
    if length(state) == state.rows * state.cols:
        state.status = Status.TERMINATED
        state.info.won = True
    else:
        _drop_fruit(state)
    return 1.0


@compiled
def _enter(state: State, cell: Cell) -> None:
    state.head_slot = (state.head_slot + 1) & (len(state.body_rows) - 1)
    state.body_rows[state.head_slot], state.body_cols[state.head_slot] = cell
    state.slots[_place(state, cell)] = state.head_slot
    bitboard.flip(state.free, cell)


@compiled
def _place(state: State, cell: Cell) -> np.uint64:
    return np.uint64((cell[0] * len(state.free) + cell[1]) & (len(state.slots) - 1))


@compiled
def _drop_fruit(state: State) -> None:
    index = stream.below(state, state.rows * state.cols - length(state))
    state.fruit_row, state.fruit_col = bitboard.nth_cell(bitboard.read(state.free), index)
