"""The classic account's four claims, measured: `python studies/walker_claims.py`.

It runs three sweeps into runs/walker-claims, or continues them, prints the tables of
studies/walker-claims.md and draws its figure.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

import neuroevo
from neuroevo.engines import make_engine
from neuroevo.logs import layout
from neuroevo.logs.groups import find_groups
from neuroevo.logs.metrics import read_metrics
from neuroevo.plots import curves
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.runs.loading import load_checkpoint

OUT = Path("runs/walker-claims")
FIGURE = Path("studies/images/walker-claims.png")
SWEEPS = {
    "ranking": "fitness.reduce=mean,min",
    "mutation": "algorithm.mutation_rate=0.003,0.01,0.02,0.03,0.1",
    "population": "algorithm.population=10,30,100,300",
}
CLASSIC = OUT / "ranking" / "fitness.reduce=mean"
SEEDS, BOARDS, PLAYERS_BOARDS, GOAL = 10, 20_000, 1000, 25
KINDS = ("max", "mean", "min")
BLOCK, FLAT, STEEP = 50, 1, 3


@cache
def measure(run: Path) -> dict[str, float]:
    """The last kept champion stands for the run: validation would pick by the mean."""
    metrics, champion = read_metrics(run), layout.champions(run).popitem()[1]
    scores = np.array(neuroevo.load(champion).evaluate(BOARDS).scores)
    reached = metrics["score_mean"] >= GOAL
    generations, steps = (
        metrics[total].min(where=reached, initial=np.inf) for total in ("generation", "env_steps")
    )
    players = last_players(run)
    return {
        "worst on fresh boards": players.min(),
        "lowest tenth on fresh boards": np.percentile(players, 10),
        "mean": scores.mean(),
        "deviation": scores.std(),
        "5th percentile": np.percentile(scores, 5),
        "worst of a generation": metrics["fitness_min"][-100:].mean(),
        f"generations to {GOAL}": generations,
        f"million steps to {GOAL}": steps / 1e6,
    }


def last_players(run: Path) -> np.ndarray:
    """The mean score of each player of the last generation, on the same fresh boards."""
    last, agent = load_checkpoint(run / layout.LAST), neuroevo.load(run)
    assert isinstance(last.experiment, EpisodeExperiment)
    assert last.state
    genomes = last.experiment.algorithm_in(last.state).champions()
    with make_engine(agent.task, agent.policy) as engine:
        return engine.play(genomes, range(PLAYERS_BOARDS))["score"].mean(1).numpy()


def compare(sweep: str, columns: list[str]) -> None:
    """Medians, starred where a Mann-Whitney test tells them from the classic's at p < 0.05."""
    classic = [measure(run) for run in find_groups(CLASSIC)[CLASSIC]]
    print(f"| {SWEEPS[sweep].partition('=')[0]} | {' | '.join(columns)} |")
    print("|---" + "|---:" * len(columns) + "|")
    for group, runs in find_groups(OUT / sweep).items():
        measured, cells = [measure(run) for run in runs], []
        for column in columns:
            ours, theirs = ([run[column] for run in side] for side in (measured, classic))
            cells.append(f"{np.median(ours):.1f}" + "*" * int(mannwhitneyu(ours, theirs)[1] < 0.05))
        print(f"| {group.name.partition('=')[2]} | {' | '.join(cells)} |")
    print()


def has_step(scores: np.ndarray) -> bool:
    """Whether a flat stretch of two blocks is followed by a steep one, and by a new high."""
    levels = scores.reshape(-1, BLOCK).mean(1)
    gains = levels[2:] - levels[:-2]
    for end in np.flatnonzero(abs(gains) < FLAT) + 2:
        if (gains[end:] > STEEP).any() and levels[end:].max() > levels[: end + 1].max() + STEEP:
            return True
    return False


def describe_classic() -> None:
    runs = [read_metrics(run) for run in find_groups(CLASSIC)[CLASSIC]]
    print("| seed | best | mean | worst | a step after a plateau |\n|---|---:|---:|---:|---|")
    for seed, run in enumerate(runs):
        ends = (f"{run[f'fitness_{name}'][-100:].mean():.1f}" for name in KINDS)
        print(f"| {seed} | {' | '.join(ends)} | {has_step(run['score_mean'])} |")
    ends = (np.mean([run[f"fitness_{name}"][-100:] for run in runs[:5]]) for name in KINDS)
    print(f"| 0-4 | {' | '.join(f'{end:.1f}' for end in ends)} | |")
    print()


def draw() -> None:
    figure = Figure(figsize=(10, 7), dpi=90, layout="constrained")
    seeds = {f"seed {seed}": [read_metrics(CLASSIC / f"seed-{seed}")] for seed in range(4)}
    ranking, mutation, population = (
        {key.partition("=")[2]: runs for key, runs in curves.read_groups([OUT / name]).items()}
        for name in SWEEPS
    )
    panels = [
        ("Single runs", seeds, "score_mean", "mean score"),
        ("Ranking by", ranking, "score_mean", "mean score"),
        ("Mutation rate", mutation, "fitness_min", "worst player's score"),
        ("Population", population, "score_mean", "mean score"),
    ]
    for axes, (title, groups, column, label) in zip(
        figure.subplots(2, 2).flat, panels, strict=True
    ):
        curves.draw_panel(axes, groups, "generation", label, [column])
        axes.set_title(title)
    curves.save(figure, FIGURE)


def main() -> None:
    for name, variation in SWEEPS.items():
        flags = ["--seeds", str(SEEDS), "--vary", variation, "--out", str(OUT / name)]
        flags += ["--set", "pictures=false"]
        command = [sys.executable, "-m", "neuroevo.sweep", "walker-classic", *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    describe_classic()
    compare("ranking", ["mean", "deviation", "5th percentile"])
    compare("mutation", ["worst of a generation", "mean"])
    compare("population", [f"generations to {GOAL}", f"million steps to {GOAL}", "mean"])
    worst = ["worst of a generation", "worst on fresh boards", "lowest tenth on fresh boards"]
    compare("population", worst)
    draw()


if __name__ == "__main__":
    main()
