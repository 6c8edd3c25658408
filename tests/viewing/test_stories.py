"""`render --population` and `--timelapse`."""

import os
import re
import shutil
from itertools import islice
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import neuroevo
from neuroevo.engines import Compute, make_engine
from neuroevo.logs import layout
from neuroevo.runs.loading import load_checkpoint
from neuroevo.viewing.history import timelapse
from neuroevo.viewing.history.population import Generations
from neuroevo_envs import canvas
from tests.viewing.frames import words_in, writings

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out, changes = tmp_path_factory.mktemp("run"), {"validation.episodes": 20, "env.pipes": 6}
    return neuroevo.evolve("flappy", generations=22, set=changes, out=out, threads=1).path


def generations_of(path):
    return Generations(path, Compute(threads=1), {}, trust=True)


def titles(make_story, at_most=20):
    """The generations that it shows, in turn."""
    with writings() as texts:
        story = make_story()
        while at_most > 1 and story.press(canvas.pygame.K_n):
            at_most -= 1
    return [int(text.split()[1]) for text in texts if text.startswith("Generation")]


def test_as_many_are_alive_as_the_engine_says(run):
    saved, agent = load_checkpoint(layout.champion(run, 8)).agent, neuroevo.load(run, threads=1)
    with make_engine(agent.task, agent.policy, agent.compute) as engine:
        lives = engine.play(saved["population"], [5])["steps"][:, 0]
    story = generations_of(run).story(5, "8")
    assert len(set(lives.tolist())) > 10
    for step in range(80):
        if step % 8 == 0:
            assert f"{int((lives > step).sum())} of 100 alive" in words_in(story)
        story.advance()


def test_birds_share_one_picture_and_the_curve_stands_beside_it(run, command):
    flags = "--population", "--generations", 8, "--steps", 15
    assert command("render", run, *flags, "--out", "flock.png").code == 0
    picture = np.asarray(Image.open("flock.png"))
    board, plot = picture[:, 122:162], picture[214:410, 424:]
    colours = (canvas.BLUE, (255, 128, 196), (186, 140, 255))
    assert all((board == colour).all(2).any() for colour in colours)
    assert all((plot == colour).all(2).any() for colour in (canvas.GOLD, canvas.BLUE))


def test_a_game_that_cannot_be_shared_is_tiled_with_each_score(evolve):
    story = generations_of(evolve().path).story(0, "3")
    flock = story.chapter.scene
    for _ in range(5):
        story.advance()
    scores = [text for text in words_in(story) if text.startswith("score")]
    assert scores == [f"score {state.info.score}" for state in flock.states]
    assert len(scores) == 20


def test_a_story_runs_from_the_first_generation_to_the_latest(run):
    assert titles(lambda: generations_of(run).story(0)) == [0, 2, 4, 6, 8, 10, 15, 22]


def test_the_live_view_leaps_through_a_run_that_is_over(run):
    assert titles(lambda: generations_of(run).live(0, lambda: False)) == [0, 1, 2, 4, 8, 20, 22]


def test_the_live_view_never_falls_far_behind_training(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    for generation, path in layout.champions(copy).items():
        os.utime(path, (0, 0) if generation < 9 else None)
    assert titles(lambda: generations_of(copy).live(0, lambda: True), 4) == [9, 20, 22, 22]


@pytest.mark.parametrize(
    ("stored", "remark"),
    [
        ("format-1/snake-classic", r"genomes, on seed 0"),
        ("format-1/meadow", "Its champion"),
        pytest.param("format-1/normalised", "All 4 genomes", marks=pytest.mark.slow),
    ],
)
def test_any_stored_run_can_be_shown(stored, remark, command):
    with writings() as texts:
        flags = "--population", "--steps", 3, "--trust", "--out", "run.png"
        assert command("render", RELEASED / stored, *flags).code == 0
    assert "Generation 2" in texts
    assert any(re.search(remark, text) for text in texts)
    assert len(Image.open("run.png").getcolors(10**6)) > 50


def test_a_timelapse_shows_each_champion_to_the_end_of_its_game(run):
    files = timelapse.milestones_of(run, None, trust=False)
    assert (next(iter(files)), list(files.values())[-1]) == (0, run / layout.BEST)
    champions = {n: neuroevo.load(path, threads=1) for n, path in islice(files.items(), 0, 8, 7)}
    story, scenes = timelapse.timelapse(run, champions, 3), {}
    frames = sum(
        1 for _ in iter(lambda: scenes.update({story.chapter.scene: 0}) or story.advance(), False)
    )
    played = [agent.evaluate(1, 3) for agent in champions.values()]
    assert [(each.score, each.steps) for each in scenes] == [(e.mean, e.steps[0]) for e in played]
    assert played[-1].steps[0] > frames / 2  # so it did hurry
    assert frames <= 2 * 5 * 30


def test_a_timelapse_is_one_captioned_file(run, command):
    flags = "--timelapse", "--generations", "0,20", "--speed", 20
    with writings() as texts:
        assert command("render", run, *flags).code == 0
    assert [text for text in texts if text.startswith("Gen")] == ["Generation 0", "Generation 20"]
    assert command("render", run, *flags, "--network", "--out", "all.mp4").code == 0
    _, *frames = imageio_ffmpeg.read_frames("all.mp4")
    with Image.open(run / "timelapse.gif") as gif:
        assert 10 < gif.n_frames <= len(frames)  # a GIF merges frames that are the same
