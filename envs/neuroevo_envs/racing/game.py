"""Racing's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.racing import drawn, rules, seeded
from neuroevo_envs.racing.track import Track, read_track

if TYPE_CHECKING:
    import pygame

_TEXT_COLUMNS, _TEXT_ROWS = 72, 26


class Racing(Game):
    """A car with distance sensors races round a track, and has to brake for the corners.

    Attributes:
        track: A picture of a closed road to drive on, such as a PNG or JPEG file. A run keeps its
            own copy of the road. By default, and with `"random"`, each seed makes a new track.
        laps: Driving this many wins, and ends the game.
    """

    track: Annotated[Track | None, BeforeValidator(read_track)] = None
    laps: Annotated[int, Field(ge=1, le=100)] = 1

    results: ClassVar[Fields] = {
        "score": np.float64,
        "steps": np.int64,
        "laps": np.float64,
        "speed": np.float64,
        "won": bool,
        "crashed": bool,
    }
    action_names: ClassVar[tuple[str, ...]] = rules.ACTIONS
    frames_per_second: ClassVar[int] = rules.STEPS_A_SECOND
    most_drawn_together: ClassVar[int] = 256

    def rules(self) -> Rules:
        return rules.rules_on(drawn.ROAD if self.track else seeded.ROAD)

    def observation_names(self) -> tuple[str, ...]:
        return rules.OBSERVATION_NAMES

    def observation_space(self) -> Box:
        return Box(-1, 1, (len(rules.OBSERVATION_NAMES),))

    def action_space(self) -> Box:
        return Box(-1, 1, (len(rules.ACTIONS),))

    def action_keys(self, seat: int) -> Mapping[str, Sequence[str]]:
        return {
            "steering -": ("left", "a"),
            "steering +": ("right", "d"),
            "throttle +": ("up", "w"),
            "throttle -": ("down", "s"),
        }

    def state_fields(self) -> Fields:
        car = "x", "y", "heading", "speed", "wheel", "throttle"
        track = "length", "start_x", "start_y", "start_heading"
        return {
            **dict.fromkeys([*car, *track], np.float64),
            "laps": np.int64,
            "place": np.float64,  # round the lap, as `Road.locate` gives it
            "distance": np.float64,  # round the track since the start, less any driven backwards
            "checkpoint": np.float64,  # the distance to reach
            "deadline": np.int64,  # by this step
            "rays": np.dtype((np.float64, (rules.RAYS,))),
            **(drawn.FIELDS if self.track else seeded.FIELDS),
        }

    def shared_arrays(self) -> Mapping[str, NDArray[Any]]:
        return drawn.arrays_of(self.track.circuit) if self.track else {}

    def configure(self, states: NDArray[Any]) -> None:
        super().configure(states)
        if self.track:
            drawn.configure(states, self.track.circuit)

    def draw(self, state: State) -> pygame.Surface:
        return self.draw_together([state])

    def draw_together(self, states: Sequence[State]) -> pygame.Surface:
        from neuroevo_envs.racing import drawing

        return drawing.draw_field(self._edges(states[0]), states)

    def draw_against(self, yours: State, theirs: State) -> pygame.Surface:
        from neuroevo_envs.racing import drawing

        return drawing.draw_duel(self._edges(yours), yours, theirs)

    def text(self, state: State) -> str:
        edges, car = self._edges(state), complex(state.x, state.y)
        between = np.linspace(0, 1, 8)[:, None]
        points = np.concatenate([(e[:-1] + between * np.diff(e)).ravel() for e in edges] + [[car]])
        xs, ys = points.real - points.real.min(), (points.imag - points.imag.min()) / 2
        scale = min((_TEXT_COLUMNS - 1) / xs.max(), (_TEXT_ROWS - 1) / ys.max())
        columns, rows = (np.rint(each * scale).astype(int) for each in (xs, ys))
        marks = np.full((_TEXT_ROWS, _TEXT_COLUMNS), " ")
        marks[rows, columns] = "."
        marks[rows[-1], columns[-1]] = "@"
        heading = f"laps {state.info.laps:.2f}  speed {state.speed:.1f}  steps {state.info.steps}"
        return "\n".join([heading, *map("".join, marks), ""])

    def _edges(self, state: State) -> Sequence[NDArray[np.complex128]]:
        """The road's, each a closed line."""
        if self.track:
            return self.track.circuit.edges
        return state.left[: state.gates + 1], state.right[: state.gates + 1]
