"""Step sizes for a run that starts from an agent or a trained module.

The usual ones suit random weights, and would wreck a trained network. No fixed size suits every
network, so it is found by play: the steps shrink until a fair share of them do the start no harm.
That is close to the one-fifth success rule (Rechenberg, 1973).
"""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.asktell.problem import first_objective
from neuroevo.engines import Engine
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol.evolution import FitnessFunction

_MUTANTS = 32
_ENOUGH_SUCCESSES = 0.25
_SHRINKAGE, _MAX_SHRINKINGS = 3, 10
_SPREADS = ("sigma", "mutation_sigma", "iso_sigma", "cma_sigma")
_STRUCTURE_RATES = (
    *("add_node_rate", "add_connection_rate", "remove_rate", "toggle_rate", "activation_rate"),
)
_LEARNING_RATE_PER_SIGMA = 0.2
"""A mean that moved as far as its samples do would lose as much as they do."""
_GENERATION = -2
"""Its seeds are training seeds that no generation plays."""


class Trial:
    """Sets other genomes against the start, each on games of its own."""

    def __init__(
        self,
        experiment: EpisodeExperiment,
        engine: Engine,
        start: Tensor,
        function: FitnessFunction | None,
    ) -> None:
        self.experiment, self.start = experiment, start
        self._engine, self._function = engine, function
        self._seeds = experiment.training_seeds(_GENERATION, (_MUTANTS, 1))
        self._own = engine.play(start.expand(_MUTANTS, -1), self._seeds)
        if (games := experiment.fitness.count(max(float(self._own["steps"].mean()), 1))) > 1:
            self._seeds = experiment.training_seeds(_GENERATION, (_MUTANTS, games))
            self._own = engine.play(start.expand(_MUTANTS, -1), self._seeds)

    def successes(self, genomes: Tensor, tie: float = 0.5) -> float:
        """The share of `genomes` that beat the start. Each that equals it counts as `tie`."""
        played, count = self._engine.play(genomes, self._seeds[: len(genomes)]), len(genomes)
        blank = torch.zeros_like(played["reward"])  # a flag is absent where no episode has it
        both = {
            name: torch.cat([played.get(name, blank), self._own.get(name, blank)[:count]])
            for name in played | self._own
        }
        several = self.experiment.algorithm.takes_objectives
        told = first_objective(self.experiment.fitness.told(both, self._function, several))
        theirs, ours = told.nan_to_num(-torch.inf).split(count)
        return float(((theirs > ours) + tie * (theirs == ours)).double().mean())

    def is_untrained(self) -> bool:
        """Whether the same weights with random signs play about as well."""
        dice = seeds.generator(self.experiment.seed, "first steps")
        signs = 2 * torch.randint(2, (_MUTANTS, len(self.start)), generator=dice) - 1
        return self.successes(self.start * signs, tie=0) >= _ENOUGH_SUCCESSES


def sized_by(trial: Trial, asked: Collection[str]) -> dict[str, Any]:
    """Changes to `[algorithm]`. The keys that the user has `asked` for are not among them."""
    sizes: dict[str, Any] = {}
    for shrinkings in range(_MAX_SHRINKINGS + 1):
        smaller = _scaled(trial.experiment, _SHRINKAGE**-shrinkings, asked)
        if smaller == sizes:
            break
        sizes, mutants = smaller, _mutants(trial, smaller)
        if not len(mutants) or trial.successes(mutants) >= _ENOUGH_SUCCESSES:
            break
    return sizes


def _scaled(experiment: EpisodeExperiment, scale: float, asked: Collection[str]) -> dict[str, Any]:
    usual = experiment.algorithm.model_dump(exclude_none=True)
    sizes = {key: usual[key] * scale for key in _SPREADS if key in usual}
    sizes |= {key: usual[key] * scale**0.5 for key in _STRUCTURE_RATES if key in usual}
    policy = experiment.built_policy
    if "mutation_rate" in usual and (policy.choices or usual.get("encoding") == "bits"):
        rate = usual["mutation_rate"]  # such a mutation has no size, so there are fewer of them
        sizes = {"mutation_rate": max(rate * scale, min(rate, 1 / policy.genes))}
    sizes = {key: size for key, size in sizes.items() if key not in asked}
    if usual.keys() >= {"sigma", "learning_rate"}:
        most = _LEARNING_RATE_PER_SIGMA * sizes.get("sigma", usual["sigma"])
        sizes |= (
            {} if "learning_rate" in asked else {"learning_rate": min(usual["learning_rate"], most)}
        )
    for key in ("sigma", "learning_rate"):
        if key in sizes and f"{key}_min" in usual:
            sizes[f"{key}_min"] = usual[f"{key}_min"] * sizes[key] / usual[key]
    if "weight_decay" in usual:
        sizes["weight_decay"] = 0
    return {key: float(f"{size:.2g}") for key, size in sizes.items() if key not in asked}


def _mutants(trial: Trial, sizes: dict[str, Any]) -> Tensor:
    """Some of the first generation that the algorithm would make with these sizes."""
    experiment = trial.experiment
    population = max(experiment.algorithm.population, 2 * _MUTANTS)
    settings = experiment.algorithm.model_copy(update=sizes | {"population": population})
    algorithm = experiment.model_copy(update={"algorithm": settings}).new_algorithm()
    algorithm.start_from(trial.start[None])
    candidates = algorithm.ask_lazily()
    genomes = candidates.rows(torch.arange(candidates.count)[-2 * _MUTANTS :])
    return genomes[(genomes != trial.start).any(1)][:_MUTANTS]
