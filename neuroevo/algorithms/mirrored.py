"""What the ES and ARS share: mirrored pairs of samples around a mean."""

import math
from typing import ClassVar, TypeVar

import torch
from pydantic import Field, field_validator
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.algorithms.candidates import GENES_AT_ONCE, Candidates
from neuroevo_envs.core.errors import InputError


class MirroredSettings(AlgorithmSettings):
    sigma: float = Field(0.1, gt=0, le=1e6)
    sigma_half_life: float = Field(0, ge=0)
    sigma_min: float = Field(0, ge=0, le=1e6)
    learning_rate: float = Field(0.05, gt=0, le=1e6)
    learning_rate_half_life: float = Field(0, ge=0)
    learning_rate_min: float = Field(0, ge=0, le=1e6)
    initial_sigma: float = Field(0.1, ge=0, le=1e6)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "initial_sigma")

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


Settings = TypeVar("Settings", bound=MirroredSettings)


class Mirrored(Algorithm[Settings]):
    """Genome `i + population / 2` mirrors genome `i`. The champion is the mean."""

    takes_bounds = True

    def _begin(self) -> None:
        self._noise = self._normal(1, self._generator("start"))
        """The directions last sampled, [pairs, genes]."""
        self.mean = self._noise[0] * self.settings.initial_sigma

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
        """A large population is held as its noise, unless a subclass changes what is asked."""
        count, kind = self.settings.population, type(self)
        is_plain = kind.ask is Algorithm.ask and kind._propose is Mirrored._propose
        if count * self.genes <= GENES_AT_ONCE or not is_plain or self.box:
            return super().ask_lazily()
        self._noise, self._awaited = self._normal(count // 2, self._generator("generation")), count
        mean, noise, sigma = self.mean, self._noise, self.sigma

        def rows(which: Tensor) -> Tensor:
            signs = torch.where(which < len(noise), 1.0, -1.0).to(noise)[:, None]
            return noise[which % len(noise)].mul_(sigma).mul_(signs).add_(mean)

        return Candidates(count, self.genes, rows)

    def champions(self, count: int | None = None) -> Tensor:
        return self._outward(self.mean[None])

    def start_from(self, genomes: Tensor) -> None:
        self.mean = self._inward(genomes)[0]

    def _propose(self, generator: Generator) -> Tensor:
        self._noise = self._normal(self.settings.population // 2, generator)
        steps = self._noise * self.sigma
        return self.mean + torch.cat([steps, -steps])

    def _halved(self, value: float, half_life: float) -> float:
        return float(value * 0.5 ** (self.generation / half_life)) if half_life else value

    def _normal(self, count: int, generator: Generator) -> Tensor:
        shape = (count, self.genes)
        return torch.randn(shape, generator=generator, dtype=torch.float32, device=self.device)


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
