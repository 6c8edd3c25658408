"""Which agent a run saves, and that its score is true."""

import itertools
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroevo
from neuroevo.algorithms import ALGORITHMS
from neuroevo.logs import layout
from tests.runs.outcomes import contents

GAMES = 4
_names = itertools.count()


class Dial(gym.Env):
    """One step, which costs the distance from the action to a goal."""

    observation_space, action_space = Box(-1, 1, (1,)), Box(-np.inf, np.inf, (1,))

    def __init__(self, goal=1.0):
        self.goal = goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), -abs(float(action[0]) - self.goal), True, False, {}


class Sign(gym.Env):
    """Each step pays for naming the sign of an input that lies far from zero, until a mistake."""

    observation_space, action_space = Box(40, 60, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def look(self):
        self.seen = self.np_random.uniform(49, 51, 2).astype(np.float32)
        return self.seen.copy()

    def step(self, action):
        is_right, self.steps = action == (self.seen[0] > 50), self.steps + 1
        return self.look(), float(is_right), not is_right, self.steps == 6, {}


ENVS = {
    "one step": {"env": Dial},
    "normalised": {"env": Sign},
    "a vector env": {"env": "CartPole-v1", "set": {"env.max_episode_steps": 15}},
    "compiled": {"env": "neuroevo/GridWalker-v0"},
}


def train(folder, env=Dial, set=(), **options):
    small = {"algorithm.population": 8, "fitness.episodes": 1, "validation.episodes": GAMES}
    changes = small | {"validation.every": 50, "pictures": False, "milestones": False} | dict(set)
    options = {"engine": "torch", "threads": 1, "progress": False} | options
    return neuroevo.evolve(env=env, set=changes, out=folder / str(next(_names)), **options)


def on_validation_games(agent, run):
    """The mean score in the user's own loop."""
    env, scores = agent.make_env(), []
    for seed in run.experiment.validation_seeds(GAMES).tolist():
        observation, total, is_over = env.reset(seed=seed)[0], 0, False
        while not is_over:
            observation, reward, terminated, truncated, info = env.step(agent.act(observation))
            total, is_over = total + reward, terminated or truncated
        scores.append(info["score"] if agent.task.game else total)
    return np.mean(scores)


def last_champion(run):
    genome = run.experiment.algorithm_in(run.last.state).champions(1)[0]
    return run.experiment.open(run.last.state | {"genome": genome}, run.compute)


@pytest.mark.parametrize("kind", ALGORITHMS)
@pytest.mark.parametrize(
    "env", [pytest.param(name, marks=[pytest.mark.slow] * (name != "one step")) for name in ENVS]
)
@settings(max_examples=2)
@given(seed=st.integers(0, 99), stop=st.integers(1, 5), more=st.integers(1, 2))
def test_the_best_is_true_and_beats_the_start_and_the_last_champion_wherever_a_run_stops(
    kind, env, seed, stop, more, tmp_path
):
    asked = ENVS[env] | {"set": ENVS[env].get("set", {}) | {"algorithm.kind": kind}}
    start = train(tmp_path, **asked, generations=3, seed=seed + 1)
    asked |= {"seed": seed, "start": start.path}
    stopped = train(tmp_path, **asked, generations=stop)
    assert on_validation_games(stopped.best, stopped) == pytest.approx(stopped.best_score, abs=1e-5)
    for rival in (start.best, last_champion(stopped)):
        assert stopped.best_score >= on_validation_games(rival, stopped) - 1e-5
    assert neuroevo.load(stopped.path, trust=True).genome.equal(stopped.best.genome)

    whole = train(tmp_path, **asked, generations=stop + more)
    neuroevo.resume(stopped.path, generations=stop + more, threads=2, trust=True, progress=False)
    assert contents(stopped.path) == contents(whole.path)


@pytest.mark.parametrize("cause", [KeyboardInterrupt, ZeroDivisionError, None])
def test_the_last_champion_competes_however_a_run_ends(cause, tmp_path, monkeypatch):
    def stop(run):
        if run.generations == 7 and cause:
            raise cause
        return run.generations == 7

    monkeypatch.setattr("neuroevo.runs.runner._SECONDS_TO_CONCLUDE", 600)
    slowly = {"algorithm.learning_rate": 0.01}
    finished = train(tmp_path, set=slowly, generations=7)
    assert finished.last.agent["generation"] == 6
    with pytest.raises(cause) if cause else warnings.catch_warnings():
        train(tmp_path / "cut", set=slowly, generations=99, callback=stop)
    (cut,) = (tmp_path / "cut").iterdir()
    assert neuroevo.load(cut, trust=True).genome.equal(finished.best.genome)


def test_a_modules_own_weights_compete(tmp_path):
    perfect = torch.nn.Linear(1, 1)
    perfect.weight.data.fill_(0), perfect.bias.data.fill_(1)
    wild = {"policy.kind": "module", "policy.module": perfect, "algorithm.kind": "ga"}
    assert train(tmp_path, set=wild | {"algorithm.survivors": 0}, generations=2).best_score == 0


def test_a_resume_with_other_data_scores_the_best_again_and_can_replace_it(tmp_path):
    run = train(tmp_path, lambda: Dial(1), {"validation.every": 1}, generations=6)
    with pytest.warns(UserWarning, match="now scores -4"):
        resumed = neuroevo.resume(run.path, env=lambda: Dial(50), generations=9, progress=False)
    action = resumed.best.act(np.ones(1))[0]
    assert resumed.best_score == pytest.approx(action - 50)
    assert resumed.last.agent["generation"] == 8


def test_validation_has_its_own_env_and_each_env_gets_a_score(tmp_path):
    envs = {"validation.env": {"goal": 5}, "fitness.plus": [{"env": {"goal": 3}}]}
    run = train(
        tmp_path,
        set=envs
        | {"algorithm.learning_rate": 1e-3, "algorithm.sigma": 1e-3, "algorithm.sigma_min": 0},
        generations=2,
    )
    action = float(run.best.act(np.ones(1))[0])
    assert run.best_score == pytest.approx(action - 5)
    assert run.best.evaluate(1).mean == pytest.approx(action - 1)
    scores = {env: each.mean for env, each in run.other_envs.items()}
    assert scores == pytest.approx({"goal=3": action - 3, "goal=5": action - 5})
    assert run.history["score_mean (goal=3)"] == pytest.approx([action - 3] * 2, abs=0.1)


def test_a_repeated_command_with_another_start_is_refused(tmp_path):
    first, second = (train(tmp_path, generations=1, seed=seed).path for seed in (1, 2))
    run = train(tmp_path, generations=1, start=first)

    def repeat(start):
        table = run.experiment.table() | {"start": start and str(start)}
        return neuroevo.evolve(table, generations=2, out=run.path, resume_if_exists=True)

    for other in (second, first / layout.LAST, None):
        with pytest.raises(neuroevo.InputError, match="--from"):
            repeat(other)
    assert repeat(first).generations == 2


def test_an_env_that_samples_its_own_spaces_gives_one_run_for_one_seed(tmp_path):
    class Sampling(Sign):
        def __init__(self):
            self.observation_space = Box(49, 51, (2,))

        def look(self):
            self.seen = self.observation_space.sample()
            return self.seen.copy()

    with warnings.catch_warnings(action="ignore"):
        first, second = (train(tmp_path, Sampling, generations=2) for _ in range(2))
    assert first.history["score_mean"].tolist() == second.history["score_mean"].tolist()
    assert first.best.genome.equal(second.best.genome)
