"""A window that shows pictures and hands back its events."""

import os

from neuroevo_envs.canvas import pygame


def has_display() -> bool:
    """Whether a window would be seen. Without a display, SDL quietly draws to nothing."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    asked_for_none = os.getenv("SDL_VIDEODRIVER") == "dummy"
    return asked_for_none or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    """Opens at the first picture, and takes each picture's size."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    def show(self, picture: pygame.Surface) -> None:
        if self._window is None:
            pygame.display.init()
            self._window = pygame.Window(self._title, picture.size)
        elif self._window.size != picture.size:
            self._window.size = picture.size
        self._window.get_surface().blit(picture)
        self._window.flip()

    def events(self) -> list[pygame.Event]:
        return pygame.event.get()

    def wait(self, frames_per_second: float) -> float:
        """Sleep out the rest of a frame, and return the seconds since the last call."""
        return self._clock.tick(frames_per_second) / 1000

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window = None
