"""Does selection work in the meadow? `python studies/meadow_selection.py [FOLDER]`

Trains the bundled experiment on five seeds, or reuses the runs in FOLDER, and prints the tables of
studies/meadow.md. All figures are of each run's last meadow, not its best.
"""

import sys
from pathlib import Path

import numpy as np

import neuroevo
from neuroevo.logs.metrics import read_metrics
from neuroevo.protocol.snapshot import under
from neuroevo.worlds.meadow import trial
from neuroevo.worlds.meadow.ecosystem import TRAITS

SEEDS = range(5)
TRIALS = range(5)


def survival(run: neuroevo.Run) -> list[str]:
    metrics = read_metrics(run.path)
    counts = metrics["population_grazers"], metrics["population_hunters"]
    return [f"{count[-1]:.0f} ({count.min():.0f})" for count in counts] + [
        f"{metrics[column][0]:.2f} → {metrics[column][-1]:.2f}"
        for column in ("ornament_grazers", "ornament_hunters", "marker_grazers", "marker_hunters")
    ]


def foraging(run: neuroevo.Run) -> list[str]:
    snapshot = under("meadow", run.last.state) | {"generation": run.generations}
    saved = run.experiment.open(snapshot, run.compute)
    evolved, ancestors = saved.grazers, saved.ancestors
    transplanted = ancestors.copy()
    transplanted[:, len(TRAITS) :] = evolved[
        np.arange(len(ancestors)) % len(evolved), len(TRAITS) :
    ]

    def eaten(genes: np.ndarray, **options: int) -> np.ndarray:
        teams = genes, ancestors
        return np.mean([trial.forage(saved.rules, teams, seed, **options) for seed in TRIALS], 0)

    results = eaten(evolved), eaten(transplanted), eaten(evolved, settling_steps=0)
    return [f"{food:.2f}" for food in results[0]] + [f"{a / b:.2f}×" for a, b in results]


def main(folder: Path) -> None:
    runs = [
        neuroevo.evolve("meadow", seed=seed, out=folder / f"seed-{seed}", resume_if_exists=True)
        for seed in SEEDS
    ]
    genes = [f"{who}' {gene}" for gene in ("ornament", "marker") for who in ("Grazers", "Hunters")]
    tables = {
        survival: ["Grazers (fewest)", "Hunters (fewest)", *genes],
        foraging: ["Evolved", "Founders", "Ratio", "Brains alone", "In tall grass"],
    }
    for row, headings in tables.items():
        print(f"\n| Seed | {' | '.join(headings)} |\n|---|{'---:|' * len(headings)}")
        for seed, run in zip(SEEDS, runs, strict=True):
            print(f"| {seed} | {' | '.join(row(run))} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/meadow-selection"))
