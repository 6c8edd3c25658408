"""Sets of cells as SIMD values: a lane for each row, a bit for each column.

A board of up to 16 × 16 cells is one 256-bit register, and `& | ^ ~` are the set operations.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled.kernels import compiled
from neuroevo_envs.compiled.lanes import (
    Lanes,
    any_set,
    count_more,
    count_set,
    load,
    only,
    slide,
    store,
)

Bitboard: TypeAlias = Lanes
Cell: TypeAlias = tuple[int, int]
"""(row, column), from the top left."""

MAX_SIDE = 64


def side_for(rows: int, cols: int) -> int:
    """The side of the smallest bitboard that holds a board. Each side compiles once."""
    return next(side for side in (16, 32, MAX_SIDE) if side >= max(rows, cols))


def field(side: int) -> np.dtype[Any]:
    """The dtype of a state's field that holds a bitboard."""
    return np.dtype((f"u{side // 8}", (side,)))


def pack(cells: NDArray[np.bool_]) -> NDArray[np.unsignedinteger[Any]]:
    """A [rows, cols] mask as the value of a `field`."""
    side = side_for(*cells.shape)
    square = np.zeros((side, side), bool)
    square[: cells.shape[0], : cells.shape[1]] = cells
    return np.packbits(square, bitorder="little").view(f"<u{side // 8}")


@compiled
def read(source: Any) -> Bitboard:
    return load(source, 0)


@compiled
def write(target: Any, board: Bitboard) -> None:
    store(target, 0, board)


@compiled
def single(like: Bitboard, cell: Cell) -> Bitboard:
    """The set of one cell, which is empty if the cell lies outside the bitboard."""
    row, col = cell
    return only(like, row, np.uint64(0 <= col < MAX_SIDE) << np.uint64(col % MAX_SIDE))


@compiled
def contains(board: Bitboard, cell: Cell) -> bool:
    return bool(any_set(board & single(board, cell)))


@compiled
def holds(source: Any, cell: Cell) -> bool:
    """`contains`, for a `field`. For one cell, a single row is less work than the whole board."""
    (row, col), last = cell, len(source) - 1
    is_inside = np.uint64(row | col) <= np.uint64(last)
    return bool(np.uint64(source[row & last]) >> np.uint64(col & last) & np.uint64(is_inside))


@compiled
def flip(target: Any, cell: Cell) -> None:
    """Add a cell of the board to a `field`, or take it out."""
    row, col = cell
    target[np.uint64(row)] = np.uint64(target[np.uint64(row)]) ^ np.uint64(1) << np.uint64(col)


@compiled
def around(source: Any, cell: Cell) -> int:
    """A bit each: a `field` holds the cell above, right of, below and left of `cell`."""
    (row, col), last, one = cell, len(source) - 1, np.uint64(1)
    shift, own = np.uint64(col), np.uint64(source[row & last])
    above = np.uint64(source[(row - 1) & last]) >> shift & np.uint64(row > 0)
    below = np.uint64(source[(row + 1) & last]) >> shift & np.uint64(row < last)
    right, left = own >> one >> shift & one, own << one >> shift & one
    return int(np.int64(above | right << one | below << np.uint64(2) | left << np.uint64(3)))


@compiled
def neighbours(board: Bitboard) -> Bitboard:
    """The cells that share a side with a cell of `board`."""
    return (board << 1) | (board >> 1) | slide(board, 1) | slide(board, -1)


@compiled
def beside_two_of(board: Bitboard) -> Bitboard:
    """The cells that have two or more neighbours in `board`."""
    left, right, above, below = board << 1, board >> 1, slide(board, 1), slide(board, -1)
    return (left & right) | (above & below) | ((left | right) & (above | below))


@compiled
def flood(start: Bitboard, free: Bitboard) -> Bitboard:
    """The cells of `free` that are connected to `start`, a subset of it."""
    while True:
        # The carry of an addition runs along a whole row of free cells at once.
        reached = (start | neighbours(start) | ((free + start) ^ free)) & free
        if not any_set(reached ^ start):
            return reached
        start = reached


@compiled
def euler_number(board: Bitboard) -> int:
    """Connected regions less the holes in them: runs of cells, less the contacts between runs."""
    contacts = board & slide(board, 1)
    return int(count_more(board & ~(board << 1), contacts & ~(contacts << 1)))


@compiled
def nth_cell(board: Bitboard, n: int) -> Cell:
    """The cell at index `n`, which must exist, in reading order."""
    row = 0
    while n >= count_set(board[row]):
        n -= count_set(board[row])
        row += 1
    bits, one = np.uint64(board[row]), np.uint64(1)
    for _ in range(n):
        bits &= bits - one
    return row, count_set(~bits & (bits - one))


class Counts(NamedTuple):
    """A number for each of the four cells beside one, kept in the lane of that cell's row."""

    others: Lanes
    right: Lanes
    """Apart, since the cell on the left shares its lane."""
    right_cell: Bitboard
    right_col: int
    shift: int
    """Brings the leftmost of the cells to bit 0, which leaves the numbers room to grow."""


@compiled
def no_counts(like: Bitboard, cell: Cell) -> Counts:
    row, col = cell
    return Counts(like ^ like, like ^ like, single(like, (row, col + 1)), col + 1, max(col - 1, 0))


@compiled
def counted(counts: Counts, cells: Bitboard) -> Counts:
    """With one more for each of `cells`, which are among the four."""
    others, right, right_cell, right_col, shift = counts
    others += (cells & ~right_cell) >> shift
    return Counts(others, right + ((cells & right_cell) >> shift), right_cell, right_col, shift)


@compiled
def count_at(counts: Counts, cell: Cell) -> int:
    """That of one of the four cells."""
    row, col = cell
    lanes = counts.right if col == counts.right_col else counts.others
    return int(np.int64(lanes[row & (len(lanes) - 1)]) >> max(col - counts.shift, 0))
