"""Slime volleyball: `neuroevo/Volley-v0`. docs/volley.md has the rules in words."""

from neuroevo_envs.volley.game import Volley

__all__ = ["Volley"]
