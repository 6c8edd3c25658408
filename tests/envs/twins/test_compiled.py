"""Each compiled twin against the env that it copies."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec

from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP
from neuroevo_envs.gym_envs.single import GameEnv
from neuroevo_envs.twins import TWINS

TAXI, CLIFF = (
    max(name for name in gym.registry if name.startswith(start))
    for start in ("Taxi", "CliffWalking-")
)
CASES = [
    ("CartPole-v1", {}),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("Acrobot-v1", {"max_episode_steps": 90}),
    ("Pendulum-v1", {"g": 3.7, "max_episode_steps": 80}),
    ("MountainCar-v0", {"goal_velocity": 0.01}),
    ("MountainCarContinuous-v0", {"max_episode_steps": 100}),
    ("FrozenLake-v1", {"max_episode_steps": 9}),
    (CLIFF, {"max_episode_steps": 30}),
    (TAXI, {"is_rainy": True, "max_episode_steps": 60}),
]
each_case = pytest.mark.parametrize(("name", "settings"), CASES)
SEEDS = [0, 1, 2, 3, 4, 5, 2**31 + 1, 2**32, 2**62 + 5]
ROUNDING = {"rtol": 1e-6, "atol": 1e-6}
"""Observations are float32, and Gymnasium's continuous car computes in that too."""


def pair(name, settings):
    task = Task(name, **settings)
    return task.make_env(), GameEnv(task.twin)


def pumping(env, seen, dice):
    """Mostly a push along the last speed in the observation, which reaches goals and walls."""
    if np.ndim(seen) == 0 or dice.random() < 0.15:
        return env.action_space.sample()
    if isinstance(env.action_space, gym.spaces.Box):
        return np.float32([np.sign(seen[-1]) * dice.uniform(0.5, 1) * env.action_space.high[0]])
    return int(seen[-1] > 0) * (env.action_space.n - 1)


def align(real, twin):
    """Put the real env in the twin's very state, so that no error can build up."""
    if hasattr(real.unwrapped, "state"):
        names = list(twin.game.variables)[: len(real.unwrapped.state)]
        real.unwrapped.state = np.array([twin.state[name] for name in names])


def test_every_compiled_twin_has_a_case():
    tried = {type(gym.make(name).unwrapped).__name__ for name, _ in CASES}
    assert tried == {name.partition(":")[2] for name in TWINS if not name.startswith("mujoco")}


@each_case
def test_each_step_and_each_end_is_gymnasiums(name, settings):
    (real, twin), dice, ends = pair(name, settings), np.random.default_rng(0), set()
    real.action_space.seed(0)
    for seed in SEEDS:
        (seen, _), _ = real.reset(seed=seed), twin.reset(seed=seed)
        flags = (False, False)
        while not any(flags):
            align(real, twin)
            action = pumping(real, seen, dice)
            (seen, reward, *flags, info), ours = real.step(action), twin.step(action)
            np.testing.assert_allclose(np.append(*ours[:2]), np.append(seen, reward), **ROUNDING)
            assert ours[2:4] == (flags[0], flags[1] and not flags[0])
            np.testing.assert_array_equal(ours[4].get("action_mask"), info.get("action_mask"))
        ends.add("terminated" if flags[0] else "truncated")
    assert "terminated" in ends or name in ("Pendulum-v1", CLIFF, TAXI)
    assert "truncated" in ends or "max_episode_steps" not in settings


@each_case
def test_each_seed_starts_where_it_does_in_gymnasium(name, settings):
    real, twin = pair(name, settings)
    theirs, ours = ([env.reset(seed=seed)[0] for seed in range(200)] for env in (real, twin))
    np.testing.assert_allclose(ours, theirs, **ROUNDING)


def test_the_fused_engine_plays_whole_episodes_as_the_real_env_does():
    task = Task("CartPole-v1")
    policy = MLP(task.observation_space, task.action_space, hidden=[16], activation="tanh")
    genomes, played = np.random.default_rng(0).normal(size=(20, policy.genes)), {}
    for name in ("auto", "torch"):
        with make_engine(task, policy, Compute(engine=name, threads=1)) as engine:
            played[engine.name] = engine.play(genomes, range(3))["steps"].tolist()
    assert played["fused"] == played["torch"]


class Heavier(CartPoleEnv):
    pass


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("Heavier-v0", {}, "a subclass of CartPoleEnv"),
        ("CartPole-v1", {"wrappers": "gymnasium.wrappers:RecordEpisodeStatistics"}, "the wrapper"),
        (TAXI, {"fickle_passenger": True}, "fickle"),
    ],
)
def test_an_env_that_is_not_its_twins_is_played_as_itself(name, settings, cause, monkeypatch):
    monkeypatch.setitem(gym.registry, "Heavier-v0", EnvSpec("Heavier-v0", Heavier))
    task = Task(name, **settings)
    assert task.twin is None
    assert cause in task.why_no_twin


def test_no_twin_stands_in_for_a_callable():
    assert Task(lambda: gym.make("CartPole-v1")).twin is None


def test_a_score_never_comes_from_a_twin(command):
    trained = command(
        "train",
        "--env",
        "CartPole-v1",
        "--engine",
        "fused",
        "--generations",
        1,
        "--no-pictures",
        "--set",
        "validation.fresh_episodes=2",
        "--json",
    ).json
    scored = command(
        "evaluate", trained["run"], "--episodes", 2, "--engine", "fused", "--json"
    ).json
    assert (trained["engine"], scored["engine"]) == ("fused", "torch")
