"""Iso+line variation (Vassiliades and Mouret, 2018)."""

import numpy as np
from torch import Generator, Tensor
from torch.nn.functional import embedding_bag

from neuroevo.algorithms.elites.store import Array, on_device

_NOISE_STRIDE = 17


def on_lines(genomes: Tensor, pairs: Array, along: Array) -> Tensor:
    """For each of `pairs` [N, 2] of rows, the point that is `along` [N] from the first."""
    weights = np.stack([1 - along, along], 1, dtype=np.float32)
    rows, shares = (on_device(each, genomes.device) for each in (pairs, weights))
    return embedding_bag(rows, genomes, mode="sum", per_sample_weights=shares)


def add_noise(genomes: Tensor, generator: Generator, sigma: float) -> None:
    """Add normal noise to each gene, in place.

    Fresh numbers for all would cost as much as the rest of a generation. So the genomes take
    overlapping windows on one row of them: no genome gets a number twice, and nor does any gene.
    """
    count, genes = genomes.shape
    stride = min(_NOISE_STRIDE, genes)
    row = genomes.new_empty(count * stride + genes).normal_(generator=generator)
    genomes.add_(row.as_strided((count, genes), (stride, 1)), alpha=sigma)
