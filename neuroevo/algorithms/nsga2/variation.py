"""Deb's operators for real genes, [N, genes]. A higher `eta` keeps children near their parents."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Generator, Tensor

from neuroevo.algorithms.elites.store import Array, on_device

_QUANTILES = 2**12


def simulated_binary(first: Tensor, second: Tensor, generator: Generator, *, eta: float) -> None:
    """In place, half of `first`'s genes stay. Each other lands near that of either parent."""
    landings = _landings(eta, first.device)
    drawn = torch.randint(landings.numel(), first.shape, generator=generator, device=first.device)
    first.lerp_(second, landings.take(drawn))


def polynomial(
    genomes: Tensor,
    dice: np.random.Generator,
    *,
    rate: float,
    eta: float,
    bounds: tuple[float, float],
) -> None:
    """Move each gene with chance `rate`, in place, by a small share of the bounds' width."""
    sites, device = _sites(genomes.numel(), rate, dice), genomes.device
    draws = 2 * dice.random(len(sites), np.float32) - 1
    moves = np.copysign(1 - np.abs(draws) ** (1 / (eta + 1)), draws) * (bounds[1] - bounds[0])
    genomes.view(-1).scatter_add_(0, on_device(sites, device), on_device(moves, device))
    genomes.clamp_(*bounds)


def _sites(total: int, rate: float, dice: np.random.Generator) -> Array:
    """Indices below `total`, each present with chance `rate`. Their gaps are geometric."""
    if not rate:
        return np.empty(0, np.int64)
    enough = int(total * rate + 8 * math.sqrt(total * rate)) + 16
    sites: Array = np.minimum(dice.geometric(rate, enough), total + 1).cumsum() - 1
    return sites[: sites.searchsorted(total)]


@lru_cache(maxsize=8)
def _landings(eta: float, device: torch.device) -> Tensor:
    """Equally likely places for a gene, with 0 at the first parent's and 1 at the second's.

    Drawing from these quantiles spares a power and two coins for each gene.
    """
    shrinkings = ((np.arange(_QUANTILES) + 0.5) / _QUANTILES) ** (1 / (eta + 1))
    spreads = np.concat([shrinkings, 1 / shrinkings])
    crossed = np.concat([1 - spreads, 1 + spreads]) / 2
    return on_device(np.concat([crossed, 0 * crossed], dtype=np.float32), device)
