"""Compiled games as Gymnasium and PettingZoo envs. Importing the package registers them."""

from typing import Any

from neuroevo_envs.gym_envs.registry import GAMES, make_game, register_game

__all__ = ["GAMES", "aec_env", "make_game", "parallel_env", "register_game"]


def parallel_env(id: str, render_mode: str | None = None, **settings: Any) -> Any:
    """A game with several seats as a PettingZoo `ParallelEnv`.

    `id` is the game's, or `module:ID` to import your module first. Further keywords are its
    settings. The agents are `player_0`, `player_1` and so on. An unknown id, a wrong setting or a
    game with one seat raises an `InputError`.
    """
    from neuroevo_envs.gym_envs.petting_zoo import GameParallelEnv

    return GameParallelEnv(make_game(id, **settings), render_mode)


def aec_env(id: str, render_mode: str | None = None, **settings: Any) -> Any:
    """As `parallel_env`, but an `AECEnv`, in which one agent acts in each step."""
    from neuroevo_envs.gym_envs.petting_zoo import as_aec

    return as_aec(parallel_env(id, render_mode, **settings))
