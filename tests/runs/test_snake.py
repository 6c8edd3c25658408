"""The figures of docs/snake.md, and that the wins behind them are real."""

import numpy as np
import pytest

import neuroevo
from neuroevo.runs import bundled
from tests.reference.snake import Snake


@pytest.mark.parametrize("seed", [0, 1])
def test_a_win_replays_move_by_move_in_plain_python_with_the_same_features(seed):
    replay, game = neuroevo.load("snake").replay(seed), Snake(seed)
    for action in replay.actions:
        assert not game.over
        if game.steps % 5 == 0 or len(game.body) > 90:
            np.testing.assert_allclose(replay.observation, game.moves(), atol=1e-6)
        game.step(int(action))
        replay.advance()
        assert replay.info == game.info()
    assert game.won
    assert sorted(game.body) == game.cells


def test_only_the_network_chooses():
    """With its ratings turned upside down, nothing keeps the snake from dying at once."""
    agent = neuroevo.load("snake")
    genome = agent.genome.clone()
    genome[-17:] *= -1  # the last layer
    assert neuroevo.Agent(agent.task, agent.policy, genome).evaluate(50).max <= 2


def test_the_default_experiment_learns_within_a_hundred_generations(tmp_path):
    run = neuroevo.evolve(
        generations=100, set={"validation.episodes": 20, "validation.every": 50}, out=tmp_path
    )
    assert run.experiment.description == bundled.descriptions()["snake"]
    assert run.best.evaluate(50).mean > 60
