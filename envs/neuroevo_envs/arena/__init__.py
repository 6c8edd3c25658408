"""The arena: `neuroevo/Arena-v0`. docs/games/arena.md has the rules in words."""

from typing import Any

from neuroevo_envs.arena.entity import Entity, Rule, Stats
from neuroevo_envs.arena.game import Arena

__all__ = ["Arena", "Entity", "Rule", "Stats", "parallel_env"]


def parallel_env(**settings: Any) -> Any:
    """An `ArenaParallelEnv`. Only this call loads PettingZoo."""
    from neuroevo_envs.arena.parallel import ArenaParallelEnv

    return ArenaParallelEnv(**settings)
