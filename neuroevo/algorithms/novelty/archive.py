"""How new a behaviour is, beside its own generation and a sample of the earlier ones."""

import numpy as np
import torch
from torch import Generator, Tensor

from neuroevo.algorithms.es import centred_ranks

NEIGHBOURS, CAPACITY = 15, 1000
_KEPT_EACH_TIME = 8


def novelty_of(descriptors: Tensor, archive: Tensor, neighbours: int = NEIGHBOURS) -> Tensor:
    """Each one's mean distance to its nearest neighbours, among the others and in the archive.

    Each descriptor is measured in its own standard deviations, so its unit does not matter.

    Args:
        descriptors: float64 [population, descriptors].
        archive: Earlier ones, [N, descriptors]. It may be any empty tensor.
        neighbours: How many distances are averaged.

    Returns:
        float64 [population].
    """
    from scipy.spatial import KDTree  # it takes long to import

    known = torch.cat([descriptors, archive]) if len(archive) else descriptors
    points = _standardised(known.cpu().numpy())
    others = list(range(2, min(neighbours + 1, len(points)) + 1))  # the nearest is itself
    distances, _ = KDTree(points).query(points[: len(descriptors)], others)
    return torch.from_numpy(distances.mean(1)).to(descriptors.device)


def remembering(
    archive: Tensor, descriptors: Tensor, generator: Generator, capacity: int = CAPACITY
) -> Tensor:
    """The archive with a few of `descriptors`, chosen at random. When it is full, the oldest go."""
    order = torch.randperm(len(descriptors), generator=generator, device=generator.device)
    chosen = descriptors[order[:_KEPT_EACH_TIME].to(descriptors.device)]
    both = torch.cat([archive, chosen]) if len(archive) else chosen
    return both[max(len(both) - capacity, 0) :]


def blended(fitness: Tensor, novelty: Tensor, fitness_weight: float) -> Tensor:
    """A weighted sum of the ranks by each, [population]. A fitness of minus infinity stays last."""
    ranks = centred_ranks(novelty).lerp(centred_ranks(fitness), fitness_weight)
    return ranks.masked_fill(fitness == -torch.inf, -1)


def _standardised(points: np.ndarray) -> np.ndarray:
    """An infinite value counts as the furthest finite one. Constant descriptors are left out."""
    is_finite = np.isfinite(points)
    low = points.min(0, initial=np.inf, where=is_finite)
    high = points.max(0, initial=-np.inf, where=is_finite)
    if not (varies := low < high).any():
        return np.zeros((len(points), 1))
    low, high = low[varies], high[varies]
    shares = (points[:, varies].clip(low, high) / 2 - low / 2) / (high / 2 - low / 2)
    standardised: np.ndarray = shares / shares.std(0)
    return standardised
