"""What the env and the vector env share: checking their input, and rendering."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import Game, State

if TYPE_CHECKING:
    from neuroevo_envs.canvas.window import Window

RENDER_MODES = ["rgb_array", "human", "ansi"]
SEATING = ("opponent", "seat")


def build_game(game: str | Game, settings: dict[str, Any]) -> tuple[Game, dict[str, Any]]:
    """The game at `module:Class` with these settings, or a copy of `game` with them changed.

    Also the keywords that say who sits where, which only a game with several seats takes.
    """
    kind = type(game) if isinstance(game, Game) else resolve_name(game)
    given = dict(game if isinstance(game, Game) else {}) | settings
    seating = {key: given.pop(key) for key in SEATING if key in given and kind.seats != 1}
    return kind.parse(given), seating


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**64:
        raise InputError(f"a seed is a whole number from 0 to 2**64 - 1, not {seed!r}")
    return int(seed)


class Renderer:
    """Shows states in one of `RENDER_MODES`. It loads pygame only when it draws."""

    def __init__(self, game: Game, mode: str | None) -> None:
        self.game = game
        self.mode = mode and choose(mode, RENDER_MODES, "render_mode")
        self._window: Window | None = None

    def render(self, state: State) -> Any:
        if self.mode is None:
            return None
        if self.mode == "ansi":
            return self.game.text(state)
        from neuroevo_envs import canvas
        from neuroevo_envs.canvas import window

        if self.mode == "rgb_array":
            return canvas.pixels(self.game.draw(state))
        self._window = self._window or window.Window(type(self.game).__name__)
        self._window.show(self.game.draw(state))
        self._window.events()
        self._window.wait(self.game.frames_per_second)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}
