"""The arena's settings, spaces and state."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import MultiBinary, MultiDiscrete
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from neuroevo_envs.arena import board, names, position, records, rules
from neuroevo_envs.arena.entity import Entity, EntityOrFile, Stats
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability
from neuroevo_envs.game import Fields, Game, Rules, State

if TYPE_CHECKING:
    import pygame

Side = Annotated[int, Field(ge=1, le=board.MAX_SIDE)]

MAX_TICKS = 10_000
_ROUNDING = 1e-9


class Arena(Game):
    """The arena, from the seat of one entity: the learner.

    Attributes:
        rows: The board's height.
        cols: The board's width.
        ticks: The length of a round.
        entities: How many compete. It is at most the mean number of empty cells.
        food: The share of cells with wholesome food. What the four shares leave over is empty.
        poison: The share with poisoned food.
        hazard: The share with a hazard.
        wall: The share with a wall.
        stats: The learner's stats, by name or as a list of eight. By default, 50 each.
        opponents: Entity files, tables or `arena.Entity` objects for the seats after the learner's.
            Other seats get new random entities each round.
    """

    rows: Side = 20
    cols: Side = 20
    ticks: int = Field(250, ge=1, le=MAX_TICKS)
    entities: int = Field(20, ge=1)
    food: Probability = 0.45
    poison: Probability = 0.05
    hazard: Probability = 0.05
    wall: Probability = 0.05
    stats: Stats | None = None
    opponents: tuple[EntityOrFile, ...] = ()

    results: ClassVar[Fields] = {
        "score": np.float64,
        "steps": np.int64,
        "rank": np.int64,
        "won": bool,
    }
    action_names: ClassVar[tuple[str, ...]] = (
        *names.ACTIONS,
        *(f"move: {move}" for move in names.MOVES),
    )

    def rules(self) -> Rules:
        return Rules(rules.reset, rules.step, rules.observe)

    def observation_names(self) -> tuple[str, ...]:
        return names.PERCEPTS

    def observation_space(self) -> MultiBinary:
        return MultiBinary(names.PERCEPT_COUNT)

    def action_space(self) -> MultiDiscrete:
        return MultiDiscrete([names.ACTION_COUNT, names.MOVE_COUNT])

    def state_fields(self) -> Fields:
        return records.state_fields(self.entities)

    def configure(self, states: NDArray[Any]) -> None:
        for name in ("rows", "cols", "ticks", "entities"):
            states[name] = getattr(self, name)
        states["share_limits"] = np.cumsum(self._shares())
        states["cells"] = board.WALL
        given = [Entity(stats=self.stats or Stats(), rules={}), *self.opponents]
        states["given"] = len(given)
        states["genes"][:, : len(given)] = np.array([entity.genes() for entity in given])

    def arrange(self, state: State, options: Mapping[str, Any]) -> None:
        position.arrange(state, options)

    def inspect(self, state: State) -> dict[str, Any]:
        return {
            "tick": int(state.tick),
            "board": position.board_of(state),
            "standings": position.standings(state),
        }

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.arena.drawing import draw

        named = {seat: entity.name for seat, entity in enumerate(self.opponents, 1) if entity.name}
        return draw(state, named)

    def text(self, state: State) -> str:
        return position.text(state)

    def _shares(self) -> list[float]:
        """In the order of `board.DRAWN`."""
        return [self.food, self.poison, self.hazard, self.wall]

    @field_validator("opponents", mode="before")
    @classmethod
    def _allow_one(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | os.PathLike | Mapping | Entity) else given

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if (filled := sum(self._shares())) > 1 + _ROUNDING:
            raise InputError(f"food, poison, hazard and wall sum to {filled:g}, which is over 1")
        # Up to the mean, at least every other board has room, so redrawing soon ends.
        room = math.floor(self.rows * self.cols * (1 - filled) + _ROUNDING)
        if self.entities > room:
            raise InputError(
                f"{self.entities:,} entities need as many empty cells, but a {self.rows} × "
                f"{self.cols} board with these shares has {max(room, 0):,} on average"
            )
        if len(self.opponents) >= self.entities:
            raise InputError(
                f"{len(self.opponents)} opponents and the learner are more than "
                f"entities = {self.entities}"
            )
        return self
