"""Agents with random genes, which take no training and compile nothing."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
import torch

import neuroevo
from neuroevo.engines import Compute, Task
from neuroevo.policies import POLICIES
from neuroevo_envs import register_game
from tests.networks.building import random_genome
from tests.toy_games import Echo

TORCH = Compute(engine="torch", threads=1)
AWKWARD = (
    'a "quoted" \'name\' """',
    "*/ #error /*",
    "</script><script>alert(1)</script><!--",
    "two\nlines\r\u2028\0 of coding: utf-7",
    "a trigraph ??/",
    "`${vitesse} é 速度` {{ 7 * 7 }} \\",
)


class Awkward(Echo):
    action_names: ClassVar = AWKWARD[1:3]

    def observation_space(self):
        return gym.spaces.Box(-1, 1, (len(AWKWARD),))

    def observation_names(self):
        return AWKWARD


register_game("Awkward-v0", f"{__name__}:Awkward")


def genes(*shape, seed=1):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def alone(task, kind="mlp", seed=0, **settings):
    task = Task("tests.toy_envs:Toy-v0", **task) if isinstance(task, dict) else task
    policy = POLICIES[kind].parse(settings).build(task.observation_space, task.action_space)
    if policy.layout:
        genome = random_genome(policy.layout, seed)
    elif policy.choices:
        genome = torch.tensor(np.random.default_rng(0).integers(-1, policy.choices, policy.genes))
    else:
        genome = 0.3 * genes(policy.genes) + 0.3 * (kind == "rule_table")
    return neuroevo.Agent(task, policy, genome.float(), TORCH, verdict_episodes=3)


def seated(env, policy, shares=(1,), teams="none"):
    """For a game of tests/toy_seated.py."""
    table = {"evolution": "self_play", "env": {"id": f"tests.toy_seated:{env}"}, "policy": policy}
    experiment = neuroevo.load_experiment(table | {"seats": {"teams": teams}})
    mixture = genes(len(shares), experiment.lineup.genes)
    return experiment.open({"mixture": mixture, "shares": torch.tensor(shares).double()}, TORCH)
