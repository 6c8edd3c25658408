"""Finding the closed road in a picture, or saying why it has none."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import ndimage

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.racing import picture
from neuroevo_envs.racing.paving import paved, within_reach
from neuroevo_envs.racing.rings import DIAGONALLY, Cells, Ring, filled, largest, sampled

_LEAST_SHARES = (0, 0.005, 0.1, 0.1, 0.1)
"""For each shape of those that lie one in another, how much of the one around it it must fill."""
_SPECK, _SECOND_LOOP = 0.04, 0.3
"""Shares of the infield. A smaller hole is a mark on the road, and is paved over. A larger one is
another infield. Between the two, it is a mark if it is no larger than the road is wide."""
_MOST_MARKED = 0.35
_EVEN = 1.5
"""The most that `_unevenness` is for a road of one width, with square corners."""


class _NoRoadError(Exception):
    """`place` is where to look, in cells."""

    def __init__(self, cause: str = "", place: complex | None = None) -> None:
        self.cause, self.place = cause, place


def road_in(path: Path) -> Cells:
    """A grid of the road, fit to drive on. A picture without one raises an `InputError`."""
    try:
        return paved(_ring_in(picture.opened(path)))
    except InputError as error:
        raise InputError(f"cannot race on {path}: {error}") from None


def _ring_in(opened: picture.Picture) -> Ring:
    faults = []
    for ink in opened.inks:
        try:
            return _road_among(np.pad(ink, 1))
        except _NoRoadError as error:
            faults.append(error)
    ink = opened.inks[0]
    if not opened.is_on_paper and (ring := _along_the_border(np.pad(~ink, 1))):
        return ring
    fault = faults[0] if faults[0].cause else _why_open(ink)
    where = (fault.place or 0) * opened.pixels_a_cell
    near = f"near the pixel {max(where.real, 0):.0f} across and {max(where.imag, 0):.0f} down"
    raise InputError(fault.cause.format(near=near))


def _road_among(ink: Cells) -> Ring:
    """A picture may also have a frame, a lake in its infield, or lines along its road."""
    shapes, colour = [np.ones_like(ink)], ink
    for share in _LEAST_SHARES:
        shape = filled(largest(colour & shapes[-1], DIAGONALLY if colour is ink else None))
        if shape.sum() <= share * shapes[-1].sum():
            break
        shapes, colour = [*shapes, shape], ~ink if colour is ink else ink
    rings = [Ring(*pair) for pair in pairwise(shapes[1:])]
    if not rings:
        raise _NoRoadError
    if len(rings) >= 3 and _is_frame(*rings[:2]):
        rings = rings[2:]
    areas = [ring.cells.sum() for ring in rings]
    if len(rings) >= 3 and areas[-2] < min(areas[-1], areas[-3]):  # two lanes, and a line between
        ink, rings = ink | rings[-2].cells, [Ring(rings[-3].outer, rings[-1].inner)]
    is_outlined = len(rings) >= 3 and areas[-2] > areas[-1] + areas[-3]
    ring = rings[-2] if is_outlined else min(rings, key=_unevenness)
    if within_reach(ring).sum() < ring.cells.sum() / 4:  # the loop is a small part of a long line
        raise _NoRoadError
    _check_one_way(ring, ink)
    _check_alone(shapes[1], ink)
    return ring


def _check_one_way(ring: Ring, ink: Cells) -> None:
    cells = ring.cells
    is_inked = ink[ndimage.binary_dilation(ring.inner) & cells].mean() > 0.5
    holes, infield = cells & (ink != is_inked), ring.inner.sum()
    if (island := largest(holes)).sum() > np.clip(
        np.median(ring.widths) ** 2, _SPECK * infield, _SECOND_LOOP * infield
    ):
        between = sum(map(ndimage.distance_transform_edt, (~island, ~ring.inner)))
        row, column = np.unravel_index(np.argmin(np.where(cells, between, np.inf)), cells.shape)
        raise _NoRoadError(
            "the road crosses, touches or forks from itself {near}, so there is more than one way "
            "round. Draw a single loop",
            complex(column, row),
        )
    if holes.sum() > _MOST_MARKED * cells.sum():
        raise _NoRoadError("its road is full of holes. Draw a solid loop, in one colour")


def _check_alone(shape: Cells, ink: Cells) -> None:
    other = Ring.among(ink & ~shape)
    if other and min(other.outer.sum(), 3 * other.inner.sum()) > _SECOND_LOOP * shape.sum():
        raise _NoRoadError("it has a second closed road, {near}. Draw just one", other.middle[0])


def _along_the_border(paper: Cells) -> Ring | None:
    """The border's own colour is the road only if it looks like one, as in a tight crop."""
    ring = Ring.among(paper)
    is_road = ring and ring.inner.mean() > 0.3 and _unevenness(ring) <= _EVEN
    return ring if is_road else None


def _why_open(ink: Cells) -> _NoRoadError:
    """A gap is where a loop closes as the lines are thickened."""
    labels, _ = ndimage.label(ink, DIAGONALLY)
    sizes = np.bincount(labels.ravel())
    margin = max(ink.shape) // 5 + 2
    lines = np.pad(ink & (sizes[labels] > _SPECK * sizes[1:].max(initial=0)), margin)
    distances, radius = ndimage.distance_transform_edt(~lines), 1.0
    while radius < margin - 1:
        ring = Ring.among(distances <= radius)
        if ring and ring.inner.sum() > 0.1 * ring.outer.sum():
            place = ring.middle[sampled(distances, ring.middle).argmax()] - margin * (1 + 1j)
            if 0 <= place.real < ink.shape[1] and 0 <= place.imag < ink.shape[0]:
                return _NoRoadError("the road is not closed: it has a gap {near}", place)
        radius *= 1.5
    if picture.border_of(lines[margin:-margin, margin:-margin]).any():
        return _NoRoadError("the road is not closed within the picture: it runs off the edge")
    return _NoRoadError(
        "it has no closed road, only a line or a filled shape. Draw a loop in one colour, with "
        "the background's colour both inside and outside it"
    )


def _is_frame(line: Ring, within: Ring) -> bool:
    """A rectangle round the whole picture, or round a shape that it does not follow."""
    shape = line.inner  # outside it, a chart has ticks
    is_rectangle = shape.sum() > 0.99 * shape.any(0).sum() * shape.any(1).sum()
    return bool(is_rectangle and (line.outer.mean() > 0.8 or _unevenness(within) > _EVEN))


def _unevenness(ring: Ring) -> float:
    narrow, wide = np.percentile(ring.widths, [5, 95])
    return float(wide / narrow)
