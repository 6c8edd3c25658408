"""How near the torch engine comes to the bare env's own speed, on LunarLander."""

from contextlib import ExitStack
from functools import partial

import torch

import neuroevo
from benchmarks.timing import print_ratios, rates
from neuroevo.engines import Compute, Engine, Matches, make_engine
from neuroevo.engines.compute import torch_threads

POPULATION, WARM_UP_GENERATIONS = 32, 60


def main() -> None:
    """All play the same episodes: a generation's worth, by the shipped agent."""
    agent, seeds = neuroevo.load("lunar-lander"), torch.arange(POPULATION)
    genomes, env = agent.genome.repeat(POPULATION, 1), agent.make_env().unwrapped

    def steps(engine: Engine) -> float:
        # Measured, as under running normalisation.
        matches = Matches.alone(agent.policy, genomes, seeds[:, None], measure=True)
        return float(engine.play_matches(matches)["steps"].sum())

    with ExitStack() as stack, torch_threads(1):
        alone, pair = (
            stack.enter_context(make_engine(agent.task, agent.policy, Compute(threads=threads)))
            for threads in (1, 2)
        )
        games = [alone.record(agent.genome, seed).tolist() for seed in range(POPULATION)]

        def bare() -> int:
            for seed, actions in enumerate(games):
                env.reset(seed=seed)
                for action in actions:
                    env.step(action)
            return sum(map(len, games))

        for _ in range(WARM_UP_GENERATIONS):  # while the worker process starts
            steps(pair)
        works = {
            "the bare env, replaying actions": bare,
            "the torch engine, one core": partial(steps, alone),
            "the torch engine, two cores": partial(steps, pair),
        }
        print_ratios("LunarLander-v3", "steps/s", rates(works, rounds=15))
