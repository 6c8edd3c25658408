"""A scene in a window, with keys to pause, step, restart and change the speed."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame, window
from neuroevo_envs.core.errors import InputError

if TYPE_CHECKING:  # the notice of `train --watch` comes before torch is loaded
    from neuroevo.protocol.evolution import Scene

_FRAMES_PER_SECOND = 60
_STILL_FRAMES_PER_SECOND = 10
_FEWEST_FRAMES_PER_SECOND = 1
_SMOOTHING = 0.2
_LONGEST_FRAME_SECONDS = 0.25
_SPEED_FACTOR = 2**0.5
_MIN_SPEED, _MAX_SPEED = 0.01, 1000
_SECONDS_BEFORE_SWITCHING = 8
_FOOTER, _NARROWEST = 42, 400


@runtime_checkable
class Steered(Protocol):
    """A scene that a person takes part in."""

    takes_space: bool

    def press(self, key: int) -> bool:
        """Take a key, or return False if it means nothing here."""

    def release(self, key: int) -> None: ...

    def click(self, x: float, y: float) -> None:
        """At a pixel of its picture."""

    def status(self) -> str: ...


def require_display(alternative: str) -> None:
    if not window.has_display():
        raise InputError(f"there is no display to open a window on. {alternative}")


def show_still(title: str, picture: pygame.Surface) -> None:
    with closing(window.Window(title)) as screen:
        screen.show(picture)
        while not any(is_quit(event) for event in screen.events()):
            screen.wait(_STILL_FRAMES_PER_SECOND)


class Playback:
    """`make_scene(turn)` gives the first game, the second and so on.

    With `follow`, a new game starts whenever one is over, and soon after that file changes. Frames
    are dropped where drawing them all would take more than so many `cores`.
    """

    def __init__(
        self,
        title: str,
        make_scene: Callable[[int], Scene],
        *,
        speed: float = 1,
        follow: Path | None = None,
        cores: float = 1,
    ) -> None:
        self._title = title
        self._make_scene = make_scene
        self._follow = follow
        self.speed = speed
        self.cores = cores
        self.paused = False
        self.is_open = True
        self._owed_steps = 0.0
        self._begin(0)

    def run(self) -> None:
        work = seconds = 0.0
        with closing(window.Window(self._title)) as screen:
            while self.is_open:
                began = time.perf_counter()
                self.elapse(min(seconds, _LONGEST_FRAME_SECONDS))
                if self._is_stale:
                    screen.show(self.draw())
                for event in screen.events():
                    self._handle(event, screen)
                work += _SMOOTHING * (time.perf_counter() - began - work)
                rate = min(self.cores / work, _FRAMES_PER_SECOND)
                seconds = screen.wait(max(rate, _FEWEST_FRAMES_PER_SECOND))

    def press(self, key: int) -> None:
        if isinstance(self.scene, Steered) and self.scene.press(key):
            return
        match key:
            case pygame.K_SPACE | pygame.K_p:
                self.paused = not self.paused
            case pygame.K_RIGHT | pygame.K_PERIOD:
                self.paused = True
                self._step()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS | pygame.K_UP:
                self.speed = min(self.speed * _SPEED_FACTOR, _MAX_SPEED)
            case pygame.K_MINUS | pygame.K_KP_MINUS | pygame.K_DOWN:
                self.speed = max(self.speed / _SPEED_FACTOR, _MIN_SPEED)
            case pygame.K_r:
                self._begin(self.turn)
            case pygame.K_n:
                self._begin(self.turn + 1)

    def elapse(self, seconds: float) -> None:
        if self.paused:
            return
        due, self._owed_steps = divmod(
            self._owed_steps + seconds * self.scene.frames_per_second * self.speed, 1
        )
        for _ in range(int(due)):
            self._step()
        if self._follow and self._wants_next_game():
            self._begin(self.turn + 1)

    def draw(self) -> pygame.Surface:
        scene = self.scene.draw()
        picture = canvas.blank(max(scene.width, _NARROWEST), scene.height + _FOOTER)
        picture.blit(scene)
        status = self.scene.status() if isinstance(self.scene, Steered) else "Right: step"
        pause = "P" if isinstance(self.scene, Steered) and self.scene.takes_space else "Space"
        lines = (
            f"{'Paused' if self.paused else f'Speed ×{self.speed:.2g}'}   {status}",
            f"{pause}: pause   + -: speed   R: again   N: next   Esc: quit",
        )
        for line, (text, colour) in enumerate(zip(lines, (canvas.TEXT, canvas.MUTED), strict=True)):
            canvas.write(
                picture, text, (canvas.MARGIN, scene.height + 7 + 19 * line), size=18, colour=colour
            )
        self._is_stale = False
        return picture

    def _handle(self, event: pygame.Event, screen: window.Window) -> None:
        if is_quit(event):
            self.is_open = False
        elif event.type == pygame.KEYDOWN:
            self.press(event.key)
            self._is_stale = True
        elif event.type == pygame.KEYUP and isinstance(self.scene, Steered):
            self.scene.release(event.key)
        elif _is_click(event) and isinstance(self.scene, Steered):
            self.scene.click(*screen.in_picture(event.pos))

    def _begin(self, turn: int) -> None:
        self._version = self._followed_version()
        self.turn, self.scene = turn, self._make_scene(turn)
        self._owed_steps = 0.0
        self._began = self._moved = time.monotonic()
        self._is_stale = self._was_moving = True

    def _step(self) -> None:
        has_moved = self.scene.advance()
        self._is_stale |= has_moved or self._was_moving  # its status may change as it stops
        self._moved, self._was_moving = time.monotonic() if has_moved else self._moved, has_moved

    def _wants_next_game(self) -> bool:
        now = time.monotonic()
        has_newer = (
            now - self._began > _SECONDS_BEFORE_SWITCHING
            and self._followed_version() != self._version
        )
        return has_newer or now - self._moved > 1 + 1 / (self.scene.frames_per_second * self.speed)

    def _followed_version(self) -> int | None:
        return self._follow.stat().st_mtime_ns if self._follow else None


def _is_click(event: pygame.Event) -> bool:
    return bool(event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT)


def is_quit(event: pygame.Event) -> bool:
    pressed_quit = event.type == pygame.KEYDOWN and event.key in (pygame.K_ESCAPE, pygame.K_q)
    return pressed_quit or event.type in (pygame.QUIT, pygame.WINDOWCLOSE)
