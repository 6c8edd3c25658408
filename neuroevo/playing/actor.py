"""One policy of an agent, whether that plays alone or comes from self-play."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor

from neuroevo.engines import Task
from neuroevo.engines.probe.random_play import MaskSource
from neuroevo.engines.seated.seating import Role
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.playing.agent import Agent
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.policies import Policy
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.foreign.recipe import close_quietly
from neuroevo_envs.foreign.rendering import action_names_of


class RoleTask:
    """A PettingZoo env as some of its seats see it, with the attributes of a `Task`."""

    compiled = None

    def __init__(self, task: PettingZooTask, role: Role) -> None:
        self._task, self.id, self.wrappers = task, task.id, task.wrappers
        self.observation_space, self.action_space = role

    @property
    def mask_source(self) -> MaskSource | None:
        if not mask_size(self.action_space):
            return None
        space = self.observation_space
        if isinstance(space, gym.spaces.Dict) and MASK in space.spaces:
            return "observation"
        return "info" if self._task.mask_source else None


@dataclass(frozen=True)
class Actor:
    """A policy with its genes, and what it sees and does."""

    task: Task | RoleTask
    policy: Policy
    mixture: Mixture
    """Its genomes, of which each game draws one. Most actors have only one."""
    seats: tuple[str, ...] = ()
    """Those that it takes, where the others have a policy of their own."""

    @property
    def genome(self) -> Tensor:
        """The one that plays most often."""
        return self.mixture.genomes[self.mixture.shares.argmax()]

    @cached_property
    def action_names(self) -> Sequence[str]:
        """Those that its env gives, if it gives any."""
        task = self.task
        if task.compiled:
            return task.compiled.action_names
        if isinstance(task, RoleTask):
            return ()
        env = task.make_env()
        try:
            return action_names_of(task.id, env)
        finally:
            close_quietly(task.id, env)


def actors_of(agent: Any) -> list[Actor]:
    """One, or for a game whose seats differ, one for each kind of seat."""
    if isinstance(agent, Agent):
        only = Mixture(agent.genome[None], torch.ones(1).double())
        return [Actor(agent.task, agent.policy, only)]
    if not isinstance(agent, SeatedAgent):
        raise InputError("this checkpoint holds no policy to export")
    task, lineup, seating = agent.task, agent.lineup, agent.lineup.seating
    return [
        Actor(
            task if isinstance(task, Task) else RoleTask(task, role),
            lineup.policies[place],
            agent.mixture._replace(genomes=agent.mixture.genomes[:, lineup.spans[place]]),
            tuple(
                name
                for name, own in zip(seating.names, seating.role_of, strict=True)
                if own == place and len(seating.roles) > 1
            ),
        )
        for place, role in enumerate(seating.roles)
    ]


def actor_of(agent: Any, player: str | None = None) -> Actor:
    """The one in the seat named `player`, which is needed only where the seats differ."""
    actors = actors_of(agent)
    if player is None and len(actors) > 1:
        flags = " or ".join(f"--player {each.seats[0]}" for each in actors)
        raise InputError(f"its seats have different policies, so this form needs {flags}")
    if player is None:
        return actors[0]
    if not isinstance(agent, SeatedAgent):
        raise InputError("--player needs an agent from self-play, and this one plays alone")
    seating = agent.lineup.seating
    return actors[seating.role_of[seating.seat_named(player)]]
