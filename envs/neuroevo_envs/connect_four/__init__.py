"""Connect Four: `neuroevo/ConnectFour-v0`. docs/games/connect-four.md has the rules in words."""

from neuroevo_envs.connect_four.game import ConnectFour

__all__ = ["ConnectFour"]
