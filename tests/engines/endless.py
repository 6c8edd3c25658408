"""A game that lasts for hours, for the tests of Ctrl-C."""

import torch

from neuroevo.engines import Task
from neuroevo.policies import MLP


def dithering_snake():
    """The task, the policy, and genomes [1, genes] that pace to and fro."""
    task = Task("neuroevo/Snake-v0", starve_after=10**9)
    policy = MLP(task.observation_space, task.action_space, hidden=[])
    dither = torch.zeros(1, policy.genes)
    dither[0, 1 * 9 + 1], dither[0, 3 * 9 + 3] = -1, -1  # right or left, towards the fruit's column
    dither[0, [36, 38]] = -9
    return task, policy, dither
