import numpy as np
import pytest
from gymnasium.spaces import Box

import neuroevo
from tests.habits import Larger


class Brief(Larger):
    length = 2


class Unpaid(Brief):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 0.0, *rest


class Lottery(Brief):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, float(self.np_random.normal(size=2)[action]), *rest


class Blind(Brief):
    def deal(self):
        return 0 * super().deal()


class FarOff(Brief):
    observation_space = Box(0, 1e5, (2,))

    def deal(self):
        return super().deal() + np.float32(1e4)


QUICK = {"pictures": False, "validation.episodes": 2}
BACKWARDS = {"fitness": {"formula": "-reward", "episodes": 6}, "validation.episodes": 50}
STILL = {"algorithm": {"sigma": 1e-7, "learning_rate": 1e-7}}


@pytest.mark.parametrize(
    ("env", "changes", "generations", "cause"),
    [
        (Unpaid, {}, 3, "too rare to stumble on"),
        (Brief, STILL, 3, "same actions. Try --set algorithm.sigma=1e-06"),
        (Brief, {"fitness.formula": "steps"}, 3, "the fitness, steps, hides that"),
        (Brief, BACKWARDS, 24, "its score did not"),
        (Lottery, {}, 24, "mostly by luck"),
        (Blind, {}, 24, "observation never changes"),
        (FarOff, {}, 24, "policy.normalise=true"),
    ],
)
def test_a_run_that_learns_nothing_names_the_cause(train_on, env, changes, generations, cause):
    assert cause in train_on(env, QUICK | changes, generations=generations).diagnosis


def test_a_run_that_learns_or_is_too_short_to_tell_says_nothing(train_on):
    assert train_on(Larger, QUICK, "learns", 24).diagnosis is None
    assert train_on(Lottery, QUICK, "short", 5).diagnosis is None
    assert train_on(Unpaid, QUICK, "on target", 3, target=0).diagnosis is None


def test_ties_are_mentioned_early_and_the_cause_at_the_end(train_on, capsys):
    run = train_on(Unpaid, QUICK, generations=11, progress=True)
    log = capsys.readouterr().err
    assert log.count("In each of the first 10 generations") == 1
    assert log.endswith(f"{run.diagnosis}\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        *({"algorithm.kind": kind} for kind in ("neat", "cma", "map_elites", "nsga2", "novelty")),
        {"policy.kind": "rnn"},
        {"policy.sample": True},
    ],
    ids=str,
)
def test_any_algorithm_and_policy_is_diagnosed(tmp_path, changes):
    small = QUICK | {"algorithm.population": 6, "fitness.episodes": 1} | changes
    options = {"generations": 3, "engine": "torch", "threads": 1, "progress": False}
    run = neuroevo.evolve(env=Unpaid, set=small, out=tmp_path / "run", **options)
    assert "the same fitness" in run.diagnosis
