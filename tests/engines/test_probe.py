"""Other people's envs: each trains, or one line says why."""

import gymnasium as gym
import numpy as np
import pytest

from neuroevo import InputError
from tests import habits

pytestmark = pytest.mark.filterwarnings("error::UserWarning:neuroevo")


def is_honest(agent):
    return agent.evaluate(30).scores == habits.played_by_hand(agent, range(30))


@pytest.mark.parametrize(
    "env",
    [
        habits.Larger,
        habits.SharedBuffer,
        habits.Scribbler,
        habits.Arrays,
        lambda: habits.Offset(0, 1),
    ],
)
def test_a_harmless_habit_changes_no_score_and_brings_no_warning(env, train_on):
    agent = train_on(env, generations=12).best
    assert is_honest(agent)
    assert agent.evaluate(30).mean > 4


def test_the_actions_that_an_env_overwrites_are_recorded_as_they_were(train_on):
    agent = train_on(habits.Scribbler).best
    assert np.all(agent._record(0) != 0)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (habits.OldStep, r"step should return \(observation, reward, terminated, truncated, info"),
        (habits.NoInfo, "step should return"),
        (habits.OldReset, r"should return \(observation, info\)"),
        (habits.NoSeed, r"reset\(self, \*, seed=None"),
        (habits.TwoRewards, "one number as its reward"),
        (lambda: habits.Legal("short"), "mask of 6 flags, but Discrete.* has 7"),
        (lambda: None, "should give one gymnasium.Env, not builtins.NoneType"),
        (lambda: gym.make_vec("CartPole-v1"), "should give one gymnasium.Env"),
        (habits.Sideways, r"shape \(3, 2\), but its space says \(2, 3\)"),
        (
            lambda: habits.Offset(1e9, 1),
            "value 0 .* varies by about 0.[23].* around 1e.09.* float32",
        ),
        (lambda: habits.Offset(1e3, 1e-4), "float32"),
        ("envpool:CartPole-v1", "EnvPool's envs cannot be given a seed"),
        (habits.Larger(), "a function that makes the env"),
    ],
)
def test_a_fault_that_it_cannot_is_one_line_before_any_folder_is_made(
    env, cause, train_on, tmp_path
):
    with pytest.raises(InputError, match=cause) as caught:
        train_on(env)
    assert "\n" not in str(caught.value)
    assert not (tmp_path / "run").exists()


def test_a_number_that_leaves_its_space_late_is_not_misread(train_on):
    with pytest.raises(InputError, match=r"outside Discrete\(30\): it holds 30"):
        train_on(habits.Counter)


def test_a_foreign_envs_seeds_fit_32_bits_and_keep_apart(train_on):
    seen = []

    class Noting(habits.Larger):
        def reset(self, *, seed=None, options=None):
            seen.append(seed)
            return super().reset(seed=seed)

    run = train_on(Noting, {"policy.normalise": True})
    validation = set(run.experiment.validation_seeds(6).tolist())
    assert 1_499_000_000 < min(seen) <= max(seen) < 2**31
    assert max(validation) < 1_600_000_000 <= run.experiment.training_seeds(0, (1,))
    assert validation < set(seen)
    with pytest.warns(UserWarning, match="may not be fresh"):
        run.best.evaluate(2, seed=1_499_999_999)


def test_large_values_that_float32_can_tell_apart_are_learned(train_on):
    run = train_on(lambda: habits.Offset(1e6, 100), {"policy.normalise": True}, generations=12)
    assert run.best.evaluate(30).mean > 4.5
