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
    "generations": 100_000,
    "max_env_steps": 5_000_000,
    "algorithm.population": 64,
    "validation": {"every": 10, "episodes": 100},
}


def best_of(**options):
    with tempfile.TemporaryDirectory() as out:
        options["set"] |= {"pictures": False, "milestones": False}
        return neuroevo.evolve(**options, out=out, threads=1, progress=False).best


def row(name, figures):
    return [name, *(f"{each:.3f}" for each in (*figures, statistics.median(figures)))]


@dataclass
class Study:
    seeds: int = 5

    def run(self):
        seeds, rows = range(self.seeds), []
        for arm, changes in ARMS.items():
            agents = [best_of(env=kuhn_poker.KuhnPoker, seed=s, set=KUHN | changes) for s in seeds]
            figures = [kuhn_poker.exploitability(kuhn_poker.plans_of(each)) for each in agents]
            rows.append(row(f"Kuhn poker, exploitability with {arm}", figures))

        ours, theirs = (
            [best_of(experiment="connect-four", seed=s, set=CONNECT_FOUR | changes) for s in seeds]
            for changes in ARMS.values()
        )
        duels = [
            statistics.mean(agent.evaluate(1000, against=rival).mean for rival in theirs)
            for agent in ours
        ]
        rows.append(row("Connect Four, the league's mean reward against the other five", duels))
        headings = ["", *(f"seed {seed}" for seed in seeds), "median"]
        print(text_table(headings, rows, markdown=True))


if __name__ == "__main__":
    tyro.cli(Study).run()
