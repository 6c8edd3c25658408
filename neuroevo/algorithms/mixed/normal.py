"""The normal distribution over the real and the whole numbers.

Its update is that of `cma/search.py`, with the same rates. It is compiled, since with the few genes
of a function torch spends ten times as long on calling its operations as on doing them.
"""

import math
from functools import cache, lru_cache

import numpy as np
import torch

from neuroevo.algorithms.box import Array
from neuroevo.algorithms.cma.search import Rates, rates_for
from neuroevo_envs.compiled import compiled, kernel

ARRAYS = ("mean", "covariance", "factor", "sigma_path", "covariance_path")
_TINY = 1e-300


class Normal:
    """Its arrays change in place. A diagonal one keeps [1, genes] for each matrix.

    Each deviation is kept from `least` to `most`.
    """

    def __init__(self, sigma: float, least: Array, most: Array, *, diagonal: bool) -> None:
        self.sigma, self.updates, self.least, self._most = sigma, 0, least, most
        self.mean, self.sigma_path, self.covariance_path = np.zeros((3, genes := len(least)))
        self.covariance = np.ones((1, genes)) if diagonal else np.eye(genes)
        self.factor = self.covariance.copy()
        """Upper triangular. It follows the covariance every few updates."""

    @property
    def deviations(self) -> Array:
        variances = self.covariance[0] if len(self.covariance) == 1 else self.covariance.diagonal()
        deviations: Array = self.sigma * np.sqrt(variances)
        return deviations

    def sample(self, noise: Array) -> Array:
        """From standard normal noise, float32 [N, genes], to the samples that `update` ranks."""
        self._noise, self._steps, samples = noise, np.zeros(noise.shape), np.empty(noise.shape)
        _sample(self.mean, self.sigma, self.factor, noise, self._steps, samples)
        return samples

    def update(self, ranking: Array) -> None:
        """`ranking` holds the samples' indices, from the best down."""
        genes, self.updates = len(self.mean), self.updates + 1
        rates, weights = _rates(genes, len(ranking), len(self.covariance) == 1)
        step, rate = np.zeros(genes), rates.sigma_path
        pull = math.sqrt(rate * (2 - rate) * rates.parents)
        samples = self._noise, self._steps, ranking, weights
        length = _move(*samples, self.mean, self.sigma, step, self.sigma_path, 1 - rate, pull)
        length /= rates.normal_length
        self.sigma *= math.exp(min(rate / rates.damping * (length - 1), 1))

        # While sigma is catching up with a long path, the covariance must not grow along it too.
        is_held = length / math.sqrt(1 - (1 - rate) ** (2 * self.updates)) >= 1.4 + 2 / (genes + 1)
        share = rates.covariance_path * (2 - rates.covariance_path)
        pull = 0.0 if is_held else math.sqrt(share * rates.parents)
        kept = 1 - rates.rank_one * (1 - is_held * share) - rates.rank_mu * rates.total_weight
        path = self.covariance_path, 1 - rates.covariance_path, pull
        _learn_shape(*samples, self.covariance, kept, rates.rank_one, rates.rank_mu, step, *path)
        if self.updates % rates.updates_per_factor == 0:
            self.renew_factor()

    def renew_factor(self) -> None:
        """The covariance's diagonal then has a mean of 1."""
        arrays = self.covariance, self.factor, self.covariance_path, self.least, self._most
        self.sigma = _renew(*arrays, self.sigma, np.empty(len(self.mean)))


@cache
def compile_kernels() -> None:
    """Now, and not on a run's clock."""
    normal = Normal(1.0, np.zeros(2), np.ones(2), diagonal=False)
    normal.sample(np.eye(2, dtype=np.float32))
    normal.update(np.arange(2))
    normal.renew_factor()


@lru_cache(maxsize=64)
def _rates(genes: int, population: int, diagonal: bool) -> tuple[Rates, Array]:
    rates = rates_for(genes, population, diagonal, torch.device("cpu"))
    return rates, rates.weights.numpy()


@compiled
def _add(target: Array, source: Array, weight: float) -> None:
    for index in range(len(target)):
        target[index] += weight * source[index]


@compiled
def _square(vector: Array) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total


@compiled
def _add_outer(matrix: Array, vector: Array, weight: float) -> None:
    if len(matrix) == 1:
        for gene in range(len(vector)):
            matrix[0, gene] += weight * vector[gene] * vector[gene]
    else:
        for gene in range(len(vector)):
            _add(matrix[gene], vector, weight * vector[gene])


@kernel
def _sample(
    mean: Array, sigma: float, factor: Array, noise: Array, steps: Array, samples: Array
) -> None:
    for row in range(len(noise)):
        for gene in range(len(mean)):
            if len(factor) == 1:
                steps[row, gene] = noise[row, gene] * factor[0, gene]
            else:
                _add(steps[row], factor[gene], float(noise[row, gene]))
        for gene in range(len(mean)):
            samples[row, gene] = mean[gene] + sigma * steps[row, gene]


@kernel
def _move(
    noise: Array,
    steps: Array,
    ranking: Array,
    weights: Array,
    mean: Array,
    sigma: float,
    step: Array,
    path: Array,
    decay: float,
    pull: float,
) -> float:
    """Move the mean by `step`, which it works out, and sigma's path. It gives the path's length."""
    for gene in range(len(path)):
        path[gene] *= decay
    for rank in range(len(ranking) // 2):
        _add(step, steps[ranking[rank]], weights[rank])
        _add(path, noise[ranking[rank]], weights[rank] * pull)
    _add(mean, step, sigma)
    return math.sqrt(_square(path))


@kernel
def _learn_shape(
    noise: Array,
    steps: Array,
    ranking: Array,
    weights: Array,
    covariance: Array,
    kept: float,
    rank_one: float,
    rank_mu: float,
    step: Array,
    path: Array,
    decay: float,
    pull: float,
) -> None:
    for gene in range(len(path)):
        path[gene] = decay * path[gene] + pull * step[gene]
    for row in range(len(covariance)):
        for gene in range(len(path)):
            covariance[row, gene] *= kept
    _add_outer(covariance, path, rank_one)
    for rank in range(len(ranking)):
        weight = rank_mu * weights[rank]
        if weight < 0:  # as if of usual length, which keeps the covariance positive definite
            weight *= len(path) / (_square(noise[ranking[rank]]) + _TINY)
        _add_outer(covariance, steps[ranking[rank]], weight)


@kernel
def _renew(
    covariance: Array,
    factor: Array,
    path: Array,
    least: Array,
    most: Array,
    sigma: float,
    stretch: Array,
) -> float:
    """Bring each deviation within its limits, and factor the covariance. It gives the new sigma."""
    genes, is_diagonal, squares = len(path), len(covariance) == 1, 0.0
    for gene in range(genes):
        row = 0 if is_diagonal else gene
        covariance[row, gene] = max(covariance[row, gene], _TINY)
        deviation = sigma * math.sqrt(covariance[row, gene])
        wanted = min(max(deviation, least[gene]), most[gene])
        stretch[gene] = wanted / deviation
        squares += wanted * wanted
    new_sigma = math.sqrt(squares / genes)
    for gene in range(genes):
        stretch[gene] *= sigma / new_sigma
        path[gene] *= stretch[gene]
    for row in range(len(covariance)):
        for gene in range(genes):
            covariance[row, gene] *= stretch[gene] * stretch[gene if is_diagonal else row]
            factor[row, gene] = covariance[row, gene] if gene >= row else 0.0
    if is_diagonal:
        for gene in range(genes):
            factor[0, gene] = math.sqrt(factor[0, gene])
    else:
        _cholesky(factor, covariance)
    return new_sigma


@compiled
def _cholesky(upper: Array, covariance: Array) -> None:
    """In place. Where the covariance has grown too thin for float64, it is widened."""
    for row in range(len(upper)):
        least = 1e-15 * covariance[row, row]
        if not upper[row, row] > least:
            covariance[row, row] += least - upper[row, row]
            upper[row, row] = least
        root = math.sqrt(upper[row, row])
        for column in range(row, len(upper)):
            upper[row, column] /= root
        for below in range(row + 1, len(upper)):
            _add(upper[below, below:], upper[row, below:], -upper[row, below])
