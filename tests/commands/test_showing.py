"""evaluate, render and plot."""

import statistics

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import neuroevo
from neuroevo.plots import curves
from tests.runs.outcomes import rows
from tests.systems import linux_only
from tests.viewing.frames import frames_of


def test_evaluate_plays_the_seeds_in_order_on_either_engine(command):
    whole = command("evaluate", "snake-classic", "--episodes", 8, "--seed", 2, "--json").json
    part = command(
        "evaluate", "snake-classic", "--episodes", 3, "--seed", 7, "--engine", "torch", "--json"
    ).json
    assert (whole["engine"], part["engine"]) == ("fused", "torch")
    assert (whole["scores"][5:], whole["steps"][5:]) == (part["scores"], part["steps"])
    assert (whole["mean"], whole["median"]) == (
        statistics.mean(whole["scores"]),
        statistics.median(whole["scores"]),
    )
    assert whole == dict(neuroevo.load("snake-classic").evaluate(8, seed=2))


def test_evaluate_reports_in_words_and_takes_another_board(command):
    text = command(
        "evaluate", "snake-classic", "--episodes", 1, "--set", "env.rows=2", "--set", "env.cols=2"
    ).out
    labels = [line[:11].strip() for line in text.splitlines()]
    assert labels == ["games", "mean", "median", "range", "steps", "win rate", "starved"]
    assert int(text.splitlines()[3].split()[-1]) <= 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "snake-classic", "--episodes", 0], "at least 1"),
        (["evaluate", "snake-classic", "--episodes", 10**9], "past the limit"),
        (["evaluate", "snake-classic", "--seed", 2**32 - 5], "seeds run from 0"),
        (["evaluate", "snake-classic", "--set", "env.observation=adjacent"], "254 genes"),
        (["render", "snake-classic", "--out", "game.avi"], "unknown kind of file '.avi'"),
        (["render", "snake-classic", "--games", 0], "--games"),
        (["render", "snake-classic", "--speed", 0], "--speed"),
        (["plot", "nowhere", "--out", "curves.png"], "not a run folder"),
        (["render", "flappy", "--population"], "--population needs a run folder"),
        (["render", "flappy", "--timelapse"], "--timelapse needs a run folder"),
        (["render", "flappy", "--population", "--games", 2], "cannot go with --games"),
        (["render", "walker", "--network", "--out", "a.png"], "cannot draw the policy Table"),
        (["render", "meadow", "--network", "--out", "a.png"], "a checkpoint of one agent"),
        (["play", "flappy", "--idle", "glid"], "Did you mean 'glide'"),
        (["play", "flappy", "--against", "snake"], "does not play flappy"),
        (["play", "snek"], "Did you mean 'snake'"),
        (["trian"], "Did you mean 'train'"),
    ],
)
def test_a_mistake_is_one_message(command, arguments, cause):
    assert command(*arguments).is_refusal(cause)


@linux_only("other systems always have a display")
def test_without_a_display_a_window_says_to_use_out(evolve, python):
    script = f"""if True:
        import os, sys
        del os.environ["SDL_VIDEODRIVER"]
        from neuroevo.__main__ import main
        plot = ["plot", "{evolve().path}"]
        for sys.argv[1:] in (["render", "snake-classic"], plot, ["play"], ["train", "--watch"]):
            try:
                main()
            except SystemExit as stop:
                print(stop.code)
    """
    outcome = python("-c", script)
    messages = outcome.err.splitlines()
    assert outcome.out.split() == ["2"] * 4
    assert ["--out" in message for message in messages] == [True] * 4


def test_a_png_is_the_last_position_of_the_game_that_evaluate_scored(command):
    assert (
        command("render", "snake-classic", "--seed", 3, "--steps", 30, "--out", "new/game.png").code
        == 0
    )
    assert np.array_equal(Image.open("new/game.png"), frames_of("snake-classic", 3, 30)[-1])


def test_a_gif_has_a_frame_for_each_step_in_nearly_true_colours(command):
    assert command("render", "snake-classic", "--steps", 12, "--out", "game.gif").code == 0
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (13, 50)
        gif.seek(12)
        error = np.asarray(gif.convert("RGB"), int) - frames_of("snake-classic", 0, 12)[-1]
    assert np.abs(error).mean() < 2


def test_a_fast_video_skips_steps_but_ends_on_the_last(command):
    assert (
        command("render", "snake-classic", "--steps", 13, "--speed", 10, "--out=-game.mp4").code
        == 0
    )
    _, *frames = imageio_ffmpeg.read_frames("./-game.mp4")
    expected = frames_of("snake-classic", 0, 13)
    errors = [
        np.abs(np.frombuffer(frames[-1], np.uint8) - each.ravel().astype(int)).mean()
        for each in expected
    ]
    assert (len(frames), np.argmin(errors)) == (5, 13)


def test_tiles_show_consecutive_seeds_and_the_panel_goes_beside_the_game(command):
    command(
        "render", "snake-classic", "--games", 2, "--seed", 4, "--steps", 9, "--out", "tiles.png"
    )
    command("render", "snake-classic", "--panel", "--seed", 4, "--steps", 9, "--out", "panel.png")
    first, second = (frames_of("snake-classic", seed, 9)[-1] for seed in (4, 5))
    height, width, _ = first.shape
    left, gutter, right = np.hsplit(np.asarray(Image.open("tiles.png"))[:height], [width, -width])
    assert np.array_equal([left, right], [first, second])
    assert gutter.shape[1] == 6
    assert (gutter != first[0, 0]).all()
    with_panel = np.asarray(Image.open("panel.png"))
    assert np.array_equal(with_panel[:height, :width], first)
    gold_rows = (with_panel[:, width:] == (250, 204, 84)).all(2).any(1).nonzero()[0]
    assert set((gold_rows - 40) // 18) == {neuroevo.load("snake-classic").replay(4).actions[9]}


def test_plot_draws_the_logged_values(evolve, command):
    first, second = evolve("first").path, evolve("second", seed=5).path
    lines = curves.draw([first, second], "env_steps", ["fitness_max"]).axes[0].lines
    for run, line in zip((first, second), lines, strict=True):
        assert line.get_xydata().tolist() == [
            [float(row["env_steps"]), float(row["fitness_max"])] for row in rows(run)
        ]
    assert command("plot", first, "--out", "curves.png").code == 0
    assert Image.open("curves.png").width > 1000
    assert command("plot", first, "--y", "fitnes_max", "--out", "x.png").is_refusal("'fitness_max'")
