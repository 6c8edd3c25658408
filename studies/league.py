"""The league against playing only the latest champion, with the same steps and seeds.

python -m studies.league --seeds 5
"""

import statistics
import tempfile
from dataclasses import dataclass

import tyro

import neuroevo
from examples import kuhn_poker
from neuroevo.text.table import text_table

ARMS = {"the league": {}, "only the latest": {"league.size": 1}}
KUHN = {"max_env_steps": 200_000, "validation.deals": 10_000}
CONNECT_FOUR = {
    "evolution": "self_play",
    "generations": 100_000,
    "max_env_steps": 6_000_000,
    "env": {"id": "neuroevo/ConnectFour-v0", "observation": "moves"},
    "policy": {"kind": "move_rater", "hidden": [16]},
    "algorithm": {"kind": "es", "population": 64, "sigma": 0.1, "learning_rate": 0.04},
    "fitness": {"episodes": 16, "shared_seeds": False, "env": {"opening": 12}},
    "league": {"size": 12},
    "validation": {"every": 10, "episodes": 100},
}


def best_of(changes, **options):
    """It plays its training env, so that Connect Four's games begin in different ways."""
    with tempfile.TemporaryDirectory() as out:
        changes = changes | {"pictures": False, "milestones": False}
        run = neuroevo.evolve(**options, set=changes, out=out, threads=1, progress=False)
        played = run.experiment.with_changes({"env": run.experiment.training_env.table()})
        return played.open(run.last.agent, run.compute)


def row(name, figures):
    return [name, *(f"{each:.3f}" for each in (*figures, statistics.median(figures)))]


@dataclass
class Study:
    seeds: int = 5

    def run(self):
        seeds, rows = range(self.seeds), []
        for arm, changes in ARMS.items():
            agents = [best_of(KUHN | changes, env=kuhn_poker.KuhnPoker, seed=s) for s in seeds]
            figures = [
                kuhn_poker.exploitability(kuhn_poker.plans_of(each, 4000)) for each in agents
            ]
            rows.append(row(f"Kuhn poker, exploitability with {arm}", figures))

        ours, theirs = (
            [best_of(changes, experiment=CONNECT_FOUR, seed=s) for s in seeds]
            for changes in ARMS.values()
        )
        duels = [
            statistics.mean(agent.evaluate(1000, against=rival).mean for rival in theirs)
            for agent in ours
        ]
        rows.append(row("Connect Four, the league's mean reward against all of those", duels))
        headings = ["", *(f"seed {seed}" for seed in seeds), "median"]
        print(text_table(headings, rows, markdown=True))


if __name__ == "__main__":
    tyro.cli(Study).run()
