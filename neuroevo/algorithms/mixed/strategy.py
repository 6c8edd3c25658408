"""CMA-ES over real numbers, whole numbers and choices.

A whole number's deviation never falls far below one step (Marty et al., 2024), and a choice has a
chance for each option, none of which falls to zero (Hamano et al., 2024). So neither freezes while
the real numbers converge.
"""

from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.algorithms.arguments import whole_number
from neuroevo.algorithms.box import Array, Variables
from neuroevo.algorithms.cma.search import MAX_SIGMA, Covariance, check_size, usual_population
from neuroevo.algorithms.mixed.forecast import Forecast
from neuroevo.algorithms.mixed.normal import ARRAYS, Normal, compile_kernels
from neuroevo.algorithms.mixed.options import Chances
from neuroevo_envs.core.errors import InputError

_MOST_FULL = 200
_UNCHANGED, _UNCHANGED_IF_SCREENED = 0.73, 0.4
"""Once converged, this share of the samples has every whole number and choice as the mean has."""
_MOST_DEVIATION = 0.7
"""Within bounds, a wider search would only see the mirror images of a narrower one."""
_SCREENED_SAMPLES, _MOST_SCREENED_GENES = 1000, 64
"""Screening takes milliseconds, and gains most in a search's first samples, with few genes."""
_FAR = 1e100
_WIDENING, _MAX_WIDENING = 1.3, 10
_RESOLUTION, _SMALLEST_SIZE = 2e-15, 0.05


class MixedCMASettings(AlgorithmSettings):
    """CMA-ES for real numbers, whole numbers and choices together, compiled, in float64 on the CPU.

    A whole number's step never shrinks so far that it cannot change. Each option of a choice has a
    chance that is learned.

    Attributes:
        sigma: The first step size.
        covariance: `full` learns how genes go together, and `diagonal` a scale for each. `auto` is
            full up to 200 genes.
        screening: Draw this many points for each one that is scored, and let a Gaussian process
            pick among them. That is done for a search's first 1,000 points, and up to 64 genes.
    """

    kind: Literal["mixed_cma"] = "mixed_cma"
    population: int = Field(32, ge=2)
    sigma: float = Field(0.4, gt=0, le=MAX_SIGMA)
    covariance: Covariance = "auto"
    screening: int = Field(1, ge=1, le=100)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "sigma", "covariance", "screening")
    takes_variables: ClassVar[bool] = True

    def check_fit(self, genes: int, choices: int | None) -> None:
        super().check_fit(genes, choices)
        if choices is not None:
            raise InputError("these genes are choices, and CMA-ES needs real ones: use kind = 'ga'")
        check_size(self.covariance, genes)


class MixedCMA(Algorithm[MixedCMASettings]):
    """CMA-ES for real numbers, whole numbers and choices together. `minimize` uses it.

    Args:
        genes: How many numbers a genome has.
        variables: Which genes are whole numbers or choices. Genomes are then float64. By default,
            all are real.
        **options: `seed`, `device` and `bounds`, as for any `Algorithm`, and the settings of
            `algorithm.kind = "mixed_cma"`.

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> MixedCMA(genes=3, population=8, bounds=(0, 1)).ask().shape
        torch.Size([8, 3])
    """

    takes_bounds = True

    def __init__(self, genes: int, *, variables: Variables | None = None, **options: Any) -> None:
        if options.get("population") is None:
            options["population"] = usual_population(whole_number(genes, "genes"))
        super().__init__(genes, **options)
        self._dtype = torch.float32 if variables is None else torch.float64
        self._is_as_made = variables is not None and self.device.type == "cpu"
        self._variables = variables = variables or self._real_variables()
        self._numbers = numbers = np.flatnonzero(variables.choices == 0)
        self._choices = np.flatnonzero(variables.choices)
        self._counts, steps = variables.choices[self._choices], variables.steps[numbers]
        self._has_whole_numbers = bool(steps.any())
        self._discrete = max(int(np.count_nonzero(steps)) + len(self._counts), 1)
        least = np.full(len(numbers), 1 / _FAR)
        most = np.where(variables.is_closed[numbers], _MOST_DEVIATION, _FAR)

        compile_kernels()
        form = self.settings.covariance
        diagonal = form == "diagonal" or (form == "auto" and len(numbers) > _MOST_FULL)
        self._normal = Normal(self.settings.sigma, least, most, diagonal=diagonal)
        self._chances, self._picks = Chances.even(self._counts), np.empty((0, 0), int)
        screens = self.settings.screening > 1 and self.genes <= _MOST_SCREENED_GENES
        self._order: Array | None = None
        """The samples that were drawn, from the most promising down, if they were screened."""
        self._forecast = Forecast(variables) if screens else None

    @property
    def sigma(self) -> float:
        return self._normal.sigma

    @property
    def has_converged(self) -> bool:
        resolution = _RESOLUTION * (np.abs(self._normal.mean) + _SMALLEST_SIZE)
        return bool((self._normal.deviations < resolution).any())

    def metrics(self) -> dict[str, float]:
        return {"sigma": self.sigma}

    def champions(self, count: int | None = None) -> Tensor:
        """The mean, with the likeliest option of each choice."""
        likeliest = self._chances.table.argmax(1)
        return self._outward(self._genomes(self._normal.mean[None].copy(), likeliest[None]))[:count]

    def start_from(self, genomes: Tensor) -> None:
        """All options stay equally likely."""
        self._normal.mean[:] = self._inward(genomes)[0].cpu().numpy()[self._numbers]

    def _propose(self, generator: Generator) -> Tensor:
        is_screened = self._is_screening() and self.generation
        kept, device = self.settings.population, generator.device
        count = kept * self.settings.screening if is_screened else kept
        drawing: dict[str, Any] = {"generator": generator, "device": device, "dtype": torch.float32}
        noise = torch.randn(count, len(self._numbers), **drawing)
        if len(self._counts):
            draws = torch.rand(count, len(self._counts), **drawing)
            self._picks = self._chances.picks(draws.cpu().numpy(), self._counts)
        genomes = self._genomes(self._normal.sample(noise.cpu().numpy()), self._picks)
        self._order = None
        if self._forecast and is_screened:
            promise = self._forecast.promise(genomes.cpu().numpy())
            self._order = (-promise).argsort(kind="stable")
            return genomes[self._order[:kept]]
        return genomes

    def _learn(self, fitness: Tensor) -> None:
        told, normal = fitness.cpu().numpy(), self._normal
        ranking = (-told).argsort(kind="stable")
        if self._forecast and self._is_screening():
            self._forecast.take_in(self._proposal.cpu().numpy(), told)
        if told[ranking[0]] == told[ranking[-1]]:
            self._keep_doubt(1 - _UNCHANGED ** (1 / self._discrete))
            self._widen()
            return
        if (order := self._order) is not None:
            # Even the worst that were asked for are good, so the worse half comes from the rest.
            half, every = len(told) // 2, self.settings.screening
            ranking = np.concat([order[ranking[:half]], order[every - 1 :: every][half:]])
        unchanged = _UNCHANGED if order is None else _UNCHANGED_IF_SCREENED
        doubt = 1 - unchanged ** (1 / self._discrete)  # of any one whole number or choice
        if len(self._counts):
            self._chances = self._chances.updated(self._picks[ranking], self._counts, doubt)
        self._keep_doubt(doubt)
        if len(self._numbers):
            normal.update(ranking)
        if self._has_whole_numbers:  # from further out, the next number would never be drawn
            ends = self._variables.lowest[self._numbers], self._variables.highest[self._numbers]
            normal.mean.clip(*ends, out=normal.mean)

    def _keep_doubt(self, doubt: float) -> None:
        """Let a whole number change with at least that chance."""
        if self._has_whole_numbers:
            least = self._variables.steps[self._numbers] / 2 / NormalDist().inv_cdf(1 - doubt / 2)
            np.maximum(least, 1 / _FAR, out=self._normal.least)

    def _is_screening(self) -> bool:
        samples = (self.generation + 2) * self.settings.population
        return self._forecast is not None and samples <= _SCREENED_SAMPLES

    def _widen(self) -> None:
        """A tie of all says nothing, but that any slope lies further out."""
        if len(self._numbers) and self.sigma * _WIDENING <= _MAX_WIDENING * self.settings.sigma:
            self._normal.sigma *= _WIDENING
            self._normal.renew_factor()

    def _genomes(self, numbers: Array, picks: Array) -> Tensor:
        genomes = numbers
        if len(self._counts):
            genomes = np.empty((len(numbers), self.genes))
            genomes[:, self._numbers] = numbers
            genomes[:, self._choices] = (2 * picks + 1) / self._counts - 1
        made = torch.from_numpy(genomes)
        return made if self._is_as_made else made.to(self.device, self._dtype)

    def _tensors(self) -> dict[str, Tensor]:
        arrays = {name: getattr(self._normal, name) for name in (*ARRAYS, "sigma", "updates")}
        arrays["chances"] = self._chances.table
        tensors = {name: torch.from_numpy(np.array(each)) for name, each in arrays.items()}
        return tensors | {name: getattr(self._forecast, name) for name in self._forecast_names()}

    def _forecast_names(self) -> tuple[str, ...]:
        return ("genomes", "fitness", "logs") if self._forecast else ()

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        normal = self._normal
        for name in ARRAYS:
            getattr(normal, name)[:] = tensors[name].cpu().numpy()
        normal.sigma, normal.updates = float(tensors["sigma"]), int(tensors["updates"])
        self._chances = Chances(tensors["chances"].cpu().numpy())
        for name in self._forecast_names():
            setattr(self._forecast, name, tensors[name].cpu())
