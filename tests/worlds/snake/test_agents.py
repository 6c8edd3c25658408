"""The figures of docs/games/snake.md, and that the wins behind them are real."""

import numpy as np
import pytest

import neuroevo
from neuroevo.runs import bundled
from tests.reference.snake import Snake


def test_the_shipped_snake_wins_as_stated():
    """The manual's figures are of 100,000 games. These are the first of them."""
    games = neuroevo.load("snake").evaluate(2000)
    assert games.win_rate >= 0.998
    assert games.steps_per_win == pytest.approx(1032, abs=5)
    assert np.mean(games.results["won"] & (games.results["steps"] <= 1200)) > 0.97


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("snake-ga", 98.8),
        ("snake-space", 52.0),
        ("snake-classic", 29.2),
        ("snake-adjacent", 37.8),
    ],
)
def test_another_shipped_snake_scores_as_stated(name, stated):
    agent = neuroevo.load(name, set={"env.starve_after": 200})
    assert agent.evaluate(1000).mean == pytest.approx(stated, abs=0.2)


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


def test_the_quick_snake_wins_as_stated():
    games = neuroevo.load("snake-quick").evaluate(1000)
    assert games.win_rate >= 0.99
    assert games.steps_per_win == pytest.approx(1010, abs=7)  # 3 standard errors


def test_the_snake_with_no_search_wins_as_stated():
    games = neuroevo.load("snake-raw").evaluate(500)
    assert games.win_rate >= 0.995
    assert games.steps_per_win == pytest.approx(1072, abs=10)  # 2.5 standard errors


def test_the_snake_with_no_search_wins_in_plain_python_by_one_way_streets():
    replay, game = neuroevo.load("snake-raw").replay(0), Snake(0)
    for action in replay.actions:
        if game.steps % 5 == 0 or len(game.body) > 95:
            np.testing.assert_allclose(replay.observation, game.sight(), atol=1e-6)
        row, col = game.body[0]
        assert (9 - col, 9 - row, col, row)[action] % 2  # cells up to the wall on the right
        game.step(int(action))
        replay.advance()
    assert game.won
    np.testing.assert_array_equal(replay.observation, game.sight())


@pytest.mark.parametrize(
    ("side", "games", "wins"),
    [
        (7, 300, 0.97),
        (9, 300, 0.94),
        (10, 300, 0.99),
        pytest.param(20, 100, 0.97, marks=pytest.mark.slow),
    ],
)
def test_the_snake_for_any_board_wins_on_odd_and_even_ones(side, games, wins):
    agent = neuroevo.load("snake-any", set={"env.rows": side, "env.cols": side})
    assert agent.evaluate(games).win_rate >= wins


def test_only_the_network_chooses():
    """With its ratings turned upside down, nothing keeps the snake from dying at once."""
    agent = neuroevo.load("snake")
    genome = agent.genome.clone()
    genome[-17:] *= -1  # the last layer
    assert neuroevo.Agent(agent.task, agent.policy, genome).evaluate(50).max <= 2


@pytest.mark.slow
def test_the_default_experiment_has_a_good_best_long_before_its_first_regular_validation(tmp_path):
    run = neuroevo.evolve(generations=130, set={"validation.episodes": 20}, out=tmp_path)
    assert run.experiment.description == bundled.descriptions()["snake"]
    assert run.best.evaluate(50).mean > 60
