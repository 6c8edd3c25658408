"""Bounds for each gene, kept by a change of variables.

An algorithm searches an inner space with no bounds, in which each gene's range runs from -1 to 1,
so genes of any scale are alike. A point past a bound is mirrored back, and the mirror's edge is
rounded off, so an optimum on a bound is a smooth peak (as in Hansen's pycma).
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from neuroevo.algorithms import arguments
from neuroevo_envs.compiled import kernel
from neuroevo_envs.core.errors import InputError, shown

Array: TypeAlias = NDArray[Any]

_EDGE = 0.1
REACH = 1 + _EDGE
"""The inner value that lies exactly on the upper bound."""


class Box:
    """`low` and `high` are [genes], and may be infinite.

    A gene that lacks a bound takes its scale from its size in `near`, or 1 if that is smaller.
    """

    def __init__(self, low: Array, high: Array, near: Array | None = None) -> None:
        self.low, self.high = low, high
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        self.is_closed = has_low & has_high
        near = np.zeros_like(low) if near is None else near
        ends = np.where(has_low, low, 0) / 2, np.where(has_high, high, 0) / 2
        self._scale = np.where(self.is_closed, ends[1] - ends[0], np.maximum(np.abs(near), 1))
        self._centre = np.select(
            [self.is_closed, has_low, has_high],
            [ends[0] + ends[1], low + self._scale, high - self._scale],
            near,
        )
        self._table = np.column_stack([low, high, self._centre, self._scale])

    @classmethod
    def of(cls, bounds: Any, genes: int, dtype: torch.dtype, near: Array | None = None) -> Self:
        """From a user's bounds, drawn in so far that no point rounds out of them in `dtype`."""
        low, high = map(torch.from_numpy, checked_bounds(bounds, genes))
        first, last = low.to(dtype), high.to(dtype)
        first = first.where(first >= low, first.nextafter(torch.full_like(first, np.inf)))
        last = last.where(last <= high, last.nextafter(torch.full_like(last, -np.inf)))
        if (first > last).any():
            raise InputError(f"no number of type {dtype} lies within the bounds {shown(bounds)}")
        return cls(first.double().numpy(), last.double().numpy(), near)

    def outward(self, inner: Array) -> Array:
        """The points that inner genomes [N, genes] stand for, in float64."""
        points = inner.astype(np.float64, order="C")
        _fold(points, self._table)
        return points

    def inward(self, points: Array) -> Array:
        """The reverse of `outward`. A point outside the bounds counts as the nearest within."""
        points, scale = points.clip(self.low, self.high), np.where(self._scale, self._scale, np.inf)
        inner = (points - self._centre) / scale
        is_near = np.isfinite(np.where(inner < 0, self.low, self.high)) & (
            np.abs(inner) > 1 - _EDGE
        )
        depth = np.sqrt(4 * _EDGE * np.abs(1 - np.abs(inner)))
        inner[is_near] = np.copysign(REACH - depth, inner)[is_near]
        return np.asarray(inner)

    def check_inside(self, points: Array, dtype: torch.dtype, what: str) -> None:
        """A point that is outside only by its rounding to `dtype` passes."""
        slack = np.abs(points) * 2 * torch.finfo(dtype).eps
        if len(outside := np.argwhere((points + slack < self.low) | (points - slack > self.high))):
            gene, value = outside[0][-1], points[tuple(outside[0])]
            raise InputError(
                f"{what} is outside the bounds: its number {gene} is {value:g}, and should be "
                f"from {self.low[gene]:g} to {self.high[gene]:g}. Move it inside, or widen the "
                "bounds"
            )


class Variables(NamedTuple):
    """What an algorithm may use of what its genes stand for, in inner units. [genes] each."""

    is_closed: Array
    """Whether the gene has both bounds."""
    steps: Array
    """From one whole number to the next, or 0 for any other gene."""
    choices: Array
    """How many options share the range from -1 to 1 evenly, or 0 for a number."""
    lowest: Array
    highest: Array
    """Where the first and the last whole number lie. For any other gene, these are infinite."""

    @classmethod
    def real(cls, is_closed: Array) -> Self:
        zeros, far = np.zeros(len(is_closed)), np.full(len(is_closed), np.inf)
        return cls(is_closed, zeros, zeros.astype(np.int64), -far, far)

    def scattered(self, around: torch.Tensor, count: int, generator: torch.Generator) -> Array:
        """[count, genes]: anywhere for a gene with both bounds, and else near `around`, [genes]."""
        options: dict[str, Any] = {"generator": generator, "device": generator.device}
        anywhere = torch.rand(count, len(around), **options).cpu() * 2 - 1
        near = torch.randn(count, len(around), **options).cpu() / 2 + around.cpu()
        return np.where(self.is_closed, anywhere.numpy(), near.numpy())


def refuse_pairs(bounds: Any, genes: int) -> None:
    """SciPy takes a (low, high) for each number. With two numbers, that can pass for ours."""
    if not isinstance(bounds, list | tuple | np.ndarray):
        return
    try:
        pairs = np.array(bounds, float)  # None becomes NaN
    except (TypeError, ValueError, RuntimeError):
        return  # `checked_bounds` says what is wrong
    if pairs.shape != (genes, 2) or (pairs[:, 0] >= pairs[:, 1]).any():
        return
    as_documented = isinstance(bounds, tuple) and not isinstance(bounds[0], tuple)
    if genes == 2 and (as_documented or pairs[0, 1] == pairs[1, 0]):
        return
    pairs = np.where(np.isnan(pairs), (-np.inf, np.inf), pairs)
    turned, as_given = (shown(tuple(each.tolist())) for each in (pairs.T, pairs))
    raise InputError(
        "bounds should be (low, high), with all the low ends first. If you gave a pair for each "
        f"number, write bounds={turned}" + f". If not, write bounds={as_given}" * (genes == 2)
    )


def checked_bounds(bounds: Any, genes: int) -> tuple[Array, Array]:
    """The low and the high bound of each gene. None stands for no bound."""
    if bounds is None:
        bounds = None, None
    if isinstance(bounds, str) or not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise InputError(
            f"bounds should be (low, high), as two numbers or two arrays, not {shown(bounds)}"
        )
    ends = []
    for given, far in zip(bounds, (-np.inf, np.inf), strict=True):
        end = arguments.numbers(far if given is None else given, "bounds", torch.float64, None)
        if end.numel() not in (1, genes):
            raise InputError(f"a bound should be one number or {genes:,}, not {end.numel():,}")
        ends.append(end.cpu().flatten().expand(genes).numpy().copy())
    low, high = ends
    if len(wrong := np.flatnonzero(~(low <= high) | (low == np.inf) | (high == -np.inf))):
        which = f" for number {wrong[0]}" if len(wrong) < genes else ""
        raise InputError(
            f"bounds should run from low to high, not from {low[wrong[0]]:g} to "
            f"{high[wrong[0]]:g}{which}"
        )
    return low, high


@kernel
def _fold(points: Array, table: Array) -> None:
    for row in range(len(points)):
        for gene in range(len(table)):
            low, high = table[gene, 0], table[gene, 1]
            centre, scale = table[gene, 2], table[gene, 3]
            inner = points[row, gene]
            if abs(inner) > REACH and -np.inf < low and high < np.inf:
                inner = abs((inner - REACH) % (4 * REACH) - 2 * REACH) - REACH
            depth = abs(REACH - abs(inner))
            gap = scale * (depth * depth / (4 * _EDGE) if depth < 2 * _EDGE else depth - _EDGE)
            if inner < _EDGE - 1 and -np.inf < low:
                points[row, gene] = low + gap
            elif inner > 1 - _EDGE and high < np.inf:
                points[row, gene] = high - gap
            else:
                points[row, gene] = centre + scale * inner
