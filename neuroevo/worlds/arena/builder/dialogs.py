"""The windows that open over the form. Each blocks it, and Esc closes each."""

import html
from collections.abc import Callable
from pathlib import Path

import pygame_gui
from pygame_gui.elements import UIImage, UIWindow
from pygame_gui.windows import UIConfirmationDialog, UIFileDialog

from neuroevo.worlds.arena.builder.draft import SUFFIX
from neuroevo.worlds.arena.builder.tryout import Tryout
from neuroevo_envs.canvas import pygame

_FRAME = (2, 30)
"""What a window's border and title bar add to its contents."""


class Question(UIConfirmationDialog):
    def __init__(
        self, gui: pygame_gui.UIManager, text: str, verb: str, on_yes: Callable[[], None]
    ) -> None:
        rect = _centred(gui, (440, 200))
        super().__init__(rect, html.escape(text), gui, window_title=verb, action_short_name=verb)
        self._on_yes = on_yes

    def process_event(self, event: pygame.Event) -> bool:
        handled: bool = super().process_event(event)
        if event.type == pygame_gui.UI_BUTTON_PRESSED and event.ui_element is self.confirm_button:
            self._on_yes()
        return handled


class FileChooser(UIFileDialog):
    """Typing replaces the file's name, and Enter chooses it."""

    def __init__(
        self, gui: pygame_gui.UIManager, title: str, start: Path, on_pick: Callable[[Path], None]
    ) -> None:
        folder = next(parent for parent in start.absolute().parents if parent.is_dir())
        super().__init__(_centred(gui, (640, 480)), gui, title, {SUFFIX}, str(folder / start.name))
        self.set_blocking(True)
        self.delete_button.hide()
        gui.set_focus_set(self.file_path_text_line)
        self._on_pick = on_pick

    def process_event(self, event: pygame.Event) -> bool:
        is_enter = event.type == pygame_gui.UI_TEXT_ENTRY_FINISHED
        is_ok = event.type == pygame_gui.UI_BUTTON_PRESSED and event.ui_element is self.ok_button
        path = Path(self.file_path_text_line.get_text()).expanduser()
        if (is_enter or is_ok) and not path.is_dir():
            self.kill()  # type: ignore[no-untyped-call]
            self._on_pick(path)
            return True
        return bool(super().process_event(event))


class Showing(UIWindow):
    """Plays a tryout's first round."""

    def __init__(self, gui: pygame_gui.UIManager, tryout: Tryout) -> None:
        picture = tryout.draw()
        room, place = pygame.Rect((0, 0), gui.window_resolution), picture.get_rect()
        room = room.inflate(-_FRAME[0], -_FRAME[1])
        size = place.size if room.contains(place.move(room.topleft)) else place.fit(room).size
        super().__init__(
            _centred(gui, (size[0] + _FRAME[0], size[1] + _FRAME[1])), gui, tryout.verdict
        )
        self.set_blocking(True)
        self._screen = UIImage(pygame.Rect((0, 0), size), picture, gui, container=self)
        self._tryout, self._owed_ticks = tryout, 0.0

    def update(self, time_delta: float) -> None:
        super().update(time_delta)
        ticks, self._owed_ticks = divmod(
            self._owed_ticks + time_delta * self._tryout.frames_per_second, 1
        )
        if sum(self._tryout.advance() for _ in range(int(ticks))):
            self._screen.set_image(self._tryout.draw())


def _centred(gui: pygame_gui.UIManager, size: tuple[int, int]) -> pygame.Rect:
    rect = pygame.Rect((0, 0), size)
    rect.center = pygame.Rect((0, 0), gui.window_resolution).center
    return rect
