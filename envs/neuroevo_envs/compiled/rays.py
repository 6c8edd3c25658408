"""Ray casts for compiled rules: how far it is from a point to the nearest wall in a direction."""

import math
from typing import Any

from numpy.typing import NDArray

from neuroevo_envs.compiled.kernels import compiled


@compiled
def to_cells(walls: NDArray[Any], x: float, y: float, dx: float, dy: float, reach: float) -> float:
    """The distance to the first wall in a grid, found cell by cell (Amanatides and Woo, 1987).

    Args:
        walls: [rows, columns], with 0 or False for a free cell. All around it is wall.
        x: Where the ray starts, across the columns. Each cell is 1 wide.
        y: The same down the rows, so `walls[int(y), int(x)]` is its cell.
        dx: The x of its direction, which has length 1: the cosine of its angle.
        dy: The y of its direction: the sine.
        reach: How far it goes.

    Returns:
        The exact distance, which is 0 from inside a wall and `reach` if no wall is nearer.

    Examples:
        >>> import numpy as np
        >>> to_cells(np.array([[0, 0, 0, 1]]), 0.5, 0.5, 1, 0, reach=10)
        2.5
    """
    rows, columns = walls.shape
    if not (0 <= x < columns and 0 <= y < rows):
        return 0.0
    column, row = int(x), int(y)
    across, column_step, to_column = _crossings(x - column, dx)
    down, row_step, to_row = _crossings(y - row, dy)
    distance = 0.0
    while distance < reach:
        if not (0 <= column < columns and 0 <= row < rows) or walls[row, column]:
            return distance
        if to_column < to_row:
            distance, column, to_column = to_column, column + column_step, to_column + across
        else:
            distance, row, to_row = to_row, row + row_step, to_row + down
    return float(reach)


@compiled
def to_segments(
    walls: NDArray[Any], x: float, y: float, dx: float, dy: float, reach: float
) -> float:
    """The distance to the nearest of some straight walls. It looks at every one.

    Args:
        walls: [walls, 4]: the x and y of one end, and then of the other.
        x: The x of the ray's start.
        y: The y of its start.
        dx: The x of its direction, which has length 1.
        dy: The y of its direction.
        reach: How far it goes.

    Returns:
        The exact distance, or `reach` if no wall is nearer. A wall seen edge-on is missed.
    """
    nearest = float(reach)
    for wall in range(len(walls)):
        ax, ay = walls[wall, 0] - x, walls[wall, 1] - y
        bx, by = walls[wall, 2] - x, walls[wall, 3] - y
        # Two walls that share an end agree on its side, so no ray slips between them.
        side_a, side_b = dx * ay - dy * ax, dx * by - dy * bx
        if min(side_a, side_b) <= 0 <= max(side_a, side_b) and side_a != side_b:
            distance = (ax * by - ay * bx) / (side_b - side_a)
            if 0 <= distance < nearest:
                nearest = distance
    return nearest


@compiled
def _crossings(within: float, direction: float) -> tuple[float, int, float]:
    """On one axis: the distance between grid lines, the next cell's side, and the first line."""
    if not abs(direction) > 1e-300:
        return math.inf, 0, math.inf
    between = 1 / abs(direction)
    if direction > 0:
        return between, 1, (1 - within) * between
    return between, -1, within * between
