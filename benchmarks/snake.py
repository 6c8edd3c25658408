"""Snake with the 9-10-10-4 network: each engine against plain Python."""

import functools
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from resource import RUSAGE_CHILDREN, getrusage

import torch

import neuroevo
from benchmarks.timing import print_ratios, rates, scratch_run
from neuroevo.engines import Compute, Engine, make_engine
from neuroevo.engines.compute import available_cores, torch_threads
from tests.reference.mlp import MLP
from tests.reference.snake import Snake

POPULATION, PLAIN_GAMES = 500, 8


def compare_engines(activation: str) -> None:
    """All play a champion of 300 classic generations, whose games are as long as in training."""
    agent = scratch_run("snake-classic", {"policy.activation": activation}, generations=300).best
    network = MLP(agent.genome.tolist(), (9, 10, 10, 4), activation)
    genomes = agent.genome.repeat(POPULATION, 1)

    def plain() -> int:
        games = [Snake(seed, starve_after=50) for seed in range(PLAIN_GAMES)]
        for game in games:
            while not game.over:
                game.step(network.act(game.space()))
        return sum(game.steps for game in games)

    def steps(engine: Engine, episodes: int) -> float:
        # No game comes twice, or the processor's branch predictor could learn it by heart.
        seeds = torch.arange(POPULATION * episodes).view(POPULATION, -1)
        return float(engine.play(genomes, seeds)["steps"].sum())

    works = {"plain Python": plain}
    with ExitStack() as engines:
        for name, threads, episodes in (
            ("torch", 1, 1),
            ("fused", 1, 40),
            ("fused", available_cores(), 40),
        ):
            compute = Compute(engine=name, threads=threads)
            engine = engines.enter_context(make_engine(agent.task, agent.policy, compute))
            works[f"{name} engine, threads = {threads}"] = functools.partial(
                steps, engine, episodes
            )
        print_ratios(f"9-10-10-4, {activation}", "steps/s", rates(works, rounds=9))


def time_a_command() -> None:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        line = [sys.executable, "-m", "neuroevo.train", "snake-classic", "--out", out]
        subprocess.run(line, check=True, capture_output=True)
        seconds, training = (
            time.perf_counter() - start,
            neuroevo.resume(out, progress=False).seconds,
        )
    megabytes = getrusage(RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"`train snake-classic` on all cores: {seconds:.1f} s, of which training is "
        f"{training:.1f} s. At most {megabytes:.0f} MB."
    )


def main() -> None:
    with torch_threads(1):
        for activation in ("sigmoid", "relu"):
            compare_engines(activation)
    time_a_command()
