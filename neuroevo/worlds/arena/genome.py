"""An entity's genes as tensors: bytes for checkpoints, and real numbers for the GA and the ES."""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.policies import CompiledPolicy
from neuroevo.policies.rule_table import PRIORITY_PER_GENE, RuleTable
from neuroevo_envs.arena import Arena
from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT, STAT_TOTAL
from neuroevo_envs.arena.names import ACTION_COUNT, MOVE_COUNT, STAT_COUNT
from neuroevo_envs.arena.records import GENES, LEARNER, MAX_PRIORITY, Genes
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.game import State

_POINTS_PER_GENE = 32
_EVEN = STAT_TOTAL // STAT_COUNT


class EntityPolicy(RuleTable):
    """A rule table whose genome ends with a gene for each stat. Those act in the game's state."""

    def __init__(self) -> None:
        game = Arena()
        super().__init__(game.observation_space(), game.action_space())
        self.genes += STAT_COUNT

    def embody(self, genomes: Tensor, states: NDArray[Any]) -> None:
        states["genes"]["stats"][..., LEARNER, :] = _stats_of(genomes)[:, None]

    def compile(self) -> CompiledPolicy:
        first, table = self.genes - STAT_COUNT, super().compile()

        def express(genomes: Tensor) -> Tensor:
            expressed = table.expressed(genomes)
            expressed[:, first:] = genomes.new_tensor(_stats_of(genomes))
            return expressed

        @compiled
        def embody(genes: NDArray[Any], state: State) -> None:
            for stat in range(STAT_COUNT):
                state.genes[LEARNER].stats[stat] = genes[first + stat]

        return table._replace(express=express, embody=embody)


@cache
def entity_policy() -> EntityPolicy:
    return EntityPolicy()


def to_genome(genes: Genes) -> Tensor:
    """The `EntityPolicy` genome that `from_genomes` turns into exactly these genes."""
    priorities, stats = genes["priorities"][:, None] / PRIORITY_PER_GENE, genes["stats"].astype(int)
    rows = priorities, np.eye(ACTION_COUNT)[genes["actions"]], np.eye(MOVE_COUNT)[genes["moves"]]
    parts = np.concat(rows, 1).ravel(), (stats - _EVEN) / _POINTS_PER_GENE
    return torch.from_numpy(np.concat(parts, dtype=np.float32))


def from_genomes(genomes: Tensor) -> NDArray[Any]:
    """`EntityPolicy` genomes [P, genes] as `GENES` [P]."""
    policy, genomes = entity_policy(), genomes.cpu()
    priorities, scores = policy.decode(genomes)
    genes = np.zeros(len(genomes), GENES)
    genes["priorities"] = priorities.numpy()
    genes["actions"], genes["moves"] = policy.actions.decode(scores).movedim(-1, 0).numpy()
    genes["stats"] = _stats_of(genomes)
    return genes


def to_bytes(genes: Any) -> Tensor:
    """A copy of `GENES` [...] as uint8 [..., bytes]."""
    return torch.from_numpy(np.array(genes, GENES)[..., None].view(np.uint8))


def from_bytes(saved: Tensor) -> NDArray[Any]:
    """The reverse of `to_bytes`. Compiled code trusts genes, so they are checked here."""
    genes: NDArray[Any] = saved.numpy().copy().view(GENES)[..., 0]
    limits = {
        "stats": (MIN_STAT, MAX_STAT),
        "priorities": (0, MAX_PRIORITY),
        "actions": (0, ACTION_COUNT - 1),
        "moves": (0, MOVE_COUNT - 1),
    }
    in_range = all((genes[name].clip(*ends) == genes[name]).all() for name, ends in limits.items())
    if not in_range or (genes["stats"].sum(-1) != STAT_TOTAL).any():
        raise InputError("the checkpoint holds an entity that breaks the arena's rules")
    return genes


def _stats_of(genomes: Tensor) -> NDArray[np.int64]:
    """The valid stats [P, 8] nearest to their genes: each point goes where it is missed most."""
    wishes = genomes[:, -STAT_COUNT:].cpu().double().numpy() * _POINTS_PER_GENE
    points = MAX_STAT - MIN_STAT
    slack = (np.arange(points) - wishes[..., None]).reshape(-1, STAT_COUNT * points)
    given = slack.argsort(1, kind="stable")[:, : STAT_TOTAL - STAT_COUNT * MIN_STAT] // points
    stats: NDArray[np.int64] = MIN_STAT + (given[:, None] == np.arange(STAT_COUNT)[:, None]).sum(2)
    return stats
