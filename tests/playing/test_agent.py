import numpy as np
import pytest
import torch

from neuroevo import InputError
from neuroevo.engines import Compute, Task
from neuroevo.playing.agent import Agent
from neuroevo.policies import MLP
from tests import habits


def agent_in(env):
    task = Task(env)
    policy = MLP(task.observation_space, task.action_space, hidden=())
    genome = torch.randn(policy.genes, generator=torch.Generator().manual_seed(0))
    return Agent(task, policy, genome, Compute(engine="torch", threads=1))


def test_an_agent_that_was_trained_with_masks_refuses_to_act_without_one():
    agent = agent_in(habits.Legal)
    seen, info = habits.Legal().reset(seed=1)
    with pytest.raises(InputError, match=r"mask=info\['action_mask'\]"):
        agent.act(seen)
    assert info["action_mask"][0][agent.act(seen, mask=info["action_mask"]) - 3]

    own = agent.make_env()
    own.reset(seed=0)
    with pytest.raises(InputError, match="not the last of an env"):  # that mask is another game's
        agent.act(seen)


def test_each_of_its_own_envs_gives_its_own_masks():
    agent = agent_in(habits.Legal)
    envs = [agent.make_env() for _ in range(3)]
    seen = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    for _ in range(4):
        steps = [env.step(agent.act(each.copy())) for env, each in zip(envs, seen, strict=True)]
        seen, rewards, *_ = zip(*steps, strict=True)
        assert rewards == (1, 1, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda agent: agent.act(None),
        lambda agent: agent.act("3"),
        lambda agent: agent.scores(object()),
        lambda agent: agent.act(3, mask="1111"),
        lambda agent: agent.act(3, mask=[None] * 4),
        lambda agent: agent.act(3, mask={0, 1}),
        lambda agent: agent.act(3, mask=[1, [1, 1], 1]),
        lambda agent: agent.act(3, mask=[1, 1]),
        lambda agent: agent.evaluate("10"),
        lambda agent: agent.evaluate(2.5),
        lambda agent: agent.evaluate(True),
        lambda agent: agent.evaluate(1, seed=None),
        lambda agent: agent.replay(0.5),
        lambda agent: agent.play(speed="fast"),
        lambda agent: agent.play(steps=1.5),
    ],
)
def test_an_argument_of_the_wrong_type_is_an_input_error(call):
    with pytest.raises(InputError):
        call(agent_in("FrozenLake-v1"))


def test_numpys_numbers_are_numbers():
    agent = agent_in("FrozenLake-v1")
    assert agent.act(np.int64(3), mask=torch.tensor([0, 0, 1, 0])) == 2
    assert agent.evaluate(np.int64(2), seed=np.uint8(7)).steps == agent.evaluate(2, seed=7).steps
