"""Results over a whole episode, and the descriptors that are made of them."""

import math
import statistics

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, Tuple

import neuroevo
from neuroevo import InputError
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.engines.matches import LAST
from neuroevo.policies import MLP
from neuroevo.problems.episodes import behaviour, formula
from neuroevo.problems.episodes.reading import reading
from tests.runs.outcomes import contents

OF_ANY_ENV = {
    "mean(abs(observation[2]) ** 2)": lambda steps: statistics.mean(s[0][2] ** 2 for s in steps),
    "max(observation[0]) - min(observation[0])": lambda steps: np.ptp([s[0][0] for s in steps]),
    "sum(reward * (steps % 2 == 0))": lambda steps: sum(s[1] for s in steps[1::2]),
    "observation[1]": lambda steps: steps[-1][0][1],
}


def of_info(key):
    return {f"mean(info.{key})": lambda steps: statistics.mean(s[2][key] for s in steps)}


@pytest.mark.parametrize(
    ("env", "engine", "expected"),
    [
        pytest.param({"id": "CartPole-v1"}, "fused", OF_ANY_ENV, marks=pytest.mark.slow),
        ({"id": "Pendulum-v1", "max_episode_steps": 150}, "torch", OF_ANY_ENV),
        pytest.param(
            {"id": "neuroevo/Flappy-v0"}, "torch", of_info("steps"), marks=pytest.mark.slow
        ),
        pytest.param(
            {"id": "Hopper-v5"}, "auto", OF_ANY_ENV | of_info("x_velocity"), marks=pytest.mark.slow
        ),
    ],
)
def test_a_summary_is_what_a_plain_loop_over_the_env_finds(env, engine, expected):
    if env["id"] == "Hopper-v5":
        pytest.importorskip("mujoco.batch")
    task = reading(Task(**env), [*expected, LAST])
    policy, seeds = MLP(task.observation_space, task.action_space, hidden=()), [3, 4]
    genomes = torch.randn(3, policy.genes, generator=torch.Generator().manual_seed(0))
    with make_engine(task, policy, Compute(engine=engine, threads=1)) as played:
        episodes, actions = played.play(genomes, seeds), played.record(genomes[2], seeds[1])
        assert bool(played.task.twin) == (engine != "torch")
    plain, steps = task.make_env(), []
    observation, _ = plain.reset(seed=seeds[1])
    for action in actions:
        after, reward, _, _, info = plain.step(action)
        steps.append((observation.astype(float), reward, info))
        observation = after
    for text, of in expected.items():
        assert formula.evaluate(text, episodes)[2, 1] == pytest.approx(of(steps), 1e-4, 1e-6), text
    assert episodes[LAST][2, 1].tolist() == pytest.approx(steps[-1][0], 1e-4, 1e-6)


class Walk(gym.Env):
    """Four steps along a line. `info` has `coin` on every other step but the last."""

    observation_space, action_space = Box(-1, 1, (1,)), Box(-0.25, 0.25, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = np.zeros(1, np.float32), 0
        return self.place, {}

    def step(self, action):
        self.place, self.steps = self.place + action, self.steps + 1
        info = {"speed": float(action[0])} | ({"coin": self.steps} if self.steps % 2 else {})
        return self.place, 0.0, self.steps == 4, False, info


def train(out, generations=2, descriptors=None, **changes):
    small = {"algorithm.population": 8, "fitness.episodes": 2, "validation.episodes": 1}
    small |= {"pictures": False, "milestones": False, "policy.normalise": False}
    changes = small | {key.replace("__", "."): value for key, value in changes.items()}
    options = {"engine": "torch", "threads": 1, "progress": False, "descriptors": descriptors}
    return neuroevo.evolve(env=Walk, out=out, generations=generations, set=changes, **options)


def test_a_step_whose_info_lacks_the_key_is_left_out(tmp_path):
    run = train(tmp_path, 1, fitness__formula="mean(info.coin) + 10 * sum(info.coin)")
    assert run.metrics["fitness_mean"] == 2 + 10 * 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mean(info.sped)", "Did you mean 'info.speed'"),
        ("info.coin", "unknown result"),
        ("mean(observation[1])", r"the last is observation\[0\]"),
        ("mean(observation)", "name one value"),
        ("mean(max(reward))", "nor inside"),
        (f"sum(reward{'-1' * 490})", "past the limit"),
    ],
)
def test_a_summary_of_what_is_not_there_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, fitness__formula=text)


def pace_and_place(results):
    return results["mean( info.speed )"], results["observation"][..., 0]


def test_a_function_describes_as_the_same_formulas_do_and_resumes_exactly(tmp_path):
    archive = {"algorithm__kind": "map_elites", "algorithm__niches": 5}
    formulas = ["mean(info.speed)", "observation[0]"]
    by_formulas = train(tmp_path / "formulas", 3, fitness__descriptors=formulas, **archive)
    whole = train(tmp_path / "whole", 3, pace_and_place, **archive)
    halves = train(tmp_path / "halves", 1, pace_and_place, **archive)
    with pytest.raises(InputError, match="trust"):
        neuroevo.resume(halves.path, env=Walk, generations=3)
    neuroevo.resume(halves.path, generations=3, trust=True, progress=False, threads=1)
    assert contents(halves.path) == contents(whole.path)
    ours, theirs = (run.experiment.algorithm_in(run.last.state) for run in (whole, by_formulas))
    assert len(ours.elites()[0]) == 5
    assert ours.elites()[2].equal(theirs.elites()[2])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda results: results["reward"], "Return a tuple"),
        (lambda results: (results["reward"] * math.nan,), "item 0 is NaN"),
        (lambda results: (results["sum(info.sped)"],), "Did you mean"),
        (["steps"], "For formulas"),
    ],
)
def test_a_faulty_descriptors_function_is_refused(function, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, 1, function, algorithm__kind="novelty")


def test_a_discrete_last_observation_becomes_the_share_of_each_choice():
    space = Tuple([Discrete(3, start=5), Box(-9, 9)])
    episodes = {LAST: torch.tensor([[[5, 1], [7, 2], [7, 3], [7, 4.0]]]).double()}
    assert behaviour.last_observation(episodes, space).tolist() == [[0.25, 0, 0.75, 2.5]]
    wide = {LAST: torch.tensor([[[0.0]], [[9999]]]).double()}
    assert behaviour.last_observation(wide, Discrete(10_000)).argmax(1).tolist() == [0, 127]
