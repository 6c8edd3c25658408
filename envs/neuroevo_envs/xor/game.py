"""Exclusive or as a `Game`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.xor.rules import CASES, observe, reset, step

if TYPE_CHECKING:
    import pygame


class XOR(Game):
    results: ClassVar[Fields] = {
        "score": np.float64,
        "steps": np.int64,
        "right": np.int64,
        "won": bool,
    }
    action_names: ClassVar[tuple[str, ...]] = ("a xor b",)
    frames_per_second: ClassVar[int] = 1

    def rules(self) -> Rules:
        return Rules(reset, step, observe)

    def observation_names(self) -> tuple[str, ...]:
        return "a", "b"

    def observation_space(self) -> Box:
        return Box(0, 1, (2,))

    def action_space(self) -> Box:
        return Box(0, 1, (1,))

    def state_fields(self) -> Fields:
        return {
            "order": np.dtype((np.int64, (CASES,))),
            "answers": np.dtype((np.float64, (CASES,))),
        }

    def configure(self, states: NDArray[Any]) -> None:
        pass

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.xor.drawing import draw

        return draw(state)

    def text(self, state: State) -> str:
        lines = [f"score {state.info.score:.3f}"]
        for turn, case in enumerate(state.order):
            answer = f"{state.answers[case]:.3f}" if turn < state.info.steps else "?"
            lines.append(f"{case >> 1} xor {case & 1} = {answer}")
        return "\n".join([*lines, ""])
