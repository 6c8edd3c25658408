"""The draft and the dialogs in this process, and then the whole builder in a real window."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo.worlds.arena.builder import wording
from neuroevo.worlds.arena.builder.draft import Draft
from neuroevo.worlds.arena.builder.window import BuilderWindow
from neuroevo_envs.arena import Arena, Entity, Rule
from neuroevo_envs.arena.names import Action, Move, Percept, Stat
from neuroevo_envs.canvas import pygame
from tests.screen import wait_until

CTRL, SHIFT = pygame.KMOD_LCTRL, pygame.KMOD_LSHIFT


@given(st.lists(st.tuples(st.sampled_from(Stat), st.integers(1, 100)), max_size=12))
def test_any_slider_reaches_its_value_and_the_sum_stays_400(slides):
    draft = Draft()
    for stat, value in slides:
        draft.set_stat(stat, value)
        values = draft.entity().stats.values()
        assert (values[stat], sum(values)) == (value, 400)


def test_setting_the_stats_one_after_another_reaches_any_split():
    draft, wanted = Draft(), [3, 100, 7, 88, 96, 100, 1, 5]
    for stat, value in enumerate(wanted):
        draft.set_stat(stat, value)
    assert draft.entity().stats.values() == wanted


def test_effects_and_percepts_are_put_in_words():
    assert [wording.effect(stat, 100) for stat in Stat][1:6] == [
        "acts every 1.00 ticks",
        "takes 75% less damage",
        "acts 7 times between rests",
        "rests for 18 ticks",
        "food is worth 15.0",
    ]
    assert len({wording.meaning(percept).partition(": ")[2] for percept in Percept}) == 43


class Desk:
    """A builder that takes posted events, a few frames at a time."""

    def __init__(self, draft):
        self.window = BuilderWindow(draft, Arena())

    def post(self, kind, **attributes):
        pygame.event.post(pygame.Event(kind, **attributes))
        for _ in range(2):
            self.window.frame(0.01)

    def key(self, key, mod=0):
        self.post(pygame.KEYDOWN, key=key, mod=mod, unicode="")

    def click(self, widget):
        for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            self.post(kind, pos=widget.rect.center, button=1)

    def choose(self, name):
        self.window.dialog.file_path_text_line.set_text(name)
        self.key(pygame.K_RETURN)

    @property
    def entity(self):
        return self.window.form.draft.entity()


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """With an unsaved change, beside a file that holds another entity."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.toml").write_text('name = "<b>Other %{x}"\n[rules]')
    desk = Desk(Draft())
    desk.click(desk.window.form.moves[Move.BACKWARD])
    yield desk
    pygame.display.quit()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", ["new", "open", "close"])
def test_it_asks_before_dropping_unsaved_work(desk, way):
    def attempt():
        if way == "close":
            desk.post(pygame.QUIT)
        else:
            desk.click(desk.window.buttons[way.title()])
        if way == "open":
            desk.choose("other.toml")

    edited = desk.entity
    attempt()
    desk.click(desk.window.form.moves[Move.STAY])  # the question blocks the form
    desk.click(desk.window.dialog.cancel_button)
    assert (desk.window.is_open, desk.entity) == (True, edited)
    attempt()
    desk.click(desk.window.dialog.confirm_button)
    assert (desk.window.is_open, desk.entity == edited) == (way != "close", way == "close")


def test_it_asks_before_replacing_another_file(desk, tmp_path):
    desk.key(pygame.K_s, CTRL | SHIFT)
    desk.choose("other")
    assert Entity.read(tmp_path / "other.toml") != desk.entity
    desk.click(desk.window.dialog.confirm_button)
    assert Entity.read(tmp_path / "other.toml") == desk.entity
    desk.post(pygame.QUIT)
    assert not desk.window.is_open


@pytest.mark.parametrize(
    ("key", "name", "phrase"),
    [
        (pygame.K_o, "<i>bad.toml", "is not valid TOML"),
        (pygame.K_o, "missing.toml", "there is no entity file"),
        (pygame.K_s, "other.toml/inside.toml", "other.toml"),
    ],
)
def test_a_file_that_fails_is_reported_and_the_work_stays(desk, tmp_path, key, name, phrase):
    (tmp_path / "<i>bad.toml").write_text("[")
    desk.key(key, CTRL)
    desk.choose(name)
    assert phrase in desk.window.status.html_text
    assert (desk.entity.rules["always"].move, desk.window.form.draft.is_changed) == (
        "backward",
        True,
    )


@pytest.mark.slow
def test_a_person_builds_saves_and_tries_an_entity_in_a_real_window(screen, spawn, desk, tmp_path):
    form = desk.window.form  # the same layout, so it tells where to click
    process = spawn("-m", "neuroevo.builder", env=screen.env)
    screen.focus("neuroevo builder: new entity", process)

    def title():
        return screen.xdotool("getwindowname", screen.window).strip()

    def after(*gesture, region=np.s_[:]):
        """Do something, and wait for the window to show it."""
        before = screen.picture()[region]
        screen.xdotool(*gesture)
        wait_until(lambda: not np.array_equal(screen.picture()[region], before))

    def point(position):
        return "mousemove", "--window", screen.window, *position

    def area(widget):
        return np.s_[widget.rect.top : widget.rect.bottom, widget.rect.left : widget.rect.right]

    def click(widget, changes):
        after(*point(widget.rect.center), "click", 1, region=area(changes))

    def drag_to_the_end(slider):
        rect = slider.rect
        end = np.s_[rect.top : rect.bottom, rect.right - 32 : rect.right - 24]
        knob = np.s_[slider.sliding_button.rect.centery, slider.sliding_button.rect.centerx]
        after(*point(slider.sliding_button.rect.center), region=knob)
        after("mousedown", 1, region=knob)
        after(*point(rect.midright), region=end)
        screen.xdotool("mouseup", 1)

    wait_until(lambda: len(np.unique(screen.picture())) > 50)
    drag_to_the_end(form.stats[Stat.DEXTERITY])
    wait_until(lambda: title().endswith("(not saved)"))
    first, other, poison = (form.rules[p] for p in (0, 40, Percept.POISON_IN_FRONT))
    click(form.actions[Action.FACE_FOOD], changes=first)
    click(other, changes=first)
    after("key", "Down", region=area(poison))
    click(form.moves[Move.BACKWARD], changes=poison)
    click(form.priority.right_button, changes=poison)
    click(form.name, changes=form.name)
    screen.xdotool("type", "--delay", 20, "Zed")

    middle = np.s_[300:420, 500:780]
    after("key", "ctrl+q", region=middle)
    after("key", "Escape", region=middle)
    after("key", "ctrl+s", region=middle)
    screen.keys("z", "e", "d", "Return")
    wait_until(lambda: title() == "neuroevo builder: zed.toml")
    saved = Entity.read(tmp_path / "zed.toml")
    assert (saved.name, saved.stats.dexterity) == ("Zed", 100)
    assert saved.rules == {
        "always": Rule(action="face_food", move="forward"),
        "poison_in_front": Rule(priority=51, move="backward"),
    }

    after("windowsize", "--sync", screen.window, 960, 600)  # three quarters as wide
    screen.xdotool("sleep", 1)  # a click in the very frame of a resize would land by the old scale
    middle, button = np.s_[225:315, 375:585], desk.window.buttons["Try against rivals"].rect
    after(*point(np.multiply(button.center, 3) // 4), "click", 1, region=middle)
    after("sleep", 0, region=middle)  # the round plays
    screen.keys("ctrl+q")
    assert process.communicate(timeout=120) == ("", "")
    assert process.returncode == 0
