"""Snake: `neuroevo/Snake-v0`. docs/games/snake.md has the rules in words."""

from neuroevo_envs.snake.game import Snake

__all__ = ["Snake"]
