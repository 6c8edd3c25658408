"""Novelty search (Lehman and Stanley, 2011), on the genetic algorithm."""

from typing import Any, Literal

from pydantic import Field
from torch import Tensor

from neuroevo.algorithms.algorithm import Algorithm
from neuroevo.algorithms.ga import selection
from neuroevo.algorithms.ga.genetic import GA, GASettings
from neuroevo.algorithms.novelty import archive
from neuroevo_envs.core.settings import Probability


class NoveltySettings(GASettings):
    """Novelty search: a genetic algorithm that selects for behaviour which it has not seen before.

    Attributes:
        fitness_weight: Selection goes by a genome's rank in fitness with this weight, and by its
            rank in novelty with the rest. 0 is novelty alone.
        neighbours: Novelty is the mean distance to this many of the nearest other behaviours.
        archive_size: How many behaviours of earlier generations are remembered.
    """

    kind: Literal["novelty"] = "novelty"  # type: ignore[assignment]
    fitness_weight: Probability = 0.5
    neighbours: int = Field(archive.NEIGHBOURS, ge=1, le=1000)
    archive_size: int = Field(archive.CAPACITY, ge=0, le=10**6)

    @property
    def descriptor_count(self) -> int:
        return 1

    @property
    def takes_any_descriptors(self) -> bool:
        return True


class Novelty(GA, Algorithm[NoveltySettings]):
    """Novelty search: a genetic algorithm that selects for behaviour which it has not seen before.

    `tell` takes descriptors [population, any number]. Without them, a genome describes itself. The
    fittest genome always survives, and `champions` gives the fittest first.

    Args:
        genes: How many numbers a genome has.
        **settings: Those of `GA`, and the settings of `algorithm.kind = "novelty"`, such as
            `fitness_weight`.

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> search = Novelty(genes=20, population=100, fitness_weight=0)
        >>> genomes = search.ask()
        >>> search.tell(-genomes.square().sum(1), descriptors=genomes[:, :2])
        >>> search.champions(1).shape
        torch.Size([1, 20])
    """

    settings: NoveltySettings

    def __init__(self, genes: int, **settings: Any) -> None:
        super().__init__(genes, **settings)
        self._archive = self._true_fitness = self._novelty = self._fitness

    def champions(self, count: int | None = None) -> Tensor:
        best = selection.ranking(self._true_fitness)[:count] if self.generation else slice(count)
        return self._outward(self._encoding.decode(self._population[best]))

    def metrics(self) -> dict[str, float]:
        return {"novelty_mean": float(self._novelty.mean())}

    @property
    def _descriptor_width(self) -> int:
        return self._archive.shape[1] if self.generation else 0

    def _learn(self, fitness: Tensor) -> None:
        settings, described = self.settings, self._descriptors
        self._novelty = archive.novelty_of(described, self._archive, settings.neighbours)
        self._archive = archive.remembering(
            self._archive, described, self._generator("archive"), settings.archive_size
        )
        merit = archive.blended(fitness, self._novelty, settings.fitness_weight)
        merit[fitness.argmax()] = 0.51  # above any blend of ranks
        super()._learn(merit)
        self._true_fitness = fitness.clone()

    def _tensors(self) -> dict[str, Tensor]:
        own = {"archive": self._archive, "true_fitness": self._true_fitness}
        return super()._tensors() | own | {"novelty": self._novelty}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        super()._set_tensors(tensors)
        self._archive, self._true_fitness = tensors["archive"], tensors["true_fitness"]
        self._novelty = tensors["novelty"]
