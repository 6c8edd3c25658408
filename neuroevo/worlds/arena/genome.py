"""An entity's genes as tensors: bytes for checkpoints, and real numbers for the GA and the ES."""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.policies.rule_table import RuleTable
from neuroevo_envs.arena import Arena
from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT, STAT_TOTAL
from neuroevo_envs.arena.names import ACTION_COUNT, MOVE_COUNT, STAT_COUNT
from neuroevo_envs.arena.records import GENES, MAX_PRIORITY, Genes
from neuroevo_envs.core.errors import InputError

_POINTS_PER_GENE = 32
_EVEN = STAT_TOTAL // STAT_COUNT


class EntityPolicy(RuleTable):
    """A rule table whose genome ends with a gene for each stat. Those act in the env, not here."""

    def __init__(self) -> None:
        game = Arena()
        super().__init__(game.observation_space(), game.action_space())
        self.genes += STAT_COUNT


@cache
def entity_policy() -> EntityPolicy:
    return EntityPolicy()


def to_genome(genes: Genes) -> Tensor:
    """The `EntityPolicy` genome that `from_genomes` turns into exactly these genes."""
    actions = torch.tensor(np.stack([genes["actions"], genes["moves"]], 1))
    table = entity_policy().encode(torch.tensor(genes["priorities"]), actions)
    return torch.cat([table, (torch.tensor(genes["stats"]).float() - _EVEN) / _POINTS_PER_GENE])


def from_genomes(genomes: Tensor) -> NDArray[Any]:
    """`EntityPolicy` genomes [P, genes] as `GENES` [P]."""
    policy, genomes = entity_policy(), genomes.cpu()
    priorities, scores = policy.decode(genomes)
    genes = np.zeros(len(genomes), GENES)
    genes["priorities"] = priorities.numpy()
    genes["actions"], genes["moves"] = policy.actions.decode(scores).movedim(-1, 0).numpy()
    genes["stats"] = _nearest_stats(genomes[:, -STAT_COUNT:].double().numpy() * _POINTS_PER_GENE)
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


def _nearest_stats(wishes: NDArray[np.float64]) -> NDArray[np.int64]:
    """The valid stats nearest to `wishes` [P, 8]: each point goes where it is missed the most."""
    points = MAX_STAT - MIN_STAT
    slack = (np.arange(points) - wishes[..., None]).reshape(len(wishes), -1)
    given = slack.argsort(1, kind="stable")[:, : STAT_TOTAL - STAT_COUNT * MIN_STAT] // points
    stats: NDArray[np.int64] = MIN_STAT + (given[:, None] == np.arange(STAT_COUNT)[:, None]).sum(2)
    return stats
