"""The double pole's settings, spaces and state."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray
from pydantic import Field

from neuroevo_envs.double_pole import rules
from neuroevo_envs.game import Fields, Game, Rules, State

if TYPE_CHECKING:
    import pygame

_MOTION = ("place", "long_angle", "short_angle", "speed", "long_spin", "short_spin")
_NAMES = ("cart place", "long angle", "short angle", "cart speed", "long spin", "short spin")
_TRACK_WIDTH = 49


class DoublePole(Game):
    """A cart that balances two poles.

    Attributes:
        velocities: The observation includes the three speeds. Without them, an agent needs a
            memory.
        max_steps: Balancing for this many steps wins, and truncates the game.
        start_degrees: The long pole's first lean.
        start_spread: How far the seed moves the start. At 1, the cart is anywhere, and the lean is
            up to `start_degrees` either way.
    """

    velocities: bool = True
    max_steps: int = Field(100_000, ge=1, le=10**9)
    start_degrees: float = Field(4.5, ge=-36, le=36)
    start_spread: float = Field(0.0, ge=0, le=1)

    results: ClassVar[Fields] = {"score": np.int64, "steps": np.int64, "won": bool}
    action_names: ClassVar[tuple[str, ...]] = ("push",)
    frames_per_second: ClassVar[int] = 50

    def rules(self) -> Rules:
        observe = rules.observe_all if self.velocities else rules.observe_places
        return Rules(rules.reset, rules.step, observe)

    def observation_names(self) -> tuple[str, ...]:
        return _NAMES if self.velocities else _NAMES[:3]

    def observation_space(self) -> Box:
        return Box(-rules.MAX_SEEN, rules.MAX_SEEN, (len(self.observation_names()),))

    def action_space(self) -> Box:
        return Box(-1, 1, (1,))

    def state_fields(self) -> Fields:
        numbers = ("start_angle", "start_spread", "force", *_MOTION)
        return {"max_steps": np.int64} | dict.fromkeys(numbers, np.float64)

    def configure(self, states: NDArray[Any]) -> None:
        states["max_steps"], states["start_spread"] = self.max_steps, self.start_spread
        states["start_angle"] = math.radians(self.start_degrees)

    def inspect(self, state: State) -> dict[str, Any]:
        return {"motion": np.array([state[name] for name in _MOTION])}

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.double_pole.drawing import draw

        return draw(state)

    def text(self, state: State) -> str:
        share = np.clip((state.place / rules.MAX_PLACE + 1) / 2, 0, 1)
        track = ("-" * round(share * (_TRACK_WIDTH - 1)) + "#").ljust(_TRACK_WIDTH, "-")
        long, short = map(math.degrees, (state.long_angle, state.short_angle))
        return f"score {state.info.score}\nlong {long:+.1f}°, short {short:+.1f}°\n|{track}|\n"
