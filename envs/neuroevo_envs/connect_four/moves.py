"""A row of features for each column, from the board after that move and after each reply to it.

No feature plays a third disc: each counts patterns on one of those boards. A threat is an empty
cell that would complete a line. When the board fills up, the first player tends to get the odd rows
and the second the even ones, so those are each player's own rows.
"""

from typing import Any

from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import count_set
from neuroevo_envs.connect_four.board import (
    BOARD,
    COLUMNS,
    DIRECTIONS,
    ODD_ROWS,
    ROWS,
    above,
    column_cells,
    has_four,
    lines,
    playable,
    threats,
)
from neuroevo_envs.game import State

_OF_THE_MOVE = ("wins", "forces", "moves first", "off centre", "height", "own row", "filled")
_OF_THE_REPLIES = (
    "reply wins",
    "no safe reply",
    "safe replies",
    "reply traps",
    "reply threatens own row",
    "reply threatens other row",
    "spare cells are odd",
)
_OF_A_PLAYER = (
    "threats on own rows",
    "threats on other rows",
    "covered threats",
    "stacked threats",
    "lines of one",
    "lines of two",
    "upright twos",
    "twos on own rows",
    "lines on own rows",
    "has a line on own rows",
)
NAMES = (*_OF_THE_MOVE, *_OF_THE_REPLIES, *_OF_A_PLAYER, *(f"rival's {n}" for n in _OF_A_PLAYER))
_FEATURES = len(NAMES)
_REPLIES_AT = len(_OF_THE_MOVE)
_OWN_AT = _REPLIES_AT + len(_OF_THE_REPLIES)
_RIVAL_AT = _OWN_AT + len(_OF_A_PLAYER)

LARGEST = 8
"""No feature is larger."""


@compiled
def observe_moves(state: State, seat: int, out: NDArray[Any]) -> None:
    describe_moves(state.discs[seat], state.discs[1 - seat], seat, out)


@compiled
def describe_moves(own: int, rival: int, seat: int, out: NDArray[Any]) -> None:
    """[columns, features]. A full column's row is zeros."""
    own_rows = ODD_ROWS if seat == 0 else BOARD ^ ODD_ROWS
    for column in range(COLUMNS):
        row = out[column * _FEATURES :]
        cell = playable(own | rival) & column_cells(column)
        if cell:
            _describe(own | cell, rival, own_rows, row)
            row[2] = seat == 0
            row[3] = abs(column - COLUMNS // 2) / (COLUMNS // 2)
            row[4] = count_set((own | rival) & column_cells(column)) / (ROWS - 1)
            row[5] = cell & own_rows != 0
            row[6] = count_set(own | rival) / (ROWS * COLUMNS)
        else:
            for feature in range(_FEATURES):
                row[feature] = 0


@compiled
def _describe(own: int, rival: int, own_rows: int, row: NDArray[Any]) -> None:
    filled, rival_rows = own | rival, BOARD ^ own_rows
    ours, theirs = threats(own, filled), threats(rival, filled)
    row[0], row[1] = has_four(own), ours & playable(filled) != 0
    _describe_replies(rival, filled, ours, theirs, rival_rows, row[_REPLIES_AT:])
    _describe_player(own, rival, ours, theirs, own_rows, row[_OWN_AT:])
    _describe_player(rival, own, theirs, ours, rival_rows, row[_RIVAL_AT:])


@compiled
def _describe_replies(
    rival: int, filled: int, ours: int, theirs: int, rival_rows: int, out: NDArray[Any]
) -> None:
    safe = left = _safe_cells(filled, ours)
    traps, new = False, 0
    while left:
        reply = left & -left
        left ^= reply
        grown = threats(rival | reply, filled | reply)
        traps |= filled | reply != BOARD and not _safe_cells(filled | reply, grown)
        new |= grown & ~theirs & ~playable(filled | reply)
    new &= ~above(ours)
    poisoned = ours | theirs | (((ours | theirs) >> 1) & BOARD)
    out[0], out[1] = theirs & playable(filled) != 0, not safe and filled != BOARD
    out[2], out[3] = count_set(safe) / COLUMNS, traps
    out[4], out[5] = count_set(new & rival_rows) / 4, count_set(new & ~rival_rows) / 4
    out[6] = count_set(BOARD & ~(filled | poisoned | above(poisoned))) & 1


@compiled
def _safe_cells(filled: int, dangers: int) -> int:
    """Where a disc leaves none of the other player's threats open."""
    cells = playable(filled)
    urgent = cells & dangers
    if urgent:
        cells = 0 if urgent & (urgent - 1) else urgent
    return cells & ~(dangers >> 1)


@compiled
def _describe_player(
    own: int, rival: int, ours: int, theirs: int, own_rows: int, out: NDArray[Any]
) -> None:
    waiting, covered = ours & ~playable(own | rival), above(theirs)
    out[0] = _columns_with(waiting & ~covered & own_rows) / 2
    out[1] = _columns_with(waiting & ~covered & ~own_rows) / 2
    out[2] = _columns_with(waiting & covered) / 2
    out[3] = ours & (ours >> 1) & ~covered & ~theirs != 0

    free, likely = BOARD & ~rival, own | (own_rows & ~rival & ~covered)
    ones = twos = likely_twos = likely_lines = 0
    for direction in DIRECTIONS[1:]:
        one, two = _lines_holding(own, direction)
        ones += count_set(one & lines(free, direction))
        twos += count_set(two & lines(free, direction))
        likely_twos += count_set(two & lines(likely, direction))
        likely_lines += count_set(lines(likely, direction))
    out[4], out[5] = ones / 8, twos / 6
    out[6] = count_set(_lines_holding(own, 1)[1] & lines(free, 1)) / 2
    out[7], out[8], out[9] = likely_twos / 4, likely_lines / 6, likely_lines > 0


@compiled
def _lines_holding(discs: int, direction: int) -> tuple[int, int]:
    """The first cells of the lines of four that hold exactly one of the discs, and exactly two."""
    a, b, c, d = discs, discs >> direction, discs >> 2 * direction, discs >> 3 * direction
    is_odd, has_several = a ^ b ^ c ^ d, (a & b) | (c & d) | ((a | b) & (c | d))
    return is_odd & ~has_several, ~is_odd & has_several & ~(a & b & c & d)


@compiled
def _columns_with(cells: int) -> int:
    count: int = count_set((cells + BOARD) & ~BOARD)  # each such column carries into its spare bit
    return count
