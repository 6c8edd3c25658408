"""Works of our own that several benchmarks time."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gymnasium as gym
import numpy as np
import torch

from benchmarks.timing import scratch_run
from neuroevo.engines import Compute, make_engine
from neuroevo.engines.matches import steps_in
from neuroevo.playing.agent import Agent

GENOMES, EPISODES = 512, 16
SNAKES, SNAKE_STEPS = 4096, 200
SNAKE_GENERATIONS = 300


def trained_cart_pole() -> Agent:
    """A 4-16-2 tanh network."""
    return scratch_run(None, {"pictures": False}, env="CartPole-v1", target=475).best


def trained_snake(activation: str = "relu") -> Agent:
    """A 9-10-10-4 network, whose games are as long as in training."""
    changes = {"policy.activation": activation, "pictures": False}
    return scratch_run("snake-classic", changes, generations=SNAKE_GENERATIONS).best


@contextmanager
def playing(agent: Agent) -> Iterator[Callable[[], float]]:
    """Copies of the agent on one thread of the fused engine. No game comes twice."""
    genomes, calls = agent.genome.repeat(GENOMES, 1), itertools.count()
    seeds = torch.arange(GENOMES * EPISODES).view(GENOMES, -1)
    with make_engine(agent.task, agent.policy, Compute(engine="fused", threads=1)) as engine:
        yield lambda: steps_in(engine.play(genomes, seeds + next(calls) * seeds.numel()))


def snake_vector_env() -> Callable[[], int]:
    """Random actions. Steps that only reset a game do not count."""
    actions = np.random.default_rng(0).integers(4, size=(SNAKE_STEPS, SNAKES))
    envs = gym.make_vec("neuroevo_envs:neuroevo/Snake-v0", SNAKES)

    def work() -> int:
        envs.reset(seed=0)
        live_steps, resets = 0, 0
        for action in actions:
            _, _, terminated, truncated, _ = envs.step(action)
            live_steps += SNAKES - resets
            resets = int(np.count_nonzero(terminated | truncated))
        return live_steps

    return work
