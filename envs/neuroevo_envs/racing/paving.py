"""Making a drawn ring fit to drive on: wide enough everywhere, smooth, and with no dead end."""

import numpy as np
from scipy import ndimage

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.racing.rings import Cells, Ring, cell_of

LONGEST_LAP = 70
"""In widths of the road. A thinner one, such as a pen's line, is widened as far as it has room."""
NARROWEST_SHARE = 0.6
"""Of the road's usual width. A narrower place is widened."""
MAX_SIDE = 2000

_CELLS_A_WIDTH = 24
_CORNER = 0.8
"""How far a square corner is from the middle, in widths, with a little to spare."""
_TIP, _CORNER_LENGTH = 1.3, 3
"""In widths: how far a corner may reach from its inside, and how much of the lap it takes."""
_SMOOTHING = 2.0


def paved(drawn: Ring) -> Cells:
    usual = max(float(np.median(drawn.widths)), len(drawn.middle) / LONGEST_LAP)
    least = max(NARROWEST_SHARE * usual, len(drawn.middle) / LONGEST_LAP)
    ring, zoom = _enlarged(drawn, usual)
    middle = np.zeros_like(ring.outer)
    middle[cell_of(ring.middle)] = True
    widened = ndimage.distance_transform_edt(~middle) <= least * zoom / 2
    kept = (within_reach(ring) | widened).astype(np.float32)
    road = widened | (ndimage.gaussian_filter(kept, _SMOOTHING) > 0.5)
    if not (final := Ring.among(road & ~_walls_between(ring, 2 * least * zoom))):
        raise InputError("the space inside the road is too small to drive round")
    return final.cells


def within_reach(ring: Ring) -> Cells:
    """The ring without its dead ends: bays, a line's overshoot, and the tips of sharp corners."""
    points, distances = ring.nearest
    corner = round(_CORNER_LENGTH * np.median(ring.widths))
    steady = ndimage.grey_opening(ring.widths, corner, mode="wrap")  # as if no corner widened it
    is_near_the_middle = distances <= _CORNER * ring.widths[points] + 1
    reached: Cells = is_near_the_middle & (ring.to_far_edge <= _TIP * steady[points] + 1)
    return reached


def _enlarged(ring: Ring, width: float) -> tuple[Ring, float]:
    """Cropped, with room to widen it. It is never shrunk, which could close a thin wall."""
    (box,) = ndimage.find_objects(ring.outer.astype(np.uint8))
    cells = np.pad(ring.cells[box], round(width / 2) + 2)
    zoom = max(min(_CELLS_A_WIDTH / width, MAX_SIDE / 2 / max(cells.shape)), 1)
    if zoom > 1:  # a little under a half, so that cells which meet at a corner stay joined
        cells = ndimage.zoom(cells, zoom, np.float32, 1, "grid-constant", grid_mode=True) > 0.4
    return Ring.among(cells) or ring, zoom


def _walls_between(ring: Ring, apart: float) -> Cells:
    """The cells off the road that lie midway between points so far apart along it."""
    road, lap = ring.cells, len(ring.middle)
    to_road = ndimage.distance_transform_edt(~road, return_distances=False, return_indices=True)
    points = ring.nearest[0][tuple(to_road)]
    is_ridge = np.zeros_like(road)
    for axis in range(2):
        jump = abs(points - np.roll(points, 1, axis))
        is_ridge |= np.minimum(jump, lap - jump) > min(apart, lap / 4)
    walls: Cells = ndimage.binary_dilation(is_ridge, np.ones((3, 3))) & ~road
    return walls
