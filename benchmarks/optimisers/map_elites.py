"""MAP-Elites against pyribs, with iso+line variation, on a planar arm of 254 joints.

The descriptors are where its tip is, and the fitness is how evenly it bends. The time of that
function is left out. Both sides start from the same genomes, and get as many evaluations.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

import neuroevo
from neuroevo.text.table import text_table

GENES, POPULATION, GENERATIONS, SEEDS = 254, 500, 300, range(1, 6)
CELLS, RANGES, SIGMAS = [50, 50], [(-1, 1), (-1, 1)], {"iso_sigma": 0.01, "line_sigma": 0.2}


class Side(NamedTuple):
    ask: Callable[[], Any]
    tell: Callable[[np.ndarray, np.ndarray], None]
    figures: Callable[[], tuple[float, float]]
    """Coverage and QD score."""


def arm(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    headings = angles.cumsum(1)
    tip = np.stack([np.cos(headings).mean(1), np.sin(headings).mean(1)], 1)
    return 1 / (1 + 10 * angles.std(1)), tip


def pyribs(first: np.ndarray, seed: int) -> Side:
    archive = GridArchive(solution_dim=GENES, dims=CELLS, ranges=RANGES, seed=seed)
    emitter = IsoLineEmitter(
        archive, initial_solutions=first, batch_size=POPULATION, seed=seed, **SIGMAS
    )
    scheduler = Scheduler(archive, [emitter])
    return Side(
        scheduler.ask, scheduler.tell, lambda: (archive.stats.coverage, archive.stats.qd_score)
    )


def ours(first: np.ndarray, seed: int) -> Side:
    options = {"population": POPULATION, "cells": CELLS, "ranges": RANGES, "seed": seed}
    elites = neuroevo.MAPElites(GENES, **options, **SIGMAS)
    elites.start_from(torch.tensor(first))
    return Side(elites.ask, elites.tell, lambda: tuple(elites.metrics().values()))


def milliseconds(side: Side) -> float:
    """For one generation."""
    start = time.process_time()
    genomes = side.ask()
    asking = time.process_time() - start
    told = arm(np.asarray(genomes, np.float32))
    start = time.process_time()
    side.tell(*told)
    return 1000 * (asking + time.process_time() - start)


def main() -> None:
    makers = {"pyribs": pyribs, "neuroevo": ours}
    times, figures = {name: [] for name in makers}, {name: [] for name in makers}
    for seed in SEEDS:
        first = np.random.default_rng(seed).normal(0, 0.2, (POPULATION, GENES))
        sides = {name: make(first, seed) for name, make in makers.items()}
        for _ in range(GENERATIONS // 10):
            for name, side in sides.items():
                times[name].append(statistics.mean(milliseconds(side) for _ in range(10)))
        for name, side in sides.items():
            figures[name].append(side.figures())
    theirs, own = ([np.median(times[name]), *np.median(figures[name], 0)] for name in makers)
    rows = [
        [name, f"{first:,.3f}", f"{second:,.3f}", f"{ratio:.3f}×"]
        for name, first, second, ratio in zip(
            ("ms a generation", "coverage", "QD score"),
            theirs,
            own,
            (theirs[0] / own[0], own[1] / theirs[1], own[2] / theirs[2]),
            strict=True,
        )
    ]
    print(text_table(["MAP-Elites", *makers, "advantage"], rows, markdown=True), end="\n\n")
