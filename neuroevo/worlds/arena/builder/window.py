"""The builder's window: its toolbar, its keys, and the care of unsaved work."""

import html
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pygame_gui
from pygame_gui.core import ObjectID
from pygame_gui.elements import UIButton, UITextBox, UIWindow

from neuroevo.worlds.arena.builder.dialogs import FileChooser, Question, Showing
from neuroevo.worlds.arena.builder.draft import SUFFIX, Draft
from neuroevo.worlds.arena.builder.form import LEFT, LEFT_WIDTH, RIGHT, Form
from neuroevo.worlds.arena.builder.theme import THEME
from neuroevo.worlds.arena.builder.tryout import Tryout
from neuroevo_envs import canvas
from neuroevo_envs.arena import Arena, Entity
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError

SIZE = (1280, 720)
_FRAMES_PER_SECOND = 40
_UNTITLED = Path("entity" + SUFFIX)
_WELCOME = "Choose a percept, then its priority and its two actions."


class BuilderWindow:
    def __init__(self, draft: Draft, arena: Arena) -> None:
        pygame.display.init()
        pygame.font.init()
        self._screen = pygame.display.set_mode(SIZE, pygame.RESIZABLE)
        self._surface = canvas.blank(*SIZE)
        self._gui = pygame_gui.UIManager(SIZE, THEME)
        self.form = Form(self._gui, draft)
        self.buttons = self._add_toolbar()
        self.dialog: UIWindow | None = None
        self.is_open = True
        self.status = UITextBox(
            _WELCOME,
            pygame.Rect(LEFT, 580, LEFT_WIDTH, 130),
            self._gui,
            object_id=ObjectID(None, "@status"),
        )
        self._arena = arena
        self._worker = ThreadPoolExecutor(1, "tryout")
        self._tryout: Future[Tryout] | None = None
        self._commands = {
            "New": lambda: self._unless_unsaved(lambda: self._load(Draft())),
            "Open": lambda: self._choose_file("Open", self._open),
            "Save": self._save,
            "Save as": lambda: self._choose_file("Save as", self._save_as),
            "Try against rivals": self._try,
            "Quit": lambda: self._unless_unsaved(self._quit),
        }
        self._show_title()

    def run(self) -> None:
        clock = pygame.time.Clock()
        try:
            while self.is_open:
                self.frame(clock.tick(_FRAMES_PER_SECOND) / 1000)
        finally:
            self._worker.shutdown()
            pygame.display.quit()

    def frame(self, seconds: float) -> None:
        for event in pygame.event.get():
            try:
                self._handle(event)
            except (InputError, OSError) as error:
                self._say(str(error), canvas.RED)
        if self._tryout and self._tryout.done() and not self._is_asking():
            tryout, self._tryout = self._tryout.result(), None
            self._say(tryout.verdict)
            self.dialog = Showing(self._gui, tryout)
        self._gui.update(seconds)
        self._surface.fill(canvas.BACKGROUND)
        self._gui.draw_ui(self._surface)
        size = self._surface.get_rect().fit(self._screen.get_rect()).size
        self._gui.mouse_pos_scale_factor = [SIZE[0] / max(size[0], 1)] * 2
        self._screen.fill(canvas.BACKGROUND)
        self._screen.blit(canvas.scaled(self._surface, size))
        pygame.display.flip()

    def _handle(self, event: pygame.Event) -> None:
        self._gui.process_events(event)
        is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        command = self._command_of(event)
        if self.dialog and self._is_asking() and (is_escape or command == "Quit"):
            self.dialog.kill()
        if self._is_asking():
            return
        if command:
            self._commands[command]()  # type: ignore[no-untyped-call]
        elif self.form.handle(event):
            self._show_title()

    def _command_of(self, event: pygame.Event) -> str | None:
        if event.type == pygame.QUIT:
            return "Quit"
        if event.type == pygame_gui.UI_BUTTON_PRESSED:
            return next((name for name, b in self.buttons.items() if b is event.ui_element), None)
        if event.type != pygame.KEYDOWN or not event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI):
            return None
        save = "Save as" if event.mod & pygame.KMOD_SHIFT else "Save"
        keys = {"n": "New", "o": "Open", "s": save, "t": "Try against rivals", "q": "Quit"}
        return keys.get(pygame.key.name(event.key))

    def _is_asking(self) -> bool:
        return self.dialog is not None and self.dialog.alive()

    def _unless_unsaved(self, then: Callable[[], None]) -> None:
        if self.form.draft.is_changed:
            text = "This entity has changes that are not saved. Discard them?"
            self.dialog = Question(self._gui, text, "Discard", then)
        else:
            then()

    def _choose_file(self, title: str, then: Callable[[Path], None]) -> None:
        self.dialog = FileChooser(self._gui, title, self.form.draft.path or _UNTITLED, then)

    def _open(self, path: Path) -> None:
        opened = Draft(Entity.read(path), path)
        self._unless_unsaved(lambda: self._load(opened))

    def _load(self, draft: Draft) -> None:
        self.form.load(draft)
        self._say(f"Opened {draft.path}" if draft.path else _WELCOME)
        self._show_title()

    def _save(self) -> None:
        if path := self.form.draft.path:
            self._write(path)
        else:
            self._commands["Save as"]()  # type: ignore[no-untyped-call]

    def _save_as(self, path: Path) -> None:
        if path.suffix.lower() != SUFFIX:
            path = path.with_name(path.name + SUFFIX)
        own = self.form.draft.path
        if path.exists() and not (own and own.resolve() == path.resolve()):
            text = f"{path.name} exists. Replace it?"
            self.dialog = Question(self._gui, text, "Replace", lambda: self._write(path))
        else:
            self._write(path)

    def _write(self, path: Path) -> None:
        self.form.draft.save(path)
        self._say(f"Saved {path}")
        self._show_title()

    def _try(self) -> None:
        self._say("Playing. The first try compiles the rules, which takes a few seconds.")
        self._tryout = self._worker.submit(Tryout, self._arena, self.form.draft.entity())

    def _quit(self) -> None:
        self.is_open = False

    def _say(self, text: str, colour: canvas.Colour = canvas.TEXT) -> None:
        self.status.set_text(f"<font color=#{bytes(colour).hex()}>{html.escape(text)}</font>")

    def _show_title(self) -> None:
        draft = self.form.draft
        name = draft.path.name if draft.path else "new entity"
        pygame.display.set_caption(f"neuroevo builder: {name}{' (not saved)' * draft.is_changed}")

    def _add_toolbar(self) -> dict[str, UIButton]:
        names = "New", "Open", "Save", "Save as"
        width = (LEFT_WIDTH + 6) // len(names)
        buttons = {
            name: UIButton((LEFT + index * width, 14, width - 6, 30), name, self._gui)
            for index, name in enumerate(names)
        }
        trial, look = "Try against rivals", ObjectID(None, "@primary")
        return buttons | {trial: UIButton((RIGHT, 14, 180, 30), trial, self._gui, object_id=look)}
