"""A road from a picture, as grids that all episodes share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, rays, shared
from neuroevo_envs.game import Fields, State
from neuroevo_envs.racing.rules import Road

if TYPE_CHECKING:
    from neuroevo_envs.racing.circuit import Circuit

FIELDS: Fields = {"cells_a_metre": np.float64}

_NEAR = 4.0
"""Within this many cells of a wall, a ray goes cell by cell."""


def arrays_of(circuit: Circuit) -> dict[str, NDArray[Any]]:
    return {"walls": ~circuit.road, "clearance": circuit.clearance, "places": circuit.places}


def configure(states: NDArray[Any], circuit: Circuit) -> None:
    states["cells_a_metre"], states["length"] = circuit.cells_a_metre, circuit.length
    states["start_x"], states["start_y"] = circuit.start.real, circuit.start.imag
    states["start_heading"] = circuit.heading


@compiled
def prepare(state: State) -> None:
    """The track never changes, so `configure` has done it all."""


@compiled
def locate(state: State) -> Any:
    places, scale = shared.read(state.places), state.cells_a_metre
    return np.float64(places[int(state.y * scale), int(state.x * scale)])


@compiled
def cast(state: State, direction: complex, reach: float) -> float:
    """It leaps as far as is free in every direction, until it comes near a wall."""
    walls, clearance = shared.read(state.walls), shared.read(state.clearance)
    scale, dx, dy, gone = state.cells_a_metre, direction.real, direction.imag, 0.0
    while gone < reach * scale:
        x, y = state.x * scale + gone * dx, state.y * scale + gone * dy
        leap = np.float64(clearance[int(y), int(x)])
        if leap < _NEAR:
            leap = np.float64(rays.to_cells(walls, x, y, dx, dy, _NEAR))
            if leap < _NEAR:
                return float(min((gone + leap) / scale, reach))
        gone += float(leap)
    return reach


ROAD = Road(prepare, locate, cast)
