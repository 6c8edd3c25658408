"""The look that all pictures share: colours, text, and smooth edges."""

import math
import os
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would land in `--json` output
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM
if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
    # On a server, SDL's search for a screen and speakers only prints errors.
    os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")

import numpy as np
import pygame
from numpy.typing import NDArray

__all__ = ["pygame"]

Colour = tuple[int, int, int]

BACKGROUND: Colour = (17, 21, 28)
TILES: tuple[Colour, Colour] = ((30, 37, 48), (35, 43, 55))
TEXT: Colour = (230, 235, 241)
MUTED: Colour = (139, 151, 168)
GREEN: Colour = (94, 214, 128)
BLUE: Colour = (56, 178, 224)
RED: Colour = (240, 88, 88)
GOLD: Colour = (250, 204, 84)

MARGIN = 12
HEADER = 40
BOARD_SIDE = 400
"""Pixels that a board's longer side takes, unless its cells would be too small."""

_TEXT_OVERSAMPLING = 4
_CROWD = (BLUE, (255, 128, 196), (186, 140, 255), (255, 150, 70), (150, 230, 220), (232, 236, 244))


def colour_for(place: int) -> Colour:
    """For each of the states that `draw_together` gets: gold first, and no neighbours alike."""
    return _CROWD[place % len(_CROWD)] if place else GOLD


def outlined(surface: pygame.Surface, colour: Colour, points: Sequence[Sequence[float]]) -> None:
    """Draw a polygon with a dark outline, so that it stands out from others that it overlaps."""
    pygame.draw.polygon(surface, colour, points)
    pygame.draw.polygon(surface, BACKGROUND, points, 1)


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """`first` at share 0 and `second` at share 1."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def blank(width: int, height: int, colour: Colour = BACKGROUND) -> pygame.Surface:
    """A new surface of `width` by `height` pixels, filled with `colour`."""
    surface = pygame.Surface((width, height), depth=32)
    surface.fill(colour)
    return surface


def beside(*parts: pygame.Surface) -> pygame.Surface:
    """Pictures in a row, with their tops level."""
    picture = blank(sum(part.width for part in parts), max(part.height for part in parts))
    left = 0
    for part in parts:
        left = picture.blit(part, (left, 0)).right
    return picture


def figure(value: float) -> str:
    """A score, with no more digits than a glance takes in."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


def cell_size(rows: int, cols: int) -> int:
    return max(BOARD_SIDE // max(rows, cols), 10)


def chequered(rows: int, cols: int, cell: int) -> pygame.Surface:
    """An empty board, `cell` pixels to a cell."""
    shades = np.array(TILES, np.uint8)[np.indices((cols, rows)).sum(0) % 2]
    small = blank(cols, rows)
    pygame.surfarray.blit_array(small, shades)
    return pygame.transform.scale(small, (cols * cell, rows * cell))


def write(
    surface: pygame.Surface,
    text: str,
    position: tuple[float, float],
    *,
    size: int = 22,
    colour: Colour = TEXT,
    anchor: Literal["midleft", "center", "midright"] = "midleft",
    room: float = math.inf,
) -> pygame.Rect:
    """Write `text` on `surface` at `position`, and return where it went.

    Text that is wider than `room` is made smaller.
    """
    image = _lettering(text, size, colour)
    if image.width > room:
        image = _lettering(text, max(int(size * room / image.width), 1), colour)
    return surface.blit(image, image.get_rect(**{anchor: position}))


def scaled(picture: pygame.Surface, size: tuple[int, int]) -> pygame.Surface:
    return picture if picture.size == size else pygame.transform.smoothscale(picture, size)


def fitted(picture: pygame.Surface, width: float, height: float) -> pygame.Surface:
    """The picture itself, or a smaller copy if it is larger than that."""
    factor = min(width / picture.width, height / picture.height, 1)
    return scaled(picture, (round(picture.width * factor), round(picture.height * factor)))


def framed(board: pygame.Surface, left: str, right: str, colour: Colour = MUTED) -> pygame.Surface:
    """A board under a line of text. Both sides of the picture are even, as video needs."""
    width = max(board.width + board.width % 2, 300) + 2 * MARGIN
    picture = blank(width, HEADER + board.height + board.height % 2 + MARGIN)
    picture.blit(board, ((width - board.width) // 2, HEADER))
    write(picture, left, (MARGIN, HEADER / 2), size=26)
    write(picture, right, (width - MARGIN, HEADER / 2), colour=colour, anchor="midright")
    return picture


def typeset(text: str) -> pygame.Surface:
    """A square picture of text, with each character in a cell of its own."""
    lines = text.splitlines() or [""]
    height = BOARD_SIDE / max(len(lines), (max(map(len, lines)) + 1) / 2)
    picture = blank(BOARD_SIDE, BOARD_SIDE)
    for row, line in enumerate(lines):
        for col, character in enumerate(line):
            centre = (col + 1) * height / 2, (row + 0.5) * height
            write(picture, character, centre, size=max(int(height), 1), anchor="center")
    return picture


def pixels(surface: pygame.Surface) -> NDArray[np.uint8]:
    """A copy as [height, width, 3]."""
    data = bytearray(pygame.image.tobytes(surface, "RGB"))
    return np.frombuffer(data, np.uint8).reshape(surface.height, surface.width, 3)


def from_pixels(frame: NDArray[np.uint8]) -> pygame.Surface:
    """The reverse of `pixels`."""
    height, width, _ = frame.shape
    return pygame.image.frombytes(frame.tobytes(), (width, height), "RGB")


@lru_cache(4096)
def _lettering(text: str, size: int, colour: Colour) -> pygame.Surface:
    """Set large and then shrunk, since at its own size each letter snaps to a whole pixel."""
    text = "".join(filter(str.isprintable, text)) or " "
    try:
        large = _font(size * _TEXT_OVERSAMPLING).render(text, True, colour)
    except pygame.error:  # at first, and after the user's own `pygame.quit()`
        pygame.font.init()
        _font.cache_clear()
        large = _font(size * _TEXT_OVERSAMPLING).render(text, True, colour)
    width, height = (math.ceil(side / _TEXT_OVERSAMPLING) for side in large.size)
    return pygame.transform.smoothscale(large, (width, height))


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)
