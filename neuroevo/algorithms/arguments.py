"""Checks of what Python callers pass to algorithms and operators. A mistake is an `InputError`."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo_envs.core.errors import InputError, shown


def whole_number(value: Any, name: str, *, least: float = -math.inf) -> int:
    if isinstance(value, Tensor | np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise InputError(f"{name} should be a whole number, not {shown(value)}")
    if value < least:
        raise InputError(f"{name} should be {least} or more, not {value}")
    return int(value)


def real_number(value: Any, name: str, *, most: float = math.inf) -> float:
    """A finite number from 0 to `most`."""
    if isinstance(value, Tensor | np.ndarray) and not value.ndim:
        value = value.item()
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value <= most and math.isfinite(value)):
        span = f"from 0 to {most:g}" if most < math.inf else "of 0 or more"
        raise InputError(f"{name} should be a number {span}, not {shown(value)}")
    return float(value)


def numbers(values: Any, name: str, dtype: torch.dtype, device: torch.device | None) -> Tensor:
    """A contiguous copy of a tensor, an array or nested lists, however they lie in memory."""
    try:
        given = _as_tensor(values)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        given = None
    if given is None or given.is_complex():
        raise InputError(
            f"{name} should be real numbers in a tensor, an array or a list, not {shown(values)}"
        )
    return given.detach().to(device, dtype, copy=True, memory_format=torch.contiguous_format)


def torch_device(name: Any) -> torch.device:
    try:
        return torch.device(name)
    except (TypeError, RuntimeError):
        raise InputError(f"device should be such as 'cpu' or 'cuda', not {shown(name)}") from None


def check_genomes(genomes: Any, name: str = "genomes") -> None:
    if not isinstance(genomes, Tensor):
        raise InputError(f"{name} should be a tensor [N, genes], not {type(genomes).__name__}")
    if genomes.dim() != 2:
        raise InputError(f"{name} should have shape [N, genes], not {list(genomes.shape)}")


def check_bit_strings(strings: Tensor, bit_count: Any) -> None:
    if strings.dtype != torch.uint8:
        raise InputError(f"bit strings should be packed into uint8, not {strings.dtype}")
    if whole_number(bit_count, "bit_count", least=1) > (room := 8 * strings.shape[1]):
        raise InputError(f"bit_count is {bit_count}, but each string holds only {room} bits")


def check_generator(generator: Any) -> None:
    if not isinstance(generator, torch.Generator | None):
        raise InputError(f"generator should be a torch.Generator, not {shown(generator)}")


def _as_tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values
    if isinstance(values, list | tuple) and any(isinstance(each, Tensor) for each in values):
        rows = torch.stack([_as_tensor(each).detach().cpu().double() for each in values])
        return rows.flatten() if rows.numel() == len(rows) else rows
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":  # torch refuses text and None, which NumPy would convert
        return torch.tensor(array.tolist(), dtype=torch.float64)
    return torch.from_numpy(array.astype(np.float64, order="C"))


def weight_shapes(given: Any, genes: int, rank: int) -> list[tuple[int, ...]]:
    """Without any, the genome is one vector."""
    if given is None:
        if rank:
            raise InputError(
                "rank needs a network's weight matrices, and these genes are a plain row of "
                "numbers. Leave rank out, or in your own loop give weight_shapes"
            )
        return [(genes,)]
    try:
        shapes = [tuple(whole_number(n, "a shape's size", least=0) for n in each) for each in given]
    except TypeError:
        raise InputError(f"weight_shapes should be a list of shapes, not {shown(given)}") from None
    if (count := sum(map(math.prod, shapes))) != genes:
        raise InputError(f"weight_shapes hold {count:,} numbers, but there are {genes:,} genes")
    return shapes
