"""The `moves` observation: a row for each action, describing the position just after it.

Nothing here looks beyond that one move, or knows a route. studies/snake.md has each feature.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import bitboard, compiled
from neuroevo_envs.compiled.bitboard import Bitboard, Cell, neighbours
from neuroevo_envs.compiled.lanes import any_set, count_set, lowest_bit
from neuroevo_envs.compiled.maths import as_float
from neuroevo_envs.game import State
from neuroevo_envs.snake.observations import count_regions, manhattan, ratio
from neuroevo_envs.snake.rules import age_of, ahead, fruit, length, segment


class Feature(IntEnum):
    """Places in a row. CUDA takes only a member's `value` as an index."""

    FATAL = 0
    EATS = 1
    STRAIGHT = 2
    OPEN_AHEAD = 3
    FREE_NEIGHBOURS = 4
    NEIGHBOUR_WAIT = 5
    ROOM = 6
    TAIL_REACHABLE = 7
    TAIL_DISTANCE = 8
    EXIT_WAIT = 9
    TRAPPED = 10
    FRUIT_GAIN = 11
    FRUIT_MANHATTAN = 12
    FRUIT_REACHABLE = 13
    FRUIT_DISTANCE = 14
    FRUIT_WAIT = 15
    FRUIT_NEIGHBOURS = 16
    REGIONS = 17
    NEW_REGIONS = 18
    NEW_DEAD_ENDS = 19
    LENGTH = 20
    NEARLY_FULL = 21
    HUNGER = 22


FEATURES = len(Feature)
NAMES = tuple(feature.name.lower().replace("_", " ") for feature in Feature)
LIMIT = 4
"""Every feature lies between minus and plus this."""


class Position(NamedTuple):
    head: Bitboard
    tail: Bitboard
    free: Bitboard
    length: int


class Shape(NamedTuple):
    """How broken up the free cells are."""

    regions: int
    dead_ends: int


@compiled
def observe_moves(state: State, out: NDArray[Any]) -> None:
    free, size, here = bitboard.read(state.free), length(state), segment(state, 0)
    tail = bitboard.single(free, segment(state, size - 1))
    new_tail = bitboard.single(free, segment(state, max(size - 2, 0)))
    shape = _shape(state, Position(bitboard.single(free, here), tail, free, size))
    for item in range(4 * FEATURES):
        out[item] = 0
    for action in range(4):
        out[action * FEATURES + Feature.FATAL.value] = 1
    bitboard.write(state.region, free | tail)
    safe = bitboard.around(state.region, here) * (not state.info.won)
    nothing = with_tail = with_fruit = known = free ^ free
    while safe:
        action, safe = lowest_bit(safe), safe & (safe - 1)
        target, row = ahead(here, action), out[action * FEATURES :]
        head, eats = bitboard.single(free, target), target == fruit(state)
        if eats:
            after = Position(head, tail, free ^ head, size + 1)
        else:
            after = Position(head, new_tail if size > 1 else head, (free | tail) ^ head, size)
        new_shape = _shape(state, after)
        row[Feature.FATAL.value] = 0
        _describe_move(state, action, after, row)
        reach = _reach(after, new_shape, nothing if eats else known)
        has_tail, has_fruit = _describe_reach(state, after, reach, row)
        _describe_shape(shape, new_shape, row)
        if not eats:
            known = reach
            with_tail |= head if has_tail else nothing
            with_fruit |= head if has_fruit else nothing
        elif has_tail:
            _add_distances(state, free, tail, head, nothing, out)
    _add_distances(state, free | tail, new_tail, with_tail, with_fruit, out)


@compiled
def _describe_move(state: State, action: int, after: Position, row: NDArray[Any]) -> None:
    head, goal, cells = segment(state, 0), fruit(state), state.rows * state.cols
    target = ahead(head, action)
    row[Feature.EATS.value] = as_float(target == goal)
    row[Feature.STRAIGHT.value] = as_float(action == state.heading)
    row[Feature.OPEN_AHEAD.value] = as_float(bitboard.contains(after.free, ahead(target, action)))
    row[Feature.FREE_NEIGHBOURS.value] = ratio(count_set(neighbours(after.head) & after.free), 3)
    row[Feature.NEIGHBOUR_WAIT.value] = ratio(_wait_beside(state, after, target), after.length)
    row[Feature.FRUIT_GAIN.value] = manhattan(head, goal) - manhattan(target, goal)
    row[Feature.FRUIT_MANHATTAN.value] = ratio(2 * manhattan(target, goal), state.rows + state.cols)
    row[Feature.LENGTH.value] = ratio(2 * after.length - cells, cells)
    row[Feature.NEARLY_FULL.value] = ratio(4, 4 + cells - after.length)
    if target != goal:
        exits = neighbours(bitboard.single(after.free, goal)) & (
            after.free | after.head | after.tail
        )
        row[Feature.FRUIT_NEIGHBOURS.value] = ratio(count_set(exits) - 2, 2)
        row[Feature.HUNGER.value] = min(ratio(state.hunger + 1, cells), LIMIT)


@compiled
def _reach(after: Position, shape: Shape, known: Bitboard) -> Bitboard:
    """The head, and the free cells that it can get to with the body standing still.

    `known` is another move's, among the same cells. It is this one's too if it holds the head.
    """
    exits = neighbours(after.head) & after.free
    is_whole, is_known = (shape.regions == 1) & any_set(exits), any_set(known & after.head)
    if is_whole | is_known:
        return after.head | after.free if is_whole else known
    return after.head | bitboard.flood(exits, after.free)


@compiled
def _describe_reach(
    state: State, after: Position, reach: Bitboard, row: NDArray[Any]
) -> tuple[bool, bool]:
    """It tells whether the head can get to the tail, and to the fruit."""
    goal, at_tail = bitboard.single(after.free, fruit(state)), after.tail | neighbours(after.tail)
    has_tail, has_fruit = any_set(reach & at_tail), any_set(reach & goal)
    cells, span, room = state.rows * state.cols, state.rows + state.cols, count_set(reach) - 1
    row[Feature.ROOM.value] = ratio(room, max(cells - after.length, 1))
    if has_tail:
        row[Feature.TAIL_REACHABLE.value] = 1
    else:
        wait = _wait(state, after, reach)
        row[Feature.EXIT_WAIT.value] = min(ratio(2 * wait, span), 2)
        row[Feature.TRAPPED.value] = as_float(wait > room)
    if has_fruit:
        row[Feature.FRUIT_REACHABLE.value] = 1
    else:
        pocket = bitboard.flood(goal, after.free)
        row[Feature.FRUIT_WAIT.value] = ratio(2 * _wait(state, after, pocket), cells)
    return has_tail, has_fruit


@compiled
def _add_distances(
    state: State,
    passable: Bitboard,
    tail: Bitboard,
    with_tail: Bitboard,
    with_fruit: Bitboard,
    out: NDArray[Any],
) -> None:
    """For the cells beside the head that are known to have a way to the tail, or to the fruit.

    A breadth-first search back from each of those two serves all the moves at once.
    """
    here, span = segment(state, 0), state.rows + state.cols
    from_tail = (tail | neighbours(tail)) & passable
    from_fruit = bitboard.single(passable, fruit(state))
    to_tail = to_fruit = bitboard.no_counts(passable, here)
    while any_set(with_tail & ~from_tail | with_fruit & ~from_fruit):
        to_tail = bitboard.counted(to_tail, with_tail & ~from_tail)
        to_fruit = bitboard.counted(to_fruit, with_fruit & ~from_fruit)
        from_tail |= neighbours(from_tail) & passable
        from_fruit |= neighbours(from_fruit) & passable
    for action in range(4):
        target, row = ahead(here, action), out[action * FEATURES :]
        tail_steps = bitboard.count_at(to_tail, target)
        fruit_steps = bitboard.count_at(to_fruit, target)
        row[Feature.TAIL_DISTANCE.value] += min(ratio(tail_steps, span), np.float32(LIMIT))
        row[Feature.FRUIT_DISTANCE.value] += min(ratio(2 * fruit_steps, span), np.float32(LIMIT))


@compiled
def _describe_shape(before: Shape, after: Shape, row: NDArray[Any]) -> None:
    row[Feature.REGIONS.value] = ratio(min(after.regions, 6) - 1, 2)
    row[Feature.NEW_REGIONS.value] = max(min(after.regions - before.regions, LIMIT), -LIMIT)
    row[Feature.NEW_DEAD_ENDS.value] = max(min(after.dead_ends - before.dead_ends, LIMIT), -LIMIT)


@compiled
def _shape(state: State, position: Position) -> Shape:
    free = position.free
    passable = bitboard.beside_two_of(free | position.head | position.tail)
    return Shape(count_regions(state, free), count_set(free & ~passable))


@compiled
def _wait(state: State, after: Position, region: Bitboard) -> int:
    """How far from the tail the oldest part of the body beside `region` is."""
    bitboard.write(state.region, neighbours(region))
    oldest = after.length - 2  # ages are those before the move
    for wait in range(oldest + 1):
        if bitboard.holds(state.region, segment(state, oldest - wait)):
            return wait
    return oldest + 1


@compiled
def _wait_beside(state: State, after: Position, cell: Cell) -> int:
    """`_wait` for one cell, with no search."""
    body = bitboard.around(state.board, cell) & ~bitboard.around(state.free, cell)
    oldest, found = after.length - 2, -1
    for way in range(4):
        age = age_of(state, ahead(cell, way))
        found = max(found, age if (body >> way & 1) & (age <= oldest) else -1)
    return int(oldest - found)
