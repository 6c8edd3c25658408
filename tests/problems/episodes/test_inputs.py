"""Whatever an input does, the policy can read it."""

import numpy as np
import pytest
import torch
from gymnasium import Env
from gymnasium.spaces import Box, Discrete

import neuroevo
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.problems.episodes.normalising.readings import Readings, scale_of
from tests import quick
from tests.runs.outcomes import contents


class Meter(Env):
    """Action 1 opens a door in `door` steps. Then ten steps ask whether the meter is high."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,)), Discrete(2)

    def __init__(self, door=0, noise=0.0, centre=0.0, width=1.0, glitch=0.0, glitch_rate=0.0):
        vars(self).update(locals())

    def look(self):
        self.signal = self.np_random.uniform(-1, 1)
        if self.steps < self.door:
            return np.float32([self.noise * self.signal])
        is_glitch = self.np_random.random() < self.glitch_rate
        return np.float32([self.glitch if is_glitch else self.centre + self.width * self.signal])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        is_inside = self.steps >= self.door
        is_right = action == (self.signal > 0 if is_inside else 1)
        self.steps += 1
        is_over = self.steps >= self.door + 10 or not (is_inside or is_right)
        return self.look(), float(is_right), bool(is_over), False, {}


METERS = {
    "late": {"door": 10, "noise": 1e-3, "centre": 2.0},
    "late and faint": {"door": 10, "width": 1e-4},
    "a glitch": {"glitch": 1e6, "glitch_rate": 0.03},
    "a glitch that random play misses": {"door": 10, "glitch": 1e9, "glitch_rate": 0.03},
    "the largest float": {"glitch": 3e38, "glitch_rate": 0.03},
    "on an offset": {"centre": 1000.0, "width": 1e-3},
}


def settings(meter, normalise):
    env = {f"env.{key}": value for key, value in meter.items()}
    return env | {"policy.normalise": normalise, "algorithm.kind": "ga", "algorithm.population": 16}


@pytest.mark.parametrize("normalise", ["running", "stepwise"])
@pytest.mark.parametrize("name", quick.cases(METERS, ("late", "a glitch", "on an offset")))
def test_a_low_and_a_high_reading_stay_apart(name, normalise, train_on):
    meter = Meter(**METERS[name])
    run = train_on(Meter, settings(METERS[name], normalise), generations=2)
    inputs = run.experiment.built_policy.carrying(run.last.state).inputs
    low, middle, high = inputs(meter.centre + meter.width * torch.tensor([[-1.0], [0], [1]]))
    assert min(middle - low, high - middle) > 0.4


def test_a_resume_is_exact_across_a_change_of_scale(train_on):
    changes = settings(METERS["late"], "stepwise")
    whole, halves = train_on(Meter, changes, "whole", 3), train_on(Meter, changes, "halves", 1)
    assert halves.last.state["observation_deviation"] < 0.01 < halves.last.state["scales.deviation"]
    neuroevo.resume(halves.path, generations=3, trust=True, progress=False)
    assert contents(whole.path) == contents(halves.path)


def test_stepwise_statistics_stay_while_they_serve(train_on):
    first, later = (train_on(Meter, settings({}, "stepwise"), str(n), n) for n in (1, 3))
    assert first.last.state["observation_mean"] == later.last.state["observation_mean"]


def test_far_readings_count_only_as_a_phase_of_the_game():
    values = torch.rand(8, 100, 4, generator=torch.Generator().manual_seed(0))
    values[:, 95:, 0] += 1000  # a last phase
    values[:, 95:, 1] = 1000  # a sensor that is out of range
    values[:, ::20, 2] *= 1e6  # single glitches
    values[0, 50, 3] = torch.inf
    readings = Readings(values.flatten(0, 1), torch.arange(8).repeat_interleave(100))
    phase, *others = scale_of(readings.ordinary()).deviation.tolist()
    assert phase == pytest.approx(1000 * (0.05 * 0.95) ** 0.5, rel=0.01)
    assert others == pytest.approx([12**-0.5] * 3, rel=0.1)


@pytest.mark.parametrize("kind", ["ga", "map_elites", "nsga2"])
def test_no_algorithms_defaults_freeze_the_statistics(kind):
    assert experiment_for(Meter, {"algorithm.kind": kind})["policy"]["normalise"] == "stepwise"


class Faint(Meter):
    observation_space = Box(-1, 1, (1,))


def test_bounds_of_one_do_not_hide_an_input_that_hardly_moves():
    assert experiment_for(Faint, {"env.width": 1e-3})["policy"]["normalise"] == "running"
    assert not experiment_for(Faint, {})["policy"]["normalise"]


@pytest.mark.parametrize(
    ("changes", "mean"),
    [
        ({"env.centre": 1000, "fitness.env.centre": 0}, 0),
        ({"validation.env.centre": 1000}, 0),
        ({"env.centre": 1000, "stages": [{"from_generation": 0, "fitness.env.centre": 0}]}, 0),
        ({"fitness.plus": [{"env": {"centre": 10}}]}, 5),
    ],
)
def test_statistics_come_from_the_training_envs_alone(changes, mean, train_on):
    run = train_on(Meter, changes | {"policy.normalise": True}, generations=1)
    assert float(run.best.policy.inputs.mean) == pytest.approx(mean, abs=0.2)
