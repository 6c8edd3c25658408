"""A run told a generation at a time, as one scene."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from neuroevo.protocol.evolution import Scene
from neuroevo.viewing.history.dashboard import Dashboard
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame

_PAUSE_SECONDS = 0.8


class Chapter(NamedTuple):
    scene: Scene
    dashboard: Dashboard
    status: Callable[[], tuple[str, float | None]]
    """A few words on how it stands, and the share of a bar to fill, if any."""
    strides: Sequence[int]
    """How many of the scene's steps each frame takes. The chapter ends with them, or before."""


class Story:
    """Each chapter is made when its turn comes, and its last picture stays for a moment."""

    takes_space = False
    _strides: Iterator[int]
    _pause: int
    _picture: pygame.Surface | None

    def __init__(self, chapters: Iterator[Chapter]) -> None:
        self._chapters = chapters
        self.is_over = False
        self._begin(next(chapters))
        self.frames_per_second = self.chapter.scene.frames_per_second
        self._size: tuple[int, int] | None = None

    def advance(self) -> bool:
        self._stride = next(self._strides, 0)
        if moved := sum(self.chapter.scene.advance() for _ in range(self._stride)):
            self._picture = None
        elif self._stride:
            self._strides, self._picture = iter(()), None
        self._pause -= not moved
        return self._pause > 0 or self._turn_the_page()

    def draw(self) -> pygame.Surface:
        chapter = self.chapter
        self._picture = self._picture or chapter.scene.draw()
        self._size = self._size or self._picture.size
        if self._picture.size != self._size:  # a stage changed how many there are
            shrunk, self._picture = self._picture, canvas.blank(*self._size)
            self._picture.blit(canvas.fitted(shrunk, *self._size))
        return canvas.beside(self._picture, chapter.dashboard.draw(*chapter.status(), self._stride))

    def click(self, x: float, y: float) -> None:
        """The mouse does nothing here."""

    def press(self, key: int) -> bool:
        return key == pygame.K_n and self._turn_the_page()

    def release(self, key: int) -> None:
        pass

    def status(self) -> str:
        return "The end" if self.is_over else "Right: step"

    def _turn_the_page(self) -> bool:
        if chapter := next(self._chapters, None):
            self._begin(chapter)
        self.is_over = chapter is None
        return not self.is_over

    def _begin(self, chapter: Chapter) -> None:
        self.chapter, self._strides, self._stride = chapter, iter(chapter.strides), 1
        self._pause = round(_PAUSE_SECONDS * chapter.scene.frames_per_second) + 1
        self._picture = None
