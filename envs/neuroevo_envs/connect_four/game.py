"""Connect Four's settings, spaces and state."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray
from pydantic import Field

from neuroevo_envs.compiled import kernel
from neuroevo_envs.connect_four import moves, rules
from neuroevo_envs.connect_four.board import CELLS, COLUMNS, ROWS
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.game import Fields, Game, Rules, State

if TYPE_CHECKING:
    import pygame


class ConnectFour(Game):
    """Connect Four, for two players in turn.

    Attributes:
        observation: `board` is PettingZoo's dict of `observation` [6, 7, 2] and `action_mask`.
            `moves` has a row of features for each column.
        opening: A game starts with up to this many random discs, so that the same two players'
            games differ. Nobody can win at once from them.
    """

    observation: Literal["board", "moves"] = "board"
    opening: Annotated[int, Field(ge=0, le=30)] = 0

    seats: ClassVar[int] = 2
    takes_turns: ClassVar[bool] = True
    seat_names: ClassVar[tuple[str, ...]] = ("red", "yellow")
    results: ClassVar[Fields] = {"steps": np.int64, "winner": np.int64}
    action_names: ClassVar[tuple[str, ...]] = tuple(f"column {n + 1}" for n in range(COLUMNS))
    frames_per_second: ClassVar[int] = 2

    def rules(self) -> Rules:
        observe = moves.observe_moves if self.observation == "moves" else rules.observe_board
        return Rules(rules.reset, rules.step, observe)

    def action_mask(self) -> Callable[..., None] | None:
        return rules.write_mask if self.observation == "moves" else None

    def observation_names(self) -> tuple[str, ...]:
        return moves.NAMES if self.observation == "moves" else ()

    def observation_space(self) -> Box | Dict:
        if self.observation == "moves":
            return Box(0, moves.LARGEST, (COLUMNS, len(moves.NAMES)))
        mask, board = (Box(0, 1, shape, np.int8) for shape in ((COLUMNS,), (ROWS, COLUMNS, 2)))
        return Dict({MASK: mask, "observation": board})

    def action_space(self) -> Discrete[Any]:
        return Discrete(COLUMNS)

    def state_fields(self) -> Fields:
        return {
            "opening": np.int64,
            "discs": np.dtype((np.int64, (2,))),  # of each seat, as in board.py
            "last": np.int64,  # the last disc, which is only drawn
        }

    def standard(self) -> Self:
        return self.model_copy(update={"observation": "board"})

    def translated(self, observation: Any, mask: Any = None) -> tuple[Any, Any]:
        if self.observation == "board" or not isinstance(observation, Mapping):
            return observation, mask
        board = np.asarray(observation.get("observation"))
        if board.shape != (ROWS, COLUMNS, 2):
            raise InputError(
                f"Connect Four's board should have shape {(ROWS, COLUMNS, 2)}, not {board.shape}"
            )
        own, rival = np.moveaxis(board != 0, 2, 0)
        features = np.empty((COLUMNS, len(moves.NAMES)), np.float32)
        seat = int(rival.sum() > own.sum())
        _describer()(int(CELLS[own].sum()), int(CELLS[rival].sum()), seat, features.ravel())
        return features, (~(own | rival)[0]).astype(np.int8) if mask is None else mask

    def action_keys(self, seat: int) -> Mapping[str, Sequence[str]]:
        return {name: (name[-1], f"[{name[-1]}]") for name in self.action_names}

    def action_at(self, state: State, x: float, y: float) -> int | None:
        from neuroevo_envs.connect_four.drawing import column_at

        return column_at(x)

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.connect_four.drawing import draw

        return draw(state, self.grid(state), self.seat_names)

    def text(self, state: State) -> str:
        rows = (" ".join(row) for row in np.array(list("XO."))[self.grid(state)])
        return "\n".join([*rows, " ".join(str(column + 1) for column in range(COLUMNS)), ""])

    def grid(self, state: State) -> NDArray[np.int64]:
        """The seat whose disc is in each cell, or -1: [rows from the top, columns]."""
        return np.select([CELLS & discs != 0 for discs in state.discs], [0, 1], rules.NOBODY)


@cache
def _describer() -> Callable[..., None]:
    return kernel(moves.describe_moves)
