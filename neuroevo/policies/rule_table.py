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
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError

MAX_PRIORITY = 100
PRIORITY_PER_GENE = 32
"""A power of two, so that whole priorities are exact as genes."""

HASH_PRIME, _HASH_ROOT = 1021, 10


class RuleTableSettings(PolicySettings):
    """A rule for each bit of a `MultiBinary` observation.

    Of the rules whose bits are set, the one with the highest priority acts, or else rule 0. A rule
    is a row of real genes: its priority ÷ 32, and then a score for each action. A priority that
    rounds to 0 or less leaves the rule out.
    """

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
        """It reads each rule's whole priority, and then the rules' scores."""
        rules, size, salts = self.rules, self.actions.size, np.array(_salts(self.rules), np.int32)

        def express(genomes: Tensor) -> Tensor:
            priorities, scores = self.decode(genomes)
            return torch.cat([priorities, scores.flatten(1), genomes[:, self._table_genes :]], 1)

        @compiled
        def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
            highest, lot, tied, fired = np.int32(1), np.int32(0), np.int32(0), 0
            for rule in range(rules):
                highest = max(highest, np.int32(weights[rule] * observation[rule]))
                lot += salts[rule] * np.int32(observation[rule])
            for rule in range(rules):
                tied += weights[rule] * observation[rule] == np.float32(highest)
            for _ in range(1 + lot % HASH_PRIME % tied if tied > 1 else tied):
                fired += 1
                while weights[fired] * observation[fired] != highest:
                    fired += 1
            for score in range(size):
                scratch[score] = weights[rules + fired * size + score]

        slots = np.arange(self.genes, dtype=np.int32)
        form = CompiledPolicy.rating(self.actions, rate, 0, slots, slots[:0], self.genes, size)
        return form._replace(express=express)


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
    return [0, *(pow(_HASH_ROOT, rule**2, HASH_PRIME) for rule in range(1, rules))]


def _fired(
    priorities: Tensor, salts: Tensor, observations: Tensor, prime: int = HASH_PRIME
) -> Tensor:
    """Which rule fires, [...], for priorities and observations [..., rules]."""
    is_set = (observations != 0).long()
    claims = priorities * is_set
    tied = (claims == claims.amax(-1, keepdim=True).clamp(min=1)).long()
    lot = (salts * is_set).sum(-1, keepdim=True) % prime
    turn = lot % tied.sum(-1, keepdim=True).clamp(min=1)
    return (tied * (tied.cumsum(-1) == turn + 1)).argmax(-1)
