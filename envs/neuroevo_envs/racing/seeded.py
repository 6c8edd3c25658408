"""A new track for each seed, kept in the episode's state. Points are complex numbers.

Some cells of an uneven grid are joined into one piece, and the road runs round its outline. Its
corners are then rounded, and the whole plane is bent. Neither can make the road meet itself.

The road is a ring of gates, each from a point of the `left` edge to one of the `right`. Between
two gates lies a convex stretch, so a ray need only look at the stretches that it crosses.
"""

import math
from typing import Any

import numpy as np

from neuroevo_envs.compiled import compiled, maths, stream
from neuroevo_envs.game import Fields, State
from neuroevo_envs.racing.rules import Road

COLUMNS, ROWS = 5, 4
FEWEST_CELLS, MOST_CELLS = 8, 14
NARROWEST, WIDEST = 8.0, 18.0
"""Before the plane is bent."""
THINNEST_VERGE, LONGEST_STRAIGHT = 2.0, 40.0
"""Of one cell, from the road on one side to the road on the other."""
BEND_LENGTH, STEEPEST_BEND = 40.0, 0.55
GATES_A_CORNER = 6

_STRIDE = COLUMNS + 2
"""Cells are the bits of one number, row by row, with an empty cell all around."""
_AROUND = (-_STRIDE, 1 - _STRIDE, 1, _STRIDE + 1, _STRIDE, _STRIDE - 1, -1, -_STRIDE - 1)
_HEADINGS = (1 + 0j, 1j, -1 + 0j, -1j)
_AHEAD_ON_THE_RIGHT = (0, -1, -_STRIDE - 1, -_STRIDE)
"""For each heading, that cell's place from the one below and to the right of a grid point."""
_MOST_CORNERS = (COLUMNS + 1) * (ROWS + 1)
_MOST_GATES = GATES_A_CORNER * _MOST_CORNERS

FIELDS: Fields = {
    "gates": np.int64,
    "stretch": np.int64,  # the gate behind the car
    "left": np.dtype((np.complex128, (_MOST_GATES + 1,))),  # the first gate comes again at the end
    "right": np.dtype((np.complex128, (_MOST_GATES + 1,))),
    "along": np.dtype((np.float64, (_MOST_GATES + 1,))),  # from the first gate, down the middle
    # Scratch space for making the track:
    "xs": np.dtype((np.float64, (COLUMNS + 1,))),
    "ys": np.dtype((np.float64, (ROWS + 1,))),
    "corners": np.dtype((np.complex128, (_MOST_CORNERS, 2))),  # left and right, still square
}


@compiled
def prepare(state: State) -> None:
    cells = _joined_cells(state)
    widest = _between(state, 1.25 * NARROWEST, WIDEST)
    narrowest = max(widest * (1 - 0.6 * stream.uniform(state) * stream.uniform(state)), NARROWEST)
    _space_out(state, state.xs, widest)
    _space_out(state, state.ys, widest)
    _round_off(state, _outline(state, cells, narrowest, widest))
    _bend(state)
    _measure(state)


@compiled
def locate(state: State) -> float:
    car = complex(state.x, state.y)
    while _past(state, state.stretch + 1, car) > 0:
        state.stretch = _next(state, state.stretch)
    while _past(state, state.stretch, car) < 0:
        state.stretch = _previous(state, state.stretch)
    gate = state.stretch
    behind, ahead = _past(state, gate, car), -_past(state, gate + 1, car)
    stretch = state.along[gate + 1] - state.along[gate]
    return float(state.along[gate] + stretch * behind / (behind + ahead))


@compiled
def cast(state: State, direction: complex, reach: float) -> float:
    """It goes through each gate that it aims between the ends of, forwards or else backwards."""
    car, gate, left, right = complex(state.x, state.y), state.stretch, state.left, state.right
    while _cross(direction, left[gate + 1] - car) < 0 <= _cross(direction, right[gate + 1] - car):
        gate = _next(state, gate)
    while _cross(direction, right[gate] - car) < 0 <= _cross(direction, left[gate] - car):
        gate = _previous(state, gate)
    start, end = left[gate] - car, left[gate + 1] - car
    if not _cross(direction, start) < 0 <= _cross(direction, end):
        start, end = right[gate] - car, right[gate + 1] - car
    return min(max(_cross(start, end) / _cross(direction, end - start), 0.0), reach)


ROAD = Road(prepare, locate, cast)


@compiled
def _joined_cells(state: State) -> int:
    """One piece with no hole, grown a cell at a time, and mostly at its tips so that it winds."""
    cells = 1 << _any_cell(state)
    missing = FEWEST_CELLS - 1 + stream.below(state, MOST_CELLS - FEWEST_CELLS + 1)
    while missing:
        cell, sides, changes = _any_cell(state), 0, 0
        for way in range(8):
            neighbour = cells >> (cell + _AROUND[way]) & 1
            sides += neighbour * (way % 2 == 0)
            changes += neighbour != cells >> (cell + _AROUND[(way + 1) % 8]) & 1
        fits = not cells >> cell & 1 and sides > 0 and changes == 2
        if fits and (sides == 1 or stream.below(state, 8) == 0):
            cells, missing = cells | 1 << cell, missing - 1
    return cells


@compiled
def _any_cell(state: State) -> int:
    row = stream.below(state, ROWS)
    return (row + 1) * _STRIDE + stream.below(state, COLUMNS) + 1


@compiled
def _space_out(state: State, lines: Any, widest: float) -> None:
    """Lines that lie close make hairpins."""
    lines[0] = 0
    for line in range(1, len(lines)):
        share = stream.uniform(state)
        verge = THINNEST_VERGE + (LONGEST_STRAIGHT - THINNEST_VERGE) * share * share
        lines[line] = lines[line - 1] + widest + verge


@compiled
def _outline(state: State, cells: int, narrowest: float, widest: float) -> int:
    """Walk clockwise round the cells, with a gate at each grid point. Returns how many."""
    first = 0
    while not cells >> first & 1:
        first += 1
    point, heading, count = first, 3, 0
    while count == 0 or point != first:
        before = heading
        if cells >> (point + _AHEAD_ON_THE_RIGHT[(heading + 3) % 4]) & 1:
            heading = (heading + 3) % 4
        elif not cells >> (point + _AHEAD_ON_THE_RIGHT[heading]) & 1:
            heading = (heading + 1) % 4
        rightward = 1j * (_HEADINGS[before] + _HEADINGS[heading] * (heading != before))
        half = rightward * (0.5 * _between(state, narrowest, widest))
        middle = complex(state.xs[point % _STRIDE - 1], state.ys[point // _STRIDE - 1])
        state.corners[count, 0], state.corners[count, 1] = middle - half, middle + half
        point, count = point + _AROUND[(2 * heading + 2) % 8], count + 1
    return count


@compiled
def _round_off(state: State, count: int) -> None:
    """Each corner becomes a rational Bézier curve, whose weight makes it sharp or sweeping."""
    corners, state.gates = state.corners, count * GATES_A_CORNER
    for corner in range(count):
        share = stream.uniform(state)
        weight = 0.6 + 3 * share * share * share
        for part in range(GATES_A_CORNER):
            t = part / GATES_A_CORNER
            early, middle, late = (1 - t) * (1 - t), 2 * weight * t * (1 - t), t * t
            for side in range(2):
                here = corners[corner, side]
                back = corners[(corner + count - 1) % count, side] - here
                on = corners[(corner + 1) % count, side] - here
                point = here + (early * back + late * on) * (0.5 / (early + middle + late))
                (state.right if side else state.left)[corner * GATES_A_CORNER + part] = point


@compiled
def _bend(state: State) -> None:
    """Two wavy shears, and for half of the tracks a mirror, which makes them anticlockwise."""
    waves = _wave(state), _wave(state)
    is_mirrored = stream.below(state, 2)
    for gate in range(state.gates):
        left, right = _bent(state.left[gate], waves), _bent(state.right[gate], waves)
        if is_mirrored:
            left, right = right.conjugate(), left.conjugate()
        state.left[gate], state.right[gate] = left, right
    state.left[state.gates], state.right[state.gates] = state.left[0], state.right[0]


@compiled
def _wave(state: State) -> tuple[float, float]:
    height = BEND_LENGTH * _between(state, 0.0, STEEPEST_BEND)
    return height, _between(state, 0.0, math.tau)


@compiled
def _bent(point: complex, waves: Any) -> complex:
    (across, across_phase), (down, down_phase) = waves
    x = point.real + across * maths.sin_cos(point.imag / BEND_LENGTH + across_phase)[0]
    return complex(x, point.imag + down * maths.sin_cos(x / BEND_LENGTH + down_phase)[0])


@compiled
def _measure(state: State) -> None:
    """The start is in the middle of the longest stretch."""
    state.along[0], longest, forward = 0, 0.0, 0j
    for gate in range(state.gates):
        here = (state.left[gate] + state.right[gate]) * 0.5
        way = (state.left[gate + 1] + state.right[gate + 1]) * 0.5 - here
        length = math.sqrt(way.real * way.real + way.imag * way.imag)
        state.along[gate + 1] = state.along[gate] + length
        if length > longest:
            longest, forward, state.stretch = length, way, gate
            state.start_x, state.start_y = (here + way * 0.5).real, (here + way * 0.5).imag
    state.length = state.along[state.gates]
    state.start_heading = math.atan2(forward.imag, forward.real)


@compiled
def _between(state: State, low: float, high: float) -> float:
    return low + (high - low) * stream.uniform(state)


@compiled
def _cross(first: complex, second: complex) -> float:
    """Above 0 where `second` points to the right of `first`."""
    return first.real * second.imag - first.imag * second.real


@compiled
def _past(state: State, gate: int, point: complex) -> float:
    return _cross(point - state.left[gate], state.right[gate] - state.left[gate])


@compiled
def _next(state: State, gate: int) -> int:
    return gate + 1 if gate + 1 < state.gates else 0


@compiled
def _previous(state: State, gate: int) -> Any:
    return gate - 1 if gate else state.gates - 1
