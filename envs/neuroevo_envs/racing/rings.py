"""The geometry of a ring of cells. Points are complex, and cell (row, column) is column + row j."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import contourpy
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse import csgraph

Cells: TypeAlias = NDArray[np.bool_]
Points: TypeAlias = NDArray[np.complex128]

DIAGONALLY = np.ones((3, 3), bool)
"""A drawn line is joined at the corners of its cells. What it separates is joined only by sides."""


@dataclass(frozen=True)
class Ring:
    """The cells of `outer` that are not in `inner`. Neither has a hole, or touches the border."""

    outer: Cells
    inner: Cells

    @classmethod
    def among(cls, cells: Cells) -> Ring | None:
        """The largest piece around its largest hole, if it has one."""
        outer = filled(largest(cells, DIAGONALLY))
        inner = filled(largest(outer & ~cells))
        return cls(outer, inner) if inner.any() else None

    @property
    def cells(self) -> Cells:
        return self.outer & ~self.inner

    @cached_property
    def middle(self) -> Points:
        """The line that is as far from one edge as from the other, clockwise, in steps of 1."""
        line = max(outlines(self._to_inner - self._to_outer, 0), key=len)
        line = _evenly(ndimage.gaussian_filter1d(_evenly(line)[:-1], 1.0, mode="wrap"))[:-1]
        is_clockwise = (line.conj() * np.roll(line, -1)).imag.sum() > 0
        return line if is_clockwise else line[::-1]

    @cached_property
    def widths(self) -> NDArray[np.float64]:
        """At each point of `middle`."""
        return np.maximum(sampled(self._to_inner + self._to_outer, self.middle) - 1, 1.0)

    @cached_property
    def nearest(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """For each of its cells, the nearest point of `middle` by road, and how far that is."""
        cells, points = self.cells, cell_of(self.middle)
        cells[points] = True
        numbers = np.cumsum(cells).reshape(cells.shape) - 1
        starts, ends, lengths = [], [], []
        for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
            joined = cells & np.roll(cells, step, (0, 1))
            starts.append(numbers[joined])
            ends.append(np.roll(numbers, step, (0, 1))[joined])
            lengths.append(np.full(len(starts[-1]), np.hypot(*step)))
        count, links = cells.sum(), (np.concatenate(starts), np.concatenate(ends))
        graph = sparse.csr_matrix((np.concatenate(lengths), links), (count, count))
        far, _, sources = csgraph.dijkstra(
            graph, False, np.unique(numbers[points]), return_predecessors=True, min_only=True
        )
        point_at = np.zeros(count, np.int64)
        point_at[numbers[points]] = np.arange(len(self.middle))
        return point_at[sources.clip(0)][numbers], np.where(cells, far[numbers], np.inf)

    @property
    def to_far_edge(self) -> Any:
        """For each of its cells, the distance to the inner or the outer edge: the greater."""
        return np.maximum(self._to_inner, self._to_outer)

    @cached_property
    def _to_inner(self) -> Any:
        return ndimage.distance_transform_edt(~self.inner)

    @cached_property
    def _to_outer(self) -> Any:
        return ndimage.distance_transform_edt(self.outer)


def largest(cells: Cells, joining: Cells | None = None) -> Cells:
    """The piece with the largest box around it, or nothing."""
    labels, count = ndimage.label(cells, joining)
    areas = [(r.stop - r.start) * (c.stop - c.start) for r, c in ndimage.find_objects(labels)]
    piece: Cells = labels == 1 + np.argmax(areas) if count else cells
    return piece


def filled(cells: Cells) -> Cells:
    """With their holes. The first cell must lie outside them."""
    labels, _ = ndimage.label(~cells)
    solid: Cells = labels != labels[0, 0]
    return solid


def outlines(heights: NDArray[Any], level: float) -> list[Points]:
    """The contours at a level. A closed one ends where it began."""
    lines: Any = contourpy.contour_generator(z=heights).lines(level)
    return [line @ [1, 1j] for line in lines]


def sampled(grid: NDArray[Any], points: Points) -> NDArray[np.float64]:
    values: NDArray[np.float64]
    values = ndimage.map_coordinates(grid, [points.imag, points.real], np.float64, order=1)
    return values


def cell_of(points: Points) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return np.rint(points.imag).astype(np.int64), np.rint(points.real).astype(np.int64)


def _evenly(line: Points) -> Points:
    """A loop, closed, with its points about 1 apart."""
    line = np.append(line, line[0])
    along = np.append(0, np.cumsum(abs(np.diff(line))))
    return np.interp(np.linspace(0, along[-1], max(round(along[-1]), 4) + 1), along, line)
