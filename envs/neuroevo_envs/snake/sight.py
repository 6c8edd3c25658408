"""The `sight` observation: a row for each action, with what the head sees when it faces that way.

It reads cells and coordinates of the present position, and searches nothing. studies/snake.md
explains each feature.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.bitboard import Cell
from neuroevo_envs.game import Fields, State
from neuroevo_envs.snake.moves import LIMIT
from neuroevo_envs.snake.observations import ratio
from neuroevo_envs.snake.rules import DOWN, RIGHT, UP, ahead, fruit, length, segment


class Feature(IntEnum):
    """Places in a row. CUDA takes only a member's `value` as an index."""

    FATAL = 0
    EATS = 1
    STRAIGHT = 2
    LENGTH = 3
    NEARLY_FULL = 4
    HUNGER = 5
    FRUIT_AHEAD = 6
    FRUIT_RIGHT = 7
    FRUIT_GAIN = 8
    FRUIT_SIDE = 9
    FRUIT_IN_LINE = 10
    FRUIT_MANHATTAN = 11
    FRUIT_AHEAD_ODD = 12
    FRUIT_RIGHT_ODD = 13
    FRUIT_NEIGHBOURS = 14
    FRUIT_WAIT = 15
    TAIL_AHEAD = 16
    TAIL_RIGHT = 17
    WALL_AHEAD = 18
    OFF_CENTRE = 19
    LAST_STEP = 20
    WALL_LEFT = 21
    WALL_RIGHT = 22
    WALL_AHEAD_ODD = 23
    WALL_LEFT_ODD = 24
    WALL_RIGHT_ODD = 25


_WINDOW = ((0, -1), (0, 1), (1, -1), (1, 1), (2, -1), (2, 0), (2, 1))
"""Cells around the move's own, as (ahead, to the right) of the head."""
_PLACES = ("left", "right", "near left", "near right", "far left", "far ahead", "far right")
_RAYS = ("left", "ahead", "right")
_WINDOW_AT = len(Feature)
_RAYS_AT = _WINDOW_AT + 2 * len(_WINDOW)
_WALL = np.iinfo(np.int16).max

NAMES = (
    *(feature.name.lower().replace("_", " ") for feature in Feature),
    *(f"{place} {what}" for place in _PLACES for what in ("blocked", "age")),
    *(f"ray {way} {what}" for way in _RAYS for what in ("length", "age")),
)
FEATURES = len(NAMES)


def fields(side: int) -> Fields:
    """Maps of the board and the wall around it, in reading order."""
    cells = np.dtype((np.int16, ((side + 2) ** 2,)))
    return {
        "walls": cells,
        "waits": cells,  # `walls`, and each body cell's distance from the tail
    }


def configure(states: NDArray[Any], rows: int, cols: int) -> None:
    walls = np.pad(np.zeros((rows, cols)), 1, constant_values=_WALL).ravel()
    states["walls"][..., : len(walls)] = walls


@compiled
def observe_sight(state: State, out: NDArray[Any]) -> None:
    _map_waits(state)
    for action in range(4):
        row = out[action * FEATURES :]
        if state.info.won or _wait(state, _place(state, ahead(segment(state, 0), action))):
            for feature in range(FEATURES):
                row[feature] = feature == Feature.FATAL.value
            continue
        _describe_snake(state, action, row)
        _describe_fruit(state, action, row)
        _describe_walls(state, action, row)
        _describe_cells(state, action, row)


@compiled
def _map_waits(state: State) -> None:
    for place in range(np.uint64((state.rows + 2) * (state.cols + 2))):
        state.waits[place] = state.walls[place]
    size = length(state)
    for age in range(size):
        state.waits[np.uint64(_place(state, segment(state, age)))] = size - 1 - age


@compiled
def _describe_snake(state: State, action: int, row: NDArray[Any]) -> None:
    size, cells = length(state), state.rows * state.cols
    forward, right = _bearing(state, segment(state, size - 1), action)
    row[Feature.FATAL.value] = 0
    row[Feature.STRAIGHT.value] = action == state.heading
    row[Feature.LENGTH.value] = ratio(2 * size - cells, cells)
    row[Feature.NEARLY_FULL.value] = ratio(4, 4 + cells - size)
    row[Feature.HUNGER.value] = min(ratio(state.hunger, cells), LIMIT)
    row[Feature.TAIL_AHEAD.value] = _distance(state, forward)
    row[Feature.TAIL_RIGHT.value] = _distance(state, right)


@compiled
def _describe_fruit(state: State, action: int, row: NDArray[Any]) -> None:
    forward, right = _bearing(state, fruit(state), action)
    row[Feature.EATS.value] = (forward == 1) & (right == 0)
    row[Feature.FRUIT_AHEAD.value] = _distance(state, forward)
    row[Feature.FRUIT_RIGHT.value] = _distance(state, right)
    row[Feature.FRUIT_GAIN.value] = 2 * (forward > 0) - 1
    row[Feature.FRUIT_SIDE.value] = int(right > 0) - int(right < 0)
    row[Feature.FRUIT_IN_LINE.value] = (forward > 0) & (right == 0)
    row[Feature.FRUIT_MANHATTAN.value] = _distance(state, abs(forward - 1) + abs(right))
    row[Feature.FRUIT_AHEAD_ODD.value] = _oddness(forward)
    row[Feature.FRUIT_RIGHT_ODD.value] = _oddness(right)
    free, soonest = 0, _WALL
    for way in range(4):
        wait = _wait(state, _place(state, ahead(fruit(state), way)))
        free += wait == 0
        soonest = min(soonest, wait if wait else _WALL)
    row[Feature.FRUIT_NEIGHBOURS.value] = ratio(free - 2, 2)
    row[Feature.FRUIT_WAIT.value] = ratio(soonest * (soonest != _WALL), length(state))


@compiled
def _describe_walls(state: State, action: int, row: NDArray[Any]) -> None:
    forward = _to_wall(state, action)
    left, right = _to_wall(state, (action + 3) & 3), _to_wall(state, (action + 1) & 3)
    row[Feature.WALL_AHEAD.value] = _distance(state, forward) - np.float32(0.5)
    row[Feature.OFF_CENTRE.value] = _distance(state, left - right)
    row[Feature.LAST_STEP.value] = forward == 1
    row[Feature.WALL_LEFT.value] = left == 0
    row[Feature.WALL_RIGHT.value] = right == 0
    row[Feature.WALL_AHEAD_ODD.value] = _oddness(forward)
    row[Feature.WALL_LEFT_ODD.value] = _oddness(left)
    row[Feature.WALL_RIGHT_ODD.value] = _oddness(right)


@compiled
def _describe_cells(state: State, action: int, row: NDArray[Any]) -> None:
    head = _place(state, segment(state, 0))
    forward, right = _stride(state, action), _stride(state, (action + 1) & 3)
    for index in range(len(_WINDOW)):
        wait = _wait(state, head + _WINDOW[index][0] * forward + _WINDOW[index][1] * right)
        row[_WINDOW_AT + 2 * index] = wait > 0
        row[_WINDOW_AT + 2 * index + 1] = _age(state, wait)
    for index in range(len(_RAYS)):
        stride, clear = forward if index == 1 else (index - 1) * right, 0
        place = head + forward + stride
        while not _wait(state, place):
            place, clear = place + stride, clear + 1
        row[_RAYS_AT + 2 * index] = _distance(state, clear)
        row[_RAYS_AT + 2 * index + 1] = _age(state, _wait(state, place))


@compiled
def _bearing(state: State, cell: Cell, action: int) -> tuple[int, int]:
    """How far ahead of the head a cell lies, and how far to its right."""
    (row, col), (down, across) = segment(state, 0), ahead((0, 0), action)
    below, beside = cell[0] - row, cell[1] - col
    return below * down + beside * across, below * across - beside * down


@compiled
def _to_wall(state: State, way: int) -> int:
    row, col = segment(state, 0)
    if way == UP:
        return row
    if way == RIGHT:
        return int(state.cols - 1 - col)
    return int(state.rows - 1 - row) if way == DOWN else col


@compiled
def _place(state: State, cell: Cell) -> int:
    return int((cell[0] + 1) * (state.cols + 2) + cell[1] + 1)


@compiled
def _stride(state: State, way: int) -> int:
    return _place(state, ahead((0, 0), way)) - _place(state, (0, 0))


@compiled
def _wait(state: State, place: int) -> int:
    """0 for a cell that is safe to enter, which the tail's is."""
    return int(state.waits[np.uint64(place)] + 0)  # adding widens the int16


@compiled
def _age(state: State, wait: int) -> np.float32:
    return ratio((length(state) - wait) * ((wait > 0) & (wait != _WALL)), length(state))


@compiled
def _distance(state: State, cells: int) -> np.float32:
    return ratio(2 * cells, state.rows + state.cols)


@compiled
def _oddness(number: int) -> int:
    return 2 * (number & 1) - 1
