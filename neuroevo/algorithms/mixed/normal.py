"""The normal distribution over the real and the whole numbers.

Its update is that of `cma/search.py`, with the same rates. It is in NumPy, since with the few genes
of a function torch spends five times as long on calling its operations as on doing them. Large
products still go through torch, which keeps them on one thread.
"""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch

from neuroevo.algorithms.box import Array
from neuroevo.algorithms.cma.search import Rates, rates_for

_TINY = 1e-300
_SMALL_PRODUCT = 2**16


class Normal(NamedTuple):
    """A diagonal one keeps [genes] for each matrix. No array is changed in place."""

    mean: Array
    sigma: float
    covariance: Array
    factor: Array
    """Upper triangular. It follows the covariance every few updates."""
    sigma_path: Array
    covariance_path: Array
    updates: int

    @classmethod
    def around(cls, mean: Array, sigma: float, *, diagonal: bool) -> Self:
        zeros, unit = np.zeros_like(mean), np.ones_like(mean) if diagonal else np.eye(len(mean))
        return cls(mean, sigma, unit, unit, zeros, zeros, 0)

    @property
    def is_diagonal(self) -> bool:
        return self.factor.ndim == 1

    @property
    def deviations(self) -> Array:
        variances = self.covariance if self.is_diagonal else self.covariance.diagonal()
        deviations: Array = self.sigma * np.sqrt(variances)
        return deviations

    def shaped(self, noise: Array) -> Array:
        """Standard normal noise [N, genes], as steps from the mean in units of sigma."""
        return noise * self.factor if self.is_diagonal else product(noise, self.factor)

    def updated(self, noise: Array, steps: Array, least: Array, most: Array) -> Self:
        """From samples in order, best first. Each deviation is kept from `least` to `most`."""
        (count, genes), updates = noise.shape, self.updates + 1
        rates, weights = _rates(genes, count, self.is_diagonal)
        half = count // 2
        parents = weights[None, :half]
        step = product(parents, steps[:half])[0]

        rate = rates.sigma_path
        pull = math.sqrt(rate * (2 - rate) * rates.parents)
        sigma_path = self.sigma_path * (1 - rate) + product(parents, noise[:half])[0] * pull
        length = math.sqrt(np.einsum("i,i", sigma_path, sigma_path)) / rates.normal_length
        growth = math.exp(min(rate / rates.damping * (length - 1), 1))

        # While sigma is catching up with a long path, the covariance must not grow along it too.
        is_held = length / math.sqrt(1 - (1 - rate) ** (2 * updates)) >= 1.4 + 2 / (genes + 1)
        share = rates.covariance_path * (2 - rates.covariance_path)
        pull = 0 if is_held else math.sqrt(share * rates.parents)
        path = self.covariance_path * (1 - rates.covariance_path) + step * pull
        kept = 1 - rates.rank_one * (1 - is_held * share) - rates.rank_mu * rates.total_weight

        # Bad steps count as if of usual length, which keeps the covariance positive definite.
        weights = weights * rates.rank_mu
        weights[half:-1] *= genes / (np.einsum("ij,ij->i", noise[half:], noise[half:]) + _TINY)
        weights[-1] = rates.rank_one
        vectors = np.concatenate((steps, path[None]))
        if self.is_diagonal:
            learned = np.einsum("i,ij,ij->j", weights, vectors, vectors)
            covariance = np.maximum(kept * self.covariance + learned, _TINY)
        else:
            covariance = kept * self.covariance + product(vectors.T * weights, vectors)

        mean, sigma = self.mean + step * self.sigma, self.sigma * growth
        normal = type(self)(mean, sigma, covariance, self.factor, sigma_path, path, updates)
        return normal.within(least, most) if updates % rates.updates_per_factor == 0 else normal

    def within(self, least: Array, most: Array) -> Self:
        """With its deviations brought within those, and its factor renewed."""
        deviations = self.deviations
        wanted = np.minimum(np.maximum(deviations, least), most)
        sigma = math.sqrt(np.einsum("i,i", wanted, wanted) / len(wanted))
        stretch = wanted / deviations * (self.sigma / sigma)
        if self.is_diagonal:
            covariance = self.covariance * stretch * stretch
            factor = np.sqrt(covariance)
        else:
            covariance = self.covariance * stretch * stretch[:, None]
            if (factor := _cholesky(covariance)) is None:  # too thin for float64: it goes back
                return self._replace(covariance=product(self.factor.T, self.factor))
        path = self.covariance_path * stretch
        return type(self)(self.mean, sigma, covariance, factor, self.sigma_path, path, self.updates)


def product(first: Array, second: Array) -> Array:
    if first.size * second.shape[1] <= _SMALL_PRODUCT and second.size <= _SMALL_PRODUCT // 16:
        return first @ second
    return torch.mm(torch.from_numpy(first), torch.from_numpy(second)).numpy()


def _cholesky(matrix: Array) -> Array | None:
    """The upper factor, laid out as a checkpoint keeps it, so that products round alike."""
    try:
        if len(matrix) ** 3 <= _SMALL_PRODUCT:
            return np.ascontiguousarray(np.linalg.cholesky(matrix).T)
        return np.ascontiguousarray(torch.linalg.cholesky(torch.from_numpy(matrix)).numpy().T)
    except (np.linalg.LinAlgError, torch.linalg.LinAlgError):  # type: ignore[attr-defined]
        return None


@lru_cache(maxsize=64)
def _rates(genes: int, population: int, diagonal: bool) -> tuple[Rates, Array]:
    """The weights have one more place at their end, for the path."""
    rates = rates_for(genes, population, diagonal, torch.device("cpu"))
    return rates, np.append(rates.weights.numpy(), 0)
