"""The ask/tell shape that every algorithm has. Algorithms maximise."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import torch
from pydantic import Field
from torch import Tensor

from neuroevo import seeds
from neuroevo_envs.errors import InputError
from neuroevo_envs.settings import Settings

MAX_POPULATION_GENES = 2**29
"""The most genes that a population may hold in all: 2 GiB as float32."""


class AlgorithmSettings(Settings):
    kind: str
    population: int = Field(ge=2)

    fixed: ClassVar[tuple[str, ...]] = ("kind",)
    """The settings that cannot change during a run."""

    @abstractmethod
    def build(self, genes: int, **options: Any) -> "Algorithm[Any]":
        """The algorithm. `options` are `choices`, `seed` and `device`."""

    def check_fit(self, genes: int, choices: int | None) -> None:
        """Refuse genomes that these settings cannot evolve."""
        if genes < 1:
            raise InputError(f"a genome needs at least one gene, not {genes}")
        if self.population * genes > MAX_POPULATION_GENES:
            raise InputError(
                f"a population of {self.population:,} with {genes:,} genes each is past the limit "
                f"of {MAX_POPULATION_GENES:,} genes in all"
            )


SettingsT = TypeVar("SettingsT", bound=AlgorithmSettings)


class Algorithm(ABC, Generic[SettingsT]):
    """Call `ask`, score the genomes, `tell` their fitness, and repeat.

    Genes are real numbers or, with `choices`, whole numbers below that. `settings` may be
    replaced between a `tell` and the next `ask`, but for those in `settings.fixed`.
    """

    def __init__(
        self,
        genes: int,
        settings: SettingsT,
        *,
        choices: int | None,
        seed: int,
        device: torch.device | str,
    ) -> None:
        settings.check_fit(genes, choices)
        self.genes = genes
        self.settings = settings
        self.seed = seed
        self.device = torch.device(device)
        self.generation = 0
        self._asked: Tensor | None = None
        self._has_warned = False

    def ask(self) -> Tensor:
        """This generation's genomes, float32 [population, genes]. Do not change them in place."""
        if self._asked is None:
            self._asked = self._propose(self._generator("generation"))
        return self._asked

    def tell(self, fitness: Any) -> None:
        """Learn from the fitness, [population], of the genomes last asked for. NaN ranks last."""
        if self._asked is None:
            raise RuntimeError("tell() needs an ask() before it")
        fitness = torch.as_tensor(fitness, dtype=torch.float64, device=self.device).detach()
        if fitness.shape != self._asked.shape[:1]:
            expected, given = [len(self._asked)], list(fitness.shape)
            raise InputError(f"fitness should have shape {expected}, not {given}")
        comparable = nan_last(fitness, warn=not self._has_warned)
        self._has_warned |= comparable is not fitness
        self._learn(comparable)
        self._asked = None
        self.generation += 1

    def state(self) -> dict[str, Any]:
        """All that `restore` needs. Later generations do not change it."""
        return {"generation": self.generation, **self._tensors()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.generation = state["generation"]
        self._set_tensors({name: state[name].to(self.device) for name in self._tensors()})
        self._asked = None

    @abstractmethod
    def champions(self, count: int | None = None) -> Tensor:
        """The most promising genomes so far, best first: [at most count, genes]."""

    @abstractmethod
    def start_from(self, genomes: Tensor) -> None:
        """Before the first `ask`, take `genomes` [N, genes], best first, as the starting point."""

    @abstractmethod
    def _propose(self, generator: torch.Generator) -> Tensor: ...

    @abstractmethod
    def _learn(self, fitness: Tensor) -> None: ...

    @abstractmethod
    def _tensors(self) -> dict[str, Tensor]:
        """The state's tensors, which are replaced and never changed in place."""

    @abstractmethod
    def _set_tensors(self, tensors: dict[str, Tensor]) -> None: ...

    def _generator(self, purpose: str) -> torch.Generator:
        return seeds.generator(self.seed, purpose, self.generation, self.device)


def nan_last(fitness: Tensor, *, warn: bool = True) -> Tensor:
    """`fitness` itself, or a copy with minus infinity for each NaN."""
    if not math.isnan(fitness.max()):
        return fitness
    missing = fitness.isnan()
    if missing.all():
        raise InputError("every genome's fitness is NaN, so there is nothing to select on")
    if warn:
        warnings.warn("some fitness is NaN: those genomes rank last", RuntimeWarning, stacklevel=3)
    return fitness.masked_fill(missing, -torch.inf)
