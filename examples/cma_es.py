"""CMA-ES from `cmaes`, with our fused engine to score its genomes.

python -m examples.cma_es
"""

import numpy as np
import torch
from cmaes import CMA

from neuroevo import Agent
from neuroevo.engines import Task, make_engine
from neuroevo.policies import MoveRater
from neuroevo.seeds import training_seeds


def main(generations: int = 100) -> Agent:
    task = Task("neuroevo/Snake-v0", observation="moves", rows=6, cols=6)
    policy = MoveRater(task.observation_space, task.action_space)
    optimiser = CMA(mean=np.zeros(policy.genes), sigma=1.0, population_size=32, seed=0)
    with make_engine(task, policy) as engine:
        for generation in range(generations):
            genomes = np.array([optimiser.ask() for _ in range(optimiser.population_size)])
            episodes = engine.play(genomes, training_seeds(0, generation, (8,)))
            losses = -episodes["score"].mean(1)  # CMA minimises
            optimiser.tell(list(zip(genomes, losses.tolist(), strict=True)))
    return Agent(task, policy, torch.tensor(optimiser.mean, dtype=torch.float32))


if __name__ == "__main__":
    print(main().evaluate())
