"""`check-gpu`'s short trial of every game, policy and algorithm.

Each evolves twice on the GPU from one seed, which must give the same genomes. Those then play the
same games in the CPU's torch engine, which defines what they mean, and in each engine of the GPU.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, cast

import torch
from torch import Tensor, nn

from neuroevo.algorithms import ALGORITHMS
from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.engines import Compute, Engine, Episodes, Task, make_engine, make_fused_engine
from neuroevo.engines.errors import GpuObstacleError, ObstacleError, TooLargeForGpuError
from neuroevo.policies import Policy
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol import tables, world
from neuroevo.protocol.experiment import Experiment
from neuroevo.tools.gpu_check import is_on_a_par, share_alike
from neuroevo_envs.core.errors import describe

Table = Mapping[str, Any]

_GENERATIONS, _GAMES = 2, 20
_SMALL = {"algorithm.population": 24, "fitness.episodes": 1, "validation.episodes": 2}
_STEPS = 20
"""Too few steps for a chaotic game to blow its rounding up."""


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    parity: dict[str, float] = field(default_factory=dict)
    """For each GPU engine that can play it, the share of games that equal the CPU's."""
    fault: str | None = None

    def __str__(self) -> str:
        shares = ", ".join(f"{engine} {share:.2%}" for engine, share in self.parity.items())
        return f"{self.name}: {'passed' if self.passed else 'FAILED'} ({self.fault or shares})"


def cart_pole_network() -> nn.Module:
    return nn.Linear(4, 2)


def all_trials() -> dict[str, Table]:
    """The worlds bring those of their games. Gymnasium's serve for the rest."""
    trials = dict(world.installed().gpu_trials)
    for env in ("Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "FrozenLake-v1"):
        trials[env] = _on(env)
    trials["Taxi-v4, rainy"] = tables.merged(_on("Taxi-v4"), {"env.is_rainy": True})
    trials["Pendulum-v1, rnn"] = _on("Pendulum-v1", policy={"kind": "rnn"})
    module = {"kind": "module", "module": cart_pole_network}
    trials["CartPole-v1, module"] = _on("CartPole-v1", policy=module)
    for kind in ALGORITHMS:
        asked = tables.merged(_on("CartPole-v1", algorithm={"kind": kind}), _SMALL)
        trials[f"CartPole-v1, {kind}"] = tables.merged(experiment_for("CartPole-v1", asked), asked)
    return trials


def experiment_of(table: Table) -> AskTellExperiment:
    return cast(AskTellExperiment, Experiment.from_table(tables.merged(table, _SMALL)))


def task_and_policy(experiment: Any) -> tuple[Task, Policy]:
    """In a compiled game with several seats, all share one policy."""
    if isinstance(experiment, EpisodeExperiment):
        return experiment.task, experiment.built_policy
    return experiment.env, experiment.lineup.policies[0]


def hold(name: str, table: Table) -> Verdict:
    """A fault is part of the verdict, so that the other trials go on."""
    try:
        experiment = experiment_of(table)
        (policy, genomes), (_, again) = _evolved(experiment), _evolved(experiment)
        if not torch.equal(genomes, again):
            return Verdict(name, False, fault="one seed gave two different runs")
        task, _ = task_and_policy(experiment)
        reference = _played(make_engine(task, policy, _torch_on("cpu")), genomes)
        parity = {
            f"{engine.name} cuda": share_alike(reference, _played(engine, genomes))
            for engine in _gpu_engines(task, policy)
        }
    except Exception as error:
        return Verdict(name, False, fault=describe(error))
    return Verdict(name, is_on_a_par(parity.values(), policy), parity)


def _on(env: str, **settings: Any) -> Table:
    return {"env": {"id": env, "max_episode_steps": _STEPS}} | settings


def _torch_on(device: str) -> Compute:
    return Compute.parse({"engine": "torch", "device": device, "threads": 1})


def _evolved(experiment: AskTellExperiment) -> tuple[Policy, Tensor]:
    with closing(experiment.begin(_torch_on("cuda"))) as evolution:
        for _ in range(_GENERATIONS):
            evolution.advance(1)
        _, policy = task_and_policy(experiment)
        return policy.carrying(evolution.state()), evolution.algorithm.ask().cpu()


def _gpu_engines(task: Task, policy: Policy) -> Iterator[Engine]:
    """The fused one is left out only where it would be on any GPU."""
    try:
        yield make_fused_engine(task, policy, Compute(device="cuda"))
    except ObstacleError as error:
        if isinstance(error, GpuObstacleError) and not isinstance(error, TooLargeForGpuError):
            raise
    yield make_engine(task, policy, _torch_on("cuda"))


def _played(engine: Engine, genomes: Tensor) -> Episodes:
    with engine:
        return engine.play(genomes, range(_GAMES))
