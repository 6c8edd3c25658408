"""Connect Four's picture. The last disc has a dot, and a winning line has rings."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.connect_four.board import CELLS, COLUMNS, DIRECTIONS, ROWS, lines
from neuroevo_envs.connect_four.rules import NOBODY
from neuroevo_envs.game import State, Status

_CELL, _RIM, _FOOTER, _OVERSAMPLING = 56, 8, 24, 4
_FRAME, _WHITE = (44, 84, 168), (255, 255, 255)
_COLOURS = canvas.RED, canvas.GOLD


def draw(state: State, grid: NDArray[np.int64], names: tuple[str, ...]) -> pygame.Surface:
    board, winner = _frame().copy(), int(state.info.winner)
    four = 0 if winner == NOBODY else _cells_in_lines(int(state.discs[winner]))
    for (row, column), seat in np.ndenumerate(grid):
        cell, colour = CELLS[row, column], None if seat == NOBODY else _COLOURS[seat]
        disc = _disc(colour, is_last=bool(cell == state.last), is_in_line=bool(cell & four))
        board.blit(disc, (_RIM + column * _CELL, _RIM + row * _CELL))
    heading = f"move {np.count_nonzero(grid != NOBODY)}"
    if state.status == Status.RUNNING:
        return canvas.framed(board, heading, f"{names[state.turn]} to move", _COLOURS[state.turn])
    if winner == NOBODY:
        return canvas.framed(board, heading, "a draw")
    return canvas.framed(board, heading, f"{names[winner]} wins", _COLOURS[winner])


def column_at(x: float) -> int | None:
    """The column under a pixel of the picture."""
    column = int((x - canvas.MARGIN - _RIM) // _CELL)
    return column if 0 <= column < COLUMNS else None


def _cells_in_lines(discs: int) -> int:
    cells = 0
    for direction in DIRECTIONS:
        for place in range(4):
            cells |= lines(discs, direction) << place * direction
    return cells


@cache
def _frame() -> pygame.Surface:
    width, height = COLUMNS * _CELL + 2 * _RIM, ROWS * _CELL + 2 * _RIM
    large = canvas.blank(2 * width, 2 * (height + _FOOTER))
    pygame.draw.rect(large, _FRAME, (0, 0, 2 * width, 2 * height), border_radius=4 * _RIM)
    frame = canvas.scaled(large, (width, height + _FOOTER))
    for column in range(COLUMNS):
        place = _RIM + (column + 0.5) * _CELL, height + _FOOTER * 0.65
        canvas.write(frame, str(column + 1), place, colour=canvas.MUTED, anchor="center")
    return frame


@cache
def _disc(colour: Colour | None, *, is_last: bool, is_in_line: bool) -> pygame.Surface:
    """One cell of the frame. Without a colour, it is empty."""
    side = _CELL * _OVERSAMPLING
    sheet, centre = canvas.blank(side, side, _FRAME), (side / 2, side / 2)
    pygame.draw.circle(sheet, _WHITE if is_in_line else canvas.BACKGROUND, centre, 0.44 * side)
    if colour:
        shade = canvas.blend(colour, canvas.BACKGROUND, 0.2)
        pygame.draw.circle(sheet, colour, centre, (0.37 if is_in_line else 0.41) * side)
        pygame.draw.circle(sheet, shade, centre, 0.29 * side, width=side // 30)
    if is_last:
        pygame.draw.circle(sheet, _WHITE, centre, 0.08 * side)
    return canvas.scaled(sheet, (_CELL, _CELL))
