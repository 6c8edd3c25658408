"""Two poles on a cart: `neuroevo/DoublePole-v0`. docs/games/double-pole.md has the rules."""

from neuroevo_envs.double_pole.game import DoublePole

__all__ = ["DoublePole"]
