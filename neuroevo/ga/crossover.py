"""Crossing rows of parents, [N, length] each, into one child for each pair.

Bit strings are packed into uint8, highest bit first.
"""

import torch
from torch import Generator, Tensor


def single_point(first: Tensor, second: Tensor, generator: Generator | None = None) -> Tensor:
    """Genes from `first` up to a random cut, and from `second` after it."""
    genes = first.shape[1]
    return torch.where(_positions(first) < _cuts(first, genes, generator), first, second)


def single_point_bits(
    first: Tensor, second: Tensor, generator: Generator | None = None, *, bit_count: int
) -> Tensor:
    """`single_point` for strings of `bit_count` bits. The cut may fall inside a byte."""
    leading = (_cuts(first, bit_count, generator) - 8 * _positions(first)).clamp_(0, 8)
    return _mix_bits(first, second, (0xFF00 >> leading).to(torch.uint8))


def uniform(first: Tensor, second: Tensor, generator: Generator | None = None) -> Tensor:
    """A fair coin picks the parent of each gene."""
    # One draw gives 64 coins: drawing them singly would cost more than all else in a generation.
    places = torch.arange(8, dtype=torch.uint8, device=first.device)
    coins = (_random_bytes(-(-first.numel() // 8), first, generator)[:, None] >> places) & 1
    return torch.where(
        coins.view(torch.bool).flatten()[: first.numel()].view(first.shape), first, second
    )


def uniform_bits(first: Tensor, second: Tensor, generator: Generator | None = None) -> Tensor:
    """A fair coin picks the parent of each bit."""
    return _mix_bits(
        first, second, _random_bytes(first.numel(), first, generator).view(first.shape)
    )


def _positions(parents: Tensor) -> Tensor:
    return torch.arange(parents.shape[1], dtype=torch.int32, device=parents.device)


def _cuts(parents: Tensor, length: int, generator: Generator | None) -> Tensor:
    """[N, 1], from 1 to `length` - 1, so that both parents give something where they can."""
    shape, device = (len(parents), 1), parents.device
    return torch.randint(
        1, max(length, 2), shape, generator=generator, dtype=torch.int32, device=device
    )


def _random_bytes(count: int, like: Tensor, generator: Generator | None) -> Tensor:
    words = torch.empty(-(-count // 8), dtype=torch.int64, device=like.device)
    return words.random_(-(2**63), None, generator=generator).view(torch.uint8)[:count]


def _mix_bits(first: Tensor, second: Tensor, from_first: Tensor) -> Tensor:
    return second ^ ((first ^ second) & from_first)
