"""Could any one gene improve the shipped walker? `python studies/walker_ceiling.py`"""

import torch

import neuroevo
from neuroevo.engines import make_engine
from neuroevo_envs.walker.rules import NEIGHBOURS

BOARDS = 20_000


def main() -> None:
    agent = neuroevo.load("walker")
    changes = [
        (view, action)
        for view in range(256)
        for action, side in enumerate("NESW")
        if not view >> NEIGHBOURS.index(side) & 1 and action != agent.genome[view]
    ]
    tables = agent.genome.repeat(len(changes) + 1, 1)
    for table, (view, action) in zip(tables[1:], changes, strict=True):
        table[view] = action
    with make_engine(agent.task, agent.policy) as engine:
        means = torch.cat(
            [engine.play(some, range(BOARDS))["score"].mean(1) for some in tables.split(32)]
        )
    gains = means[1:] - means[0]
    print(f"The walker scores {means[0]:.2f} on {BOARDS:,} boards.")
    print(f"The best of {len(changes)} changes to another free move gains {gains.max():.3f}.")


if __name__ == "__main__":
    main()
