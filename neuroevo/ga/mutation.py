"""Mutating genomes [N, length] into a copy. Each gene or bit mutates with chance `rate`."""

import math

import torch
from torch import Generator, Tensor


def gaussian(
    genomes: Tensor, generator: Generator | None = None, *, rate: float, sigma: float
) -> Tensor:
    """Add normal noise of deviation `sigma`."""
    sites = _sites(genomes.numel(), rate, generator, genomes.device)
    noise = torch.randn(len(sites), generator=generator, dtype=genomes.dtype, device=genomes.device)
    return genomes.put(sites, noise.mul_(sigma), accumulate=True)


def redraw(
    genomes: Tensor, generator: Generator | None = None, *, rate: float, choices: int
) -> Tensor:
    """Draw the gene anew from 0 to `choices` - 1. It may come out the same."""
    sites = _sites(genomes.numel(), rate, generator, genomes.device)
    drawn = torch.randint(choices, sites.shape, generator=generator, device=genomes.device)
    return genomes.put(sites, drawn.to(genomes.dtype))


def flip_bits(
    genomes: Tensor, generator: Generator | None = None, *, rate: float, bit_count: int
) -> Tensor:
    """Flip bits in packed strings of `bit_count` bits."""
    sites = _sites(len(genomes) * bit_count, rate, generator, genomes.device)
    rows, bits = sites // bit_count, sites % bit_count
    flips = torch.zeros_like(genomes, memory_format=torch.contiguous_format)
    # The sites are distinct, so adding their bits sets them.
    flips.view(-1).index_add_(0, rows * genomes.shape[1] + (bits >> 3), (128 >> (bits & 7)).byte())
    return genomes ^ flips


def _sites(total: int, rate: float, generator: Generator | None, device: torch.device) -> Tensor:
    """Indices below `total`, each present with chance `rate`.

    The gaps between them are geometric, so the cost follows the mutations and not the genes.
    """
    if rate in (0, 1):
        return torch.arange(int(total * rate), device=device)
    expected = total * rate
    batch = math.ceil(expected + 4 * math.sqrt(expected)) + 1
    gaps = torch.empty(0, dtype=torch.float64, device=device)
    while gaps.sum() <= total:
        draws = torch.rand(batch, generator=generator, dtype=torch.float64, device=device)
        gaps = torch.cat([gaps, draws.log_().div_(math.log1p(-rate)).ceil_().clamp_(max=total + 1)])
    sites = gaps.long().cumsum(0).sub_(1)
    return sites[: torch.searchsorted(sites, total)]
