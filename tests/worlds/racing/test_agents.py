import numpy as np
import pytest

import neuroevo
from neuroevo.playing.replay import LiveEnv
from neuroevo.viewing.windows.human import HumanGame
from neuroevo_envs import canvas
from tests import quick
from tests.envs.racing.drawings import drawn, make, race

STAR = [
    (0.5 + reach * np.sin(angle), 0.5 - reach * np.cos(angle))
    for reach, angle in zip([0.45, 0.2] * 5, np.arange(10) * np.pi / 5, strict=True)
]


@pytest.mark.slow
def test_the_shipped_driver_finishes_99_percent_of_new_tracks():
    assert neuroevo.load("racing", threads=1).evaluate(1000).win_rate >= 0.99


@pytest.mark.slow
def test_it_needs_its_brakes():
    agent, env = neuroevo.load("racing", threads=1), make()

    def without_brakes(seen):
        return np.maximum(agent.act(seen), [-1, 0])

    assert all(race(env, seed, without_brakes)[0]["crashed"] for seed in range(3))


@pytest.mark.slow
@pytest.mark.parametrize("corners", [STAR, [(0.1, 0.9), (0.9, 0.85), (0.15, 0.45)]])
def test_it_drives_pictures_with_sharp_corners(corners, command, tmp_path):
    drawn(corners, (300, 300)).save(tmp_path / "mine.png")
    agent = neuroevo.load("racing", set={"env.track": "mine.png"}, threads=1)
    assert agent.evaluate(20).results["laps"].tolist() == [1] * 20


@pytest.mark.slow
def test_a_run_keeps_its_road_and_can_be_given_another(command, tmp_path):
    drawn().save(mine := tmp_path / "mine.png")
    changes = quick.changes("racing") | {"env.track": "mine.png"}
    run = neuroevo.evolve("racing", set=changes, generations=1, out="run", progress=False)
    before = run.best.evaluate(5).mean
    drawn(STAR, (300, 300)).save(mine)
    assert neuroevo.load("run").evaluate(5).mean == before
    for other in ("mine.png", "random"):
        assert neuroevo.load("run", set={"env.track": other}).evaluate(5).mean != before
    mine.unlink()
    assert neuroevo.resume("run", generations=2, progress=False).generations == 2
    assert command("evaluate", "run", "--set", "env.track=mine.png").is_refusal("no such file")


def test_a_person_and_the_champion_share_one_track():
    task = neuroevo.load("racing").task
    alone, against = HumanGame(task, 0), HumanGame(task, 0, rival=LiveEnv(task, 0))
    pictures = [canvas.pixels(game.draw()) for game in (alone, against)]
    assert pictures[0].shape == pictures[1].shape
    is_blue = [(abs(each - np.array(canvas.BLUE)) < 30).all(2).any() for each in pictures]
    assert is_blue == [False, True]
