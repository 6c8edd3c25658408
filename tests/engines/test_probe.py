"""Other people's envs: each trains, or one line says why."""

import sys
import types

import gymnasium as gym
import numpy as np
import pytest

import neuroevo
from neuroevo import InputError
from neuroevo.engines import Task
from tests import habits
from tests.runs.outcomes import contents

pytestmark = pytest.mark.filterwarnings("error::UserWarning:neuroevo")


def is_honest(agent):
    return agent.evaluate(30).scores == habits.played_by_hand(agent, range(30))


@pytest.mark.parametrize(
    "env", [habits.Larger, habits.SharedBuffer, habits.Scribbler, habits.Arrays]
)
def test_a_harmless_habit_changes_no_score_and_brings_no_warning(env, train_on):
    agent = train_on(env, generations=12).best
    assert is_honest(agent)
    assert agent.evaluate(30).mean > 4


def test_the_actions_that_an_env_overwrites_are_recorded_as_they_were(train_on):
    agent = train_on(habits.Scribbler).best
    assert np.all(agent._record(0) != 0)


@pytest.mark.parametrize(
    ("env", "warning"),
    [
        (habits.SharedPair, "share state"),
        (habits.SeedsTheGlobal, "share state"),
        (habits.Sticky, "leaves something of the last episode behind"),
    ],
)
def test_episodes_that_could_touch_each_other_are_scored_as_if_alone(env, warning, train_on):
    with pytest.warns(UserWarning, match=warning):
        whole, half = train_on(env, name="whole", generations=4), train_on(env)
    with pytest.warns(UserWarning, match=warning):
        neuroevo.resume(half.path, generations=4, trust=True)
    assert is_honest(whole.best)
    assert contents(whole.path) == contents(half.path)


@pytest.mark.parametrize(
    ("env", "changes", "warning"),
    [
        (habits.Unseeded, {}, "same seed.*global generator"),
        (habits.OwnDice, {}, "same seed.*from elsewhere"),
        (habits.Sideways, {}, r"shape \(3, 2\), but its space says \(2, 3\)"),
        (habits.TooLarge, {}, r"holds 5\.\d+, which is outside Box"),
        (
            habits.Endless,
            {"algorithm.population": 2},
            "cutting episodes short. Set env.max_episode_steps",
        ),
    ],
)
def test_a_fault_that_training_can_bear_gets_one_warning(env, changes, warning, train_on):
    with pytest.warns(UserWarning, match=warning) as caught:
        train_on(env, changes | {"validation.episodes": 1})
    assert len(caught) == 1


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


def test_meeting_an_env_leaves_the_global_generators_alone():
    np.random.seed(5)
    assert Task(habits.SeedsTheGlobal).traits.shares_state
    assert np.random.random() == np.random.RandomState(5).random()


def negated(env):
    return gym.wrappers.TransformReward(env, lambda reward: -reward)


@pytest.mark.parametrize(
    ("registration", "fits"),
    [
        ({}, True),
        (
            {
                "additional_wrappers": (
                    gym.envs.registration.WrapperSpec("n", f"{__name__}:negated", {}),
                )
            },
            False,
        ),
        (
            {"vector_entry_point": lambda num_envs, **_: gym.make_vec("CartPole-v1", num_envs)},
            False,
        ),
        ({"vector_entry_point": lambda num_envs: None}, False),
    ],
    ids=["the same", "wrapped", "other spaces", "other keywords"],
)
def test_a_vector_version_serves_only_if_it_is_the_same_game(registration, fits, monkeypatch):
    def together(num_envs, **_):
        return gym.vector.SyncVectorEnv([habits.Larger] * num_envs)

    spec = gym.envs.registration.EnvSpec(
        "Both-v0", habits.Larger, **{"vector_entry_point": together} | registration
    )
    monkeypatch.setitem(gym.registry, "Both-v0", spec)
    assert Task("Both-v0").has_foreign_vector_env == fits


def test_envpool_is_not_passed_off(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", types.ModuleType("envpool"))
    with pytest.warns(UserWarning, match="plays Gymnasium's own CartPole-v1, and not EnvPool's"):
        Task("envpool:CartPole-v1")
