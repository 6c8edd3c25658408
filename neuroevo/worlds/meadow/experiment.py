"""The meadow as an experiment that `train` can run, and as something that `render` can show."""

import math
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from neuroevo import seeds
from neuroevo.agents import Population
from neuroevo.engines import Compute
from neuroevo.protocol.evolution import Evolution, Report
from neuroevo.protocol.experiment import Experiment, Findings
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo.worlds.meadow import trial
from neuroevo.worlds.meadow.brains import Brains
from neuroevo.worlds.meadow.ecosystem import GRAZER, SPECIES, TRAITS, Meadow
from neuroevo.worlds.meadow.saved import SavedMeadow
from neuroevo.worlds.meadow.settings import Rules
from neuroevo_envs.core.errors import InputError

_GENE_BYTES = 4
_GENERATIONS_BETWEEN_HISTOGRAMS = 5


class MeadowExperiment(Experiment, Rules):
    """The meadow. Its `policy` is always an `mlp`, by default with 6 tanh units.

    A stage may change any dotted key but `world.side`, the `founders` and the `policy`.

    Attributes:
        steps_per_generation: Lives overlap, so a generation is simply this many steps.
        validate_every: Generations between foraging trials.
        replay_steps: How many steps `render` lets a saved meadow live on.
    """

    steps_per_generation: int = Field(20, ge=1, le=1000)
    validate_every: int = Field(20, ge=1)
    replay_steps: int = Field(300, ge=1)

    stageable: ClassVar[tuple[str, ...]] = ("world", "grazers", "hunters", "costs", "breeding")

    def begin(self, compute: Compute) -> "MeadowEvolution":
        return MeadowEvolution(self, _device(compute))

    def open(self, snapshot: Snapshot, compute: Compute) -> SavedMeadow:
        device, rules = _device(compute), self.at(snapshot["generation"])
        ancestors = self.found(device).genes_of(GRAZER)
        return SavedMeadow(rules, snapshot, ancestors, self.replay_steps, device)

    def found(self, device: str = "cpu") -> Meadow:
        """The meadow of random founders that this seed begins with."""
        return Meadow.founded(self.at(0), _rng(self.seed, "founders"), device)

    def findings(self, state: Snapshot) -> Findings:
        rules = self.at(state["generation"])
        meadow = Meadow.restored(rules, under("meadow", state))
        counts = dict(zip(SPECIES, meadow.counts, strict=True))
        alive = " and ".join(f"{count:,} {name}" for name, count in counts.items())
        sentences = [f"After {meadow.steps:,} steps of the world, {alive} are alive."]
        sentences += [
            f"The {name} died out at step {at:,}." for name, at in state["died_out"].items()
        ]
        if meadow.has_exploded:
            sentences.append(
                f"The run stopped, as births would pass the cap of {rules.world.max_agents:,} "
                "agents. Make life cost more, or resume with a higher --set world.max_agents=N."
            )
        figures = {"died_out": state["died_out"], "exploded": meadow.has_exploded}
        return Findings(counts | figures, sentences)

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        weights = Brains(self.policy, "cpu").weight_count
        agents = max(self.world.max_agents, 2 * trial.team_size(self))
        # Half, which leaves ample room for the other fields.
        if agents * weights * _GENE_BYTES > (room := Population.max_bytes // 2):
            raise InputError(
                f"{agents:,} brains of {weights:,} weights would take over {room // 2**20} MiB. "
                "Lower world.max_agents or policy.hidden"
            )
        return self


class MeadowEvolution(Evolution):
    engine_name = "torch"

    def __init__(self, experiment: MeadowExperiment, device: str) -> None:
        self.experiment = experiment
        self.meadow = experiment.found(device)
        self._ancestors = self.meadow.genes_of(GRAZER)
        self._device = device
        self._died_out: dict[str, int] = {}
        self._best_merit = [-1.0, 0.0]
        """How many species were alive in the best meadow, and its grazers' score."""

    def advance(self, at_most: int) -> Report:
        meadow, experiment = self.meadow, self.experiment
        rng = _rng(experiment.seed, "meadow", self.generation)
        for _ in range(experiment.steps_per_generation):
            self.env_steps += len(meadow.pop)
            self._step(rng)
            if meadow.is_over:
                break
        self.generation += 1

        report = Report({})
        if self.generation == 1 or self.generation % experiment.validate_every == 0:
            self._validate(report)
        if (self.generation - 1) % _GENERATIONS_BETWEEN_HISTOGRAMS == 0:
            report.histograms = _histograms(meadow)
        populations = {
            f"population_{name}": n for name, n in zip(SPECIES, meadow.counts, strict=True)
        }
        report.metrics = {**populations, "best_score": self._best_merit[1], **_means(meadow)}
        self._take_up_stage()
        return report

    def champion(self) -> Snapshot:
        """No agent leads, so this is the whole meadow."""
        return self.meadow.snapshot() | {"generation": self.generation - 1}

    def state(self) -> Snapshot:
        return {
            "generation": self.generation,
            "env_steps": self.env_steps,
            "best_merit": list(self._best_merit),
            "died_out": dict(self._died_out),
        } | prefixed("meadow", self.meadow.snapshot())

    def restore(self, state: Snapshot) -> None:
        self.meadow = Meadow.restored(self.experiment, under("meadow", state), self._device)
        self.generation, self.env_steps = state["generation"], state["env_steps"]
        self._best_merit, self._died_out = state["best_merit"], dict(state["died_out"])
        self._take_up_stage()

    def start_from(self, checkpoint: Saved[Any]) -> None:
        """Draw the founders' genes from a saved meadow. A species that it lacks stays random."""
        source, pop = checkpoint.experiment, self.meadow.pop
        if not isinstance(source, MeadowExperiment):
            raise InputError(f"{checkpoint.path} holds no meadow to start from")
        if source.policy != self.experiment.policy:
            raise InputError(
                f"{checkpoint.path} has the policy ({source.policy}), but this experiment has "
                f"({self.experiment.policy})"
            )
        snapshot = under("meadow", checkpoint.state or {}) or checkpoint.require_agent()
        saved, rng = Meadow.restored(source, snapshot), _rng(self.experiment.seed, "start")
        for kind, founders in enumerate(self.meadow.counts):
            if len(genes := saved.genes_of(kind)):
                pop.genome[pop.kind == kind] = rng.choice(genes, founders)

    def _step(self, rng: np.random.Generator) -> None:
        before = self.meadow.counts
        self.meadow.step(rng)
        for name, lived, live in zip(SPECIES, before, self.meadow.counts, strict=True):
            if lived and not live:
                self._died_out[name] = self.meadow.steps

    def _take_up_stage(self) -> None:
        self.meadow.rules = self.experiment.at(self.generation)
        self.is_over = self.meadow.is_over

    def _validate(self, report: Report) -> None:
        """The best meadow has the most species alive and, after that, the best foragers."""
        meadow, seed = self.meadow, int(seeds.validation_seeds(self.experiment.seed, 1))
        teams = meadow.genes_of(GRAZER), self._ancestors
        score, ancestral = trial.forage(meadow.rules, teams, seed, self._device)
        players = trial.team_size(meadow.rules) * sum(len(genes) > 0 for genes in teams)
        self.env_steps += players * (trial.SETTLING_STEPS + trial.STEPS)
        report.scalars |= {"validation/score": score, "validation/founders_score": ancestral}
        if (merit := [float(np.count_nonzero(meadow.counts)), score]) > self._best_merit:
            self._best_merit = merit
            report.best = self.champion() | {"score": score}


def _means(meadow: Meadow) -> dict[str, float]:
    means = {"energy_grass": float(meadow.grass.values.mean())}
    for name, values in _by_species(meadow, "energy", *TRAITS).items():
        means[name.replace("/", "_")] = float(values.mean()) if len(values) else math.nan
    return means


def _histograms(meadow: Meadow) -> dict[str, torch.Tensor]:
    values = _by_species(meadow, *TRAITS)
    return {f"traits/{name}": torch.from_numpy(each) for name, each in values.items()}


def _by_species(meadow: Meadow, *names: str) -> dict[str, Any]:
    pop = meadow.pop
    columns = {name: meadow.genome.trait(name) for name in TRAITS} | {"energy": pop.energy}
    return {
        f"{name}/{species}": columns[name][pop.kind == kind]
        for name in names
        for kind, species in enumerate(SPECIES)
    }


def _device(compute: Compute) -> str:
    if compute.engine == "fused":
        raise InputError("the fused engine cannot run a meadow: use --engine torch or auto")
    return compute.device


def _rng(seed: int, purpose: str, generation: int = 0) -> np.random.Generator:
    return np.random.default_rng(seeds.derive(seed, purpose, generation))
