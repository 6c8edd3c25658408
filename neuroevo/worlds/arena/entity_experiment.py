"""`evolution = "entity"`: a rule table and its stats, on the ordinary GA or ES."""

from functools import cached_property
from typing import Any

from torch import Tensor

from neuroevo.asktell.problem import Champions
from neuroevo.engines import Compute
from neuroevo.policies.rule_table import RuleTableSettings
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.episodes.problem import EpisodeProblem
from neuroevo.protocol.snapshot import Saved, Snapshot
from neuroevo.worlds.arena.agent import ArenaTable, EntityAgent, entity_of
from neuroevo.worlds.arena.genome import EntityPolicy, entity_policy, from_genomes, to_genome
from neuroevo_envs.arena import Entity
from neuroevo_envs.arena.names import STATS


class EntityExperiment(EpisodeExperiment):
    """An arena entity on any algorithm. It is `ask_tell`, with a further gene for each stat."""

    env: ArenaTable
    policy: RuleTableSettings = RuleTableSettings()

    @cached_property
    def built_policy(self) -> EntityPolicy:
        return entity_policy()

    def new_problem(self, compute: Compute) -> "EntityProblem":
        return EntityProblem(self, compute)

    def open(self, snapshot: Snapshot, compute: Compute) -> EntityAgent:
        (genes,) = from_genomes(snapshot["genome"][None])
        entity = Entity.from_genes(genes, snapshot.get("name", ""))
        return EntityAgent(self.env, entity, compute, self.validation.fresh_episodes)


class EntityProblem(EpisodeProblem):
    def metrics(self, champions: Champions) -> dict[str, float]:
        means = from_genomes(champions(None))["stats"].mean(0).tolist()
        return {f"stat_{name}": mean for name, mean in zip(STATS, means, strict=True)}

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        if saved is None or isinstance(saved.experiment, EntityExperiment):
            return super().first_genomes(saved)
        agent = saved.experiment.open(saved.require_agent(), self.compute)
        self._start = {"genome": to_genome(entity_of(agent).genes())}
        genome: Tensor = self._start["genome"]
        return genome[None]
