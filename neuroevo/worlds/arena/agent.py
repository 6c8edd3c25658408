"""An entity as an agent: its rules are the policy, and its stats are the env's."""

from typing import Annotated, Any

import numpy as np
import torch
from pydantic import AfterValidator

from neuroevo.engines import Compute, Task
from neuroevo.engines.task import TaskTable
from neuroevo.playing.agent import Agent
from neuroevo.playing.replay import Replay
from neuroevo.policies.rule_table import RuleTable
from neuroevo.worlds.arena.genome import entity_policy, from_genomes, to_genome
from neuroevo_envs.arena import Arena, Entity, Stats, rules
from neuroevo_envs.arena.names import STAT_COUNT
from neuroevo_envs.arena.position import advance_tick, standings
from neuroevo_envs.arena.records import LEARNER
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.game import Status

ENV_ID = "neuroevo/Arena-v0"


def arena_of(task: Task) -> Arena:
    if not isinstance(task.game, Arena):
        raise InputError(f"entities live in {ENV_ID} with no wrappers, not {task.id}")
    return task.game


def _check_open_stats(task: Task) -> Task:
    if arena_of(task).stats is not None:
        raise InputError("stats cannot be set here, since each entity has its own")
    return task


ArenaTable = Annotated[TaskTable, AfterValidator(_check_open_stats)]
"""The `[env]` of an experiment that evolves entities."""


def with_stats(task: Task, stats: Stats | list[int]) -> Task:
    return Task(task.id, **dict(arena_of(task)) | {"stats": stats})


class EntityAgent(Agent):
    def __init__(self, task: Task, entity: Entity, compute: Compute, verdict_episodes: int) -> None:
        own, genome = with_stats(task, entity.stats), to_genome(entity.genes())
        super().__init__(own, entity_policy(), genome, compute, verdict_episodes=verdict_episodes)
        self.entity = entity

    def replay(self, seed: int = 0) -> "TickReplay":
        return TickReplay(self, seed, self._record(seed))


class TickReplay(Replay):
    """Advances by a tick, where the env's step would skip all that happens during a rest."""

    @property
    def score(self) -> float:
        return standings(self.env.get_wrapper_attr("state"))[LEARNER].score

    def advance(self) -> bool:
        state = self.env.get_wrapper_attr("state")
        if state.status != Status.RUNNING:
            return False
        if rules.is_due(state, LEARNER):
            learner = state.bodies[LEARNER]
            learner.action, learner.move = self.actions[self.steps]
            self.steps += 1
        advance_tick(state)
        if rules.is_due(state, LEARNER):
            self.observation = np.empty_like(self.observation)
            rules.observe(state, self.observation)
        return True


def entity_of(agent: Any) -> Entity:
    """The entity that an agent is, if it is a rule table that plays the arena."""
    if isinstance(agent, EntityAgent):
        return agent.entity
    if not isinstance(getattr(agent, "policy", None), RuleTable) or agent.task.id != ENV_ID:
        raise InputError("this is not an arena entity, which is a rule table that plays the arena")
    (genes,) = from_genomes(torch.cat([agent.genome, torch.zeros(STAT_COUNT)])[None])
    genes["stats"] = (arena_of(agent.task).stats or Stats()).values()
    return Entity.from_genes(genes)
