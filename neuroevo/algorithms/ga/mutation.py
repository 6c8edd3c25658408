"""Mutating genomes [N, length]. Each gene or bit mutates with chance `rate`.

The result is a copy, unless `inplace` is asked for.
"""

import math

import torch
from torch import Generator, Tensor

from neuroevo.algorithms import arguments
from neuroevo_envs.core.errors import InputError

_BITS = (128 >> torch.arange(8)).byte()


def gaussian(
    genomes: Tensor,
    generator: Generator | None = None,
    *,
    rate: float,
    sigma: float,
    inplace: bool = False,
) -> Tensor:
    """Add normal noise to some genes.

    Args:
        genomes: Real genes [N, genes].
        generator: The source of random numbers. By default, torch's own.
        rate: The chance that each gene mutates.
        sigma: The noise's standard deviation.
        inplace: Change `genomes` itself, and not a copy.

    Returns:
        Mutants [N, genes].

    Examples:
        >>> gaussian(torch.zeros(100, 20), rate=0.1, sigma=0.5).shape
        torch.Size([100, 20])
    """
    mutants, sigma = _writable(genomes, inplace), arguments.real_number(sigma, "sigma")
    if not genomes.is_floating_point():
        raise InputError(f"Gaussian mutation needs real genes, not {genomes.dtype}")
    sites = _sites(genomes.numel(), rate, generator, genomes.device)
    noise = torch.randn(len(sites), generator=generator, dtype=genomes.dtype, device=genomes.device)
    if not mutants.is_contiguous():
        return mutants.put_(sites, noise.mul_(sigma), accumulate=True)
    mutants.view(-1).scatter_add_(0, sites, noise.mul_(sigma))  # quicker than `put_`
    return mutants


def redraw(
    genomes: Tensor,
    generator: Generator | None = None,
    *,
    rate: float,
    choices: int,
    inplace: bool = False,
) -> Tensor:
    """Draw some genes anew, as whole numbers. A gene may come out the same.

    Args:
        genomes: [N, genes].
        generator: The source of random numbers. By default, torch's own.
        rate: The chance that each gene is drawn anew.
        choices: A gene is from 0 to `choices` - 1.
        inplace: Change `genomes` itself, and not a copy.

    Returns:
        Mutants [N, genes].
    """
    mutants = _writable(genomes, inplace)
    choices = arguments.whole_number(choices, "choices", least=1)
    sites = _sites(genomes.numel(), rate, generator, genomes.device)
    drawn = torch.randint(choices, sites.shape, generator=generator, device=genomes.device)
    return mutants.put_(sites, drawn.to(genomes.dtype))


def flip_bits(
    genomes: Tensor,
    generator: Generator | None = None,
    *,
    rate: float,
    bit_count: int,
    inplace: bool = False,
) -> Tensor:
    """Flip some bits of bit strings.

    Args:
        genomes: uint8 [N, bytes], with the highest bit first.
        generator: The source of random numbers. By default, torch's own.
        rate: The chance that each bit flips.
        bit_count: How many bits of each row are in use.
        inplace: Change `genomes` itself, and not a copy.

    Returns:
        Mutants [N, bytes].
    """
    mutants = _writable(genomes, inplace)
    arguments.check_bit_strings(genomes, bit_count)
    sites = _sites(len(genomes) * bit_count, rate, generator, genomes.device)
    if spare := 8 * genomes.shape[1] - bit_count:  # the bits that pad each string
        sites = sites + sites // bit_count * spare
    flips = torch.zeros_like(genomes, memory_format=torch.contiguous_format)
    # The sites are distinct, so adding their bits sets them.
    flips.view(-1).index_add_(0, sites >> 3, _BITS.to(genomes.device).take(sites & 7))
    return mutants.bitwise_xor_(flips)


def _writable(genomes: Tensor, inplace: bool) -> Tensor:
    arguments.check_genomes(genomes)
    return genomes if inplace else genomes.clone(memory_format=torch.contiguous_format)


def _sites(total: int, rate: float, generator: Generator | None, device: torch.device) -> Tensor:
    """Indices below `total`, each present with chance `rate`.

    The gaps between them are geometric, so the cost follows the mutations and not the genes.
    """
    arguments.check_generator(generator)
    if (rate := arguments.real_number(rate, "rate", most=1)) in (0, 1):
        return torch.arange(int(total * rate), device=device)
    batch = math.ceil(total * rate + 4 * math.sqrt(total * rate)) + 1

    def sites_after(last: int) -> Tensor:
        draws = torch.rand(batch, generator=generator, dtype=torch.float64, device=device)
        gaps = draws.log_().div_(math.log1p(-rate)).ceil_().clamp_(max=total + 1)
        return gaps.long().cumsum_(0).add_(last)

    sites = sites_after(-1)
    while (last := int(sites[-1])) < total:
        sites = torch.cat([sites, sites_after(last)])
    return sites[: torch.searchsorted(sites, total)]
