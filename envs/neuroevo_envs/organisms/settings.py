"""The settings of a world, apart from who plays in it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability, Settings
from neuroevo_envs.organisms.classic import tiles

MAX_SPECIES = 7
MAX_SIDE = 256

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
Amount = Annotated[int, Field(ge=1, le=10**6)]

WORLDS: dict[str, dict[str, Any]] = {
    "tournament": {"rows": 23, "cols": 36, "rounds": 20_000},
    "default": {},
    "lean": {"double_prob": 0.002},
}
"""The worlds that have names, as changes to the defaults."""


class World(Settings):
    """The world of Organisms. The letters are those of its rules.

    Attributes:
        rows: The torus's height.
        cols: The torus's width.
        food_prob: p, the chance in each round that a bare, free cell gains a unit of food.
        double_prob: q, the chance in each round that each unit on a free cell doubles.
        food_energy: u, the energy in a unit of food.
        move_cost: v, the cost of moving or dividing.
        stay_cost: s, the cost of staying.
        max_energy: M, the most energy that an organism can hold. A founder starts with it.
        max_food: K, the most units of food on a cell.
        rounds: The length of a game.
        farmland_tile: The pattern that the player `farmland` walks: `standard`, `compact`, or a
            tile's rows.
        roamer_slows_after: The round after which the player `roamer` moves four times less often.
        checkerboard_copies: With `false`, the player `checkerboard` always shows the state 0.
    """

    rows: Side = 15
    cols: Side = 20
    food_prob: Probability = 0.01
    double_prob: Probability = 0.02
    food_energy: Amount = 100
    move_cost: Amount = 10
    stay_cost: Annotated[int, Field(ge=0, le=10**6)] = 1
    max_energy: Amount = 500
    max_food: Amount = 80
    rounds: Annotated[int, Field(ge=1, le=10**9)] = 5000

    farmland_tile: Annotated[str | tuple[str, ...], BeforeValidator(tiles.checked)] = "standard"
    roamer_slows_after: Annotated[int, Field(ge=0, le=10**9)] = 20_000
    checkerboard_copies: bool = True

    @property
    def cells(self) -> int:
        return self.rows * self.cols

    def check_room(self, species: int) -> None:
        if species > MAX_SPECIES:
            raise InputError(f"a world takes at most {MAX_SPECIES} species, not {species}")
        if species > self.cells:
            raise InputError(
                f"{species} species need a cell each, but a {self.rows} × {self.cols} board has "
                f"{self.cells}"
            )
