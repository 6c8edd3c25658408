"""`minimize` against pycma with restarts, on the 24 noiseless BBOB functions.

python -m studies.bbob --dimensions 10 --instances 1

Each side gets 10,000 calls for each dimension, and stops at the last of 51 targets, which run from
100 down to 1e-8 above the optimum. The defaults were tuned on instances from 11 up.
"""

import json
import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cma
import cocoex
import numpy as np
import tyro

import neuroevo
from neuroevo.text.table import text_table

TARGETS = np.logspace(2, -8, 51)
CALLS_PER_DIMENSION = 10_000
GROUPS = {
    "1 to 5, separable": range(1, 6),
    "6 to 9, mildly conditioned": range(6, 10),
    "10 to 14, ill-conditioned": range(10, 15),
    "15 to 19, many optima in a pattern": range(15, 20),
    "20 to 24, many optima with none": range(20, 25),
    "All": range(1, 25),
}


class Result(NamedTuple):
    side: str
    function: int
    dimension: int
    instance: int
    gap: float
    calls: int
    seconds: float


def pycma(function, dimension: int, target: float, seed: int) -> tuple[float, int]:
    """As COCO's own example runs it: IPOP, with no bounds, which would slow it, and no logs."""
    dice = np.random.default_rng(seed)
    budget = CALLS_PER_DIMENSION * dimension
    options = {"maxfevals": budget, "ftarget": target, "seed": seed, "verbose": -9, "verb_log": 0}
    bests = []  # the strategy that it returns knows only its last restart
    _, strategy = cma.fmin2(
        function,
        lambda: dice.uniform(-4, 4, dimension),
        2,
        options,
        restarts=9,
        callback=lambda strategy: bests.append(strategy.best.f),
    )
    return min(*bests, strategy.best.f), strategy.countevals


def ours(function, dimension: int, target: float, seed: int) -> tuple[float, int]:
    """With its defaults, and so with a run folder."""
    with tempfile.TemporaryDirectory() as out:
        run = neuroevo.minimize(
            function,
            np.zeros(dimension),
            bounds=(-5, 5),
            evaluations=CALLS_PER_DIMENSION * dimension,
            target=target,
            seed=seed,
            out=out,
            threads=1,
            progress=False,
        )
        return run.best.value, run.evaluations


SIDES = {"pycma": pycma, "neuroevo": ours}


def measure(side: str, number: int, dimension: int, instance: int) -> Result:
    function = cocoex.BareProblem("bbob", number, dimension, instance)
    optimum, start = function.best_value(), time.process_time()
    value, calls = SIDES[side](function, dimension, optimum + TARGETS[-1], 100 * instance + number)
    seconds = time.process_time() - start
    return Result(side, number, dimension, instance, float(value - optimum), int(calls), seconds)


def row(results: list[Result], sides: tuple[str, ...]) -> list[str]:
    own = [[each for each in results if each.side == side] for side in sides]
    reached = [sum(int((each.gap <= TARGETS).sum()) for each in some) for some in own]
    seconds = [sum(each.seconds for each in some) for some in own]
    return [*(f"{each:,}" for each in reached), *(f"{each:,.1f}" for each in seconds)]


@dataclass
class Study:
    functions: tuple[int, ...] = tuple(GROUPS["All"])
    dimensions: tuple[int, ...] = (10, 20)
    instances: tuple[int, ...] = (1, 2, 3)
    sides: tuple[str, ...] = tuple(SIDES)
    keep: Path | None = None
    """A file that gains a line for each result. Those that it has are not measured again."""

    def results(self) -> list[Result]:
        lines = self.keep.read_text().splitlines() if self.keep and self.keep.exists() else []
        known = {tuple(each[:4]): Result(*each) for each in map(json.loads, lines)}
        cases = product(self.instances, self.dimensions, self.functions, self.sides)
        wanted = [(side, number, size, instance) for instance, size, number, side in cases]
        for case in wanted:
            if case not in known:
                known[case] = measure(*case)
                if self.keep:
                    with self.keep.open("a") as file:
                        print(json.dumps(known[case]), file=file)
        return [known[case] for case in wanted]


def main() -> None:
    study = tyro.cli(Study, description=__doc__)
    for side in study.sides:  # so that no result pays for loading code
        measure(side, 1, 2, 11)
    results, rows = study.results(), []
    for dimension, (name, numbers) in product(study.dimensions, GROUPS.items()):
        some = [r for r in results if r.dimension == dimension and r.function in numbers]
        rows.append([name, str(dimension), *row(some, study.sides)])
    heads = [f"{what}, {side}" for what in ("Targets", "CPU s") for side in study.sides]
    print(text_table(["Functions", "Dimensions", *heads], rows, markdown=True))


if __name__ == "__main__":
    main()
