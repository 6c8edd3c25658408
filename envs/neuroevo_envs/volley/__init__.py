"""Slime volleyball: `neuroevo/Volley-v0`. docs/games/volley.md has the rules in words."""

from neuroevo_envs.volley.game import Volley

__all__ = ["Volley"]
