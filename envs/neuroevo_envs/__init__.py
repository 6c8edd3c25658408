"""Compiled games as Gymnasium and PettingZoo envs. Importing the package registers them."""

from typing import Any

from neuroevo_envs.gym_envs.registry import GAMES, make_game, register_game

__all__ = ["GAMES", "aec_env", "make_game", "parallel_env", "register_game"]


def parallel_env(id: str, render_mode: str | None = None, **settings: Any) -> Any:
    """Make a game of several seats as a PettingZoo `ParallelEnv`.

    Its agents are `player_0`, `player_1` and so on.

    Args:
        id: A registered id, or `module:ID` to import your module first.
        render_mode: `"rgb_array"`, `"human"` or `"ansi"`.
        **settings: The game's settings.

    Raises:
        InputError: For an unknown id, a wrong setting, or a game with one seat.

    Examples:
        >>> parallel_env("neuroevo/Volley-v0").possible_agents
        ['player_0', 'player_1']
    """
    from neuroevo_envs.gym_envs.petting_zoo import GameParallelEnv

    return GameParallelEnv(make_game(id, **settings), render_mode)


def aec_env(id: str, render_mode: str | None = None, **settings: Any) -> Any:
    """Make a game of several seats as a PettingZoo `AECEnv`, in which one agent acts at a time.

    Args:
        id: A registered id, or `module:ID` to import your module first.
        render_mode: `"rgb_array"`, `"human"` or `"ansi"`.
        **settings: The game's settings.

    Raises:
        InputError: For an unknown id, a wrong setting, or a game with one seat.

    Examples:
        >>> aec_env("neuroevo/ConnectFour-v0", opening=4).possible_agents
        ['player_0', 'player_1']
    """
    from neuroevo_envs.gym_envs.petting_zoo import as_aec

    return as_aec(parallel_env(id, render_mode, **settings))
