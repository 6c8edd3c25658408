"""All that NEAT carries from one generation to the next."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.algorithms.neat import innovations
from neuroevo.algorithms.neat.census import Census
from neuroevo.algorithms.neat.species import FIRST_THRESHOLD, Fitness, Indices, Species
from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import MAX_NUMBER, Rows
from neuroevo.networks.validation import survey
from neuroevo_envs.core.errors import InputError


class Population(NamedTuple):
    """The generation last scored. Before the first, `genomes` are those to start from, if any."""

    genomes: Rows
    fitness: Fitness
    labels: Indices
    """Each genome's place in `species`."""
    species: Species
    threshold: float
    next_species: int
    next_innovation: int
    census: Census

    @classmethod
    def unscored(cls, layout: GraphLayout, genomes: Rows) -> Self:
        return cls(
            genomes,
            fitness=np.empty(0),
            labels=np.empty(0, np.int64),
            species=Species.none(),
            threshold=FIRST_THRESHOLD,
            next_species=0,
            next_innovation=innovations.first_unused(layout, genomes),
            census=np.empty((0, 3), np.int64),
        )

    def tensors(self) -> dict[str, Tensor]:
        fields = self._asdict()
        fields |= {f"species.{name}": v for name, v in fields.pop("species")._asdict().items()}
        return {name: torch.from_numpy(np.asarray(value)) for name, value in fields.items()}

    @classmethod
    def of(cls, layout: GraphLayout, tensors: Mapping[str, Tensor], is_scored: bool) -> Self:
        """The reverse of `tensors`. Kernels trust a population, so a damaged one is refused."""
        for name, like in cls.unscored(layout, layout.blank(0)).tensors().items():
            given = tensors[name]
            if (given.dtype, given.dim(), given.shape[1:]) != (
                like.dtype,
                like.dim(),
                like.shape[1:],
            ):
                raise InputError(f"NEAT's state is damaged: {name} has the wrong shape or type")
        saved = {
            name: each.cpu().contiguous().numpy() if each.dim() else each.item()
            for name, each in tensors.items()
        }
        species = Species._make(saved.pop(f"species.{name}") for name in Species._fields)
        population = cls(species=species, **saved)  # type: ignore[arg-type]
        survey(layout, population.genomes)
        if not population._adds_up(layout, is_scored):
            raise InputError("NEAT's state is damaged: its species or its counters do not add up")
        return population

    def _adds_up(self, layout: GraphLayout, is_scored: bool) -> bool:
        size, leaders = len(self.genomes) * is_scored, self.species.leaders
        return bool(
            len(self.fitness) == len(self.labels) == size >= is_scored
            and {len(column) for column in self.species} == {len(leaders)}
            and np.array_equal(np.unique(self.labels), np.arange(len(leaders)))
            and np.isin(leaders, np.arange(size)).all()
            and not np.isnan(self.fitness).any()
            and self.threshold > 0
            and innovations.first_unused(layout, self.genomes) <= self.next_innovation <= MAX_NUMBER
        )
