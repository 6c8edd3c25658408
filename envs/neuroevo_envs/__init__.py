"""Compiled games as Gymnasium envs. Importing the package registers them."""

from neuroevo_envs.gym_envs.registry import GAMES, make_game, register_game

__all__ = ["GAMES", "make_game", "register_game"]
