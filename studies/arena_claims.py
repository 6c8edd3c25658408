"""The classic claims about the arena: `python -m studies.arena_claims FOLDER`.

It keeps its runs in FOLDER, and evolves only those that are missing. studies/arena-claims.md has
the findings.
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import neuroevo
from neuroevo.logs.metrics import read_metrics
from neuroevo.runs.loading import load_checkpoint
from neuroevo.worlds.arena.genome import from_bytes
from neuroevo_envs.arena.names import STATS

ROOT = Path(__file__).parents[1]
FIGURE = ROOT / "studies/images/arena-stats.png"
LINEAGES, ROUNDS, CHILDREN = 8, 500_000, 17
SHORT_LINEAGES, SHORT_ROUNDS = 64, 1000
EARLY, MIDDLE, LATE = (10, 100), (100, SHORT_ROUNDS), (250_000, ROUNDS)
INSERTIONS, LASTING = 200, 100
LITTLE_VALIDATION = {"every": 10**9, "panel": 1, "episodes": 1}

History = tuple[NDArray[Any], NDArray[Any]]
"""Rounds [T], and the children's mean stats after them [T, lineages, stats]."""


def history(run: Path, **changes: Any) -> History:
    saved = run.with_suffix(".npz")
    if not saved.exists():
        rounds, stats = [], []

        def note(standing: neuroevo.Run) -> None:
            assert standing.last.state is not None
            rounds.append(standing.generations)
            stats.append(from_bytes(standing.last.state["rivals"])["stats"][:, :CHILDREN].mean(1))

        neuroevo.evolve("arena", set=changes, out=run, callback=note)
        np.savez(saved, rounds=rounds, stats=stats)
    with np.load(saved) as arrays:
        return arrays["rounds"], arrays["stats"]


def during(history: History, span: tuple[int, int]) -> NDArray[Any]:
    """Each lineage's mean stats over a span of rounds: [lineages, stats]."""
    rounds, stats = history
    means: NDArray[Any] = stats[(span[0] < rounds) & (rounds <= span[1])].mean(0)
    return means


def print_stats(short: History, long: History) -> None:
    def summary(values: NDArray[Any]) -> str:
        error = values.std(ddof=1) / len(values) ** 0.5
        return f"{values.mean():.0f} ± {error:.1f} ({(values > 50).sum()})"

    columns = {EARLY: during(short, EARLY), MIDDLE: during(short, MIDDLE), LATE: during(long, LATE)}
    spans = [f"Rounds {a:,}–{b:,}, {len(means)} lineages" for (a, b), means in columns.items()]
    print("| Stat |", " | ".join(spans), "|\n|---|---:|---:|---:|")
    for stat, name in enumerate(STATS):
        print(f"| {name} |", " | ".join(summary(means[:, stat]) for means in columns.values()), "|")


def print_rule_agreement(run: Path) -> None:
    """Seat 0 holds a child of the last winner, and seat 6 one of the runner-up."""
    rivals = from_bytes((load_checkpoint(run / "last.safetensors").state or {})["rivals"])

    def agreement(pairs: Any) -> str:
        same = [(a["actions"] == b["actions"]) & (a["moves"] == b["moves"]) for a, b in pairs]
        return f"{np.mean(same):.1%}"

    print("The same two actions for a percept, across lineages:", end=" ")
    print(agreement(combinations(rivals[:, 0], 2)), "and within one:", agreement(rivals[:, [0, 6]]))


def print_panel_scores(run: Path) -> None:
    metrics = read_metrics(run)
    for first, last in ((1000, 5000), (5000, 50_000), (50_000, 250_000), LATE):
        scores = metrics["panel_score"][
            (first < metrics["generation"]) & (metrics["generation"] <= last)
        ]
        print(f"Winners' panel score in rounds {first:,} to {last:,}: {scores.mean():.0f}")


def print_insertions(run: Path) -> None:
    for entity in sorted((ROOT / "entities").glob("*.toml")):
        changes = {"lineages": INSERTIONS, "insert": entity, "validation": LITTLE_VALIDATION}
        with tempfile.TemporaryDirectory() as out:
            trial = neuroevo.evolve(
                "arena", generations=LASTING, set=changes, start=run, out=out, progress=False
            )
        lasted = np.array(trial.findings.figures["line_rounds"]) == LASTING
        print(f"{entity.stem}: {lasted.sum()} of {INSERTIONS} lines lasted {LASTING} rounds")


def draw(short: History, long: History) -> None:
    """The short run's first lineages are the long run's own, seen more often."""
    later = long[0] > SHORT_ROUNDS
    rounds = np.concat([short[0], long[0][later]])
    stats = np.concat([short[1][:, :LINEAGES], long[1][later]])
    starts = np.unique(np.searchsorted(rounds, np.geomspace(1, ROUNDS, 45)[:-1]))
    sizes = np.diff(starts, append=len(rounds))
    x, y = np.add.reduceat(rounds, starts) / sizes, np.add.reduceat(stats, starts).T / sizes

    figure = Figure(figsize=(11, 5), dpi=90, layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).flat
    for axes, name, lineages in zip(panels, STATS, y, strict=True):
        axes.axhline(50, color="0.5", linewidth=0.8, linestyle=":")
        axes.plot(x, lineages.T, color="C0", alpha=0.3, linewidth=0.8)
        axes.plot(x, lineages.mean(0), color="C0", linewidth=2.2)
        axes.set(title=name, xscale="log", ylim=(0, 100), xlim=(1, ROUNDS))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(f"round (thin lines: {LINEAGES} lineages; thick line: their mean)", size=10)
    figure.savefig(FIGURE)


def main(folder: Path) -> None:
    often = {"generations": SHORT_ROUNDS, "log_every": 2, "validation": LITTLE_VALIDATION}
    short = history(folder / "short", lineages=SHORT_LINEAGES, **often)
    long = history(folder / "long", lineages=LINEAGES, generations=ROUNDS)
    print_stats(short, long)
    print_rule_agreement(folder / "long")
    print_panel_scores(folder / "long")
    print_insertions(folder / "long")
    draw(short, long)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
