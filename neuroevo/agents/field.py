"""A quantity spread over the world, such as grass or scent."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from neuroevo.agents import arguments
from neuroevo.agents.arguments import Floats, Indices

MAX_CELLS = 2**26


class Field:
    """A quantity on a grid, such as grass or scent. Its `values` start at zero.

    `values[i, j]` is the `i`-th cell along x and the `j`-th along y. Diffusion, and a deposit with
    no cap, conserve the total.

    Args:
        shape: The number of cells along each axis, up to 2²⁶ in all.
        extent: The world's size from the origin: one number, or one for each axis.
        diffusion: How fast it spreads, in distance² per unit of time.
        decay: The rate at which it fades.
        regrowth: What each cell gains per unit of time.
        cap: No deposit or step leaves a cell above this.
        wrap: Positions, slopes and diffusion pass through the edges. Without it, a position outside
            the world counts as in the nearest cell.

    Raises:
        ValueError: Here and in its methods, for an amount, a rate or a `dt` that is negative or not
            finite, or a position that is not finite.

    Examples:
        >>> grass = Field((30, 30), 60.0, regrowth=0.25, cap=1.0)
        >>> grass.step(2.0)
        >>> grass.take([[5.0, 5.0]], 2.0).tolist()
        [0.5]
    """

    def __init__(
        self,
        shape: Sequence[int],
        extent: ArrayLike,
        diffusion: float = 0,
        decay: float = 0,
        regrowth: float = 0,
        cap: float | None = None,
        *,
        wrap: bool = False,
    ) -> None:
        self.shape = tuple(arguments.whole(n, "shape", least=1) for n in np.ravel(shape).tolist())
        if not self.shape or math.prod(self.shape) > MAX_CELLS:
            raise ValueError(f"shape should give from 1 to {MAX_CELLS:,} cells, not be {shape!r}")
        self.extent = arguments.lengths(extent, len(self.shape), "extent")
        self.diffusion = arguments.number(diffusion, "diffusion")
        self.decay = arguments.number(decay, "decay")
        self.regrowth = arguments.number(regrowth, "regrowth")
        self.cap = None if cap is None else arguments.number(cap, "cap")
        self.wrap = wrap
        self._cell_size = self.extent / self.shape
        self._values = np.zeros(self.shape)

    @property
    def values(self) -> Floats:
        """The amount in each cell. Assigning fills the grid, which is always the same array."""
        return self._values

    @values.setter
    def values(self, values: ArrayLike) -> None:
        self._values[...] = arguments.reals(values, "values")

    def deposit(self, pos: ArrayLike, amount: ArrayLike) -> None:
        """Add `amount` (one number, or one for each) to the cells at `pos` [k, dim]."""
        cells = self._flat(self._cells(pos))
        values = self._values.reshape(-1)
        np.add.at(values, cells, arguments.amounts(amount, len(cells), "amount"))
        if self.cap is not None:
            values[cells] = np.minimum(values[cells], self.cap)

    def sample(self, pos: ArrayLike) -> Floats:
        """What the cells at `pos` [k, dim] hold, [k]."""
        return self._values.take(self._flat(self._cells(pos)))

    def gradient(self, pos: ArrayLike) -> Floats:
        """The slope [k, dim] at `pos`, per unit of distance, between the cells on either side."""
        cells = self._cells(pos)
        slopes = np.zeros(cells.shape)
        for axis, step in enumerate(np.eye(len(self.shape), dtype=np.int64)):
            ahead, behind = cells + step, cells - step
            if not self.wrap:
                ahead, behind = np.minimum(ahead, np.subtract(self.shape, 1)), np.maximum(behind, 0)
            rise = self._values.take(self._flat(ahead)) - self._values.take(self._flat(behind))
            run = np.maximum((ahead - behind)[:, axis], 1) * self._cell_size[axis]
            slopes[:, axis] = rise / run
        return slopes

    def take(self, pos: ArrayLike, amount: ArrayLike) -> Floats:
        """Remove up to `amount` at each of `pos` [k, dim], and return what each got, [k].

        Where a cell has too little, all who ask there get the same share of what they asked for.
        """
        asked_at = self._flat(self._cells(pos))
        asked = arguments.amounts(amount, len(asked_at), "amount")
        cells, places = np.unique(asked_at, return_inverse=True)
        values = self._values.reshape(-1)
        demand = np.bincount(places, asked, len(cells))
        given = np.clip(values[cells], 0, demand)
        values[cells] -= given
        shares = np.divide(given, demand, out=np.zeros(len(cells)), where=demand > 0)
        return np.asarray(asked * shares[places])

    def step(self, dt: float) -> None:
        """Diffuse, solve `dv/dt = regrowth - decay * v`, and apply `cap`. Any `dt` is stable."""
        dt = arguments.number(dt, "dt")
        if self.diffusion and dt:
            self._diffuse(dt)
        # What grows early in the step has the rest of it to decay.
        growing_time = -math.expm1(-self.decay * dt) / self.decay if self.decay else dt
        self._values *= math.exp(-self.decay * dt)
        self._values += self.regrowth * growing_time
        if self.cap is not None:
            np.minimum(self._values, self.cap, out=self._values)

    def _diffuse(self, dt: float) -> None:
        """Each wave on the grid fades at its own rate, and the flat one, the total, never does."""
        half_turn = np.pi if self.wrap else np.pi / 2
        rates = sum(
            (2 * np.sin(half_turn * waves / len(waves.flat)) / size) ** 2
            for waves, size in zip(
                np.indices(self.shape, sparse=True), self._cell_size, strict=True
            )
        )
        forward, back = (fft.fftn, fft.ifftn) if self.wrap else (fft.dctn, fft.idctn)
        spread = back(forward(self._values) * np.exp(-rates * self.diffusion * dt)).real
        # Rounding would otherwise leave an empty cell just below zero.
        np.maximum(spread, self._values.min(), out=self._values)

    def _cells(self, pos: ArrayLike) -> Indices:
        """The grid coordinates [k, dim] of positions. One position alone counts as [1, dim]."""
        points, dim = arguments.reals(pos, "pos"), len(self.shape)
        if points.shape[1:] != (dim,) and points.shape not in ((dim,), (0,)):
            raise ValueError(f"pos should have the shape (k, {dim}), not {points.shape}")
        cells = np.floor(points.reshape(-1, dim) / self._cell_size)
        inside = cells % self.shape if self.wrap else cells.clip(0, np.subtract(self.shape, 1))
        return np.asarray(inside, np.int64)

    def _flat(self, cells: Indices) -> Indices:
        return np.asarray(np.ravel_multi_index(tuple(cells.T), self.shape, mode="wrap"))
