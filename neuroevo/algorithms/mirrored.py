"""What the ES and ARS share: mirrored pairs of samples around a mean."""

import math
from typing import ClassVar, TypeVar

import torch
from pydantic import Field, field_validator
from torch import Generator, Tensor

from neuroevo import seeds
from neuroevo.algorithms.algorithm import MAX_POPULATION_GENES, Algorithm, AlgorithmSettings
from neuroevo.algorithms.candidates import GENES_AT_ONCE, Candidates
from neuroevo.algorithms.noise import Noise, Samples
from neuroevo.networks.factors import Factoring
from neuroevo_envs.core.errors import InputError

_MAX_POPULATION, _MAX_GENES = 2**26, 2**34


class MirroredSettings(AlgorithmSettings):
    """What searches that sample in mirrored pairs around a mean share.

    Attributes:
        population: Genomes in each generation. It is even, since they come in mirrored pairs.
        sigma: The standard deviation of the random changes.
        sigma_half_life: Sigma halves in this many generations, counted from generation 0. With 0
            it stays.
        sigma_min: Sigma never falls below this.
        learning_rate: How far the mean moves in a generation.
        learning_rate_half_life: The learning rate halves in this many generations. With 0 it stays.
        learning_rate_min: The learning rate never falls below this.
        initial_sigma: The standard deviation of the first mean. Hidden layers need more than 0.
        rank: With 1 or more, each weight matrix's noise is a product of two thin matrices of that
            rank, which is far cheaper for a large network. With 0, each weight has its own noise.
    """

    sigma: float = Field(0.1, gt=0, le=1e6)
    sigma_half_life: float = Field(0, ge=0)
    sigma_min: float = Field(0, ge=0, le=1e6)
    learning_rate: float = Field(0.05, gt=0, le=1e6)
    learning_rate_half_life: float = Field(0, ge=0)
    learning_rate_min: float = Field(0, ge=0, le=1e6)
    initial_sigma: float = Field(0.1, ge=0, le=1e6)
    rank: int = Field(0, ge=0, le=1024)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "initial_sigma", "rank")

    @property
    def noise_rank(self) -> int:
        return self.rank

    @property
    def genomes_at_peak(self) -> int:
        """The mean and Adam's two moments, before and after a step, and room to work."""
        return 8

    @field_validator("population")
    @classmethod
    def _check_pairs(cls, population: int) -> int:
        if population % 2:
            raise InputError(f"should be even, as samples come in mirrored pairs, not {population}")
        return population

    def check_fit(self, genes: int, choices: int | None) -> None:
        super().check_fit(genes, choices)
        if choices is not None:
            raise InputError("these genes are choices, and this needs real ones: use kind = 'ga'")

    def _check_population_size(self, genes: int) -> None:
        """A run never holds the population, so each size has a limit of its own."""
        sizes = (
            ("a population of", self.population, _MAX_POPULATION),
            ("a genome of", genes, _MAX_GENES),
        )
        for what, size, most in sizes:
            if size > most:
                raise InputError(f"{what} {size:,} is past the limit of {most:,}")


Settings = TypeVar("Settings", bound=MirroredSettings)


class Mirrored(Algorithm[Settings]):
    """Genome `i + population / 2` mirrors genome `i`. The champion is the mean."""

    takes_bounds = True

    def _begin(self) -> None:
        self._factoring = Factoring(self._weight_shapes, self.settings.rank)
        self._noise: Noise
        """The directions last sampled."""
        dice, device = self._generator("start"), self.device
        self.mean = torch.randn(self.genes, generator=dice, dtype=torch.float32, device=device)
        self.mean *= self.settings.initial_sigma

    @property
    def sigma(self) -> Tensor | float:
        """This generation's step size."""
        scheduled = self._halved(self.settings.sigma, self.settings.sigma_half_life)
        return max(scheduled, self.settings.sigma_min)

    @property
    def learning_rate(self) -> float:
        scheduled = self._halved(self.settings.learning_rate, self.settings.learning_rate_half_life)
        return max(scheduled, self.settings.learning_rate_min)

    def ask_lazily(self) -> Candidates:
        """A large population is made when needed, unless a subclass changes what is asked."""
        count, kind = self.settings.population, type(self)
        if kind.ask is not Algorithm.ask or kind._propose is not Mirrored._propose:
            return super().ask_lazily()
        samples, self._awaited = self._sample(), count
        candidates = Candidates.around(samples)
        if self.box:
            candidates = Candidates(
                count, self.genes, lambda at: self._outward(samples.genomes(at))
            )
        if count * self.genes > GENES_AT_ONCE or self._factoring.has_factors:
            return candidates
        held = self._outward(samples.all_genomes())
        return Candidates(count, self.genes, held.__getitem__, held, candidates.samples)

    def champions(self, count: int | None = None) -> Tensor:
        return self._outward(self.mean[None])

    def start_from(self, genomes: Tensor) -> None:
        self.mean = self._inward(genomes)[0]

    def _propose(self, generator: Generator) -> Tensor:
        if (count := self.settings.population) * self.genes > MAX_POPULATION_GENES:
            raise InputError(
                f"{count:,} genomes of {self.genes:,} genes are past the limit of "
                f"{MAX_POPULATION_GENES:,} genes at once. ask_lazily() makes a few at a time"
            )
        return self._sample().all_genomes()

    def _sample(self) -> Samples:
        seed, generation, device = self.seed, self.generation, self.device
        self._noise = Noise(
            self._factoring,
            self.settings.population // 2,
            lambda key: seeds.generator(seed, f"generation{key}", generation, device),
        )
        return Samples(self.mean, self.sigma, self._noise)

    def _halved(self, value: float, half_life: float) -> float:
        return float(value * 0.5 ** (self.generation / half_life)) if half_life else value


def bounded(fitness: Tensor) -> Tensor:
    """With each infinity as far beyond the finite values as those are apart, so the order stays."""
    finite = fitness[fitness.isfinite()]
    if len(finite) == len(fitness):
        return fitness
    if not len(finite) or (low := finite.min()) == (high := finite.max()):
        return fitness.sign() * fitness.isinf()
    return fitness.clamp(low - (high - low), high + (high - low)).nan_to_num()


def near_one(fitness: Tensor) -> Tensor:
    """Scaled exactly, by a power of two, so that sums and squares of it cannot overflow."""
    _, exponent = math.frexp(fitness.abs().max())
    return fitness * math.ldexp(1, min(-exponent, 1000))
