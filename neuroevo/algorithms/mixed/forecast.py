"""A guess at how new genomes will rank, from a Gaussian process over the latest ones."""

import math

import torch
from torch import Tensor

from neuroevo.algorithms.box import REACH, Array, Variables

_REMEMBERED = 100
_FIT_STEPS, _FIT_RATE, _PRIOR = 5, 0.25, 0.5
_USUAL_NOISE, _LEAST_NOISE = -3.0, 1e-4
_CURIOSITY = 1.2
"""How many of its own standard errors are added to a guess."""


class Forecast:
    """It learns how much each gene matters. No tensor is changed in place."""

    def __init__(self, variables: Variables) -> None:
        self._is_closed = torch.from_numpy(variables.is_closed)
        self._is_choice = torch.from_numpy(variables.choices > 0)
        self.genomes = torch.empty(0, len(self._is_closed), dtype=torch.float64)
        self.fitness = torch.empty(0, dtype=torch.float64)
        self._usual = torch.full((len(self._is_closed) + 1,), 0.0, dtype=torch.float64)
        self._usual[:-1], self._usual[-1] = -math.log(2 * len(self._is_closed)), _USUAL_NOISE
        self.logs = self._usual
        """The logarithms of each gene's weight in a distance, and last of the noise."""

    def take_in(self, genomes: Array, fitness: Array) -> None:
        self.genomes = torch.cat([self.genomes, self._folded(genomes)])[-_REMEMBERED:]
        self.fitness = torch.cat([self.fitness, torch.from_numpy(fitness)])[-_REMEMBERED:]
        gaps, ranks = self._gaps(self.genomes), self._ranks()
        for _ in range(_FIT_STEPS):
            self.logs = self.logs + _FIT_RATE * self._slope(gaps, ranks).clamp(-2, 2)

    def promise(self, genomes: Array) -> Array:
        """[N]: higher for those that are likely to rank high, or that little is known of."""
        inverse = self._inverse(_likeness(self._gaps(self.genomes) @ self.logs[:-1].exp()))
        likeness = _likeness(self._gaps(self._folded(genomes)) @ self.logs[:-1].exp())
        weights = likeness @ inverse
        errors = (1 - (weights * likeness).sum(1)).clamp(min=0).sqrt()
        promise: Array = (weights @ self._ranks() + _CURIOSITY * errors).numpy()
        return promise

    def _folded(self, genomes: Array) -> Tensor:
        """A genome past a bound stands for the same point as its mirror image."""
        inner = torch.from_numpy(genomes).double()
        mirrored = ((inner - REACH) % (4 * REACH) - 2 * REACH).abs() - REACH
        return mirrored.where(self._is_closed & (inner.abs() > REACH), inner)

    def _gaps(self, genomes: Tensor) -> Tensor:
        """[N, known, genes]: squared differences, in units of the known genomes' spread."""
        spread = self.genomes.std(0).clamp(min=1e-100)
        gaps = genomes[:, None] - self.genomes
        return torch.where(self._is_choice, 2.0 * (gaps != 0), (gaps / spread).square())

    def _ranks(self) -> Tensor:
        """As values of a standard normal distribution, with ties alike."""
        ordered = self.fitness.sort().values
        places = sum(torch.searchsorted(ordered, self.fitness, right=r) for r in (False, True))
        scores: Tensor = torch.special.ndtri(torch.as_tensor(places).double() / (2 * len(ordered)))
        return scores

    def _inverse(self, likeness: Tensor) -> Tensor:
        noise = (self.logs[-1].exp() + _LEAST_NOISE) * torch.eye(len(likeness)).double()
        return torch.cholesky_inverse(torch.linalg.cholesky(likeness + noise))

    def _slope(self, gaps: Tensor, ranks: Tensor) -> Tensor:
        """Of the log of how likely the ranks are, by `logs`."""
        weights = self.logs.exp()
        squares = gaps @ weights[:-1]
        inverse = self._inverse(_likeness(squares))
        pull = inverse @ ranks
        pulls, distance = (pull[:, None] * pull - inverse) / 2, (5 * squares).sqrt()
        by_squares = pulls * (-5 / 6) * (1 + distance) * (-distance).exp()
        slope = torch.cat([by_squares.flatten() @ gaps.flatten(0, 1), pulls.trace()[None]])
        return slope * weights - _PRIOR * (self.logs - self._usual)


def _likeness(squares: Tensor) -> Tensor:
    """The Matérn 5/2 kernel."""
    distance = (5 * squares).sqrt()
    return (1 + distance + distance.square() / 3) * (-distance).exp()
