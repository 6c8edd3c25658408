"""Step sizes for a run that starts from an agent or a trained module.

The usual ones suit random weights, and would wreck a trained network. No fixed size suits every
network, so it is found by play: the steps shrink until a fair share of them do the start no harm.
That is close to the one-fifth success rule (Rechenberg, 1973).
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import GENES_AT_ONCE
from neuroevo.asktell.problem import first_objective
from neuroevo.engines import Engine, Episodes
from neuroevo.engines.matches import gathered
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
        self._own = self._played([start] * _MUTANTS)
        if (games := experiment.fitness.count(max(float(self._own["steps"].mean()), 1))) > 1:
            self._seeds = experiment.training_seeds(_GENERATION, (_MUTANTS, games))
            self._own = self._played([start] * _MUTANTS)

    def successes(self, genomes: Iterable[Tensor], tie: float = 0.5) -> float:
        """The share of `genomes` that beat the start, or 1 if there are none.

        Each that equals it counts as `tie`.
        """
        if not (played := self._played(genomes)):
            return 1
        count = len(played["reward"])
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
        flips = (torch.randint(2, self.start.shape, generator=dice) for _ in range(_MUTANTS))
        others = (self.start * (2 * each - 1) for each in flips)
        return self.successes(others, tie=0) >= _ENOUGH_SUCCESSES

    def _played(self, genomes: Iterable[Tensor]) -> Episodes:
        """Only a few large genomes are held at once."""
        rest, parts, count = iter(genomes), [], 0
        while some := list(islice(rest, max(GENES_AT_ONCE // len(self.start), 1))):
            at = slice(count, count := count + len(some))
            parts.append((at, self._engine.play(torch.stack(some), self._seeds[at])))
        return gathered((count, self._seeds.shape[1]), parts)


def sized_by(trial: Trial, asked: Collection[str]) -> dict[str, Any]:
    """Changes to `[algorithm]`. The keys that the user has `asked` for are not among them."""
    sizes: dict[str, Any] = {}
    for shrinkings in range(_MAX_SHRINKINGS + 1):
        smaller = _scaled(trial.experiment, _SHRINKAGE**-shrinkings, asked)
        if smaller == sizes:
            break
        sizes = smaller
        if trial.successes(_mutants(trial, sizes)) >= _ENOUGH_SUCCESSES:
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


def _mutants(trial: Trial, sizes: dict[str, Any]) -> Iterator[Tensor]:
    """Some of the first generation that the algorithm would make with these sizes."""
    experiment = trial.experiment
    population = max(experiment.algorithm.population, 2 * _MUTANTS)
    settings = experiment.algorithm.model_copy(update=sizes | {"population": population})
    algorithm = experiment.model_copy(update={"algorithm": settings}).new_algorithm()
    algorithm.start_from(trial.start[None])
    candidates = algorithm.ask_lazily()
    places = torch.arange(candidates.count)[-2 * _MUTANTS :]
    genomes = (candidates.rows(each)[0] for each in places.split(1))
    return islice((each for each in genomes if (each != trial.start).any()), _MUTANTS)
