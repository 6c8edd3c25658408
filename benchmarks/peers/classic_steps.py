"""Our live steps of the classic tasks against all of gymnax's, at its best batch size.

gymnax only plays. Beside that are our engine on the same work, and all of `train --env`.
"""

from functools import partial
from itertools import product

import torch

from benchmarks.peers.jax_classics import HIDDEN, Classic
from benchmarks.peers.jax_networks import DENSE_FORMS
from benchmarks.timing import fastest, print_ratios, rates, training
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP

ENVS = "CartPole-v1", "Pendulum-v1", "Acrobot-v1"
BATCHES, GENOMES, EPISODES = (64, 256, 2048), 1024, 16
TRAINING_STEPS = 40_000_000


def compare(name: str) -> None:
    forms = product(BATCHES, enumerate(DENSE_FORMS))
    theirs = {
        f"gymnax, {batch:,} at once, dense form {form}": Classic(name, dense).work(batch)
        for batch, (form, dense) in forms
    }

    task = Task(name)
    policy = MLP(task.observation_space, task.action_space, hidden=[HIDDEN], activation="tanh")
    genomes = torch.randn(GENOMES, policy.genes, generator=torch.Generator().manual_seed(0))
    seeds = torch.arange(GENOMES * EPISODES).view(GENOMES, -1)
    with make_engine(task, policy, Compute(engine="fused", threads=1)) as engine:
        play = partial(engine.play, genomes, seeds)
        sides = fastest(theirs) | {
            "Our engine": lambda: float(play()["steps"].sum()),
            "A whole `train --env`": training(name, {"max_env_steps": TRAINING_STEPS}),
        }
        print_ratios(name, "steps/s", rates(sides, rounds=3))


def main() -> None:
    for name in ENVS:
        compare(name)
