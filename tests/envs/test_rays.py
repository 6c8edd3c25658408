"""The casts run here as Python. Games that use them test their compiled forms."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo_envs.compiled import rays

BOX = np.array([[0, 0, 4, 0], [4, 0, 4, 3], [4, 3, 0, 3], [0, 3, 0, 0]], float)
OPEN = np.zeros((3, 4), bool)


def sides_of(walls):
    """Those of each wall cell, and of the cells all around the grid."""
    square = BOX / [4, 3, 4, 3]
    cells = np.argwhere(np.pad(walls, 1, constant_values=True)) - 1
    return np.vstack([square + np.tile([x, y], 2) for y, x in cells])


@pytest.mark.parametrize(("cast", "walls"), [(rays.to_cells, OPEN), (rays.to_segments, BOX)])
@pytest.mark.parametrize(
    ("ray", "distance"),
    [
        ((1, 1, 1, 0, 9), 3),
        ((1, 1, -1, 0, 9), 1),
        ((1.5, 0.5, 0, 1, 9), 2.5),
        ((1, 1, 0.6, 0.8, 9), 2.5),
        ((2, 1.5, 0.8, 0.6, 9), 2.5),  # into a corner
        ((1, 1, 1, 0, 2.5), 2.5),
        ((1, 1, 0, 0, 9), 9),
        ((1, 1, math.nan, math.nan, math.inf), math.inf),
    ],
)
def test_distances_in_an_empty_room(cast, walls, ray, distance):
    assert cast(walls, *ray) == pytest.approx(distance)


@pytest.mark.parametrize("start", [(2.5, 1.5), (-0.5, 1), (4, 1), (1, 1e300), (math.nan, 1)])
def test_a_ray_from_a_wall_or_from_outside_the_grid_has_no_length(start):
    walls = OPEN.copy()
    walls[1, 2] = True
    assert rays.to_cells(walls, *start, 1, 0, 9) == 0


@given(st.integers(0, 10**6))
def test_cells_are_as_far_as_their_sides(seed):
    random = np.random.default_rng(seed)
    walls, (x, y, angle, reach) = random.random((5, 7)) < 0.2, random.random(4) * [7, 5, 7, 9]
    walls[int(y), int(x)] = False
    ray = x, y, math.cos(angle), math.sin(angle), reach
    assert rays.to_cells(walls, *ray) == pytest.approx(rays.to_segments(sides_of(walls), *ray))
