"""The search distribution of CMA-ES, and its update from ranked samples.

The equations and rates are those of Hansen's tutorial (2016), with the active update. The diagonal
form learns faster by the factor of Ros and Hansen (2008). Samples are shaped by a Cholesky factor,
which costs a fraction of an eigendecomposition, and has no signs for devices to disagree on.
"""

import math
import warnings
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import torch
from torch import Generator, Tensor

from neuroevo_envs.core.errors import InputError

Covariance = Literal["auto", "full", "diagonal"]

MAX_SIGMA = 1e6
_TINY = 1e-30
_MAX_COVARIANCE_ENTRIES = 2**26
"""With the factor, 1 GiB."""
_AUTO_COVARIANCE_ENTRIES = 1000**2


class Search(NamedTuple):
    """A normal distribution, all in float64. A diagonal one keeps [genes] for each matrix."""

    mean: Tensor
    sigma: Tensor
    """The genes' root mean square deviation, since the covariance is kept to a mean of 1."""
    covariance: Tensor
    factor: Tensor
    """Upper triangular. It follows the covariance every few updates."""
    sigma_path: Tensor
    covariance_path: Tensor
    updates: Tensor

    @classmethod
    def around(cls, mean: Tensor, sigma: float, *, diagonal: bool) -> Self:
        mean = mean.double()
        zeros, ones = torch.zeros_like(mean), torch.ones_like(mean)
        unit = ones if diagonal else ones.diag()
        return cls(mean, ones[0] * sigma, unit, unit, zeros, zeros, zeros[0].long())

    @property
    def is_diagonal(self) -> bool:
        return self.factor.dim() == 1

    @property
    def has_collapsed(self) -> bool:
        """Whether float32 genomes can hardly tell its samples from its mean."""
        variances = self.covariance if self.is_diagonal else self.covariance.diagonal()
        resolution = self.mean.abs() * torch.finfo(torch.float32).eps + 1e-12
        return bool((self.sigma * variances.sqrt() < resolution).all())

    def sample(self, count: int, generator: Generator) -> "Samples":
        shape, device = (count, len(self.mean)), self.mean.device
        # Normal numbers come five times as fast in float32.
        noise = torch.randn(shape, generator=generator, dtype=torch.float32, device=device).double()
        steps = noise * self.factor if self.is_diagonal else noise @ self.factor
        return Samples(noise, steps, self.mean.addcmul(steps, self.sigma).float())

    def updated(self, samples: "Samples", ranking: Tensor) -> Self:
        """`ranking` holds the samples' indices, from the best down."""
        genes, updates = len(self.mean), int(self.updates) + 1
        rates = rates_for(genes, len(ranking), self.is_diagonal, self.mean.device)
        weights = torch.empty_like(rates.weights).index_copy_(0, ranking, rates.weights)
        parents = weights.clamp(min=0)
        step = parents @ samples.steps

        sigma_path = rates.along(self.sigma_path, parents @ samples.noise, rates.sigma_path)
        length = float(sigma_path.norm()) / rates.normal_length
        growth = math.exp(min(rates.sigma_path / rates.damping * (length - 1), 1))

        # While sigma is catching up with a long path, the covariance must not grow along it too.
        warm_up = math.sqrt(1 - (1 - rates.sigma_path) ** (2 * updates))
        is_held = length / warm_up >= 1.4 + 2 / (genes + 1)
        path = rates.along(self.covariance_path, step * (not is_held), rates.covariance_path)
        withheld = is_held * rates.covariance_path * (2 - rates.covariance_path)
        kept = 1 - rates.rank_one * (1 - withheld) - rates.rank_mu * rates.total_weight

        # Bad steps count as if of usual length, which keeps the covariance positive definite.
        lengths = samples.noise.square().sum(1).clamp(min=_TINY)
        weights = rates.rank_mu * weights.where(weights > 0, weights * genes / lengths)
        vectors = torch.cat([samples.steps, path[None]])
        weighted = torch.cat([samples.steps * weights[:, None], rates.rank_one * path[None]])
        if self.is_diagonal:
            covariance = (kept * self.covariance + (weighted * vectors).sum(0)).clamp(min=_TINY)
        else:
            covariance = self.covariance.addmm(weighted.T, vectors, beta=kept)

        search = self._replace(
            mean=self.mean.addcmul(step, self.sigma),
            sigma=(self.sigma * growth).clamp(_TINY, MAX_SIGMA),
            covariance=covariance,
            sigma_path=sigma_path,
            covariance_path=path,
            updates=self.updates + 1,
        )
        return search._decomposed() if updates % rates.updates_per_factor == 0 else search

    def _decomposed(self) -> Self:
        variance = (self.covariance if self.is_diagonal else self.covariance.diagonal()).mean()
        covariance, scale = self.covariance / variance, variance.sqrt()
        if self.is_diagonal:
            factor = covariance.sqrt()
        else:
            lower, has_failed = torch.linalg.cholesky_ex(covariance.T)
            if has_failed:  # it has grown too thin for float64, so it goes back to the last factor
                return self._replace(covariance=self.factor.T @ self.factor)
            factor = lower.T.contiguous()  # as a checkpoint keeps it, so that products round alike
        return self._replace(
            sigma=self.sigma * scale,
            covariance=covariance,
            factor=factor,
            covariance_path=self.covariance_path / scale,
        )


class Samples(NamedTuple):
    """[count, genes] each."""

    noise: Tensor
    steps: Tensor
    """The noise, shaped by the covariance."""
    genomes: Tensor


def usual_population(genes: int) -> int:
    return 4 + int(3 * math.log(max(genes, 1)))


def check_size(covariance: Covariance, genes: int, searches: int = 1) -> None:
    if covariance == "full" and (entries := searches * genes**2) > _MAX_COVARIANCE_ENTRIES:
        raise InputError(
            f"a full covariance for {genes:,} genes takes {entries:,} entries in all, past the "
            f"limit of {_MAX_COVARIANCE_ENTRIES:,}. Use covariance = 'diagonal'"
        )


def takes_diagonal(covariance: Covariance, genes: int, searches: int = 1) -> bool:
    """Whether to keep only the diagonal. Where that was not asked for, it says so."""
    if covariance != "auto" or searches * genes**2 <= _AUTO_COVARIANCE_ENTRIES:
        return covariance == "diagonal"
    warnings.warn(
        f"a full covariance for {genes:,} genes would be slow, so CMA-ES keeps only its diagonal. "
        "Set algorithm.covariance to 'diagonal' or 'full' to choose",
        stacklevel=3,
    )
    return True


class Rates(NamedTuple):
    weights: Tensor
    """By rank. The better half's are positive, and sum to 1."""
    total_weight: float
    parents: float
    """How many equally weighted parents the positive weights are worth."""
    rank_one: float
    rank_mu: float
    covariance_path: float
    sigma_path: float
    damping: float
    normal_length: float
    """The expected length of a standard normal vector."""
    updates_per_factor: int

    def along(self, path: Tensor, step: Tensor, rate: float) -> Tensor:
        """A path one step on. Under random selection, it is distributed as one sample is."""
        return (path * (1 - rate)).add_(step, alpha=math.sqrt(rate * (2 - rate) * self.parents))


@lru_cache(maxsize=64)
def rates_for(genes: int, population: int, diagonal: bool, device: torch.device) -> Rates:
    raw = [math.log((population + 1) / 2 / rank) for rank in range(1, population + 1)]
    good, bad = raw[: population // 2], raw[population // 2 :]
    parents, rejects = (sum(half) ** 2 / sum(each**2 for each in half) for half in (good, bad))

    haste = (genes + 2) / 3 if diagonal else 1
    rank_one = haste * 2 / ((genes + 1.3) ** 2 + parents)
    rank_mu = haste * 2 * (parents - 1.75 + 1 / parents) / ((genes + 2) ** 2 + parents)
    rank_mu = min(rank_mu, 1 - rank_one)
    against = min(
        1 + rank_one / rank_mu,
        1 + 2 * rejects / (parents + 2),
        (1 - rank_one - rank_mu) / (genes * rank_mu),
    )
    for_good, for_bad = 1 / sum(good), -against / sum(bad)
    weights = [each * for_good for each in good] + [each * for_bad for each in bad]
    sigma_path = (parents + 2) / (genes + parents + 5)
    return Rates(
        weights=torch.tensor(weights, dtype=torch.float64, device=device),
        total_weight=1 - against,
        parents=parents,
        rank_one=rank_one,
        rank_mu=rank_mu,
        covariance_path=(4 + parents / genes) / (genes + 4 + 2 * parents / genes),
        sigma_path=sigma_path,
        damping=1 + 2 * max(math.sqrt((parents - 1) / (genes + 1)) - 1, 0) + sigma_path,
        normal_length=math.sqrt(genes) * (1 - 1 / (4 * genes) + 1 / (21 * genes**2)),
        updates_per_factor=max(int(1 / (2 * genes * (rank_one + rank_mu))), 1),
    )
