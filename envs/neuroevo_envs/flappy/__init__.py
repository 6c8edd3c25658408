"""Flappy: `neuroevo/Flappy-v0`. docs/games/flappy.md has the rules in words."""

from neuroevo_envs.flappy.game import Flappy

__all__ = ["Flappy"]
