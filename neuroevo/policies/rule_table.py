"""A rule for each bit of the observation. Of the bits that are set, the highest priority fires.

A genome is a row for each rule: its priority, then a score for each action. Rule 0 has priority 0,
and fires when no other does. Any other rule whose priority rounds to 0 is left out.

A policy has no random stream, so ties in priority go by a hash of the whole observation.
"""

from collections.abc import Callable
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.policies.policy import CompiledPolicy, Floats, Policy, PolicySettings
from neuroevo.policies.spaces import Actions
from neuroevo_envs.compiled import compiled, maths
from neuroevo_envs.core.errors import InputError

MAX_PRIORITY = 100
PRIORITY_PER_GENE = 32
"""A power of two, so that whole priorities are exact as genes."""

_HASH_PRIME, _HASH_ROOT = 1021, 10


class RuleTableSettings(PolicySettings):
    kind: Literal["rule_table"] = "rule_table"


class RuleTable(Policy, settings=RuleTableSettings):
    def __init__(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> None:
        shape = observation_space.shape or ()
        if not isinstance(observation_space, gym.spaces.MultiBinary) or len(shape) != 1:
            raise InputError(
                f"a rule table needs a row of bits to observe, not {observation_space}"
            )
        self.actions = Actions(action_space)
        self.rules = shape[0]
        self.genes = self._table_genes = self.rules * (1 + self.actions.size)

    def decode(self, genomes: Tensor) -> tuple[Tensor, Tensor]:
        """Genomes [..., genes] as whole priorities [..., rules] and scores [..., rules, A]."""
        rows = genomes[..., : self._table_genes].unflatten(-1, (self.rules, -1))
        priorities = (rows[..., 0] * PRIORITY_PER_GENE).round().clamp(0, MAX_PRIORITY).long()
        priorities[..., 0] = 0
        return priorities, rows[..., 1:]

    def encode(self, priorities: Tensor, actions: Tensor) -> Tensor:
        """The genome for priorities [rules] and the index of each action's parts [rules, parts]."""
        scores = map(nn.functional.one_hot, actions.long().unbind(1), self.actions.parts)
        return torch.cat([priorities[:, None].float() / PRIORITY_PER_GENE, *scores], 1).flatten()

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        priorities, scores = self.decode(genomes)
        salts = torch.tensor(_salts(self.rules), device=genomes.device)

        def score(observations: Tensor) -> Tensor:
            fired = _fired(priorities[:, None], salts, observations)
            return scores.take_along_dim(fired[..., None], 1)

        return score

    def module(self, genome: Tensor) -> nn.Module:
        return RuleModule(*self.decode(genome))

    def compile(self) -> CompiledPolicy:
        rules, width = self.rules, 1 + self.actions.size
        salts, size = np.array(_salts(rules)), self.actions.size

        @compiled
        def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
            highest, lot, tied, fired = np.float32(1), 0, 0, 0
            for rule in range(1, rules):
                priority = maths.nearest(float(weights[rule * width]) * PRIORITY_PER_GENE)
                scratch[rule] = min(priority, MAX_PRIORITY) * observation[rule]
                highest = max(highest, scratch[rule])
                lot += salts[rule] * (observation[rule] != 0)
            for rule in range(1, rules):
                tied += scratch[rule] == highest
            for _ in range(1 + lot % _HASH_PRIME % tied if tied else 0):
                fired += 1
                while scratch[fired] != highest:
                    fired += 1
            for score in range(size):
                scratch[rules + score] = weights[fired * width + 1 + score]

        slots = np.arange(self.genes, dtype=np.int32)
        sizes = self.genes, rules + size
        return CompiledPolicy.rating(self.actions, rate, rules, slots, slots[:0], *sizes)


class RuleModule(nn.Module):
    """Observations [N, rules] to the scores [N, A] of the rule that fires."""

    priorities: Tensor
    scores: Tensor
    salts: Tensor

    def __init__(self, priorities: Tensor, scores: Tensor) -> None:
        super().__init__()
        self.register_buffer("priorities", priorities)
        self.register_buffer("scores", scores.clone())
        self.register_buffer("salts", torch.tensor(_salts(len(priorities))))

    def forward(self, observations: Tensor) -> Tensor:
        return self.scores[_fired(self.priorities, self.salts, observations)]


def _salts(rules: int) -> list[int]:
    """What each bit adds to the hash."""
    return [0, *(pow(_HASH_ROOT, rule**2, _HASH_PRIME) for rule in range(1, rules))]


def _fired(
    priorities: Tensor, salts: Tensor, observations: Tensor, prime: int = _HASH_PRIME
) -> Tensor:
    """Which rule fires, [...], for priorities and observations [..., rules]."""
    is_set = (observations != 0).long()
    claims = priorities * is_set
    tied = (claims == claims.amax(-1, keepdim=True).clamp(min=1)).long()
    lot = (salts * is_set).sum(-1, keepdim=True) % prime
    turn = lot % tied.sum(-1, keepdim=True).clamp(min=1)
    return (tied * (tied.cumsum(-1) == turn + 1)).argmax(-1)
