"""farmland's tiles. A tile is rows of text, with a mark for each cell:

`F` is a farm, `+` a two-way street, `^ > v <` a one-way street, and `~` half farm, half street.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import Fields
from neuroevo_envs.organisms.moves import offset, opposite

TILES = {
    "standard": (
        ">>>>>>",
        "vFF^FF",
        "vFF^FF",
        "<<<<<<",
        "F^FFvF",
        "F^FFvF",
    ),
    "compact": (
        "++++",
        "+F~F",
        "++++",
        "~F+F",
    ),
}

MAX_SIDE = 8  # an offset has 3 bits
FARM, HALF, ARROWS = "F", "~", "^>v<"
_MARKS = f"{FARM}{HALF}+{ARROWS}"

_CELLS = np.dtype((np.uint8, (MAX_SIDE, MAX_SIDE)))
FIELDS: Fields = {
    "rows": np.int64,
    "cols": np.int64,
    "grows": _CELLS,  # whether a cell is wholly or half a farm
    "exits": _CELLS,  # the ways on to a street, as a bit for each direction
    "farms": _CELLS,  # the ways on to a cell that grows
}

Cell = tuple[int, int]


def checked(tile: Any) -> str | tuple[str, ...]:
    """A tile's name, or its rows: as a list, or as one text with `/` between them."""
    if isinstance(tile, str) and "/" not in tile:
        return choose(tile, TILES, "tile")
    rows = tile.split("/") if isinstance(tile, str) else tile
    if not isinstance(rows, list | tuple) or not all(isinstance(row, str) for row in rows):
        raise InputError(f"should be a tile's name or its rows, not {tile!r}")
    rows = tuple(row.strip() for row in rows)
    if len({len(row) for row in rows}) != 1 or max(len(rows), len(rows[0])) > MAX_SIDE:
        raise InputError(f"should be 1 to {MAX_SIDE} rows of one length, at most {MAX_SIDE}")
    if unknown := set("".join(rows)) - set(_MARKS):
        raise InputError(f"has the mark {min(unknown)!r}, which is not one of {' '.join(_MARKS)}")
    _check_streets(rows)
    return rows


def write(records: NDArray[Any], tile: str | Sequence[str]) -> None:
    """Fill records that have `FIELDS`."""
    rows = TILES[tile] if isinstance(tile, str) else tile
    records["rows"], records["cols"] = len(rows), len(rows[0])
    for y, x in np.ndindex(len(rows), len(rows[0])):
        records["grows"][:, y, x] = rows[y][x] in (FARM, HALF)
        records["exits"][:, y, x] = sum(1 << way for way, _ in _exits(rows, (y, x)))
        records["farms"][:, y, x] = sum(
            1 << way for way, _, mark in _around(rows, (y, x)) if mark in (FARM, HALF)
        )


def _around(rows: Sequence[str], cell: Cell) -> Iterator[tuple[int, Cell, str]]:
    for direction in range(4):
        down, right = offset(direction)
        y, x = (cell[0] + down) % len(rows), (cell[1] + right) % len(rows[0])
        yield direction, (y, x), rows[y][x]


def _exits(rows: Sequence[str], cell: Cell) -> Iterator[tuple[int, Cell]]:
    """A step may go any way but against the arrow of the cell that it leaves or enters."""
    for direction, other, mark in _around(rows, cell):
        if mark != FARM and ARROWS[opposite(direction)] not in (mark, rows[cell[0]][cell[1]]):
            yield direction, other


def _check_streets(rows: Sequence[str]) -> None:
    streets = [(y, x) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != FARM]
    if not streets:
        raise InputError("has no street")
    for street in streets:
        place = f"the street in row {street[0] + 1}, column {street[1] + 1}"
        if not any(mark in (FARM, HALF) for *_, mark in _around(rows, street)):
            raise InputError(f"has no farm beside {place}")
        reached = [street]
        for cell in reached:
            reached += {other for _, other in _exits(rows, cell)} - set(reached)
        if len(reached) < len(streets):
            raise InputError(f"has streets that cannot be reached from {place}")
