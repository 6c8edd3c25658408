"""The Gymnasium and PettingZoo envs. tests/envs/test_contract.py covers what all games share."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.organisms.aec import OrganismsAEC
from neuroevo_envs.organisms.moves import DIRECTIONS, DIVIDE, DOWN, MOVE, RIGHT, STAY, UP

BUSY = {"rows": 5, "cols": 6, "food_prob": 0.3, "rounds": 60}


def make(**settings):
    return gym.make("neuroevo_envs:neuroevo/Organisms-v0", **settings).unwrapped


def named(env, observation):
    pairs = zip(env.game.observation_names(), observation.tolist(), strict=True)
    return {name: round(value, 3) for name, value in pairs if value and name != "coin"}


@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checker_with_rivals():
    check_env(make(rivals="classic", **BUSY))


def test_an_observation_holds_what_the_organism_senses_and_remembers():
    env = make(food_prob=0, states=4)
    assert named(env, env.reset(seed=0)[0]) == {"energy": 1}
    assert named(env, env.step([MOVE + DOWN, 1])[0]) == {
        "energy": 0.96,
        "own state": 0.333,
        "went down": 1,
    }
    seen = [named(env, env.step(action)[0]) for action in ([DIVIDE + RIGHT, 3], [STAY, 3])]
    parent, child = sorted(seen, key=lambda each: "went right" in each)
    both = {"energy": -0.04, "own state": 1}
    assert parent == both | {"went down": 1, "occupied right": 1, "state right": 1}
    assert child == both | {"went right": 1, "occupied left": 1, "state left": 1}


def test_with_spin_up_is_a_random_direction_that_sight_and_moves_agree_on():
    env, ways = make(food_prob=0, spin=True), set()
    for seed in range(20):
        env.reset(seed=seed)
        start = np.argwhere(env.board.species == 0)
        seen = named(env, env.step([MOVE + UP, 0])[0])
        ways.add(tuple((np.argwhere(env.board.species == 0) - start)[0] % (15, 20)))
        (went,) = [way for way, name in enumerate(DIRECTIONS) if f"went {name}" in seen]
        env.step([MOVE + (went + 2) % 4, 0])
        assert np.array_equal(np.argwhere(env.board.species == 0), start)

        seen = named(env, env.step([DIVIDE + UP, 0])[0])
        (kin,) = [way for way, name in enumerate(DIRECTIONS) if f"occupied {name}" in seen]
        assert env.step([MOVE + kin, 0])[1] == -1  # blocked, so it stays
    assert ways == {(14, 0), (0, 1), (1, 0), (0, 19)}


def test_an_observation_shows_food():
    env = make(food_prob=1, double_prob=1, max_food=8)
    env.reset(seed=0)
    seen = named(env, env.step([MOVE + RIGHT, 0])[0])
    beside = {f"food {way}": 1 for way in ("up", "right", "down", "left")}
    assert seen == beside | {"energy": 0.96, "on food": 1, "food here": 0.354, "went right": 1}


@pytest.mark.parametrize("rivals", [(), "roamer, Idle"])
def test_rewards_add_up_to_the_change_in_the_species_energy(rivals):
    env, total, is_over = make(rivals=rivals, **BUSY), 0, False
    env.reset(seed=1)
    env.action_space.seed(1)
    while not is_over:
        _, reward, terminated, truncated, info = env.step(env.action_space.sample() % [6, 256])
        total, is_over = total + reward, terminated or truncated
    own = env.board.species == 0
    assert total == info["score"] - 500
    assert (info["score"], info["population"]) == (env.board.energy[own].sum(), own.sum())
    assert (info["food"], info["rounds"], truncated) == (env.board.food.sum(), 60, True)


def test_the_episode_ends_with_the_learner_although_rivals_live():
    env = make(rivals=["idle"], max_energy=20, food_prob=0)
    env.reset(seed=0)
    env.step([MOVE + RIGHT, 0])
    _, reward, terminated, _, info = env.step([MOVE + RIGHT, 0])
    assert (reward, terminated, info["won"], info["rival_population"]) == (-10, True, False, 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"food_prob": 1.5}, "food_prob: should be less than or equal to 1"),
        ({"move_cost": 0}, "move_cost"),
        ({"rows": 257}, "rows"),
        ({"rivals": ["romer"]}, "Did you mean 'roamer'"),
        ({"rivals": 3}, "list of classic players"),
        ({"rivals": "classic,idle"}, "at most 7 species, not 8"),
        ({"rivals": "classic", "rows": 2, "cols": 3}, "7 species need a cell each"),
    ],
)
def test_a_bad_setting_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        make(**settings)


@pytest.mark.filterwarnings("ignore:.*possible_agents")  # births have no limit
@pytest.mark.filterwarnings("ignore:Action space for each agent")  # it is a MultiDiscrete
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"species": 2, "rivals": ["roamer"], "rounds": 8}])
def test_passes_pettingzoos_api_test(settings):
    env = OrganismsAEC(**BUSY | settings)
    env.action_space("a_0").seed(0)
    env.reset(seed=0)
    api_test(env, num_cycles=400)


def test_agents_are_exactly_the_living_and_the_just_dead_and_no_name_returns():
    env = OrganismsAEC(species=2, max_energy=120, food_energy=30, **BUSY)
    env.reset(seed=2)
    env.action_space("a_0").seed(2)
    gone, earned = set(), dict.fromkeys(env.agents, 120.0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        earned[agent] = earned.get(agent, 0) + reward
        gone |= {agent} if terminated or truncated else set()
        assert earned[agent] == 0 if terminated else earned[agent] > 0
        env.step(None if agent in gone else env.action_space(agent).sample())
        living = [each for each in env.agents if not env.terminations[each]]
        assert len(living) == (env.match.board().species >= 0).sum() or env.match.is_over
        assert not gone & set(env.agents)
        assert list(env.rewards) == list(env.infos) == list(env.truncations) == env.agents
    assert len(gone) > 20
    assert sum(earned.values()) == env.match.board().energy.sum()


@pytest.mark.parametrize("spin", [False, True])
def test_both_envs_play_the_same_game(spin):
    settings = BUSY | {"rivals": ["checkerboard"], "spin": spin}
    single, aec = make(**settings), OrganismsAEC(**settings, render_mode="ansi")
    observation, _ = single.reset(seed=5)
    aec.reset(seed=5)
    single.action_space.seed(5)
    for _ in aec.agent_iter():
        seen, _, terminated, truncated, _ = aec.last()
        if terminated or truncated:
            aec.step(None)
            continue
        assert np.array_equal(seen, observation)
        action = single.action_space.sample() % [6, 256]
        observation = single.step(action)[0]
        aec.step(action)
    assert single.state.info.steps > 60
    assert aec.render().splitlines()[3:] == single.game.text(single.state).splitlines()[3:]


def test_a_child_gets_its_parents_key():
    env = OrganismsAEC()
    env.reset(seed=0)
    env.step([DIVIDE + RIGHT, 0], key=-(2**31))
    assert env.infos == {
        "a_0": {"species": 0, "parent": None, "key": -1},
        "a_1": {"species": 0, "parent": "a_0", "key": -(2**31)},
    }
    with pytest.raises(InputError, match="a key is a whole number"):
        env.step([STAY, 0], key=2**31)
