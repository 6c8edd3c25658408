"""A lookup table with a memory: each gene names an action and the next state."""

from collections.abc import Callable
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from neuroevo.policies.policy import CompiledPolicy, Floats, Policy, PolicySettings, Step
from neuroevo.policies.table import MAX_STATES, Lookup, Table
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError


class StateMachineSettings(PolicySettings):
    """A lookup table with a memory. Each gene holds `next state × actions + action`.

    Attributes:
        states: How many states it has, each with a table of its own. An episode starts in state 0.
    """

    kind: Literal["state_machine"] = "state_machine"
    states: int = Field(4, ge=1, le=MAX_STATES)


class StateMachine(Policy, settings=StateMachineSettings):
    """A lookup table with a memory. A genome is a `Table` for each state.

    A gene is `next state × actions + action`, and any other number counts as 0.

    Args:
        observation_space: A discrete space, as for a `Table`.
        action_space: `Discrete` or `MultiDiscrete`.
        states: How many states it has. The memory is the state, and an episode starts in 0.
    """

    choices: int
    memory_size = 1

    def __init__(
        self, observation_space: gym.Space[Any], action_space: gym.Space[Any], *, states: int = 4
    ) -> None:
        self.table, self.states = Table(observation_space, action_space), states
        self.actions = self.table.actions
        self.genes, self.choices = states * self.table.genes, states * self.table.choices
        if max(self.genes, self.choices) > MAX_STATES:
            raise InputError(
                f"{states:,} states make {self.genes:,} genes of {self.choices:,} values each, and "
                f"the limit of both is {MAX_STATES:,}"
            )

    def bind_with_memory(self, genomes: Tensor) -> Step:
        transition = Transition(self).to(genomes.device)
        return lambda seen, memory: transition(genomes.gather(1, transition.place(seen, memory)))

    def module(self, genome: Tensor) -> nn.Module:
        return Machine(Transition(self), genome).to(genome.device)

    def compile(self) -> CompiledPolicy | None:
        if (index_of := self.table.compile_index()) is None:
            return None
        views, actions = np.uint32(self.table.genes), np.uint32(self.table.choices)
        first, choices = self.actions.lowest, np.float32(self.choices)

        @compiled
        def decide(weights: Floats, observation: Floats, scratch: Floats) -> int:
            gene = weights[np.uint64(int(scratch[0]) * views + index_of(observation))]
            chosen = np.uint32(gene if 0 <= gene < choices else 0)  # rules trust their action
            scratch[0] = chosen // actions
            return first + int(np.int64(chosen % actions))

        rate, scores_at = self.table.compile_scores(decide, self.memory_size), self.memory_size
        slots, scratch_size = np.arange(self.genes, dtype=np.int32), scores_at + self.actions.size
        return CompiledPolicy(decide, slots, self.genes, scratch_size, rate, scores_at)

    def growth_from(self, source: Policy) -> Callable[[Tensor, Generator], Tensor] | None:
        """A table, or a machine with fewer states, gets copies of its states.

        Each gene leads to any copy of its next state. So it plays as before, and since all the
        copies are in use, selection keeps them sound while they come to differ.
        """
        table, states = (
            (source.table, source.states) if isinstance(source, StateMachine) else (source, 1)
        )
        if not isinstance(table, Table) or states > self.states:
            return None
        if (table.genes, table.choices) != (self.table.genes, self.table.choices):
            return None
        originals = torch.arange(self.states) % states
        copies, actions = originals.bincount(), self.table.choices

        def grow(genomes: Tensor, generator: Generator) -> Tensor:
            genes = genomes.cpu().view(len(genomes), states, -1)[:, originals].flatten(1).long()
            copy = torch.rand(self.genes, generator=generator) * copies[genes // actions]
            return (genes + copy.long() * states * actions).float()

        return grow


class Transition(nn.Module):
    """Genes [...] to scores [..., A] and the next states [..., 1]."""

    def __init__(self, policy: StateMachine) -> None:
        super().__init__()
        self.index, self.score = policy.table.layers()
        self.views, self.actions = policy.table.genes, policy.table.choices
        self.choices = policy.choices

    def place(self, observations: Tensor, memory: Tensor) -> Tensor:
        """Which gene decides, for observations [..., *shape] and states [..., 1]."""
        return memory[..., 0].long() * self.views + self.index.forward(observations)

    def forward(self, genes: Tensor) -> tuple[Tensor, Tensor]:
        chosen = genes.where((genes >= 0) & (genes < self.choices), 0).long()
        return self.score(chosen % self.actions), (chosen // self.actions).float()[..., None]


class Machine(nn.Module):
    """`Transition` with one genome."""

    def __init__(self, transition: Transition, genome: Tensor) -> None:
        super().__init__()
        self.transition, self.look_up = transition, Lookup(genome)

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.transition.forward(self.look_up(self.transition.place(observations, memory)))
