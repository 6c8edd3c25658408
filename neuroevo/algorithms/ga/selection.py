"""Choosing parents: fitness [P] to `count` indices, drawn with replacement. NaN ranks last."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from neuroevo.algorithms import arguments
from neuroevo.algorithms.algorithm import nan_last
from neuroevo_envs.core.errors import InputError

_ENTRANTS_AT_ONCE = 2**23


def ranking(fitness: Tensor) -> Tensor:
    """The indices [P] of `fitness` [P], from the fittest down. Ties keep their order."""
    return _comparable(fitness).argsort(descending=True, stable=True)


def roulette(fitness: Tensor, count: int, generator: Generator | None = None) -> Tensor:
    """Draw parents in proportion to their fitness.

    If any fitness is negative, all are first raised so that the lowest is zero. If all are then
    zero, the draw is uniform. Infinite fitness takes the whole wheel; minus infinity gets none.

    Args:
        fitness: [P]. NaN ranks last.
        count: How many to draw, with replacement.
        generator: The source of random numbers. By default, torch's own.

    Returns:
        Indices [count].

    Examples:
        >>> roulette(torch.tensor([0.0, 5.0]), 3)
        tensor([1, 1, 1])
    """
    fitness, count = _comparable(fitness), _checked_count(count, generator)
    # A GPU's running sum of floats rounds differently from run to run, and ranks must agree.
    edges = wheel(fitness.numpy(force=True)).cumsum()
    spins = torch.rand(count, generator=generator, dtype=torch.float64, device=fitness.device)
    return torch.searchsorted(torch.from_numpy(edges / edges[-1]).to(spins), spins, right=True)


def tournament(
    fitness: Tensor, count: int, generator: Generator | None = None, *, size: int = 3
) -> Tensor:
    """Draw parents, each as the fittest of a few genomes picked at random.

    Args:
        fitness: [P]. NaN ranks last.
        count: How many to draw, with replacement.
        generator: The source of random numbers. By default, torch's own.
        size: How many genomes enter each tournament.

    Returns:
        Indices [count].
    """
    fitness, count = _comparable(fitness), _checked_count(count, generator)
    size = arguments.whole_number(size, "size", least=1)
    parents = torch.empty(count, dtype=torch.int64, device=fitness.device)
    for batch in parents.split(max(_ENTRANTS_AT_ONCE // size, 1)):
        entrants = torch.randint(
            len(fitness), (len(batch), size), generator=generator, device=fitness.device
        )
        winners = fitness.take(entrants).argmax(1, keepdim=True)
        batch.copy_(entrants.gather(1, winners).squeeze(1))
    return parents


def truncation(
    fitness: Tensor, count: int, generator: Generator | None = None, *, share: float = 0.2
) -> Tensor:
    """Draw parents evenly from the fittest.

    Args:
        fitness: [P]. NaN ranks last.
        count: How many to draw, with replacement.
        generator: The source of random numbers. By default, torch's own.
        share: The share of the population to draw from. It always includes the best.

    Returns:
        Indices [count].
    """
    ranked, count = ranking(fitness), _checked_count(count, generator)
    eligible = max(share_of(len(ranked), arguments.real_number(share, "share", most=1)), 1)
    return ranked[torch.randint(eligible, (count,), generator=generator, device=ranked.device)]


def share_of(population: int, share: float) -> int:
    """`share` of `population`, rounded down, as on paper: 0.29 of 100 is 29."""
    return math.floor(round(population * share, 6))


def wheel(fitness: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each genome's part of the roulette wheel, from 0 to 1."""
    if math.isinf(highest := fitness.max()):
        return np.where(fitness == highest, 1.0, 0)
    finite = np.isfinite(fitness)
    weights = np.where(finite, fitness, 0) / 2  # halved, so that the shift cannot overflow
    weights = np.where(finite, weights - min(weights.min(), 0), 0)
    return weights / weights.max() if weights.any() else finite.astype(np.float64)


def _comparable(fitness: Any) -> Tensor:
    given = arguments.numbers(fitness, "fitness", torch.float64, None)
    if given.dim() != 1 or not len(given):
        raise InputError(f"fitness should have shape [population], not {list(given.shape)}")
    return nan_last(given)


def _checked_count(count: Any, generator: Any) -> int:
    arguments.check_generator(generator)
    return arguments.whole_number(count, "count", least=0)
