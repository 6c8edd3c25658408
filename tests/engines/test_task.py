"""Envs as people make them: callables, wrappers and action masks."""

import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import neuroevo
from neuroevo import InputError
from neuroevo.engines import Task
from neuroevo.protocol.migrations import upgraded
from neuroevo.protocol.tables import parse_assignments
from tests import habits
from tests.policies.exported import assert_onnx_acts_as
from tests.runs.outcomes import contents, rows

STACK = {"class": "gymnasium.wrappers:FrameStackObservation", "stack_size": 3}


def make_short(length=2):
    return gym.wrappers.TimeLimit(habits.Larger(), length)


def test_a_function_is_named_takes_settings_and_keeps_its_own_limit(train_on, command):
    run = train_on(make_short, {"env.length": 3})
    assert run.experiment.env.table() == {
        "entry_point": f"{__name__}:make_short",
        "max_episode_steps": 3,
        "length": 3,
    }
    assert command("evaluate", "run").is_refusal("make_short", "--trust")
    assert command("evaluate", "run", "--trust", "--episodes", 2, "--json").json["steps"] == [3, 3]
    assert Task(f"{__name__}:make_short") == Task(make_short)


@pytest.mark.parametrize("make", [lambda: habits.Larger(), partial(habits.Larger, None)])
def test_a_callable_with_no_name_is_given_again(make, train_on):
    whole, half = train_on(habits.Larger, name="whole", generations=4), train_on(make)
    for opening in (neuroevo.load, neuroevo.resume):
        with pytest.raises(InputError, match="Give it again to load or resume: an env as env="):
            opening(half.path, trust=True)
    assert neuroevo.resume(half.path, generations=3, env=make).experiment.stages == ()
    train_on(make, generations=4, resume_if_exists=True)
    assert rows(half.path) == rows(whole.path)
    assert neuroevo.load(half.path, env=make).evaluate(9).scores == whole.best.evaluate(9).scores


def test_wrappers_apply_in_order_and_the_saved_agent_plays_through_them(train_on):
    run = train_on(habits.Larger, {"env.wrappers": [STACK, gym.wrappers.FlattenObservation]})
    with pytest.raises(InputError, match="--trust"):
        neuroevo.load(run.path)
    agent = neuroevo.load(run.path, trust=True)
    assert agent.make_env().observation_space.shape == (6,)
    assert agent.evaluate(6).scores == habits.played_by_hand(agent)
    again = neuroevo.evolve(run.path / "config.toml", out=run.path.with_name("again"), trust=True)
    assert contents(again.path) == contents(run.path)


def test_a_wrapped_compiled_game_is_played_through_its_wrappers(train_on):
    changes = {
        "env.wrappers": [STACK],
        "env.starve_after": 5,
        "fitness.formula": "info.score",
        "pictures": False,
    }
    run = train_on("neuroevo/Snake-v0", changes)
    assert run.best.task.observation_space.shape == (3, 9)
    with pytest.raises(InputError, match="cannot play neuroevo/Snake-v0 through wrappers"):
        neuroevo.load(run.path, trust=True, engine="fused").evaluate(1)


@pytest.mark.parametrize(
    ("wrappers", "cause"),
    [
        (["FlattenObservation"], "each should be 'module:Name'"),
        ([{"stack_size": 2}], "each should be 'module:Name'"),
        (["gymnasium.wrappers:Flaten"], "cannot import 'gymnasium.wrappers:Flaten'"),
        (["gymnasium.wrappers:FrameStackObservation"], "stack_size"),
        ([STACK | {"stack_size": print}], "give a function that makes the env"),
    ],
)
def test_a_mistaken_wrapper_is_refused(wrappers, cause):
    with pytest.raises(InputError, match=cause):
        Task("CartPole-v1", wrappers=wrappers)


@pytest.mark.parametrize(
    ("settings", "engine"),
    [({}, "torch"), ({"where": "observation"}, "torch"), ({"parts": [3, 5]}, "auto")],
)
def test_no_illegal_action_is_played_anywhere(settings, engine, train_on, tmp_path):
    run = train_on(habits.Legal, {"env": settings, "policy.normalise": True}, engine=engine)
    agent, perfect = (
        neuroevo.load(run.path, trust=True, engine=engine),
        6 * len(settings.get("parts", "1")),
    )
    assert run.metrics["fitness_min"] == perfect
    assert agent.evaluate(6).scores == habits.played_by_hand(agent) == [perfect] * 6
    if engine == "torch":
        assert_onnx_acts_as(agent, tmp_path / "agent.onnx")


def test_act_takes_a_mask_and_refuses_to_act_without_one_that_it_needs(train_on):
    agent, seen = train_on(habits.Legal).best, np.zeros(2, np.float32)
    assert [agent.act(seen, mask=np.eye(7)[only]) for only in range(7)] == list(range(3, 10))
    with pytest.raises(InputError, match=r"mask=info\['action_mask'\]"):
        agent.act(seen)


@pytest.mark.parametrize("word", ["no", "Off", "false", " NO "])
def test_a_word_for_no_means_false_to_an_env_or_a_wrapper(word):
    assert len(Task("FrozenLake-v1", is_slippery=word).make_env().unwrapped.P[0][1]) == 1
    wrapper = {"class": "gymnasium.wrappers:TimeAwareObservation", "flatten": word}
    assert isinstance(Task("CartPole-v1", wrappers=wrapper).observation_space, gym.spaces.Dict)


def test_a_run_that_was_stored_with_such_a_word_keeps_its_env():
    stored = upgraded(2, {"env": {"id": "FrozenLake-v1", "is_slippery": "no"}})
    assert len(Task.from_table(stored["env"]).make_env().unwrapped.P[0][1]) == 3


def test_such_a_word_stays_text_where_text_is_wanted_and_is_refused_where_that_is_unclear():
    def make(wind="on", hard=False, **others):
        return habits.Larger()

    assert (
        Task(make, wind="off", hard="yes").settings.items() > {"wind": "off", "hard": True}.items()
    )
    for unclear in {"hard": "nope"}, {"rain": "no"}, {"config": {"rain": "off"}}:
        with pytest.raises(InputError, match="false"):
            Task(make, **unclear)


@pytest.mark.parametrize("name", ["lane:Lane-v0", "lane:make"])
def test_the_advice_works_where_a_folder_is_named_like_the_module(name, tmp_path, monkeypatch):
    (folder := tmp_path / "lane").mkdir()
    source = "import gymnasium\nfrom tests.habits import Larger as make\n"
    (folder / "lane.py").write_text(source + "gymnasium.register('Lane-v0', make)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"Run this from inside the folder, which holds lane\.py"):
        Task(name)
    del sys.modules["lane"]
    monkeypatch.syspath_prepend(folder)
    assert Task(name).action_space.n == 2
    del sys.modules["lane"], gym.registry["Lane-v0"]


def test_masks_can_be_turned_off(train_on):
    assert train_on(habits.Legal, {"action_masks": False}).metrics["fitness_mean"] < 4


def test_the_wrapper_that_a_refusal_suggests_makes_the_env_fit(train_on):
    def with_a_mission():
        env = habits.Larger()
        space = gym.spaces.Dict(seen=env.observation_space, mission=gym.spaces.Text(3))
        return gym.wrappers.TransformObservation(env, lambda o: {"seen": o, "mission": "a"}, space)

    with pytest.raises(InputError, match="cannot observe Text") as refusal:
        train_on(with_a_mission)
    suggested = parse_assignments(
        [str(refusal.value).partition("as with ")[2].replace(" = ", "=", 1)]
    )
    assert list(train_on(with_a_mission, suggested).best.task.observation_space) == ["seen"]
