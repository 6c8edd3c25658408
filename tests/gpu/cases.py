"""Snake, the walker, each compiled policy, and each way that the CUDA engine holds weights."""

import torch

import neuroevo
from neuroevo.engines import Task
from neuroevo.playing.agent import Agent
from neuroevo.policies import POLICIES
from neuroevo.policies.inputs import Statistics
from neuroevo.problems.episodes.reading import reading
from tests.networks.building import random_genome

_BITS = {"id": "neuroevo/GridWalker-v0", "observation": "bits"}
_MOVES = {"id": "neuroevo/Snake-v0", "observation": "moves", "starve_after": 30}
_MASKED = {"id": "tests.toy_games:Echo-v0", "sees": "discrete", "masked": True}
_PENDULUM = {"id": "Pendulum-v1", "max_episode_steps": 20}
_SUMMARIES = ["mean(abs(observation[2]) ** 1.5)", "max(min(reward, -steps % 3))", "observation"]
_UNTRAINED = {
    "snake-moves": (_MOVES, {"kind": "move_rater"}),
    "snake-sight": (_MOVES | {"observation": "sight"}, {"kind": "move_rater"}),
    "walker-machine": (_BITS, {"kind": "state_machine"}),
    "walker-large-mlp": (_BITS, {"kind": "mlp", "hidden": [48, 48]}),
    "walker-rules": (_BITS, {"kind": "rule_table"}),
    "pendulum-rnn": (_PENDULUM, {"kind": "rnn", "hidden": [3]}),
    "one-hot-masked": (_MASKED, {"kind": "mlp", "hidden": [], "sample": True}),
    "pendulum-graph": (_PENDULUM, {"kind": "graph", "recurrent": True, "max_hidden": 6}),
    "snake-graph": (_MOVES, {"kind": "graph_rater", "activation": ["tanh", "relu"]}),
}
NAMES = ("snake-classic", "walker", *_UNTRAINED)


def agent(name):
    if name not in _UNTRAINED:
        return neuroevo.load(name, set={"env.rows": 6, "env.cols": 7})
    env, settings = _UNTRAINED[name]
    task = Task(**env)
    policy = POLICIES[settings["kind"]](**settings).build(task.observation_space, task.action_space)
    if env is _PENDULUM:
        task = reading(task, _SUMMARIES)
        policy = policy.normalised(
            Statistics(torch.tensor([0.1, 0, -1]), torch.tensor([1, 0.5, 4]))
        )
    genome = torch.randn(policy.genes, generator=torch.Generator().manual_seed(0))
    return Agent(task, policy, random_genome(policy.layout, 0) if policy.layout else genome)


def mutants(agent, count):
    """The agent, then genomes that differ from it more and more, so that games differ in length."""
    if layout := agent.policy.layout:
        return torch.stack([random_genome(layout, seed) for seed in range(count)])
    generator = torch.Generator().manual_seed(1)
    shuffled = agent.genome[
        torch.randint(len(agent.genome), (count, len(agent.genome)), generator=generator)
    ]
    changed = (
        torch.rand(shuffled.shape, generator=generator) < torch.linspace(0, 1, count)[:, None] ** 4
    )
    return shuffled.where(changed, agent.genome)
