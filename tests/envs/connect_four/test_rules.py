import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.classic import connect_four_v3

from neuroevo_envs import aec_env, make_game
from tests.reference import connect_four as reference

ID = "neuroevo/ConnectFour-v0"
A_DRAW = [int(column) for column in "010101232323454545" + "101010323232545454" + "666666"]


def board_in(seen, seat):
    cells = np.argwhere(seen["observation"]).tolist()
    return {(column, 5 - row): (seat + is_rivals) % 2 for row, column, is_rivals in cells}


def test_agrees_move_for_move_with_pettingzoos():
    ours, theirs, random, ends = aec_env(ID), connect_four_v3.env(), np.random.default_rng(0), set()
    for name in theirs.possible_agents:
        assert ours.observation_space(name) == theirs.observation_space(name)
        assert ours.action_space(name) == theirs.action_space(name)
    for game in range(25):
        ours.reset(), theirs.reset()
        script = iter([*A_DRAW] if game == 0 else [])
        while not any(theirs.terminations.values()):
            mask = theirs.last()[0]["action_mask"]
            column = next(script, random.choice(np.flatnonzero(mask)))
            ours.step(column), theirs.step(column)
            assert ours.agent_selection == theirs.agent_selection
            assert (ours.rewards, ours.last()[1:4]) == (theirs.rewards, theirs.last()[1:4])
            for name in theirs.agents:
                assert data_equivalence(ours.observe(name), theirs.observe(name), exact=True)
        ends.add(ours.rewards["player_0"])
    assert ends == {-1, 0, 1}


def test_a_disc_in_a_full_column_loses_as_in_pettingzoos():
    ours, theirs = aec_env(ID), connect_four_v3.env()
    for env in (ours, theirs):
        env.reset()
        for _ in range(7):
            env.step(2)
    assert ours.rewards == theirs.rewards == {"player_0": -1, "player_1": 0}
    assert ours.terminations == theirs.terminations


def test_an_opening_is_a_fair_position_in_which_nobody_can_win_at_once():
    env, sizes = aec_env(ID, opening=20), set()
    for seed in range(60):
        env.reset(seed=seed)
        seat = env.possible_agents.index(env.agent_selection)
        board = board_in(env.last()[0], seat)
        assert list(board.values()).count(0) == list(board.values()).count(1) + seat
        for each in (0, 1):
            assert not reference.holding(board, each, 4)
            assert not reference.threats(board, each) & reference.open_cells(board)
        sizes.add(len(board))
    assert min(sizes) == 0
    assert 15 < max(sizes) <= 20


@pytest.mark.slow
def test_the_features_of_a_translated_board_are_the_references():
    game, env = make_game(ID, observation="moves"), aec_env(ID, opening=30)
    random, rows = np.random.default_rng(0), []
    for seed in range(6):
        env.reset(seed=seed)
        while not env.terminations["player_0"]:
            seen, seat = env.last()[0], env.possible_agents.index(env.agent_selection)
            features, mask = game.translated(seen)
            board = board_in(seen, seat)
            rows += [reference.features(board, seat, column) for column in range(7)]
            np.testing.assert_allclose(features, np.array(rows[-7:], float), atol=1e-6)
            assert features in game.observation_space()
            assert mask.tolist() == seen["action_mask"].tolist()
            # It shuns wins, so that the board fills up.
            env.step(np.argmax(mask * (3 - features[:, 0] - features[:, 7] + random.random(7))))
    assert (np.ptp(np.array(rows, float), axis=0) > 0).all()
