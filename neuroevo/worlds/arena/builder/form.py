"""The widgets that show and edit a draft."""

from collections.abc import Sequence

import pygame_gui
from pygame_gui.core import ObjectID
from pygame_gui.elements import UIButton, UIHorizontalSlider, UILabel, UITextEntryLine

from neuroevo.worlds.arena.builder import wording
from neuroevo.worlds.arena.builder.draft import Draft
from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT, STAT_TOTAL
from neuroevo_envs.arena.entity import MAX_NAME_LENGTH
from neuroevo_envs.arena.names import ACTIONS, MOVES, PERCEPT_COUNT, PERCEPTS, STATS, Percept, Stat
from neuroevo_envs.arena.records import LEFT_OUT, MAX_PRIORITY
from neuroevo_envs.canvas import pygame

LEFT, LEFT_WIDTH, RIGHT, RIGHT_WIDTH = 16, 350, 390, 874
_TOP, _LINE = 56, 24
_STAT_HEIGHT = 52
_ROWS, _ROW_HEIGHT = 22, 20
_EDITOR_TOP = _TOP + _LINE + _ROWS * _ROW_HEIGHT + 8
_CHOICE_HEIGHT = 28


class Form:
    """One percept at a time is chosen from the table, and edited below it."""

    def __init__(self, gui: pygame_gui.UIManager, draft: Draft) -> None:
        self._gui = gui
        self._add_stats()
        self._add_table()
        self._add_editor()
        self.load(draft)

    def load(self, draft: Draft) -> None:
        self.draft, self.percept = draft, int(Percept.ALWAYS)
        self.name.set_text(draft.name)
        self._show()

    def handle(self, event: pygame.Event) -> bool:
        """Apply an event if it is one of the form's, and say whether it was."""
        widget, draft = getattr(event, "ui_element", None), self.draft
        is_slide = event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED
        is_press = event.type == pygame_gui.UI_BUTTON_PRESSED
        if event.type == pygame_gui.UI_TEXT_ENTRY_CHANGED and widget is self.name:
            draft.name = self.name.get_text()[:MAX_NAME_LENGTH]
        elif is_slide and widget in self.stats:
            draft.set_stat(self.stats.index(widget), event.value)
        elif is_slide and widget is self.priority:
            draft.set_priority(self.percept, event.value)
        elif is_press and widget in self.rules:
            self.percept = self.rules.index(widget)
        elif is_press and widget in self.actions:
            draft.choose(self.percept, "actions", self.actions.index(widget))
        elif is_press and widget in self.moves:
            draft.choose(self.percept, "moves", self.moves.index(widget))
        elif event.type == pygame.KEYDOWN and event.key in (pygame.K_UP, pygame.K_DOWN):
            self.percept = (
                self.percept + (1 if event.key == pygame.K_DOWN else -1)
            ) % PERCEPT_COUNT
        else:
            return False
        self._show()
        return True

    def _show(self) -> None:
        genes, chosen = self.draft.genes, self.percept
        for stat, value in zip(Stat, genes["stats"].tolist(), strict=True):
            _slide_to(self.stats[stat], value)
            self._values[stat].set_text(f"{STATS[stat]} {value}")
            self._effects[stat].set_text(wording.effect(stat, value))
        for percept, row in enumerate(self.rules):
            row.set_text(self._summary(percept))
            look = "@left_out" if self.draft.is_left_out(percept) else "@rule"
            if look not in row.get_class_ids():
                row.change_object_id(_look(look))

        priority, is_left_out = int(genes["priorities"][chosen]), self.draft.is_left_out(chosen)
        self._meaning.set_text(wording.meaning(chosen))
        self._priority_value.set_text("never fires" if is_left_out else f"priority {priority}")
        _slide_to(self.priority, priority)
        (self.priority.disable if chosen == Percept.ALWAYS else self.priority.enable)()  # type: ignore[no-untyped-call]
        _mark(self.rules, chosen)
        _mark(self.actions, None if is_left_out else genes["actions"][chosen])
        _mark(self.moves, None if is_left_out else genes["moves"][chosen])

    def _summary(self, percept: int) -> str:
        if self.draft.is_left_out(percept):
            return PERCEPTS[percept]
        priority, action, move = (
            self.draft.genes[field][percept] for field in ("priorities", "actions", "moves")
        )
        return f"{PERCEPTS[percept]:<19}{priority:>4}  {ACTIONS[action]:<14}{MOVES[move]}"

    def _add_stats(self) -> None:
        self._label((LEFT, _TOP, LEFT_WIDTH, _LINE), "Name", "@heading")
        self.name = UITextEntryLine((LEFT, _TOP + _LINE, LEFT_WIDTH, 30), self._gui)
        self.name.set_text_length_limit(MAX_NAME_LENGTH)
        top = _TOP + 3 * _LINE
        self._label((LEFT, top, LEFT_WIDTH, _LINE), f"Stats, which sum to {STAT_TOTAL}", "@heading")
        tops = [top + _LINE + stat * _STAT_HEIGHT for stat in Stat]
        self._values = [self._label((LEFT, y, 125, _LINE)) for y in tops]
        self._effects = [
            self._label((LEFT + 125, y, LEFT_WIDTH - 125, _LINE), look="@effect") for y in tops
        ]
        self.stats = [
            UIHorizontalSlider(
                (LEFT, y + _LINE, LEFT_WIDTH, 20), MIN_STAT, (MIN_STAT, MAX_STAT), self._gui
            )
            for y in tops
        ]

    def _add_table(self) -> None:
        heading = "Rules: of the percepts that it notices, the one with the highest priority fires"
        self._label((RIGHT, _TOP, RIGHT_WIDTH, _LINE), heading, "@heading")
        width, self.rules = RIGHT_WIDTH // 2, []
        for percept in Percept:
            column, row = divmod(percept, _ROWS)
            place = RIGHT + column * width, _TOP + _LINE + row * _ROW_HEIGHT
            rect = (*place, width - 4, _ROW_HEIGHT - 1)
            self.rules.append(UIButton(rect, "", self._gui, object_id=_look("@rule")))

    def _add_editor(self) -> None:
        self._meaning = self._label((RIGHT, _EDITOR_TOP, RIGHT_WIDTH, _LINE), look="@heading")
        top = _EDITOR_TOP + _LINE + 4
        self._priority_value = self._label((RIGHT, top, 90, _LINE))
        self.priority = UIHorizontalSlider(
            (RIGHT + 90, top + 2, RIGHT_WIDTH - 94, 20), 0, (LEFT_OUT, MAX_PRIORITY), self._gui
        )
        self.actions = self._choices("action", ACTIONS, top + 30, columns=7)
        self.moves = self._choices("then move", MOVES, top + 36 + 3 * _CHOICE_HEIGHT, columns=7)

    def _choices(self, title: str, names: Sequence[str], top: int, columns: int) -> list[UIButton]:
        self._label((RIGHT, top, 90, _LINE), title)
        width, buttons = (RIGHT_WIDTH - 90) // columns, []
        for index, name in enumerate(names):
            row, column = divmod(index, columns)
            place = RIGHT + 90 + column * width, top + row * _CHOICE_HEIGHT
            buttons.append(UIButton((*place, width - 4, _CHOICE_HEIGHT - 3), name, self._gui))
        return buttons

    def _label(self, rect: tuple[int, int, int, int], text: str = "", look: str = "") -> UILabel:
        return UILabel(pygame.Rect(rect), text, self._gui, object_id=_look(look) if look else None)


def _look(class_id: str) -> ObjectID:
    return ObjectID(object_id=None, class_id=class_id)


def _slide_to(slider: UIHorizontalSlider, value: int) -> None:
    if slider.get_current_value() != value:  # or the knob that is being dragged would jitter
        slider.set_current_value(value)


def _mark(buttons: Sequence[UIButton], chosen: int | None) -> None:
    for index, button in enumerate(buttons):
        if index == chosen:
            button.select()
        elif button.is_selected:
            button.unselect()
