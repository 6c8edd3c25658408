"""Games with several seats, as PettingZoo envs and as Gymnasium envs with an opponent."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from neuroevo_envs import aec_env, parallel_env
from neuroevo_envs.core.errors import InputError

VOLLEY, CONNECT_FOUR = "neuroevo/Volley-v0", "neuroevo/ConnectFour-v0"


def leftmost(seen):
    return np.flatnonzero(seen["action_mask"])[0]


@pytest.mark.filterwarnings("ignore::UserWarning")  # of Dict observations, as PettingZoo's own have
@pytest.mark.parametrize(("env_id", "settings"), [(VOLLEY, {"max_steps": 20}), (CONNECT_FOUR, {})])
def test_passes_pettingzoos_api_tests(env_id, settings):
    api_test(aec_env(env_id, **settings), num_cycles=50)
    parallel_api_test(parallel_env(env_id, **settings), num_cycles=50)
    seed_test(lambda: aec_env(env_id, **settings), num_cycles=20)
    parallel_seed_test(lambda: parallel_env(env_id, **settings), num_cycles=20)


@pytest.mark.parametrize("seat", [0, 1])
def test_one_seat_and_its_opponent_play_the_game_of_the_pettingzoo_env(seat):
    def jumpy(seen):
        return [seen[0] > seen[4], seen[0] < seen[4], 1]

    one, both = (
        gym.make(VOLLEY, opponent=jumpy, seat=seat, points=1),
        parallel_env(VOLLEY, points=1),
    )
    own, other = f"player_{seat}", f"player_{1 - seat}"
    one.reset(seed=4)
    seen, _ = both.reset(seed=4)
    while both.agents:
        outcome = both.step({own: [0, 1, 0], other: jumpy(seen[other])})
        seen = outcome[0]
        assert data_equivalence(one.step([0, 1, 0]), tuple(each[own] for each in outcome))


def test_an_opponent_that_moves_first_has_moved_after_a_reset_and_its_win_is_a_loss():
    env = gym.make(CONNECT_FOUR, opponent=f"{__name__}:leftmost", seat=1)
    seen, _ = env.reset(seed=0)
    assert np.argwhere(seen["observation"]).tolist() == [[5, 0, 1]]
    assert [env.step(6)[1:3] for _ in range(3)] == [(0, False), (0, False), (-1, True)]


def test_the_random_opponent_plays_each_legal_move_about_as_often():
    envs = gym.make_vec(CONNECT_FOUR, 700, seat=1)
    discs = envs.reset(seed=0)[0]["observation"][:, 5, :, 1]
    assert 70 < discs.sum(0).min() <= discs.sum(0).max() < 130
    endings = Counter()
    for _ in range(20):
        rewards = envs.step(np.random.default_rng(0).integers(7, size=700))[1]
        endings.update(rewards.tolist())
        # An illegal move of its own would end the game with no reward for us.
        assert not ((envs.unwrapped._batch.info["winner"] == 1) & (rewards == 0)).any()
    assert endings[1] > 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"opponent": lambda _: 0}, "the opponent gave the illegal move 0$"),
        ({"opponent": lambda _: 7}, r"the opponent gave 7, not in Discrete\(7\)$"),
        ({"opponent": lambda _: 1 / 0}, "the opponent raised ZeroDivisionError"),
        ({"opponent": "best"}, "opponent should be 'random', an agent, or a function"),
        ({"seat": 2}, "seat should be from 0 to 1, not 2"),
    ],
)
def test_a_faulty_opponent_or_seat_is_named(settings, cause):
    def play():
        env = gym.make(CONNECT_FOUR, **{"seat": 1} | settings)
        env.reset(seed=0)
        for _ in range(3):
            env.step(0)

    with pytest.raises(InputError, match=cause):
        play()


@pytest.mark.parametrize(
    ("env_id", "cause"),
    [
        ("neuroevo/Flappy-v0", "one seat"),
        ("neuroevo/Voley-v0", "Did you mean 'neuroevo/Volley-v0'"),
    ],
)
def test_only_a_game_with_several_seats_is_a_pettingzoo_env(env_id, cause):
    with pytest.raises(InputError, match=cause):
        aec_env(env_id)


@pytest.mark.slow
def test_a_seat_is_paid_all_that_came_between_its_moves_and_always_gets_a_move():
    one = gym.make("tests.toy_games:Round-v0", seat=1, opponent=lambda _: 4)
    every, skipped = aec_env("tests.toy_games:Round-v0"), 0
    for seed in range(30):
        every.reset(seed=seed)
        expected, moves = 0, 0
        while not every.terminations["player_1"]:
            moves += every.agent_selection == "player_1"
            every.step(2 if every.agent_selection == "player_1" else 4)
            expected += every.rewards["player_1"]
        one.reset(seed=seed)
        outcomes = [one.step(2)]
        while not outcomes[-1][2]:
            outcomes.append(one.step(2))
        skipped += not moves
        assert not moves or (sum(each[1] for each in outcomes), len(outcomes)) == (expected, moves)
    assert 0 < skipped < 20
