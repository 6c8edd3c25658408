"""Snake's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray
from pydantic import Field

from neuroevo_envs.compiled import bitboard
from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.snake import moves, observations, position, rules, sight

if TYPE_CHECKING:
    import pygame

Side = Annotated[int, Field(ge=2, le=bitboard.MAX_SIDE)]

_OBSERVATIONS = {
    "space": (observations.observe_space, observations.SPACE_NAMES),
    "adjacent": (observations.observe_adjacent, observations.ADJACENT_NAMES),
    "moves": (moves.observe_moves, moves.NAMES),
    "sight": (sight.observe_sight, sight.NAMES),
    "grid": (observations.observe_grid, ()),
}


class Snake(Game):
    """A snake that grows with each fruit.

    Attributes:
        rows: The board's height.
        cols: The board's width.
        starve_after: This many steps in a row without fruit truncate the game. By default, twice
            the number of cells.
        observation: What the agent sees. The game's page describes each.
    """

    rows: Side = 10
    cols: Side = 10
    starve_after: Annotated[int, Field(ge=1, le=10**9)] | None = None
    observation: Literal["space", "adjacent", "grid", "moves", "sight"] = "space"

    results: ClassVar[Fields] = {"score": np.int64, "steps": np.int64, "won": bool, "starved": bool}
    action_names: ClassVar[tuple[str, ...]] = rules.ACTIONS
    frames_per_second: ClassVar[int] = 20

    def rules(self) -> Rules:
        observe, _ = _OBSERVATIONS[self.observation]
        return Rules(rules.reset, rules.step, observe)

    def observation_names(self) -> tuple[str, ...]:
        _, names = _OBSERVATIONS[self.observation]
        return names

    def observation_space(self) -> Box:
        if self.observation == "grid":
            return Box(0, 1, (len(observations.GRID_PLANES), self.rows, self.cols))
        features = len(self.observation_names())
        if self.observation in ("moves", "sight"):
            return Box(-moves.LIMIT, moves.LIMIT, (len(rules.ACTIONS), features))
        return Box(0, 1, (features,))

    def action_space(self) -> Discrete[Any]:
        return Discrete(len(rules.ACTIONS))

    def state_fields(self) -> Fields:
        side = bitboard.side_for(self.rows, self.cols)
        ring = np.dtype((np.int8, (side * side,)))
        return {
            "rows": np.int64,
            "cols": np.int64,
            "starve_after": np.int64,
            "hunger": np.int64,  # steps since the last fruit
            "heading": np.int64,  # the last action
            "fruit_row": np.int64,
            "fruit_col": np.int64,
            "head_slot": np.int64,  # in the ring below, where older cells come before it
            "free": bitboard.field(side),  # the board less the body
            "region": bitboard.field(side),  # the last that an observation worked on
            "rim": bitboard.field(side),  # the cells along the wall
            "board": bitboard.field(side),
            "distances": np.dtype((np.float32, (2 * side,))),  # each as a share of rows + cols
            "body_rows": ring,
            "body_cols": ring,
            # Where in the ring each of the body's cells is, in the reading order of a bitboard.
            "slots": np.dtype((np.min_scalar_type(side * side - 1), (side * side,))),
            **(sight.fields(side) if self.observation == "sight" else {}),
        }

    def configure(self, states: NDArray[Any]) -> None:
        states["rows"], states["cols"] = self.rows, self.cols
        states["starve_after"] = self.starve_after or 2 * self.rows * self.cols
        steps = np.arange(states["distances"].shape[-1], dtype=np.float32)
        states["distances"] = steps / np.float32(self.rows + self.cols)
        cells = np.ones((self.rows, self.cols), bool)
        states["board"] = bitboard.pack(cells)
        cells[1:-1, 1:-1] = False
        states["rim"] = bitboard.pack(cells)
        if self.observation == "sight":
            sight.configure(states, self.rows, self.cols)

    def arrange(self, state: State, options: Mapping[str, Any]) -> None:
        position.arrange(state, options)

    def inspect(self, state: State) -> dict[str, Any]:
        return {"body": position.body_of(state), "fruit": position.fruit_of(state)}

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.snake.drawing import draw

        return draw(state)

    def draw_small(self, state: State, side: int) -> pygame.Surface:
        from neuroevo_envs.snake.drawing import draw_small

        return draw_small(state, side)

    def text(self, state: State) -> str:
        head, *body = position.body_of(state)
        marks = {position.fruit_of(state): "*", head: "@"} | dict.fromkeys(body, "o")
        lines = [
            " ".join(marks.get((row, col), ".") for col in range(self.cols))
            for row in range(self.rows)
        ]
        return "\n".join([f"score {state.info.score}  steps {state.info.steps}", *lines, ""])
