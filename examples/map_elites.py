"""MAP-Elites from pyribs: the best snake for each pace and each share of games that starve.

python -m examples.map_elites
"""

import numpy as np
import torch
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from neuroevo.engines import Task, make_engine
from neuroevo.policies import MoveRater
from neuroevo.seeds import training_seeds


def main(generations: int = 200) -> GridArchive:
    task = Task("neuroevo/Snake-v0", observation="moves", rows=6, cols=6)
    policy = MoveRater(task.observation_space, task.action_space)
    archive = GridArchive(solution_dim=policy.genes, dims=[10, 8], ranges=[(0, 20), (0, 1)], seed=0)
    emitter = GaussianEmitter(archive, sigma=0.2, x0=np.zeros(policy.genes), batch_size=64, seed=0)
    scheduler = Scheduler(archive, [emitter])
    with make_engine(task, policy) as engine:
        for _ in range(generations):
            # An elite is never played again, so all meet the same games.
            episodes = engine.play(scheduler.ask().copy(), training_seeds(0, 0, (8,)))
            steps_per_fruit = episodes["steps"].sum(1) / (episodes["score"].sum(1) + 1)
            measures = torch.stack([steps_per_fruit, episodes["starved"].mean(1)], 1)
            scheduler.tell(episodes["score"].mean(1).numpy(), measures.numpy())
    return archive


if __name__ == "__main__":
    print(main().stats)
