"""The walker's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium.spaces import Discrete, MultiBinary
from numpy.typing import NDArray
from pydantic import Field

from neuroevo_envs.compiled import bitboard
from neuroevo_envs.core.settings import Probability
from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.walker import board, rules

if TYPE_CHECKING:
    import pygame

Side = Annotated[int, Field(ge=3, le=bitboard.MAX_SIDE)]


class Walker(Game):
    """A walker that may enter no cell twice.

    Attributes:
        rows: The board's height, with its border. The default leaves 8 × 8 to walk on.
        cols: The board's width, with its border.
        obstacle_prob: The chance that an inner cell is blocked.
        cylinder: The first and last columns are free, and moves and sight wrap between them.
        observation: `index` is `Discrete(256)`. `bits` is the same as `MultiBinary(8)`, for MLPs.
    """

    rows: Side = 10
    cols: Side = 10
    obstacle_prob: Probability = 0.05
    cylinder: bool = False
    observation: Literal["index", "bits"] = "index"

    results: ClassVar[Fields] = {"score": np.int64, "steps": np.int64, "avoidable": bool}
    action_names: ClassVar[tuple[str, ...]] = rules.ACTIONS

    def rules(self) -> Rules:
        observe = rules.observe_bits if self.observation == "bits" else rules.observe_index
        return Rules(rules.reset, rules.step, observe)

    def observation_names(self) -> tuple[str, ...]:
        names = tuple(f"blocked {name}" for name in rules.NEIGHBOURS)
        return names if self.observation == "bits" else ()

    def observation_space(self) -> Discrete[Any] | MultiBinary:
        bits = len(rules.NEIGHBOURS)
        return MultiBinary(bits) if self.observation == "bits" else Discrete(2**bits)

    def action_space(self) -> Discrete[Any]:
        return Discrete(len(rules.ACTIONS))

    def state_fields(self) -> Fields:
        side = bitboard.side_for(self.rows, self.cols)
        return {
            "rows": np.int64,
            "cols": np.int64,
            "obstacle_prob": np.float64,
            "cylinder": bool,
            "row": np.int64,
            "col": np.int64,
            "blocked": np.dtype((np.int64, (side,))),
            "actions": np.dtype((np.int8, (side * side,))),  # those played, for drawing the path
        }

    def configure(self, states: NDArray[Any]) -> None:
        for name in ("rows", "cols", "obstacle_prob", "cylinder"):
            states[name] = getattr(self, name)

    def arrange(self, state: State, options: Mapping[str, Any]) -> None:
        board.arrange(state, options)

    def inspect(self, state: State) -> dict[str, Any]:
        return {
            "board": board.board_of(state),
            "position": board.position_of(state),
            "path": board.path_of(state),
        }

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.walker.drawing import draw

        return draw(state)

    def draw_small(self, state: State, side: int) -> pygame.Surface:
        from neuroevo_envs.walker.drawing import draw_board

        return draw_board(state, max(side // max(self.rows, self.cols), 1))

    def draw_observation(self, observation: Any) -> pygame.Surface:
        from neuroevo_envs.walker.drawing import draw_view

        bits = np.arange(len(rules.NEIGHBOURS))
        return draw_view(observation if self.observation == "bits" else observation >> bits & 1)

    def text(self, state: State) -> str:
        path, cells = board.path_of(state), board.board_of(state)
        marks = {cell: str(move) for move, cell in enumerate(path, 1)}
        marks[path[-1]] = f"@{len(path)}"
        width = len(f"@{np.count_nonzero(~board.border_of(state))}")
        lines = [
            " ".join(
                marks.get((row, col), "#" if cells[row, col] else ".").rjust(width)
                for col in range(self.cols)
            )
            for row in range(self.rows)
        ]
        return "\n".join([f"score {state.info.score}", *lines, ""])
