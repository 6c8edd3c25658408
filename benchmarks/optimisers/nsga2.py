"""NSGA-II against pymoo's, on ZDT1. Both have the same rates and the same number of evaluations."""

import statistics
import time
from collections.abc import Callable

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.indicators.hv import HV

import neuroevo
from benchmarks.timing import print_ratios, rates, repeated
from neuroevo.text.table import text_table

GENES, GENERATIONS, SEEDS = 30, 250, range(1, 6)

Optimiser = tuple[Callable[[], None], Callable[[], np.ndarray]]
"""Functions that play a generation, and that give the front's costs."""


def zdt1(points: np.ndarray) -> np.ndarray:
    first, distance = points[:, 0], 1 + 9 * points[:, 1:].mean(1)
    return np.column_stack([first, distance - np.sqrt(first * distance)])


class ZDT1(Problem):
    def _evaluate(self, points: np.ndarray, out: dict, *_: object, **__: object) -> None:
        out["F"] = zdt1(points)


def pymoo(population: int, seed: int) -> Optimiser:
    problem = ZDT1(n_var=GENES, n_obj=2, xl=0, xu=1)
    nsga = NSGA2(population).setup(problem, termination=NoTermination(), seed=seed)
    return nsga.next, lambda: nsga.opt.get("F")


def ours(population: int, seed: int) -> Optimiser:
    nsga = neuroevo.NSGA2(GENES, population=population, weight_range=(0, 1), seed=seed)
    return (
        lambda: nsga.tell(-zdt1(nsga.ask().numpy().astype(float))),
        lambda: -nsga.front()[1].numpy(),
    )


def hypervolume(optimiser: Optimiser) -> float:
    generation, front = optimiser
    repeated(generation, GENERATIONS)()
    return HV(np.array([1.1, 1.1]))(front())


def main() -> None:
    sides, rows = {"pymoo": pymoo, "neuroevo": ours}, []
    for name, make in sides.items():
        volumes = [hypervolume(make(100, seed)) for seed in SEEDS]
        rows.append([name, *(f"{of(volumes):.4f}" for of in (statistics.median, min, max))])
    print(text_table(["Hypervolume on ZDT1", "median", "min", "max"], rows, markdown=True), "\n")

    for population, times in ((100, 40), (1000, 8)):
        works = {name: repeated(make(population, 1)[0], times) for name, make in sides.items()}
        measured = rates(works, clock=time.process_time)
        print_ratios(f"NSGA-II, {population:,} genomes", "generations/s", measured)
