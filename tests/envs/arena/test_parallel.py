import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from neuroevo_envs.arena import parallel_env
from neuroevo_envs.core.errors import InputError
from tests.envs.arena.scenes import Scene


@pytest.mark.filterwarnings("error")
def test_passes_pettingzoos_checks():
    parallel_api_test(parallel_env(), num_cycles=300)
    parallel_seed_test(lambda: parallel_env(ticks=30))


def test_a_step_is_a_tick_and_the_round_ends_truncated_for_all():
    env = parallel_env(ticks=40, entities=3)
    env.reset(seed=0)
    totals = dict.fromkeys(env.agents, 0)
    for tick in range(40):
        observations, rewards, terminated, truncated, infos = env.step(
            dict.fromkeys(env.agents, (4, 0))
        )
        totals = {agent: total + rewards[agent] for agent, total in totals.items()}
        assert (set(terminated.values()), set(truncated.values())) == ({False}, {tick == 39})
        assert all(observations[agent].any() == infos[agent]["due"] for agent in totals)
    assert totals == pytest.approx({agent: info["score"] for agent, info in infos.items()})
    assert min(totals.values()) > 0
    assert env.agents == []
    with pytest.raises(gym.error.ResetNeeded):
        env.step({})


def test_the_action_of_an_agent_that_is_not_due_is_ignored():
    scene = Scene(">....").tick("forward")
    assert not scene.infos["entity_0"]["due"]
    assert scene.tick("turn_left forward")[0][2:4] == ((0, 1), "right")
    scene.env.step({})


def test_it_plays_the_gymnasium_envs_round_for_a_seed():
    forager = {"rules": {"always": {"action": "face_food", "move": "forward"}}}
    single = gym.make("neuroevo_envs:neuroevo/Arena-v0", entities=4, opponents=[forager] * 3)
    env = parallel_env(entities=4)
    assert np.array_equal(single.reset(seed=9)[0], env.reset(seed=9)[0]["entity_0"])
    while env.agents:
        infos = env.step(dict.fromkeys(env.agents, (4, 0)))[4]
    while not single.step((4, 0))[3]:
        pass
    assert [info["score"] for info in infos.values()] == [
        each.score for each in single.unwrapped.standings
    ]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({}, "entity_0 is due"),
        ({"entity_0": (17, 0)}, "expected an action in"),
        ({"entity_0": (0, 0), "ghost": (0, 0)}, "no agent 'ghost'"),
    ],
)
def test_a_missing_or_impossible_action_is_refused(actions, message):
    env = parallel_env(entities=1)
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(actions)


def test_renders_in_all_three_modes():
    envs = [parallel_env(render_mode=mode) for mode in ("rgb_array", "ansi", "human")]
    for env in envs:
        env.reset(seed=0)
    picture, text, nothing = (env.render() for env in envs)
    assert (picture.shape[2], text.splitlines()[0], nothing) == (3, "tick 0 of 250", None)
    envs[2].close()
