"""All that follows from a grid of road: its scale, its start, and how far round each cell is."""

import base64
import io
from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import ndimage

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.racing.paving import MAX_SIDE
from neuroevo_envs.racing.rings import Cells, Ring, outlines

USUAL_WIDTH, NARROWEST = 12.0, 7.0
"""Metres. The road is scaled to the first, or larger if it would be narrower than the second."""

_FEWEST_CELLS = 3
"""Across the road."""
_BEHIND_THE_START, _AHEAD_OF_THE_START = 10, 40


class Circuit:
    """Lengths are metres, from the top left corner of the grid. It is driven clockwise."""

    def __init__(self, ring: Ring) -> None:
        self.road = road = ring.cells
        if ring.widths.min() < _FEWEST_CELLS:
            raise InputError("the road is too thin and tightly packed. Draw it with fewer turns")
        scale = float(min(np.median(ring.widths) / USUAL_WIDTH, ring.widths.min() / NARROWEST))
        self.cells_a_metre, self.length = scale, len(ring.middle) / scale
        self.places = (ring.nearest[0] / scale).astype(np.float32)
        """How far round the lap each cell of the road is."""
        # From any point of one cell to any of another is at most a diagonal less.
        self.clearance = (ndimage.distance_transform_edt(road) - 1.42).clip(0, 255).astype(np.uint8)
        """How many cells a ray can go from each cell, in any direction, and stay on the road."""
        smooth = ndimage.gaussian_filter(road.astype(np.float32), 0.7)
        self.edges = [(line + 0.5 + 0.5j) / scale for line in outlines(smooth, 0.5)]

        middle = (ring.middle + 0.5 + 0.5j) / scale

        def further(metres: float) -> np.ndarray:
            return np.roll(middle, -round(min(metres / self.length, metres / 200) * len(middle)))

        straightest = abs(further(_AHEAD_OF_THE_START) - further(-_BEHIND_THE_START)).argmax()
        self.start = complex(middle[straightest])
        self.heading = float(np.angle((further(6) - further(-4))[straightest]))


def encoded(road: Cells) -> str:
    Image.fromarray(road).save(file := io.BytesIO(), "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


@lru_cache(16)
def decoded(text: str) -> Circuit:
    """The text may come from any checkpoint, so nothing is taken on trust."""
    try:
        image = Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"])
        road = np.asarray(image.convert("1")) if max(image.size) <= MAX_SIDE else None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        road = None
    if road is None or not (ring := Ring.among(np.pad(road, 2))):
        raise InputError("the stored road is damaged. Set env.track to the picture again")
    return Circuit(ring)
