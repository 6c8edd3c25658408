"""CMA-ES, which restarts with a larger population when it stalls (IPOP: Auger and Hansen, 2005)."""

import math
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import MAX_POPULATION_GENES, Algorithm, AlgorithmSettings
from neuroevo.algorithms.arguments import whole_number
from neuroevo.algorithms.cma.search import (
    MAX_SIGMA,
    Covariance,
    Samples,
    Search,
    check_size,
    takes_diagonal,
    usual_population,
)
from neuroevo_envs.core.errors import InputError

_WIDENING, _MAX_WIDENING = 1.3, 10
_MAX_HISTORY = 20_000
_RECENT = 10


class CMASettings(AlgorithmSettings):
    """CMA-ES. It samples a normal distribution, and learns its mean, size and shape.

    Attributes:
        population: Genomes in each generation. `neuroevo.CMA` alone defaults to 4 + 3 ln(genes).
        sigma: The first step size. The mean starts at zero.
        covariance: `full` learns how genes go together. It costs genes² for each sample, and is
            refused past 8,192 genes. `diagonal` learns a scale for each gene, at any size. `auto`
            is full up to 1,000 genes, and warns when it is not.
        restarts: Start a stalled search again, with twice the population.
        max_population: The population stops doubling here.
    """

    kind: Literal["cma"] = "cma"
    population: int = Field(32, ge=2)
    sigma: float = Field(0.5, gt=0, le=MAX_SIGMA)
    covariance: Covariance = "auto"
    restarts: bool = True
    max_population: int = Field(1024, ge=2)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "sigma", "covariance")

    def largest_population(self, genes: int) -> int:
        room = min(self.max_population, MAX_POPULATION_GENES // genes) if self.restarts else 0
        return max(self.population, room)

    def check_fit(self, genes: int, choices: int | None) -> None:
        super().check_fit(genes, choices)
        if choices is not None:
            raise InputError("these genes are choices, and CMA-ES needs real ones: use kind = 'ga'")
        check_size(self.covariance, genes)


class CMA(Algorithm[CMASettings]):
    """CMA-ES. It samples a normal distribution, and learns its mean, size and shape.

    The population doubles at each restart, so take its size from what `ask` gives.

    Args:
        genes: How many numbers a genome has.
        choices: Must be `None`, since its genes are real numbers.
        seed: Decides everything random.
        device: Where the genomes are kept.
        **settings: `bounds`, as for any `Algorithm`, and the settings of `algorithm.kind = "cma"`,
            such as `sigma`. The `population` defaults to 4 + 3 ln(genes).

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> cma = CMA(genes=20, sigma=0.5, seed=0)
        >>> cma.start_from(torch.ones(20))
        >>> cma.tell(-cma.ask().square().sum(1))
        >>> cma.mean.shape
        torch.Size([20])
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
        if settings.get("population") is None:
            settings["population"] = usual_population(whole_number(genes, "genes"))
        super().__init__(genes, choices=choices, seed=seed, device=device, **settings)
        origin = torch.zeros(self.genes, dtype=torch.float64, device=self.device)
        diagonal = takes_diagonal(self.settings.covariance, self.genes)
        self.search = Search.around(origin, self.settings.sigma, diagonal=diagonal)
        self.restarts = 0
        self._samples: Samples | None = None
        self._history = origin.new_empty(0, 2)
        """The best and the median fitness of this search's latest generations."""
        self._earlier, self._earlier_merit = origin.new_empty(0, self.genes), origin.new_empty(0)
        """Where the best of the earlier searches ended, once there has been one."""

    @property
    def mean(self) -> Tensor:
        """The centre of the distribution, [genes]."""
        return self.search.mean.float()

    @property
    def sigma(self) -> float:
        """The root mean square of the genes' standard deviations."""
        return float(self.search.sigma)

    @property
    def population(self) -> int:
        doubled = self.settings.population << min(self.restarts, 32)
        return min(doubled, self.settings.largest_population(self.genes))

    @property
    def next_ask_size(self) -> int:
        return self.population

    @property
    def has_converged(self) -> bool:
        return not self.settings.restarts and self.search.has_collapsed

    def metrics(self) -> dict[str, float]:
        return {"sigma": self.sigma, "restarts": self.restarts}

    def champions(self, count: int | None = None) -> Tensor:
        """The mean. An earlier search's comes first until this one has overtaken it."""
        return self._outward(self._means()[0][:count]).float()

    def start_from(self, genomes: Tensor) -> None:
        self.search = self.search._replace(mean=self._inward(genomes.double())[0])

    def forget_fitness(self) -> None:
        self._history = self._history[:0]
        self._earlier, self._earlier_merit = self._earlier[:0], self._earlier_merit[:0]

    def _propose(self, generator: Generator) -> Tensor:
        self._samples = self.search.sample(self.population, generator)
        return self._samples.genomes

    def _learn(self, fitness: Tensor) -> None:
        assert self._samples
        ordered, ranking = fitness.sort(descending=True, stable=True)
        if ordered[0] > ordered[-1]:
            self.search = self.search.updated(self._samples, ranking)
        elif self.sigma * _WIDENING <= _MAX_WIDENING * self.settings.sigma:
            # A tie of all says nothing, but that any slope lies further out.
            self.search = self.search._replace(sigma=self.search.sigma * _WIDENING)
        latest = torch.stack([ordered[0], ordered[len(ordered) // 2]])
        self._history = torch.cat([self._history, latest[None]])[-self._patience(120) :]
        if self.settings.restarts and self.generation % _RECENT == 0 and self._has_stalled():
            self._restart()

    def _patience(self, base: int) -> int:
        """Generations, which are more where each has fewer samples for each gene."""
        return min(base + math.ceil(30 * self.genes / self.population), _MAX_HISTORY)

    def _has_stalled(self) -> bool:
        history, brief = self._history, self._patience(10)
        if len(history) >= brief:
            low, high = history[-brief:].aminmax()
            if low.isclose(high, rtol=1e-12, atol=0):
                return True
        if len(history) >= self._patience(120):
            third = len(history) // 3
            if (history[-third:].median(0).values <= history[:third].median(0).values).all():
                return True
        return self.search.has_collapsed

    def _restart(self) -> None:
        """Around the same mean: a larger population sees through noise and over small hills."""
        means, merits = self._means()
        self._earlier, self._earlier_merit = means[:1], merits[:1]
        self.search = Search.around(
            self.search.mean, self.settings.sigma, diagonal=self.search.is_diagonal
        )
        self._history = self._history[:0]
        self.restarts += 1

    def _means(self) -> tuple[Tensor, Tensor]:
        """This search's and any earlier one's, best first, with their recent median fitness."""
        merit = self._history[-_RECENT:, 1].mean().nan_to_num(nan=-math.inf)
        merits, order = torch.cat([merit[None], self._earlier_merit]).sort(
            descending=True, stable=True
        )
        return torch.cat([self.search.mean[None], self._earlier])[order], merits

    def _tensors(self) -> dict[str, Tensor]:
        return self.search._asdict() | {
            "restarts": torch.tensor(self.restarts, device=self.device),
            "history": self._history,
            "earlier": self._earlier,
            "earlier_merit": self._earlier_merit,
        }

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self.search = Search(*(tensors[name] for name in Search._fields))
        self.restarts, self._history = int(tensors["restarts"]), tensors["history"]
        self._earlier, self._earlier_merit = tensors["earlier"], tensors["earlier_merit"]
