"""Under the defaults of `--env`, a run's first steps suit what it starts from."""

import numpy as np
import pytest
import torch
from gymnasium import Env
from gymnasium.spaces import Box
from torch import nn

import neuroevo
from neuroevo.problems.episodes.defaults import experiment_for

GOAL = np.float32([0.003, -0.002, 0.001])


class Aim(Env):
    """One step, which costs the miss. Its inputs are large, so good weights are small."""

    observation_space = Box(-1000, 1000, (3,))

    def __init__(self, low=-9.0):
        self.action_space = Box(low, low + 18, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.float32(self.np_random.uniform(-1000, 1000, 3))
        return self.seen, {}

    def step(self, action):
        return self.seen, -abs(float(action[0] - GOAL @ self.seen)), True, False, {}


def nearly_right():
    module = nn.Linear(3, 1, bias=False)
    module.weight.data = torch.tensor(0.9 * GOAL)[None]
    return module


@pytest.fixture
def train(tmp_path):
    def train(changes, generations=8, name="run", **options):
        small = {"algorithm.population": 16, "fitness.episodes": 4, "validation.episodes": 8}
        options |= {"engine": "torch", "threads": 1, "progress": False, "out": tmp_path / name}
        changes = small | {"pictures": False} | changes
        return neuroevo.evolve(env=Aim, set=changes, generations=generations, **options)

    return train


def miss_of_last_champion(run):
    champion = run.experiment.algorithm_in(run.last.state).champions(1)[0]
    return np.linalg.norm(champion.numpy() - GOAL)


@pytest.mark.parametrize("kind", ["es", "ars", "cma", "ga", "map_elites"])
def test_every_algorithm_improves_a_trained_module(kind, train):
    run = train({"policy.module": nearly_right(), "algorithm.kind": kind})
    assert miss_of_last_champion(run) < 0.8 * np.linalg.norm(0.1 * GOAL)


def test_a_run_from_an_agent_takes_its_policy_and_steps_that_suit_it(train):
    still = {"algorithm.sigma": 1e-9, "policy.module": nearly_right}
    first = train(still, 1, "first")
    assert first.experiment.algorithm.sigma == 1e-9 > first.experiment.algorithm.learning_rate
    run = train({}, start=first.path, trust=True)
    assert run.experiment.policy == first.experiment.policy
    assert miss_of_last_champion(run) < 0.8 * np.linalg.norm(0.1 * GOAL)


def test_an_untrained_module_keeps_the_usual_steps(train):
    run = train({"policy.module": lambda: nn.Linear(3, 1)}, 1)
    usual = experiment_for(Aim, {})["algorithm"]
    assert (run.experiment.algorithm.sigma, run.experiment.policy.outputs) == (usual["sigma"], None)


def test_a_module_whose_outputs_never_reach_the_box_is_squashed_into_it(train):
    module = nn.Sequential(nn.Linear(3, 1), nn.Tanh())
    assert train({"policy.module": module, "env.low": 50}, 1).experiment.policy.outputs == "scores"
