import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neuroevo
from neuroevo.engines.stepped import workers
from tests.runs.outcomes import contents

RUNNING = {"policy.normalise": "running"}


class Road(gym.Env):
    """Pays for each step forward, so that training reaches places where random play never goes."""

    observation_space, action_space = Box(-99, 99, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-1, 1), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place, self.steps = self.place + 2 * action - 1, self.steps + 1
        return np.float32([self.place]), float(action), self.steps == 20, False, {}


def test_running_statistics_follow_the_population_and_frozen_ones_stay(train_on):
    running = train_on(Road, RUNNING, "running", 30)
    frozen = train_on(Road, {"policy.normalise": True}, "frozen", 30)
    assert float(running.last.state["observation_mean"]) > 4
    assert abs(float(frozen.last.state["observation_mean"])) < 2


def test_the_best_carries_the_statistics_that_it_was_scored_with(train_on):
    run = train_on(Road, RUNNING, generations=30)
    best = neuroevo.load(run.path, trust=True)
    assert best.module[0].mean != run.last.state["observation_mean"]
    seeds = run.experiment.validation_seeds(6).tolist()
    scores = [best.evaluate(1, seed=seed).mean for seed in seeds]
    assert np.mean(scores) == pytest.approx(run.best_score)


def test_a_resume_is_exact(train_on):
    whole, halves = train_on(Road, RUNNING, "whole", 6), train_on(Road, RUNNING, "halves", 3)
    neuroevo.resume(halves.path, generations=6, trust=True, progress=False)
    assert contents(whole.path) == contents(halves.path)


@pytest.mark.slow
@pytest.mark.parametrize(("env", "engine"), [(Road, "torch"), ("Pendulum-v1", "fused")])
def test_neither_workers_nor_threads_show(env, engine, train_on, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0)
    one, two = (train_on(env, RUNNING, str(n), 4, threads=n, engine=engine) for n in (1, 2))
    assert contents(one.path) == contents(two.path)
