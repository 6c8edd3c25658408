"""Snake with the 9-10-10-4 network: each engine against plain Python."""

import functools
import time
from contextlib import ExitStack

import torch

from benchmarks.timing import print_ratios, rates, scratch_run, train_command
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
        print_ratios(f"9-10-10-4, {activation}", "steps/s", rates(works, rounds=15))


def time_a_command() -> None:
    start = time.perf_counter()
    result = train_command("snake-classic")
    print(
        f"`train snake-classic` on all cores: {time.perf_counter() - start:.1f} s, of which "
        f"training is {result['seconds']:.1f} s. At most {result['megabytes']:.0f} MB."
    )


def main() -> None:
    with torch_threads(1):
        for activation in ("sigmoid", "relu"):
            compare_engines(activation)
    time_a_command()
