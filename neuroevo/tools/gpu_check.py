"""What `check-gpu` measures: whether the engines agree, and how fast each one plays."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.algorithm import MAX_POPULATION_GENES
from neuroevo.algorithms.ga import mutation
from neuroevo.engines import Compute, Engine, Episodes, make_engine, make_fused_engine
from neuroevo.engines.compute import available_cores
from neuroevo.engines.engine import MAX_EPISODES
from neuroevo.engines.errors import GpuMemoryError, explaining_gpu_memory
from neuroevo.playing.agent import Agent
from neuroevo.policies import Policy
from neuroevo.text.table import text_table
from neuroevo_envs.core.errors import InputError

_REFERENCE = "fused cpu"
_ENGINES = ("fused cuda", _REFERENCE, "torch cuda")

_PARITY_GAMES = 2000
_MIN_PARITY = 0.98
"""Rounding may flip a network's near-tie. A table has no such excuse."""
_MIN_SECONDS = 0.5
_MUTATION_RATE = 0.02


@dataclass(frozen=True)
class Result:
    name: str
    passed: bool
    parity: dict[str, float]
    """For each GPU engine, the share of games in which every result equals the CPU's."""
    populations: list[int]
    steps_per_second: dict[str, list[float | None]]
    """For each engine and population. None where it was too slow, or ran out of memory."""

    def __str__(self) -> str:
        shares = ", ".join(f"{engine} {share:.2%}" for engine, share in self.parity.items())
        rates = self.steps_per_second
        rows = [
            [f"{population:,}", *("skipped" if rate is None else f"{rate:,.0f}" for rate in row)]
            for population, *row in zip(self.populations, *rates.values(), strict=True)
        ]
        table = text_table(["Steps a second, by population", *rates], rows, labels=0, markdown=True)
        return (
            f"{self.name}: {'passed' if self.passed else 'FAILED'}\n"
            f"Games the same as the CPU's, of {_PARITY_GAMES:,}: {shares}\n\n{table}"
        )


class GpuCheck:
    """Mutants of a trained agent play, so that games are as long and as uneven as late in a run."""

    def __init__(self, name: str, agent: Any, populations: Sequence[int]) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"{name} holds no agent that an engine can play")
        most = min(MAX_POPULATION_GENES // agent.policy.genes, MAX_EPISODES)
        if not populations or not all(1 <= population <= most for population in populations):
            raise InputError(f"--populations should be from 1 to {most:,} for {name}")
        self._name = name
        self._agent = agent
        self._populations = sorted(set(populations))

    @explaining_gpu_memory()
    def run(self, patience: float) -> Result:
        with ExitStack() as stack:
            engines = {label: stack.enter_context(self._engine(label)) for label in _ENGINES}
            genomes, games = self._contest(_PARITY_GAMES, "cpu")
            played = {label: engine.play(genomes, games) for label, engine in engines.items()}
            reference = played.pop(_REFERENCE)
            parity = {label: share_alike(each, reference) for label, each in played.items()}
            rates = {label: list(self._rates(each, patience)) for label, each in engines.items()}
        passed = is_on_a_par(parity.values(), self._agent.policy)
        return Result(self._name, passed, parity, self._populations, rates)

    def _engine(self, label: str) -> Engine:
        engine, device = label.split()
        settings = {"engine": engine, "device": device, "threads": self._agent.compute.threads}
        make = make_fused_engine if engine == "fused" else make_engine
        return make(self._agent.task, self._agent.policy, Compute.parse(settings))

    def _contest(self, population: int, device: str) -> tuple[Tensor, Tensor]:
        """Genomes and a seed for each, which are the same for every engine."""
        genome, generator = self._agent.genome, seeds.generator(0, "gpu check")
        copies = genome.expand(population, -1)
        if choices := self._agent.policy.choices:
            genomes = mutation.redraw(copies, generator, rate=_MUTATION_RATE, choices=choices)
        else:
            is_weight = self._agent.policy.weights_in(genome)
            sigma = 0.1 * float(genome[is_weight].std())
            genomes = mutation.gaussian(copies, generator, rate=_MUTATION_RATE, sigma=sigma)
            genomes = genomes.where(is_weight, copies)
        return genomes.to(device), torch.arange(population, device=device)[:, None]

    def _rates(self, engine: Engine, patience: float) -> Iterator[float | None]:
        seconds_per_game = 0.0
        for population in self._populations:
            if population * seconds_per_game > patience:
                yield None
                continue
            try:
                steps, seconds = self._time(engine, population)
            except GpuMemoryError:
                yield None
                continue
            seconds_per_game = seconds / population
            yield steps / seconds

    @explaining_gpu_memory()
    def _time(self, engine: Engine, population: int) -> tuple[int, float]:
        """The steps in one call of `play`, and the seconds that the quickest call took."""
        genomes, games = self._contest(population, engine.compute.device)
        times: list[float] = []
        while not times or sum(times) < _MIN_SECONDS:
            started = time.perf_counter()
            steps = int(engine.play(genomes, games)["steps"].sum())  # waits for the GPU
            times.append(time.perf_counter() - started)
        return steps, min(times)


def describe_machine(threads: int | None) -> dict[str, Any]:
    return {
        "gpu": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "threads": threads or available_cores(),
    }


def is_on_a_par(shares: Iterable[float], policy: Policy) -> bool:
    return min(shares) >= (1 if policy.choices else _MIN_PARITY)


def share_alike(ours: Episodes, theirs: Episodes) -> float:
    """A continuous action carries its rounding into the reward."""
    alike = (ours[name].cpu().isclose(v.cpu(), rtol=1e-4) for name, v in theirs.items())
    return float(torch.cat([torch.atleast_3d(each) for each in alike], 2).all(2).double().mean())
