"""The grid walker: steps a second, and the whole classic run, against plain Python.

The reference draws its boards from `random`, which is faster in Python than the game's own stream.
"""

import random
import tempfile
import time

import torch

import neuroevo
from benchmarks.timing import print_ratios, rates
from neuroevo.engines import Compute, Engine, make_engine
from neuroevo.engines.compute import available_cores, torch_threads
from tests.reference.walker import Walker


def classic_in_python(generations: int) -> None:
    """`walker-classic`, without its validation, logs and checkpoints."""
    chance = random.Random(0)

    def fitness(table: list[int]) -> float:
        return sum(Walker(chance.random).play(table) for _ in range(20)) / 20

    def child(first: list[int], second: list[int]) -> list[int]:
        crossed = [a if chance.random() < 0.5 else b for a, b in zip(first, second, strict=True)]
        return [chance.randrange(4) if chance.random() < 0.03 else gene for gene in crossed]

    population = [[chance.randrange(4) for _ in range(256)] for _ in range(30)]
    for _ in range(generations):
        survivors = sorted(population, key=fitness, reverse=True)[:15]
        population = survivors + [child(survivors[0], mate) for mate in survivors]


def compare_steps() -> None:
    agent = neuroevo.load("walker-classic")
    table, genomes = agent.genome.int().tolist(), agent.genome.repeat(200, 1)
    # No board comes twice, or the processor's branch predictor could learn the games by heart.
    seeds = torch.arange(200 * 200).view(200, -1)

    def engine(name: str, threads: int) -> Engine:
        return make_engine(agent.task, agent.policy, Compute(engine=name, threads=threads))

    def steps(on: Engine) -> float:
        return float(on.play(genomes, seeds)["steps"].sum())

    cores = available_cores()
    with engine("torch", 1) as batched, engine("fused", 1) as one, engine("fused", cores) as every:
        works = {
            "plain Python": lambda: sum(Walker(random.random).play(table) for _ in range(500)),
            "torch engine, 1 core": lambda: steps(batched),
            "fused engine, 1 core": lambda: steps(one),
            f"fused engine, {cores} cores": lambda: steps(every),
        }
        print_ratios("The classic champion", "steps/s", rates(works, rounds=15))


def compare_runs() -> None:
    def evolve(generations: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            neuroevo.evolve(
                "walker-classic", generations=generations, out=out, threads=1, progress=False
            )
            return time.perf_counter() - start

    generations = neuroevo.load_experiment("walker-classic").generations
    evolve(1)  # start-up: imports and the kernel cache
    ours = evolve(generations)
    start = time.perf_counter()
    classic_in_python(generations)
    seconds = {"plain Python": time.perf_counter() - start, "neuroevo, 1 core": ours}
    measured = {f"{name} ({each:.1f} s)": generations / each for name, each in seconds.items()}
    print_ratios("The whole of walker-classic", "generations/s", measured)


def main() -> None:
    with torch_threads(1):
        compare_steps()
    compare_runs()
