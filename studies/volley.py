"""Volleyball agents in the published game: `python studies/volley.py [RUN ...]`

Each plays the built-in player of David Ha's `slimevolleygym`, in that package's own `Game`. With no
run, it scores the shipped agent. The package pins an old Gym, so install it beside ours with
`pip install --no-deps slimevolleygym gym gym_notices opencv-python-headless`.
"""

from dataclasses import dataclass

import numpy as np
import torch
import tyro
from slimevolleygym import SlimeVolleyEnv

import neuroevo
from neuroevo.engines.compute import torch_threads
from neuroevo.text.table import text_table


def play(agent, seeds: range) -> np.ndarray:
    """The points won and lost in each game, [games, 2]. One forward pass serves all the games."""
    envs, points = [SlimeVolleyEnv() for _ in seeds], np.zeros((len(seeds), 2))
    for env, seed in zip(envs, seeds, strict=True):
        env.seed(seed)
    seen, live = np.float32([env.reset() for env in envs]), list(range(len(envs)))
    policy, drawn = agent.lineup.policies[0], agent.mixture.drawn(list(seeds), "own")
    while live:
        genomes, sights = agent.mixture.genomes, torch.from_numpy(seen[live])
        each_genomes = policy.act(genomes, sights.expand(len(genomes), -1, -1))
        actions, playing, live = each_genomes[drawn[live], range(len(live))].tolist(), live, []
        for game, action in zip(playing, actions, strict=True):
            seen[game], reward, has_ended, _ = envs[game].step(action)
            if reward:
                points[game, int(reward < 0)] += 1
            if not has_ended:
                live.append(game)
    return points


@dataclass
class Study:
    runs: tyro.conf.Positional[tuple[str, ...]] = ("volley",)
    games: int = 1000
    seed: int = 0

    def row(self, run: str) -> list[str]:
        won, lost = play(neuroevo.load(run), range(self.seed, self.seed + self.games)).T
        scores = won - lost
        margin = 1.96 * scores.std(ddof=1) / np.sqrt(self.games)
        return [
            run,
            f"{scores.mean():.2f} ± {margin:.2f}",
            f"{won.mean():.2f}",
            f"{lost.mean():.2f}",
        ]


if __name__ == "__main__":
    study = tyro.cli(Study)
    with torch_threads(1):
        rows = [study.row(run) for run in study.runs]
    print(text_table(["Agent", "Score", "Points won", "Points lost"], rows, markdown=True))
