"""Directions, and the nine moves: `STAY`, `MOVE + direction` and `DIVIDE + direction`."""

from neuroevo_envs.compiled import compiled

DIRECTIONS = ("up", "right", "down", "left")
UP, RIGHT, DOWN, LEFT = range(4)

STAY, MOVE, DIVIDE = 0, 1, 5
MOVES = ("stay", *(f"{verb} {way}" for verb in ("move", "divide") for way in DIRECTIONS))

EMPTY = -1
"""The external state that a cell with no organism appears to have."""
FOUNDER_KEY = -1
STATES = 256


@compiled
def opposite(direction: int) -> int:
    return direction ^ 2


@compiled
def offset(direction: int) -> tuple[int, int]:
    """The (rows, columns) of a step."""
    return (direction == DOWN) - (direction == UP), (direction == RIGHT) - (direction == LEFT)
