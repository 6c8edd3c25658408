"""A picture can never end a run."""

import threading
from ctypes.util import find_library

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests import habits


def pictures(run):
    return EventAccumulator(str(run.path)).Reload().Tags()["images"]


@pytest.mark.filterwarnings("error::UserWarning:neuroevo")
def test_a_foreign_env_is_drawn_though_its_maker_takes_no_render_mode(train_on):
    assert pictures(train_on(lambda: habits.Drawing())) == ["champion/game"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("abort", "died, with exit code"), ("raise", "RuntimeError: no paint")]
)
def test_a_renderer_that_crashes_costs_one_warning_and_render_one_message(
    fault, cause, train_on, command, monkeypatch
):
    monkeypatch.setattr("neuroevo.runs.recorder._SECONDS_BETWEEN_PICTURES", 0)
    with pytest.warns(UserWarning, match=f"no pictures of this run: .*{cause}") as caught:
        run = train_on(habits.Drawing, {"env.fault": fault}, generations=4)
    assert (len(caught), run.generations, pictures(run)) == (1, 4, [])
    outcome = command("render", "run", "--trust", "--out", "game.png")
    assert (outcome.code, cause in outcome.err) == (2, True)


def test_a_close_that_crashes_is_a_warning(train_on):
    with pytest.warns(UserWarning, match="closing .* raised RuntimeError: will not close"):
        assert train_on(habits.Drawing, {"env.fault": "close", "pictures": False}).generations == 2


@pytest.mark.filterwarnings("error::UserWarning:neuroevo")
def test_pictures_can_be_turned_off(command):
    line = "--env", "tests.habits:Drawing", "--set", "env.fault=abort", "--engine", "torch"
    outcome = command("train", *line, "--generations", 1, "--threads", 1, "--no-pictures")
    assert (outcome.code, "warning" in outcome.err) == (0, False)


def test_an_env_that_cannot_travel_is_drawn_only_when_asked_for(train_on, tmp_path):
    from neuroevo.playing import recording

    class Local(habits.Drawing):
        lock = threading.Lock()

    with pytest.warns(UserWarning, match="no pictures of this run: it cannot be pickled"):
        run = train_on(Local)
    recording.save(run.best.replay(), tmp_path / "game.png")
    assert Image.open(tmp_path / "game.png").getpixel((0, 0)) == (255, 255, 255)
    assert Image.open(tmp_path / "game.png").size == (240, 240)  # from 8 × 8


@pytest.mark.slow
@pytest.mark.skipif(not find_library("OSMesa"), reason="MuJoCo needs OSMesa to draw")
def test_a_running_robot_stays_in_the_picture(command, tmp_path):
    small = "--set", "env.width=96", "--set", "env.height=96"
    assert command("render", "half-cheetah", *small, "--steps", 100, "--out", "end.png").code == 0
    red, _, blue = np.asarray(Image.open(tmp_path / "end.png").convert("RGB"), int).T
    assert (red - blue > 50).sum() > 20  # only the robot is brown
