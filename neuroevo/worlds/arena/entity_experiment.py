"""`evolution = "entity"`: a rule table and its stats, on the ordinary GA or ES."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines import Compute, Engine, Episodes, Task, make_engine
from neuroevo.policies import Policy
from neuroevo.policies.rule_table import RuleTableSettings
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.episodes.problem import AskTell
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Report, Snapshot
from neuroevo.worlds.arena.agent import ArenaTable, EntityAgent, arena_of, entity_of, with_stats
from neuroevo.worlds.arena.genome import EntityPolicy, entity_policy, from_genomes, to_genome
from neuroevo.worlds.arena.trials import Trials
from neuroevo_envs.arena import Entity
from neuroevo_envs.arena.names import STATS


class EntityExperiment(EpisodeExperiment):
    env: ArenaTable
    policy: RuleTableSettings = RuleTableSettings()

    @cached_property
    def built_policy(self) -> EntityPolicy:
        return entity_policy()

    def begin(self, compute: Compute) -> "EntityEvolution":
        return EntityEvolution(self, compute)

    def open(self, snapshot: Snapshot, compute: Compute) -> EntityAgent:
        (genes,) = from_genomes(snapshot["genome"][None])
        entity = Entity.from_genes(genes, snapshot.get("name", ""))
        return EntityAgent(self.env, entity, compute, self.validation.fresh_episodes)


class EntityEvolution(AskTell):
    def advance(self, at_most: int) -> Report:
        report = super().advance(at_most)
        means = from_genomes(self.algorithm.champions())["stats"].mean(0).tolist()
        report.metrics |= {f"stat_{name}": mean for name, mean in zip(STATS, means, strict=True)}
        return report

    def start_from(self, checkpoint: Checkpoint) -> None:
        if isinstance(checkpoint.experiment, EntityExperiment):
            super().start_from(checkpoint)
            return
        agent = checkpoint.experiment.open(checkpoint.require_agent(), self.engine.compute)
        self.algorithm.start_from(to_genome(entity_of(agent).genes())[None])

    def _make_engine(self, task: Task, policy: Policy, compute: Compute) -> Engine:
        with make_engine(task, policy, compute) as usual:
            kind = FusedEntityEngine if usual.name == "fused" else EntityEngine
        return kind(task, policy, compute)


class EntityEngine(Engine):
    """Stats are settings of the env, so each genome gets an ordinary engine of its own."""

    name = "torch"

    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        played = []
        for genome, games in zip(genomes, seeds, strict=True):
            with self._engine_for(genome) as engine:
                played.append(engine.play(genome[None], games))
        return {name: torch.cat([each[name] for each in played]) for name in played[0]}

    def _record(self, genomes: Tensor, seeds: Tensor) -> NDArray[Any]:
        with self._engine_for(genomes[0]) as engine:
            return engine.record(genomes[0], int(seeds))

    def _engine_for(self, genome: Tensor) -> Engine:
        stats = from_genomes(genome[None])["stats"][0].tolist()
        return make_engine(with_stats(self.task, stats), self.policy, self.compute)


class FusedEntityEngine(EntityEngine):
    """Seats each genome in the arena as an entity like the others, so the rules play it."""

    name = "fused"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        self._pool = ThreadPoolExecutor(compute.threads, "trials")
        self._trials = Trials(arena_of(task), self._pool)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        info = self._trials.play(from_genomes(genomes), seeds.numpy())
        return self._episodes(np.asarray(info["score"]), info)
