"""A state from Python: reading its position, setting one up, and playing a single tick."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from neuroevo_envs.arena import board, rules
from neuroevo_envs.arena.effects import POINT
from neuroevo_envs.arena.names import FACINGS
from neuroevo_envs.compiled import kernel
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.core.settings import Settings
from neuroevo_envs.game import State

COLOURS = ("red", "blue", "yellow")
_ARROWS = dict(zip(FACINGS, "^>v<", strict=True))


class Position(Settings):
    """The options of `reset`."""

    board: list[str]
    """A text for each row, of the marks in `board.MARKS`."""
    places: list[tuple[int, int, str]]
    """Each entity's row, column and facing, the learner's first."""


class Standing(NamedTuple):
    """An entity as a spectator sees it."""

    seat: int
    score: float
    cell: tuple[int, int]
    facing: str
    energy: int
    """0 while it rests."""
    memory: tuple[str, ...]
    """The colours that are set."""


def standings(state: State) -> list[Standing]:
    """In seat order."""
    bodies = state.bodies[: state.entities][["score", "cell", "facing", "energy", "memory"]]
    return [
        Standing(
            seat,
            score / POINT,
            board.row_and_col(cell),
            FACINGS[facing],
            energy,
            tuple(colour for bit, colour in enumerate(COLOURS) if memory >> bit & 1),
        )
        for seat, (score, cell, facing, energy, memory) in enumerate(bodies.tolist())
    ]


def board_of(state: State) -> list[str]:
    """The board without its entities, as `Position.board`."""
    marks = {flags: mark for mark, flags in board.MARKS.items()}
    rows = board.grid(state).tolist()
    return ["".join(marks[flags & ~board.ENTITY] for flags in row) for row in rows]


def text(state: State) -> str:
    rows, everyone = [list(row) for row in board_of(state)], standings(state)
    for standing in everyone:
        row, col = standing.cell
        rows[row][col] = _ARROWS[standing.facing]
    scoreboard = [
        f"entity {each.seat:<3} {each.score:7.1f}  at {each.cell[0]},{each.cell[1]}"
        + "".join(f"  {note}" for note in (*each.memory, *["resting"] * (each.energy == 0)))
        for each in sorted(everyone, key=lambda each: -each.score)
    ]
    return "\n".join([f"tick {state.tick} of {state.ticks}", *map(" ".join, rows), *scoreboard, ""])


def arrange(state: State, options: Mapping[str, Any]) -> None:
    now = [(*standing.cell, standing.facing) for standing in standings(state)]
    position = Position.parse({"board": board_of(state), "places": now, **options})
    if [len(row) for row in position.board] != [state.cols] * state.rows:
        raise InputError(f"the board should be {state.rows} rows of {state.cols} marks")
    if len(position.places) != state.entities:
        raise InputError(f"{state.entities} entities need a place each, not {len(position.places)}")
    grid = board.grid(state)
    grid[:] = [[board.MARKS[choose(m, board.MARKS, "mark")] for m in row] for row in position.board]
    for seat, (row, col, facing) in enumerate(position.places):
        if not (0 <= row < state.rows and 0 <= col < state.cols):
            raise InputError(f"cell {[row, col]} is off the {state.rows} × {state.cols} board")
        if grid[row, col] & (board.WALL | board.ENTITY):
            raise InputError(f"entity {seat} cannot start at {[row, col]}, on a wall or an entity")
        board.put(state, seat, board.cell_at(row, col))
        state.bodies[seat].facing = FACINGS.index(choose(facing, FACINGS, "facing"))
    _kernel_of(rules.start)(state)


def advance_tick(state: State) -> None:
    """Play one tick of a round that is under way, with the actions that the bodies hold."""
    _kernel_of(rules.play_tick)(state)


@cache
def _kernel_of(rule: Callable[[State], None]) -> Callable[[State], None]:
    return kernel(rule)
