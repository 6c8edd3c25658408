"""A module plays as in its owner's loop, and comes back as their own."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

from neuroevo import InputError
from neuroevo.engines import Compute, Task
from neuroevo.playing.agent import Agent
from neuroevo.policies import Actions, ModulePolicy
from neuroevo.policies.inputs import Statistics
from neuroevo.policies.module import ModuleSettings
from neuroevo.protocol import migrations
from tests.policies.exported import ROUNDING, assert_onnx_acts_as
from tests.policies.test_module import WithGRU

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script`")

HALF_OPEN = Box(np.float32([0, -np.inf, 1]), np.float32([np.inf, np.inf, 5]))


def agent_of(module, env="Pendulum-v1", **settings):
    task = Task(env, max_episode_steps=10)
    settings = ModuleSettings.parse({"module": module} | settings)
    policy = settings.build(task.observation_space, task.action_space)
    return Agent(task, policy, policy.first_genome(0), Compute(engine="torch", threads=1))


def own_loop(choose, seed, env="Pendulum-v1"):
    env, total, is_over = gym.make(env, max_episode_steps=10), 0, False
    seen, _ = env.reset(seed=seed)
    while not is_over:
        seen, reward, _, is_over, _ = env.step(choose(seen))
        total += reward
    return total


@pytest.mark.parametrize(
    ("space", "outputs", "given", "played"),
    [
        (HALF_OPEN, "actions", [0.5, -70, 2], [0.5, -70, 2]),
        (HALF_OPEN, "actions", [-1, 70, 9], [0, 70, 5]),
        (Box(0, 9, (3,), np.int64), "actions", [2.6, -3, 20], [3, 0, 9]),
        (Box(10, 20, (3,)), "unit", [0, 0.5, -4], [15, 17.5, 10]),
        (Box(-2, 2, (3,)), "scores", [0, 1, -99], [0, 2 * np.tanh(1), -2]),
    ],
)
def test_outputs_become_actions_in_the_box(space, outputs, given, played):
    actions = Actions(space, outputs).decode(torch.tensor(given).float())
    np.testing.assert_allclose(actions, played, rtol=1e-6)


def test_an_actor_scores_what_it_does_in_its_owners_loop():
    torch.manual_seed(0)
    actor = nn.Sequential(nn.Linear(3, 1), nn.Tanh())
    theirs = [own_loop(lambda seen: actor(torch.tensor(seen)).detach().numpy(), s) for s in (0, 1)]
    agent = agent_of(actor)
    np.testing.assert_allclose(agent.evaluate(2).scores, theirs, **ROUNDING)
    np.testing.assert_allclose(own_loop(agent.act, 1), theirs[1], **ROUNDING)


@pytest.mark.slow
def test_an_actor_of_stable_baselines_plays_what_its_model_predicts(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.TD3("MlpPolicy", "Pendulum-v1", buffer_size=9, policy_kwargs={"net_arch": [8]})
    agent = agent_of(model.actor)
    theirs = own_loop(lambda seen: model.predict(seen, deterministic=True)[0], 0)
    np.testing.assert_allclose(agent.evaluate(1).mean, theirs, **ROUNDING)
    model.actor.load_state_dict(agent.module.state_dict())
    assert_onnx_acts_as(agent, tmp_path / "agent.onnx")


@pytest.mark.parametrize("format", [1, 2])
def test_a_module_that_an_earlier_release_stored_is_still_squashed(format):
    actor = nn.Linear(3, 1)
    actor.weight.data.zero_(), actor.bias.data.fill_(0.5)
    stored = migrations.upgraded(format, {"policy": {"kind": "module"}})["policy"]
    agent = agent_of(actor, outputs=stored["outputs"])
    assert agent.act(np.zeros(3)) == pytest.approx(2 * np.tanh(0.5))


def test_outputs_from_minus_one_to_one_need_both_bounds():
    with pytest.raises(InputError, match="lacks a bound"):
        ModulePolicy(nn.Linear(3, 3), HALF_OPEN, HALF_OPEN, outputs="unit")


class Scriptable(WithGRU):
    def forward(self, seen, hidden: torch.Tensor | None = None):
        outputs, hidden = self.gru(seen[:, None], hidden)
        return self.head(outputs[:, -1]), hidden


@pytest.mark.parametrize("sees", ["as it is", "standardised", "one-hot"])
@pytest.mark.parametrize("make", [lambda: nn.Linear(3, 3).double(), Scriptable])
def test_a_module_comes_back_with_its_own_keys_and_can_be_scripted(make, sees):
    space = Discrete(3) if sees == "one-hot" else Box(-9, 9, (3,))
    policy, theirs = ModulePolicy(make(), space, Discrete(3)), make()
    genome = torch.randn(policy.genes)
    seen = torch.tensor([2.0, 0]) if sees == "one-hot" else torch.randn(2, 3)
    inputs = torch.eye(3)[[2, 0]] if sees == "one-hot" else seen
    if sees == "standardised":
        policy = policy.normalised(Statistics(torch.ones(3), torch.full((3,), 2.0)))
        inputs = (seen - 1) / 2
    ours, dtype = policy.own_module(genome), next(theirs.parameters()).dtype
    if sees == "as it is":
        assert list(map(type, ours.modules())) == list(map(type, theirs.modules()))
        seen = seen.to(dtype)

    missing, further = theirs.load_state_dict(ours.state_dict(), strict=False)
    statistics = ["observation_mean", "observation_deviation"] * (sees == "standardised")
    assert (missing, further) == ([], statistics)
    assert nn.utils.parameters_to_vector(theirs.parameters()).float().equal(genome)
    copy.deepcopy(ours).load_state_dict(ours.state_dict())
    torch.testing.assert_close(torch.jit.script(ours)(seen), theirs(inputs.to(dtype)))
