"""Games that are long, that never end, or that fail."""

import gymnasium as gym
import pytest
import torch

import neuroevo
from neuroevo import InputError
from neuroevo.engines.probe import looks
from neuroevo.engines.shortcuts import endless
from tests import habits
from tests.runs.outcomes import contents, rows

pytestmark = pytest.mark.filterwarnings("error::UserWarning:neuroevo")

FEW = {"algorithm.population": 2, "fitness.episodes": 1, "validation.episodes": 1}


class Frames(habits.Larger):
    def __init__(self, length):
        self.length = length

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, 1, *rest


class Skipping(gym.Wrapper):
    def step(self, action):
        first = self.env.step(action)
        return first if first[2] or first[3] else self.env.step(action)


@pytest.fixture
def _small_limits(monkeypatch):
    monkeypatch.setattr(looks, "DEFAULT_MAX_EPISODE_STEPS", 100)
    monkeypatch.setattr(endless, "PATIENCE", 20)
    monkeypatch.setattr(endless, "ENDLESS_STEPS", 5)


def test_the_limit_lies_above_the_longest_game_of_atari():
    assert neuroevo.engines.Task(habits.Endless).max_episode_steps > 108_000


@pytest.mark.usefixtures("_small_limits")
def test_a_long_game_is_scored_to_its_end(train_on):
    run = train_on(Frames, FEW | {"env.length": 60})
    assert run.metrics["fitness_min"] == run.best_score == run.best.evaluate(2).mean == 60
    assert "cut" not in run.best.verdict()


@pytest.mark.usefixtures("_small_limits")
def test_an_endless_game_is_cut_early_and_its_scores_say_so(train_on):
    changes = FEW | {"env.length": -1}
    with pytest.warns(UserWarning, match="had not ended after 100 steps"):
        whole, half = (train_on(Frames, changes, name=str(n), generations=n) for n in (4, 2))
    assert [float(row["score_mean"]) for row in rows(whole.path)] == [20, 5, 5, 5]
    neuroevo.resume(half.path, generations=4, trust=True, progress=False)
    assert contents(whole.path) == contents(half.path)
    with pytest.warns(UserWarning, match="had not ended"):
        scored = whole.best.evaluate(3)
    assert (scored.scores, scored.rates) == ([20] * 3, {"cut": 1})
    assert all("3 of them had not ended" in text for text in (scored.headline(), str(scored)))


def test_a_limit_inside_a_wrapper_that_skips_frames_is_reported_too(train_on):
    changes = FEW | {"env": {"length": 60, "max_episode_steps": 10, "wrappers": [Skipping]}}
    assert "cut short at 5 steps" in train_on(Frames, changes).best.verdict()


class Brittle(habits.Larger):
    """Each step costs, so to fail early would pay. Now and then, action 1 does."""

    def step(self, action):
        if action == 1 and self.pair[0] < 0.1:
            raise KeyError("a bug")
        seen, _, *rest = super().step(action)
        return seen, -1, *rest


@pytest.mark.parametrize("formula", ["reward", "-steps"])
def test_an_env_that_raises_stops_the_run_and_the_named_setting_ranks_it_last(formula, train_on):
    with pytest.raises(InputError, match=r"(?s)KeyError.*seed \d+.* set env_errors = rank_last"):
        train_on(Brittle, {"fitness.formula": formula}, name="stopped", generations=9)
    changes = {"fitness.formula": formula, "env_errors": "rank_last"}
    with pytest.warns(UserWarning, match="Such episodes rank last"):
        run = train_on(Brittle, changes, generations=9)
    assert run.history["fitness_max"].max() == -6
    assert run.history["fitness_min"].min() < -6


class Unlucky(habits.Larger):
    def reset(self, *, seed=None, options=None):
        assert seed % 5
        return super().reset(seed=seed)


def test_errors_that_the_seed_decides_stop_no_probe_and_no_generation(tmp_path):
    changes = FEW | {"env_errors": "rank_last", "policy.normalise": True}
    with pytest.warns(UserWarning, match="Such episodes rank last"):
        run = neuroevo.evolve(
            env=Unlucky, generations=12, set=changes, engine="torch", out=tmp_path
        )
    assert run.generations == 12
    with pytest.warns(UserWarning, match="Such episodes rank last"):
        assert run.best.evaluate(10).rates == {"failed": 0.2}


def test_a_stopped_run_goes_on_with_that_setting(train_on, tmp_path, monkeypatch):
    def fail_later(run):
        if run.generations == 1:
            monkeypatch.setenv("TOY_FAULT", "raise")

    with pytest.raises(InputError, match="env_errors"):
        train_on("tests.toy_envs:Toy-v0", callback=fail_later)
    monkeypatch.delenv("TOY_FAULT")
    run = neuroevo.resume(tmp_path / "run", set={"env_errors": "rank_last"}, trust=True)
    assert (run.generations, run.experiment.env_errors) == (2, "rank_last")


class Root(torch.nn.Linear):
    def __init__(self, shift=0):
        super().__init__(2, 2)
        self.shift = shift

    def forward(self, seen):
        return super().forward(seen) + 0 * (self.bias[0] - self.shift).sqrt()


def test_a_policy_that_gives_nan_ranks_last_and_if_all_do_the_run_stops(train_on):
    policy = {"policy": {"kind": "module", "module": Root}}
    assert train_on(Frames, policy | {"env.length": 3}).history["fitness_min"].min() == 2
    with pytest.raises(InputError, match="NaN as a score in every episode"):
        train_on(habits.Larger, policy | {"policy.arguments": {"shift": 1e9}}, name="all")
