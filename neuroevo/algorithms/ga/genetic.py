"""The genetic algorithm."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import AfterValidator, Field, model_validator
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.algorithms.ga import selection
from neuroevo.algorithms.ga.encodings import Bits, Choice, ChoiceBits, Encoding, Real
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability

Mutation = Literal["bit", "gaussian", "redraw"]
_MUTATION_OF: dict[str, Mutation] = {"bits": "bit", "real": "gaussian", "choice": "redraw"}
_DEFAULT_BITS = 8
_DEFAULT_BIT_RANGE = (-3.0, 3.0)


def _check_rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise InputError(f"should run from low to high, not {list(ends)}")
    return ends


Rising = AfterValidator(_check_rising)
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
WeightRange = Annotated[tuple[Weight, Weight], Rising]


class GASettings(AlgorithmSettings):
    """A genetic algorithm. The fittest genomes survive, and children of selected parents join them.

    Survivors play again, so a lucky genome soon loses its place.

    Attributes:
        encoding: What a genome is made of: `real` numbers, `bits`, or a `choice` of action in each
            gene, for a lookup table.
        bits: With the `bits` encoding, the bits for each gene, which are decoded linearly. By
            default 8, or for a table as few as hold its actions.
        weight_range: `[low, high]`. Genes start uniform in this range, and stay in it. For bits,
            the default is `[-3, 3]`.
        initial_sigma: Without a `weight_range`, genes start normal with this standard deviation.
        selection: How parents are picked. `tournament` takes the fittest of a few. `roulette` draws
            in proportion to fitness, after raising any negative lowest fitness to zero.
            `truncation` draws evenly from the fittest. `champion` mates the fittest with each
            survivor in turn.
        tournament_size: How many genomes enter each tournament.
        truncation_share: The share of the population that `truncation` draws from.
        crossover: `uniform` takes each gene from either parent. `single_point` cuts both at one
            place, which in a bit string may be any bit.
        mutation: It follows the encoding: `gaussian` for real genes, `bit` for bits, and `redraw`
            for choices.
        mutation_rate: The chance that each gene or bit mutates. For bits, the default is 0.01.
        mutation_sigma: The standard deviation of a Gaussian mutation.
        survivors: The share of the population that survives. 0.5 is the (n+n) scheme.
    """

    kind: Literal["ga"] = "ga"
    population: int = Field(500, ge=2)
    encoding: Literal["bits", "real", "choice"] = "real"
    bits: Annotated[int, Field(ge=1, le=24)] | None = None
    weight_range: WeightRange | None = None
    initial_sigma: float = Field(1.0, ge=0, le=1e6)
    selection: Literal["roulette", "tournament", "truncation", "champion"] = "tournament"
    tournament_size: int = Field(3, ge=1, le=1000)
    truncation_share: float = Field(0.2, gt=0, le=1)
    crossover: Literal["single_point", "uniform", "none"] = "uniform"
    mutation: Mutation = Field(
        default_factory=lambda given: _MUTATION_OF[given.get("encoding", "real")]
    )
    mutation_rate: Probability = Field(
        default_factory=lambda given: 0.01 if given.get("encoding") == "bits" else 0.1
    )
    mutation_sigma: float = Field(0.1, ge=0, le=1e6)
    survivors: float = Field(0.5, ge=0, lt=1)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "encoding", "bits", "weight_range", "initial_sigma")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.mutation != (needed := _MUTATION_OF[self.encoding]):
            raise InputError(
                f"mutation = {self.mutation!r} cannot go with encoding = {self.encoding!r}, "
                f"which takes mutation = {needed!r}"
            )
        return self

    def check_fit(self, genes: int, choices: int | None) -> None:
        super().check_fit(genes, choices)
        if choices is None and self.encoding == "choice":
            raise InputError("these genes are real numbers: use encoding = 'real' or 'bits'")
        if choices is not None and self.encoding == "real":
            raise InputError("these genes are choices: use encoding = 'choice' or 'bits'")
        if choices is not None and self.encoding == "bits" and self.bits and 2**self.bits < choices:
            raise InputError(f"bits = {self.bits} cannot hold {choices} choices")


class GA(Algorithm[GASettings]):
    """A genetic algorithm. The fittest genomes survive, and children of selected parents join them.

    Args:
        genes: How many numbers a genome has.
        choices: Make each gene a whole number below this. By default, genes are real numbers.
        seed: Decides everything random.
        device: Where the genomes are kept.
        **settings: `bounds`, as for any `Algorithm`, and the settings of `algorithm.kind = "ga"`,
            such as `population` and `mutation_rate`.

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> ga = GA(genes=20, population=100, seed=0)
        >>> ga.tell(-ga.ask().square().sum(1))
        >>> ga.champions(3).shape
        torch.Size([3, 20])
    """

    takes_bounds = True

    def __init__(
        self,
        genes: int,
        *,
        choices: int | None = None,
        seed: int = 0,
        device: torch.device | str = "cpu",
        **settings: Any,
    ) -> None:
        settings = {"encoding": "real" if choices is None else "choice"} | settings
        super().__init__(genes, choices=choices, seed=seed, device=device, **settings)
        self._encoding = _make_encoding(self.settings, self.genes, self.choices)
        self._population = self._encoding.random(0, self._generator("start"))
        self._fitness = torch.empty(0, dtype=torch.float64, device=self.device)
        self._proposed = self._population

    def champions(self, count: int | None = None) -> Tensor:
        best = selection.ranking(self._fitness)[:count] if self.generation else slice(count)
        return self._outward(self._encoding.decode(self._population[best]))

    def start_from(self, genomes: Tensor) -> None:
        self._population = self._encoding.encode(self._inward(genomes))

    def _propose(self, generator: Generator) -> Tensor:
        self._proposed = self._breed(generator) if self.generation else self._found(generator)
        return self._encoding.decode(self._proposed)

    def _learn(self, fitness: Tensor) -> None:
        self._population, self._fitness = self._proposed, fitness.clone()

    def _found(self, generator: Generator) -> Tensor:
        """The first generation: random, or the given genomes and mutants of them."""
        size = self.settings.population
        founders = self._population[:size]
        if not len(founders):
            return self._encoding.random(size, generator)
        copies = founders[torch.arange(size - len(founders), device=self.device) % len(founders)]
        self._mutate(copies, generator)
        return torch.cat([founders, copies])

    def _breed(self, generator: Generator) -> Tensor:
        size, share = self.settings.population, self.settings.survivors
        places = min(max(selection.share_of(size, share), int(share > 0)), size - 1)
        ranking = selection.ranking(self._fitness)
        survivors = ranking[:places]
        kept = survivors.shape[0]
        first, second = self._select(ranking, size - kept, generator)
        # Each child starts as a copy of its first parent, already in its place.
        population = self._population.index_select(0, torch.cat([survivors, first]))
        children = population[kept:]
        self._cross(children, second, generator)
        self._mutate(children, generator)
        return population

    def _select(self, ranking: Tensor, children: int, generator: Generator) -> Tensor:
        """Both parents of each child: [2, children]."""
        settings, fitness, count = self.settings, self._fitness, 2 * children
        match settings.selection:
            case "roulette":
                parents = selection.roulette(fitness, count, generator)
            case "tournament":
                parents = selection.tournament(
                    fitness, count, generator, size=settings.tournament_size
                )
            case "truncation":
                parents = selection.truncation(
                    fitness, count, generator, share=settings.truncation_share
                )
            case "champion":
                mates = ranking[: max(settings.population - children, 1)]
                parents = ranking.take(_champion_and_mates(children, len(mates), self.device))
        return parents.view(2, children)

    def _cross(self, children: Tensor, mates: Tensor, generator: Generator) -> None:
        """Cross each child with the present genome that `mates` gives the index of."""
        operators = {"single_point": self._encoding.single_point, "uniform": self._encoding.uniform}
        if cross := operators.get(self.settings.crossover):
            cross(children, self._population.index_select(0, mates), generator)

    def _mutate(self, stored: Tensor, generator: Generator) -> None:
        rate, sigma = self.settings.mutation_rate, self.settings.mutation_sigma
        self._encoding.mutate(stored, generator, rate, sigma)

    def _tensors(self) -> dict[str, Tensor]:
        return {"population": self._population, "fitness": self._fitness}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self._population, self._fitness = tensors["population"], tensors["fitness"]


@lru_cache(maxsize=1)
def _champion_and_mates(children: int, mates: int, device: torch.device) -> Tensor:
    """The places in the ranking of each child's first parent, and then of each one's second."""
    turns = torch.arange(children, device=device) % mates
    return torch.cat([torch.zeros_like(turns), turns])


def _make_encoding(settings: GASettings, genes: int, choices: int | None) -> Encoding:
    if settings.encoding == "real":
        return Real(genes, settings.weight_range, settings.initial_sigma)
    if choices is None:
        return Bits(
            genes, settings.bits or _DEFAULT_BITS, settings.weight_range or _DEFAULT_BIT_RANGE
        )
    if settings.encoding == "bits":
        return ChoiceBits(genes, settings.bits or max((choices - 1).bit_length(), 1), (0, choices))
    return Choice(genes, choices)
