"""The batched MuJoCo tasks against Gymnasium's, over whole episodes."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP
from neuroevo_envs.twins import TWINS

pytest.importorskip("mujoco.batch")
from neuroevo_envs.twins.locomotion import Simulations

CASES = [
    ("Hopper-v5", {}),
    (
        "Hopper-v5",
        {"terminate_when_unhealthy": False, "exclude_current_positions_from_observation": False},
    ),
    ("HalfCheetah-v5", {"ctrl_cost_weight": 0.3, "frame_skip": 5}),
    ("Swimmer-v5", {}),
    ("Walker2d-v5", {"healthy_reward": 2.0}),
    ("Ant-v5", {}),
    ("Humanoid-v5", {}),
    ("Humanoid-v5", {"include_cinert_in_observation": False}),
]


def test_every_mujoco_twin_has_a_case():
    twins = {f"locomotion:{type(Task(name).twin).__name__}" for name, _ in CASES}
    assert twins == {twin for name, twin in TWINS.items() if name.startswith("mujoco")}


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_each_step_is_gymnasiums(name, settings):
    task, dice = Task(name, **settings), np.random.default_rng(0)
    envs = [task.make_env() for _ in range(3)]
    simulations = Simulations(task.twin, task.make_env(), 4, threads=2)
    for seeds in ([7, 8, 7], [1, 2, 3]):  # the second round shows that nothing is left behind
        firsts = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
        np.testing.assert_array_equal(simulations.start(np.array(seeds)), firsts)
        live = np.arange(3)
        for _ in range(40):
            actions = np.float32(dice.uniform(-0.4, 0.4, (len(live), *task.action_space.shape)))
            ours, info = simulations.step(live, actions), simulations.info()
            for row, episode in enumerate(live):
                seen, reward, terminated, _, theirs = envs[episode].step(actions[row])
                np.testing.assert_array_equal(ours.observations[row], seen)
                assert ours.terminated[row] == terminated
                numbers = {key: value for key, value in theirs.items() if np.ndim(value) == 0}
                given = {key: values[row] for key, values in info.items()}
                # The physics is the same to the bit. Only sums may be in another order.
                assert given | {"": ours.rewards[row]} == pytest.approx(
                    numbers | {"": reward}, abs=1e-10
                )
            if not len(live := live[~ours.terminated]):
                break


def test_the_engine_plays_the_same_episodes_with_the_twin_as_without():
    task, played = Task("Hopper-v5", max_episode_steps=30), []
    policy = MLP(task.observation_space, task.action_space, hidden=[])
    genomes = np.random.default_rng(0).normal(0, 0.3, (6, policy.genes))
    for twin, threads in ((True, 2), (False, 1)):
        with make_engine(task.played(twin=twin), policy, Compute(threads=threads)) as engine:
            played.append({k: v.tolist() for k, v in engine.play(genomes, [4, 5]).items()})
            played.append(type(engine._engine._exact.driver).__name__)
    assert played == [played[2], "LocomotionDriver", played[0], "SingleEnvDriver"]
    assert min(map(min, played[0]["steps"])) < max(map(max, played[0]["steps"])) == 30


@pytest.mark.parametrize("habit", ["sleeps", "filters"])
def test_where_the_batch_cannot_serve_the_real_env_is_played(habit, monkeypatch):
    mujoco = pytest.importorskip("mujoco")

    def make():
        mujoco.set_mjcb_contactfilter(None)  # no model is compiled while a callback is set
        env = gym.make("Hopper-v5").unwrapped
        if habit == "sleeps":
            env.model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
        else:
            mujoco.set_mjcb_contactfilter(lambda *_: 0)
        return env

    monkeypatch.setitem(gym.registry, "Mine-v0", EnvSpec("Mine-v0", make, max_episode_steps=10))
    try:
        task = Task("Mine-v0")
        policy = MLP(task.observation_space, task.action_space, hidden=[])
        with pytest.warns(UserWarning, match="no twin"), make_engine(task, policy) as engine:
            assert engine.play(np.zeros((2, policy.genes)), [0])["steps"].tolist() == [[10], [10]]
    finally:
        mujoco.set_mjcb_contactfilter(None)


def test_mujoco_neither_prints_nor_logs_for_each_copy_of_a_model(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Task("HalfCheetah-v5").recipe.make_quietly()  # whose model has an outdated attribute
    assert (tuple(capfd.readouterr()), list(tmp_path.iterdir())) == (("", ""), [])
