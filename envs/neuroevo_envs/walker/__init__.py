"""The grid walker: `neuroevo/GridWalker-v0`. docs/games/walker.md has the rules in words."""

from neuroevo_envs.walker.game import Walker

__all__ = ["Walker"]
