"""NSGA-II (Deb et al., 2002)."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import Members
from neuroevo.algorithms.elites.elitist import (
    Elitist,
    ElitistSettings,
    Entries,
    differs_from_previous,
)
from neuroevo.algorithms.elites.store import Array
from neuroevo.algorithms.ga.encodings import Choice
from neuroevo.algorithms.nsga2 import pareto, variation
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability

_FEWEST_PROVEN = 0.1
"""Until this share has had all its trials, those that have had most count as proven."""
_MAX_COMPARED = 2**14
"""Past two objectives, sorting may have to compare each genome with every other."""


class NSGA2Settings(ElitistSettings):
    """NSGA-II. It keeps the best genome for each trade-off between `fitness.objectives`.

    A lookup table's genes are crossed uniformly, and mutate by being redrawn.

    Attributes:
        population: Genomes played in each generation, and how many survive.
        crossover_rate: The share of children that come from simulated binary crossover.
        crossover_eta: The higher it is, the nearer such children stay to their parents.
        mutation_rate: The chance that each gene mutates. By default, 1 ÷ genes.
        mutation_eta: With a `weight_range`, mutation is polynomial. The higher this is, the smaller
            its steps.
        mutation_sigma: Without a `weight_range`, mutation is Gaussian, with this standard
            deviation.
        reference: The corner that the hypervolume is measured from, with a value for each
            objective. By default, the worst of the first generation and of every front since.
    """

    kind: Literal["nsga2"] = "nsga2"
    population: int = Field(100, ge=2)
    crossover_rate: Probability = 0.9
    crossover_eta: float = Field(15, ge=0, le=1e6)
    mutation_rate: Probability | None = None
    mutation_eta: float = Field(20, ge=0, le=1e6)
    mutation_sigma: float = Field(0.1, ge=0, le=1e6)
    reference: Annotated[tuple[float, ...], Field(min_length=2)] | None = None

    takes_objectives: ClassVar[bool] = True

    def check_objectives(self, count: int) -> None:
        if self.reference and len(self.reference) != count:
            raise InputError(
                f"there are {count} objectives, but reference has {len(self.reference)} values"
            )
        if count > 2 and self.population > _MAX_COMPARED:
            raise InputError(
                f"with {count} objectives, a population of {self.population:,} is past the limit "
                f"of {_MAX_COMPARED:,}"
            )


class NSGA2(Elitist[NSGA2Settings]):
    """NSGA-II. It keeps the best genome for each trade-off between several objectives.

    `tell` takes fitness [population, objectives]. Of parents and children together, those in the
    best fronts survive, the least crowded first. If scores are noisy, up to half of the places go
    to genomes that have played often, and `front` is theirs.

    It takes the arguments of `Algorithm`, with the settings of `algorithm.kind = "nsga2"`.

    Examples:
        >>> nsga = NSGA2(genes=3, population=20, weight_range=(0, 1))
        >>> nsga.tell(nsga.ask()[:, :2])
        >>> genomes, objectives = nsga.front()
    """

    def front(self) -> tuple[Tensor, Tensor]:
        """Genomes [N, genes] and objectives [N, objectives], from the best in the first down."""
        front = self._front()
        return self._outward(self._genomes(front)), self._copy_of(self._entries.values[front])

    def members(self) -> Members:
        genomes, values = self.front()
        figures = {f"objective {number}": each for number, each in enumerate(values.T)}
        plays = self._copy_of(self._entries.plays[self._front()])
        return Members(genomes, figures | {"plays": plays})

    def metrics(self) -> dict[str, float]:
        values = self._entries.values[self._front()]
        reference = np.array(self.settings.reference or self._worst)
        volume = pareto.hypervolume(values, reference) if len(values) else 0.0
        return {"hypervolume": volume, "front_size": len(values)}

    def _prepare(self) -> None:
        pareto.standing(np.zeros((1, 2)))  # compiles now, and not on a run's clock
        self._is_on_front = np.empty(0, bool)
        self._worst = np.empty(0)
        """For each objective, the worst in the first generation or in any front since."""

    def _front(self) -> Array:
        """Of entries with the same objectives, only one."""
        front = np.flatnonzero(self._is_on_front)
        front = front[pareto.best_first(self._entries.values[front])]
        return front[differs_from_previous(self._entries.values[front]).any(1)]

    def _merits(self) -> Array:
        """The entries are in order of their standing."""
        return -np.arange(len(self._entries.rows))

    def _ranking(self) -> Array:
        """The front, from the best in the first objective down, and then the other survivors."""
        front = self._front()
        return np.concat([front, np.delete(np.arange(len(self._entries.rows)), front)])

    def _breed(self, count: int, generator: Generator, dice: np.random.Generator) -> Tensor:
        """Each parent is the better of two, which is the earlier among the entries."""
        draws = dice.random((5, count))
        winners = (np.minimum(draws[:2], draws[2:4]) * len(self._entries.rows)).astype(int)
        first, is_crossed = winners[0], draws[4] < self.settings.crossover_rate
        second = np.where(is_crossed, winners[1], first)
        genomes = self._genomes(np.concat([first, self._replayed]))
        children, mates = genomes[:count], self._genomes(second)
        if isinstance(self._encoding, Choice):
            self._encoding.uniform(children, mates, generator)
        else:
            variation.simulated_binary(children, mates, generator, eta=self.settings.crossover_eta)
        self._mutate(children, generator, dice)
        return genomes

    def _mutate(self, genomes: Tensor, generator: Generator, dice: np.random.Generator) -> None:
        settings = self.settings
        rate = 1 / self.genes if settings.mutation_rate is None else settings.mutation_rate
        if settings.weight_range and not isinstance(self._encoding, Choice):
            eta, bounds = settings.mutation_eta, settings.weight_range
            variation.polynomial(genomes, dice, rate=rate, eta=eta, bounds=bounds)
        else:
            self._encoding.mutate(genomes, generator, rate, settings.mutation_sigma)

    def _learn(self, fitness: Tensor) -> None:
        self.settings.check_objectives(count := fitness.shape[1])
        if len(self._worst) not in (0, count):
            raise InputError(f"there were {len(self._worst)} objectives so far, and now {count}")
        self._keep(seen := fitness.cpu().numpy())
        if len(self._worst):
            seen = np.concat([self._worst[None], self._entries.values[self._is_on_front]])
        self._worst = seen.min(0, initial=np.inf, where=seen > -np.inf)

    def _select(self, entries: Entries, newcomers: int) -> Array:
        order, fronts = pareto.standing(entries.values)
        places, is_on_front = self.settings.population, fronts == 0
        if self.is_noisy:
            proof = self._proof(entries)
            proven = np.flatnonzero(proof >= np.sort(proof)[-math.ceil(places * _FEWEST_PROVEN)])
            among_proven, fronts = pareto.standing(entries.values[proven])
            is_on_front[:], is_on_front[proven] = False, fronts == 0
            first = proven[among_proven[: places // 2]]
            order = np.concat([first, order[~np.isin(order, first)]])
        self._is_on_front = is_on_front[order[:places]]
        return order[:places]

    def _arrays(self) -> dict[str, Array]:
        return {"is_on_front": self._is_on_front, "worst": self._worst}

    def _set_arrays(self, arrays: dict[str, Array]) -> None:
        self._is_on_front, self._worst = arrays["is_on_front"], arrays["worst"]
