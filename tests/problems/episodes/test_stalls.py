import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

import neuroevo
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.problems.episodes.detours import trend
from neuroevo.problems.episodes.detours.trend import Trend
from neuroevo.problems.episodes.stalls import Stalls
from neuroevo_envs.core.errors import InputError
from tests.runs.outcomes import contents


class TwoHills(gym.Env):
    """One jump. The near hill is 0 high, and no slope leads to the far one, which is 5 high."""

    observation_space = action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-0.1, 0.1, 1).astype(np.float32), {}

    def step(self, action):
        return np.float32(action), self.height(float(action[0])), True, False, {}

    def height(self, place):
        return 5.0 if place > 0.8 else -abs(place)


class OneHill(TwoHills):
    def height(self, place):
        return -abs(place)


TIMID = {
    "algorithm": {"sigma": 0.05, "learning_rate": 0.02},
    "fitness.episodes": 1,
    "validation": {"episodes": 2, "every": 5},
    "pictures": False,
}
DETOURS = TIMID | {"stalls": {"enabled": True, "patience": 6}}


def trend_of(means, spread=1.0, **stalls):
    history = trend.no_history()
    for mean in means:
        history = trend.extended(history, torch.tensor([mean - spread, mean + spread]))
    return Trend.of(history, Stalls(**stalls))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, -1e6)])
def test_a_stall_is_read_from_the_shape_of_the_curve_and_not_its_units(scale, shift):
    rising = np.arange(100.0)
    assert not trend_of(rising * scale + shift, scale).has_stalled
    assert trend_of(rising.clip(max=40) * scale + shift, scale).has_stalled


def test_a_larger_tolerance_counts_a_slow_gain_as_a_stall():
    creeping = np.arange(100.0).clip(max=40) + 0.1 * np.arange(100)
    assert not trend_of(creeping).has_stalled
    assert trend_of(creeping, tolerance=0.1).has_stalled


def test_noise_that_could_hide_a_gain_is_no_stall():
    assert not trend_of(np.arange(40) % 2 * 10.0).has_stalled


def test_luck_does_not_take_the_lead():
    noise = np.arange(40) % 2 * 10.0
    assert not trend_of(noise + 3).is_ahead_of(trend_of(noise))
    assert trend_of(noise + 10).is_ahead_of(trend_of(noise))


def test_failed_games_are_left_out_of_the_trend():
    history = trend.extended(trend.no_history(), torch.tensor([1, 3, -np.inf, np.nan]))
    assert trend.extended(history, torch.tensor([-np.inf])).tolist() == [[2, 1, 3]]


def test_novelty_leads_out_of_a_trap_and_the_log_says_so(train_on, capsys):
    assert train_on(TwoHills, TIMID, "plain", 40).best_score <= 0
    run = train_on(TwoHills, DETOURS, generations=40, progress=True)
    assert run.best.evaluate(5).mean == 5
    log = capsys.readouterr().err
    assert all(event in log for event in run.events)
    for step in ("search 1 has levelled off", "found a fitter genome", "search 2 takes the lead"):
        assert step in log
    assert {0, 1, 2} <= set(run.history["search"])


@pytest.mark.slow
def test_a_new_start_leads_out_of_a_trap(train_on):
    scattered = {"algorithm.initial_sigma": 1.5, "stalls.explore": False}
    assert train_on(TwoHills, TIMID | scattered, "plain", 60, seed=3).best_score <= 0
    run = train_on(TwoHills, DETOURS | scattered, generations=60, seed=3, target=5)
    assert run.best_score == 5
    assert "starts from scratch" in run.events[-1]


@pytest.mark.slow
def test_detours_that_fail_lose_nothing_and_the_leader_goes_on(train_on):
    def is_back(run):
        return any("goes on" in event for event in run.events)

    run = train_on(OneHill, DETOURS, generations=200, callback=is_back)
    first = int(np.argmax(run.history["search"] != 1))
    plain = train_on(OneHill, TIMID, "plain", first)
    assert first > 0
    assert (plain.history["fitness_mean"] == run.history["fitness_mean"][:first]).all()
    assert run.best_score >= plain.best_score
    assert (np.diff(run.history["best_score"]) >= 0).all()
    assert is_back(run)


def test_a_run_that_has_solved_its_env_takes_no_detour(train_on):
    assert not train_on(TwoHills, DETOURS | {"stalls.solved_score": -1}, generations=30).events
    assert experiment_for("Acrobot-v1", {})["stalls"]["solved_score"] == -100


def test_a_run_is_left_alone_at_first(train_on):
    assert not train_on(TwoHills, DETOURS | {"stalls.after_steps": 1000}, generations=30).events


@pytest.mark.slow
def test_a_resume_is_exact_in_each_part_of_a_detour(train_on):
    changes = DETOURS | {"policy.normalise": "running", "milestones": False}
    whole = train_on(OneHill, changes, "whole", 44)
    searches = whole.history["search"]
    turns = np.flatnonzero(np.diff(searches))[:3] + 1
    assert len(turns) == 3
    first, *stops = sorted({*turns.tolist(), *(turns + 1).tolist(), 44})
    parts = train_on(OneHill, changes, "parts", first)
    for stop in stops:
        neuroevo.resume(parts.path, generations=stop, threads=1, progress=False, trust=True)
    assert contents(parts.path) == contents(whole.path)


def test_turning_detours_off_hands_the_run_back_to_its_leader(train_on):
    run = train_on(OneHill, DETOURS, callback=lambda run: bool(run.events), generations=40)
    options = {"threads": 1, "progress": False, "trust": True}
    off = {"stalls.enabled": False}
    later = neuroevo.resume(run.path, generations=run.generations + 10, set=off, **options)
    assert set(later.history["search"]) == {1}
    assert "goes on, since the run has changed" in later.events[-1]


def test_only_algorithms_that_climb_one_fitness_take_detours():
    assert experiment_for(OneHill, {})["stalls"]["enabled"]
    assert not experiment_for(OneHill, {"algorithm.kind": "nsga2"})["stalls"]["enabled"]
    with pytest.raises(InputError, match="no one fitness"):
        neuroevo.evolve(env=OneHill, set={"algorithm.kind": "map_elites", "stalls.enabled": True})
