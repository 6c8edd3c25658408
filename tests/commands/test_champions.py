import numpy as np
import pytest
from PIL import Image

import neuroevo
from neuroevo.logs import layout
from neuroevo.viewing.history.champions import pick_champions
from neuroevo.viewing.tiles import grid, tile
from neuroevo_envs import canvas


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out, changes = tmp_path_factory.mktemp("run"), {"champion_every": 4, "milestones": False}
    changes["env.rows"] = 7
    return neuroevo.evolve("walker-classic", generations=64, set=changes, out=out, threads=1).path


def ending(run, generation, seed):
    replay = neuroevo.load(layout.champion(run, generation), threads=1).replay(seed)
    while replay.advance():
        pass
    return replay.draw(), replay.score


def test_six_champions_are_spread_from_the_first_to_the_last(run):
    assert list(pick_champions(run, None)) == [0, 12, 24, 36, 48, 60]


def test_a_short_run_shows_each_champion_once(tmp_path):
    run = neuroevo.evolve("walker-classic", generations=1, out=tmp_path, threads=1)
    assert list(pick_champions(run.path, None)) == [0]


def test_champions_get_a_column_each_and_share_each_rows_board(run, command):
    flags = "--generations", "0, 60", "--games", 2, "--seed", 5, "--out", "all.png"
    assert command("render", run, "--champions", *flags).code == 0
    tiles = [
        tile(picture, f"generation {generation}, seed {seed}", score)
        for seed in (5, 6)
        for generation in (0, 60)
        for picture, score in [ending(run, generation, seed)]
    ]
    assert np.array_equal(Image.open("all.png"), canvas.pixels(grid(tiles, 2)))


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--champions", "--generations", "0,5"], "generation 5, only of 0, 4, 8, 12"),
        (["--champions", "--generations", "early"], "whole numbers"),
        (["--champions", "--games", 11], "limit of 64"),
        (["--generations", "0"], "needs --champions"),
    ],
)
def test_a_mistake_is_refused(run, command, flags, phrase):
    assert command("render", run, *flags, "--out", "all.png").is_refusal(phrase)


def test_a_lone_checkpoint_has_no_champions(command):
    outcome = command("render", "walker-classic", "--champions", "--out", "all.png")
    assert outcome.is_refusal("needs a run folder")
