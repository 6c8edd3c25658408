"""CMA-ES against pycma, each with its default rates."""

import statistics
import time
from collections.abc import Callable

import cma
import numpy as np
import torch

import neuroevo
from benchmarks.timing import print_ratios, rates, repeated
from neuroevo.text.table import text_table

GENES, SIGMA, TARGET, SEEDS, BUDGET = 20, 0.5, 1e-6, range(1, 12), 60_000

Loss = Callable[[np.ndarray], np.ndarray]
Generation = Callable[[], np.ndarray]
"""Plays one, and gives its losses."""


def ellipsoid(points: np.ndarray) -> np.ndarray:
    return points**2 @ np.logspace(0, 6, points.shape[1])


def rosenbrock(points: np.ndarray) -> np.ndarray:
    first, second = points[:, :-1], points[:, 1:]
    return (100 * (second - first**2) ** 2 + (1 - first) ** 2).sum(1)


def pycma(loss: Loss, start: np.ndarray, seed: int, population: int | None = None) -> Generation:
    options = {"seed": seed, "verbose": -9} | ({"popsize": population} if population else {})
    strategy = cma.CMAEvolutionStrategy(start, SIGMA, options)

    def generation() -> np.ndarray:
        points = strategy.ask()
        strategy.tell(points, (losses := loss(np.array(points))).tolist())
        return losses

    return generation


def ours(loss: Loss, start: np.ndarray, seed: int, population: int | None = None) -> Generation:
    options = {"population": population, "covariance": "full", "restarts": False}
    strategy = neuroevo.CMA(len(start), sigma=SIGMA, seed=seed, **options)
    strategy.start_from(torch.tensor(start)[None])

    def generation() -> np.ndarray:
        strategy.tell(-(losses := loss(strategy.ask().double().numpy())))
        return losses

    return generation


def evaluations(generation: Generation) -> int:
    """Until the target. A run that is caught in a local optimum counts as the whole budget."""
    count = 0
    while count < BUDGET:
        count += len(losses := generation())
        if losses.min() <= TARGET:
            break
    return count


def main() -> None:
    sides, rows = {"pycma": pycma, "neuroevo": ours}, []
    for loss, start in ((ellipsoid, np.ones(GENES)), (rosenbrock, np.zeros(GENES))):
        theirs, own = (
            statistics.median(evaluations(make(loss, start, seed)) for seed in SEEDS)
            for make in sides.values()
        )
        rows.append([loss.__name__, f"{theirs:,}", f"{own:,}", f"{own / theirs:.2f}×"])
    print(text_table(["Evaluations to 1e-6", *sides, "ratio"], rows, markdown=True), end="\n\n")

    for genes, population in ((100, 32), (400, 64)):
        works = {
            name: repeated(make(ellipsoid, np.ones(genes), 1, population), 30)
            for name, make in sides.items()
        }
        measured = rates(works, clock=time.process_time)
        print_ratios(f"CMA-ES, {genes} genes × {population}", "generations/s", measured)
