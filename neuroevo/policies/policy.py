"""What every policy provides. The torch form defines what a genome means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo.policies.inputs import Statistics
from neuroevo.policies.spaces import Actions
from neuroevo_envs.settings import Settings

Floats = NDArray[np.float32]

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Observations [P, E, ...] and memory [P, E, M] to scores [P, E, A] and the next memory."""


class CompiledPolicy(NamedTuple):
    """A policy for the fused engine, which first copies gene `i` to `weights[slots[i]]`."""

    decide: Callable[[Floats, Floats, Floats], int]
    """`@compiled`: (weights, flat observation, scratch) to the action that the rules take."""

    slots: NDArray[np.int32]
    weights_size: int
    """Weights that no gene fills are zero."""
    scratch_size: int


class Policy(ABC):
    genes: int
    actions: Actions
    choices: int | None = None
    """None if genes are real numbers. Otherwise each is a whole number below this."""
    memory_size: int = 0
    """How many numbers a recurrent policy carries from step to step."""

    @abstractmethod
    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        """For genomes [P, genes], a function from observations [P, E, ...] to scores [P, E, A]."""

    @abstractmethod
    def module(self, genome: Tensor) -> nn.Module:
        """One genome as a plain module, from observations [N, ...] to scores [N, A]."""

    def compile(self) -> CompiledPolicy | None:
        """The form for the fused engine, if there is one."""
        return None

    def bind_with_memory(self, genomes: Tensor) -> Step:
        """`bind`, in the form that also serves recurrent policies."""
        score = self.bind(genomes)
        return lambda observations, memory: (score(observations), memory)

    def blank_memory(self) -> Tensor:
        return torch.zeros(self.memory_size)

    def normalised(self, statistics: Statistics) -> "Policy":
        """A copy that standardises its inputs, where the settings have `normalise`."""
        raise NotImplementedError

    def act(self, genomes: Tensor, observations: Tensor) -> Tensor:
        """Actions [P, E, ...] for genomes [P, genes] and observations [P, E, ...]."""
        return self.actions.decode(self.bind(genomes)(observations))


class PolicySettings(Settings):
    kind: str

    @property
    def code(self) -> tuple[str, ...]:
        """The names that it imports."""
        return ()

    @abstractmethod
    def build(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> Policy:
        """The policy, or an `InputError` if it cannot serve these spaces."""
