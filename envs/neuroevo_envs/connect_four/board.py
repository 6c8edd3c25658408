"""Sets of cells as the bits of one integer, and the patterns in them.

Bit `7 × column + row` is a cell, with row 0 at the bottom. The seventh bit of each column stays
empty, so that no line runs on into the next column.
"""

import numpy as np

from neuroevo_envs.compiled import compiled

ROWS, COLUMNS = 6, 7
SIDEWAYS = ROWS + 1
"""From a cell's bit to that of its neighbour on the right."""
DIRECTIONS = (1, SIDEWAYS, SIDEWAYS + 1, SIDEWAYS - 1)

BOTTOM = sum(1 << (SIDEWAYS * column) for column in range(COLUMNS))
FIRST_COLUMN = (1 << ROWS) - 1
BOARD = BOTTOM * FIRST_COLUMN
ODD_ROWS = BOTTOM * 0b010101
"""The first, third and fifth from the bottom."""
CELLS = 1 << (SIDEWAYS * np.arange(COLUMNS) + np.arange(ROWS)[::-1, None])
"""Each cell's bit: [rows from the top, columns]."""


@compiled
def column_cells(column: int) -> int:
    return FIRST_COLUMN << (SIDEWAYS * column)


@compiled
def playable(filled: int) -> int:
    """The cell in each column where a disc would land."""
    return (filled + BOTTOM) & BOARD


@compiled
def lines(cells: int, direction: int) -> int:
    """The first cell of each line of four that lies within `cells`."""
    pairs = cells & (cells >> direction)
    return pairs & (pairs >> 2 * direction)


@compiled
def has_four(cells: int) -> bool:
    found = 0
    for direction in DIRECTIONS:
        found |= lines(cells, direction)
    return found != 0


@compiled
def threats(discs: int, filled: int) -> int:
    """The empty cells that would complete a line of four."""
    found = (discs << 1) & (discs << 2) & (discs << 3)
    for step in DIRECTIONS[1:]:
        before, after = discs << step, discs >> step
        found |= before & (discs << 2 * step) & ((discs << 3 * step) | after)
        found |= after & (discs >> 2 * step) & ((discs >> 3 * step) | before)
    return found & BOARD & ~filled


@compiled
def above(cells: int) -> int:
    """The cells that lie over any of these."""
    over = (cells << 1) & BOARD
    for _ in range(ROWS - 2):
        over |= (over << 1) & BOARD
    return over
