"""Crossing rows of parents, [N, length] each, into one child for each pair.

Bit strings are packed into uint8, highest bit first. With `inplace`, the children replace `first`.

Each operator makes a mask of the bits that come from `first`. `torch.where` would be plainer, but
on a CPU it takes a branch for each gene, and is several times slower.
"""

from functools import lru_cache

import torch
from torch import Generator, Tensor

from neuroevo.algorithms import arguments
from neuroevo_envs.core.errors import InputError

_INTEGERS_BY_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_COINS_OF_BYTE = -((torch.arange(256)[:, None] >> torch.arange(8)) & 1)


def single_point(
    first: Tensor, second: Tensor, generator: Generator | None = None, *, inplace: bool = False
) -> Tensor:
    """Cross parents: genes from `first` up to a random cut, and from `second` after it.

    Args:
        first: One parent of each child, [N, genes].
        second: The other, [N, genes].
        generator: The source of random numbers. By default, torch's own.
        inplace: Write the children over `first`.

    Returns:
        Children [N, genes].
    """
    _check(first, second, generator)
    genes = first.shape[1]
    windows = _windows(genes, _INTEGERS_BY_SIZE[first.element_size()], first.device)
    masks = windows.index_select(0, genes - _cuts(first, genes, generator))
    return _mix(first, second, masks, inplace)


def single_point_bits(
    first: Tensor,
    second: Tensor,
    generator: Generator | None = None,
    *,
    bit_count: int,
    inplace: bool = False,
) -> Tensor:
    """`single_point` for bit strings, which may be cut at any bit.

    Args:
        first: One parent of each child: uint8 [N, bytes], with the highest bit first.
        second: The other.
        generator: The source of random numbers. By default, torch's own.
        bit_count: How many bits of each row are in use.
        inplace: Write the children over `first`.

    Returns:
        Children [N, bytes].
    """
    _check(first, second, generator)
    arguments.check_bit_strings(first, bit_count)
    windows, starts = _bit_windows(first.shape[1], first.device)
    masks = windows.index_select(0, starts.index_select(0, _cuts(first, bit_count, generator)))
    return _mix(first, second, masks, inplace)


def uniform(
    first: Tensor, second: Tensor, generator: Generator | None = None, *, inplace: bool = False
) -> Tensor:
    """Cross parents: a fair coin picks the parent of each gene.

    Args:
        first: One parent of each child, [N, genes].
        second: The other, [N, genes].
        generator: The source of random numbers. By default, torch's own.
        inplace: Write the children over `first`.

    Returns:
        Children [N, genes].
    """
    _check(first, second, generator)
    # One draw gives 64 coins: drawing them singly would cost more than all else in a generation.
    tosses = _random_bytes(-(-first.numel() // 8), first, generator).int()
    coins = _COINS_OF_BYTE.to(_as_integers(first)).index_select(0, tosses)
    return _mix(first, second, coins.flatten()[: first.numel()].view(first.shape), inplace)


def uniform_bits(
    first: Tensor, second: Tensor, generator: Generator | None = None, *, inplace: bool = False
) -> Tensor:
    """`uniform` for bit strings: a fair coin picks the parent of each bit.

    Args:
        first: One parent of each child: uint8 [N, bytes].
        second: The other.
        generator: The source of random numbers. By default, torch's own.
        inplace: Write the children over `first`.

    Returns:
        Children [N, bytes].
    """
    _check(first, second, generator)
    arguments.check_bit_strings(first, 8 * first.shape[1])
    coins = _random_bytes(first.numel(), first, generator).view(first.shape)
    return _mix(first, second, coins, inplace)


def _check(first: Tensor, second: Tensor, generator: Generator | None) -> None:
    arguments.check_genomes(first, "the first parents")
    arguments.check_genomes(second, "the second parents")
    arguments.check_generator(generator)
    if first.shape != second.shape:
        raise InputError(
            f"the parents should have one shape, not {list(first.shape)} and {list(second.shape)}"
        )


@lru_cache(maxsize=1)
def _windows(genes: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Masks whose last 0 to `genes` genes are clear, as windows on one row of ones then zeros."""
    row = torch.zeros(2 * genes, dtype=dtype, device=device)
    row[:genes] = -1
    return row.unfold(0, genes, 1)


@lru_cache(maxsize=1)
def _bit_windows(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Masks of `size` bytes, and for each cut the one whose bits are clear from there on.

    They are windows on eight rows of ones then zeros, one for each place in the byte that is cut.
    """
    cuts = torch.arange(8 * size + 1, device=device)
    rows = torch.zeros(8, 2 * size, dtype=torch.uint8, device=device)
    rows[:, :size], rows[:, size] = 0xFF, (0xFF00 >> cuts[:8]).byte()
    return rows.flatten().unfold(0, size, 1), cuts % 8 * 2 * size + size - cuts // 8


def _cuts(parents: Tensor, length: int, generator: Generator | None) -> Tensor:
    """[N], from 1 to `length` - 1, so that both parents give something where they can."""
    shape, device = parents.shape[:1], parents.device
    return torch.randint(
        1, max(length, 2), shape, generator=generator, dtype=torch.int32, device=device
    )


def _random_bytes(count: int, like: Tensor, generator: Generator | None) -> Tensor:
    words = torch.empty(-(-count // 8), dtype=torch.int64, device=like.device)
    return words.random_(-(2**63), None, generator=generator).view(torch.uint8)[:count]


def _as_integers(genes: Tensor) -> Tensor:
    return genes.view(_INTEGERS_BY_SIZE[genes.element_size()])


def _mix(first: Tensor, second: Tensor, from_first: Tensor, inplace: bool) -> Tensor:
    children = first if inplace else first.clone()
    if children.untyped_storage().data_ptr() == second.untyped_storage().data_ptr():
        second = second.clone()  # views of one population, which is about to change
    bits, other = _as_integers(children), _as_integers(second.to(first.dtype))
    bits.bitwise_xor_(other).bitwise_and_(_as_integers(from_first)).bitwise_xor_(other)
    return children
