"""Flappy's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from neuroevo_envs.flappy import rules
from neuroevo_envs.flappy.rules import LOWEST_GAP, RADIUS
from neuroevo_envs.game import Fields, Game, Rules, State

if TYPE_CHECKING:
    import pygame

_TEXT_ROW, _TEXT_COLUMN, _TEXT_COLUMNS = 20, 10, 40


class Flappy(Game):
    """A bird that flaps through pipes.

    Attributes:
        pipes: Passing this many wins, and ends the game.
        gap: The height of the opening in each pipe.
    """

    pipes: Annotated[int, Field(ge=1, le=100_000)] = 100
    gap: Annotated[int, Field(ge=2 * RADIUS, le=2 * LOWEST_GAP)] = 100

    results: ClassVar[Fields] = {"score": np.int64, "steps": np.int64, "won": bool}
    action_names: ClassVar[tuple[str, ...]] = rules.ACTIONS
    idle_action: ClassVar[int | None] = rules.GLIDE
    frames_per_second: ClassVar[int] = 30
    most_drawn_together: ClassVar[int] = 100

    def rules(self) -> Rules:
        return Rules(rules.reset, rules.step, rules.observe)

    def observation_names(self) -> tuple[str, ...]:
        return rules.OBSERVATION_NAMES

    def observation_space(self) -> Box:
        return Box(-1, 1, (len(rules.OBSERVATION_NAMES),))

    def action_space(self) -> Discrete[Any]:
        return Discrete(len(rules.ACTIONS))

    def state_fields(self) -> Fields:
        return {
            "pipes": np.int64,
            "gap": np.int64,
            "height": np.int64,
            "climb": np.int64,  # pixels a step
            "distance": np.int64,  # from the bird's back to the far side of the pipe in hand
            "centre": np.int64,  # of that pipe's gap
            "next_centre": np.int64,
            "last_centre": np.int64,  # only drawn
        }

    def draw(self, state: State) -> pygame.Surface:
        return self.draw_together([state])

    def draw_together(self, states: Sequence[State]) -> pygame.Surface:
        from neuroevo_envs.flappy.drawing import draw

        return draw(states)

    def text(self, state: State) -> str:
        marks = np.full((rules.SKY // _TEXT_ROW, _TEXT_COLUMNS), ".")
        heights = rules.SKY - (np.arange(len(marks)) + 0.5) * _TEXT_ROW
        for ahead, centre in enumerate((state.centre, state.next_centre)):
            far = state.distance + ahead * rules.PIPE_SPACING
            columns = slice(max(far - rules.PIPE_WIDTH, 0) // _TEXT_COLUMN, far // _TEXT_COLUMN)
            marks[2 * np.abs(heights - centre) > state.gap, columns] = "#"
        marks[np.abs(heights - state.height).argmin(), 0] = "@"
        heading = f"score {state.info.score}  steps {state.info.steps}"
        return "\n".join([heading, *map("".join, marks), ""])
