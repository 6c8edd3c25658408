"""The table of games, and their registration with Gymnasium."""

from __future__ import annotations

import tomllib
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from neuroevo_envs.core.errors import blaming, choose

if TYPE_CHECKING:
    from neuroevo_envs.game import Game

GAMES: dict[str, str] = {}
"""Each game's env id, and the `module:Class` of its `Game`."""


def register_game(env_id: str, game: str) -> None:
    """Register a compiled game, so that `gym.make`, `gym.make_vec` and every command find it.

    Args:
        env_id: Its id, such as `"Lander-v0"`.
        game: Where its `Game` subclass is, as `"module:Class"`.
    """
    GAMES[env_id] = game
    gym.register(
        env_id,
        entry_point="neuroevo_envs.gym_envs.single:GameEnv",
        vector_entry_point="neuroevo_envs.gym_envs.vector:GameVectorEnv",
        kwargs={"game": game},
    )


def make_game(env_id: str, **settings: Any) -> Game:
    """Make the `Game` behind an env id.

    Args:
        env_id: A registered id, or `module:ID` to import your module first.
        **settings: The game's settings.

    Raises:
        InputError: For an unknown id or a wrong setting.

    Examples:
        >>> make_game("neuroevo/Flappy-v0", gap=80).action_space()
        Discrete(2)
    """
    module, _, registered = str(env_id).rpartition(":")
    if module:
        with blaming(f"importing {module}"):
            import_module(module)
    path = GAMES.get(registered) or GAMES[choose(registered, GAMES, "compiled game")]
    game: Game = resolve_name(path).parse(settings)
    return game


def _register_bundled_games() -> None:
    """Each game's folder lists its ids as data, since importing the folder would load numba."""
    for path in sorted(Path(__file__).parents[1].glob("*/ids.toml")):
        for env_id, game in tomllib.loads(path.read_text(encoding="utf-8")).items():
            register_game(env_id, f"neuroevo_envs.{path.parent.name}:{game}")


_register_bundled_games()
