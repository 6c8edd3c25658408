"""Volleyball's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from gymnasium.spaces import Box, MultiBinary
from pydantic import Field

from neuroevo_envs.core.settings import Probability
from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.volley import rules

if TYPE_CHECKING:
    import pygame

_BODY = np.dtype([(name, np.float64) for name in ("x", "y", "vx", "vy")])
_LARGEST_VALUE = 12  # the ball, just after both players have struck it
_TEXT_ROWS, _TEXT_COLUMNS = 12, 49


class Volley(Game):
    """Slime volleyball, for two players at once.

    Attributes:
        points: Winning this many ends the game.
        max_steps: The game is cut off after this many steps.
        lag: A handicap: the chance in each step that red, on the right, keeps its last buttons
            whatever it presses.
    """

    points: Annotated[int, Field(ge=1, le=1000)] = 5
    max_steps: Annotated[int, Field(ge=1, le=10**9)] = 3000
    lag: Probability = 0

    seats: ClassVar[int] = 2
    seat_names: ClassVar[tuple[str, ...]] = ("blue", "red")
    results: ClassVar[Fields] = dict.fromkeys(("steps", "left_points", "right_points"), np.int64)
    action_names: ClassVar[tuple[str, ...]] = rules.BUTTONS
    frames_per_second: ClassVar[int] = 30

    def rules(self) -> Rules:
        return Rules(rules.reset, rules.step, rules.observe)

    def observation_names(self) -> tuple[str, ...]:
        return rules.OBSERVATION_NAMES

    def observation_space(self) -> Box:
        return Box(-_LARGEST_VALUE, _LARGEST_VALUE, (len(rules.OBSERVATION_NAMES),))

    def action_space(self) -> MultiBinary:
        return MultiBinary(len(rules.BUTTONS))

    def state_fields(self) -> Fields:
        return {
            "points": np.int64,
            "max_steps": np.int64,
            "lag": np.float64,
            "retreat": np.float64,  # these two are the buttons that the right player holds
            "jump": np.float64,
            "hang": np.int64,  # steps until the ball is served
            "ball": _BODY,
            "left": _BODY,
            "right": _BODY,
        }

    def action_keys(self, seat: int) -> Mapping[str, Sequence[str]]:
        left, right = ("left", "a"), ("right", "d")
        forward, backward = (right, left) if seat == rules.LEFT else (left, right)
        return {"forward": forward, "backward": backward, "jump": ("up", "w", "space")}

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.volley.drawing import draw

        return draw(state, self.seat_names)

    def text(self, state: State) -> str:
        marks = np.full((_TEXT_ROWS, _TEXT_COLUMNS), ".")
        marks[-2:, _TEXT_COLUMNS // 2] = "|"
        for body, mark in ((state.left, "L"), (state.right, "R"), (state.ball, "o")):
            row = min(int((body.y - rules.GROUND) / 2), _TEXT_ROWS - 1)
            marks[-1 - row, round(body.x + rules.WALL)] = mark
        info = state.info
        heading = f"{info.left_points} : {info.right_points}  steps {info.steps}"
        return "\n".join([heading, *map("".join, marks), ""])
