"""An activation up to its move: the standard action, and what it costs."""

import numpy as np

from neuroevo_envs.arena.board import ENTITY, FOOD, HAZARD, NEARBY, NEARBY_OFFSETS, WALL, flags
from neuroevo_envs.arena.names import Action, Facing, Move
from neuroevo_envs.arena.records import Body
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import count_set, lowest_bit
from neuroevo_envs.compiled.stream import below
from neuroevo_envs.game import State

RED, BLUE, YELLOW = 1, 2, 4


def _by_action(values: dict[Action, int]) -> "np.ndarray[tuple[int], np.dtype[np.int64]]":
    return np.array([values.get(action, 0) for action in Action])


# Tables instead of branches, which the processor could not predict.
_RIGHT_TURNS = _by_action({Action.TURN_RIGHT: 1, Action.TURN_AROUND: 2, Action.TURN_LEFT: 3})
_SETS = _by_action({Action.SET_RED: RED, Action.SET_BLUE: BLUE, Action.SET_YELLOW: YELLOW})
_CLEARS = _by_action({Action.CLEAR_RED: RED, Action.CLEAR_BLUE: BLUE, Action.CLEAR_YELLOW: YELLOW})
_FACES = _by_action(
    {
        Action.FACE_FOOD: FOOD,
        Action.FACE_WALL: WALL,
        Action.FACE_HAZARD: HAZARD,
        Action.FACE_ENTITY: ENTITY,
    }
)

_DISTANCES = np.abs(NEARBY_OFFSETS).sum(1)
_AS_FAR = (_DISTANCES[:, None] == _DISTANCES) @ (1 << np.arange(len(NEARBY)))
"""For each of `NEARBY`, a bit for each that is at the same distance."""


@compiled
def act(state: State, body: Body) -> None:
    """Do `body.action`, make `body.move` concrete, and set the clock for the next activation."""
    action = _concrete(state, body.action, body.last_action, Action.REPEAT.value)
    body.last_action = action
    body.facing = (body.facing + _RIGHT_TURNS[action]) & 3
    body.memory = (body.memory | _SETS[action]) & ~_CLEARS[action]
    if _FACES[action]:
        _face_nearest(state, body, _FACES[action])
    body.move = body.last_move = _concrete(state, body.move, body.last_move, Move.REPEAT.value)

    body.energy = (body.energy - 1) * (action != Action.REST)
    body.clock += body.wait if body.energy else body.rest


@compiled
def _concrete(state: State, chosen: int, last: int, repeat: int) -> int:
    """Both kinds of action end with "repeat" and then "random"."""
    if chosen > repeat:
        return below(state, repeat)
    return last if chosen == repeat else chosen


@compiled
def _face_nearest(state: State, body: Body, thing: int) -> None:
    found = 0
    for index in range(len(NEARBY)):
        found |= np.int64(flags(state, body.cell + NEARBY[index]) & thing != 0) << index  # type: ignore[assignment]
    if not found:
        return
    nearest = found & _AS_FAR[lowest_bit(found)]
    for _ in range(below(state, count_set(nearest))):
        nearest &= nearest - 1
    target = lowest_bit(nearest)
    down, right = NEARBY_OFFSETS[target, 0], NEARBY_OFFSETS[target, 1]
    vertical = Facing.DOWN.value if down > 0 else Facing.UP.value
    horizontal = Facing.RIGHT.value if right > 0 else Facing.LEFT.value
    if abs(down) == abs(right):
        body.facing = horizontal if below(state, 2) else vertical
    else:
        body.facing = vertical if abs(down) > abs(right) else horizontal
