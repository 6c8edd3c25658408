"""A window that shows pictures and hands back its events."""

import os

from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame

_SHARE_OF_DESKTOP = 0.92
_SENTINEL = pygame.NUMEVENTS - 2
"""An event that nobody sends. It stays blocked until someone shuts the display down."""

_living: list[pygame.Window] = []
_lost: list[pygame.Window] = []
"""Those that a shutdown freed. Even collecting one would touch that memory, so they are kept."""


def has_display() -> bool:
    """Whether a window would be seen. Without a display, SDL quietly draws to nothing."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    asked_for_none = os.getenv("SDL_VIDEODRIVER") == "dummy"
    return asked_for_none or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    """Opens at its first picture's size. Resized, it scales each picture to fit.

    It opens again if other code in the process, such as an env's `close`, shuts pygame down.
    """

    def __init__(self, title: str) -> None:
        self._title = title
        self._window: pygame.Window | None = None
        self._picture: pygame.Surface | None = None
        self._clock = pygame.time.Clock()

    def show(self, picture: pygame.Surface) -> None:
        self._picture = picture
        if self._window is None or not self._is_open():
            self._window = _open(self._title, picture.size)
        surface = self._window.get_surface()
        place = picture.get_rect().fit(surface.get_rect())
        if place.size != surface.size:
            surface.fill(canvas.BACKGROUND)
        surface.blit(canvas.scaled(picture, place.size), place)
        self._window.flip()

    def events(self) -> list[pygame.Event]:
        events = pygame.event.get() if self._is_open() else []
        needs_paint = any(e.type in (pygame.WINDOWEXPOSED, pygame.WINDOWRESIZED) for e in events)
        if self._picture and (needs_paint or not self._is_open()):
            self.show(self._picture)
        return events

    def in_picture(self, position: tuple[int, int]) -> tuple[float, float]:
        """A place in the window, as a pixel of the last picture."""
        assert self._window is not None
        assert self._picture is not None
        place = self._picture.get_rect().fit(self._window.get_surface().get_rect())
        scale = self._picture.width / max(place.width, 1)
        return (position[0] - place.left) * scale, (position[1] - place.top) * scale

    def wait(self, frames_per_second: float) -> float:
        """Sleep out the rest of a frame, and return the seconds since the last call."""
        return self._clock.tick(frames_per_second) / 1000

    def close(self) -> None:
        if self._window is not None and self._is_open():
            _living.remove(self._window)
            self._window.destroy()
        self._window = self._picture = None

    def _is_open(self) -> bool:
        _note_any_shutdown()
        return self._window in _living


def _open(title: str, size: tuple[int, int]) -> pygame.Window:
    _note_any_shutdown()
    pygame.display.init()
    pygame.event.set_blocked(_SENTINEL)
    room = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(_SHARE_OF_DESKTOP)
    if size[0] > room.width or size[1] > room.height:
        size = pygame.Rect((0, 0), size).fit(room).size
    _living.append(pygame.Window(title, size, resizable=True))
    return _living[-1]


def _note_any_shutdown() -> None:
    if not (pygame.display.get_init() and pygame.event.get_blocked(_SENTINEL)):
        _lost.extend(_living)
        _living.clear()
