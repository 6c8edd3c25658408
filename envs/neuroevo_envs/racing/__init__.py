"""Racing: `neuroevo/Racing-v0`. docs/games/racing.md has the rules in words."""

from neuroevo_envs.racing.game import Racing

__all__ = ["Racing"]
