"""A perceptron whose first hidden layer also sees its own last values (Elman, 1990)."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import gymnasium as gym
import torch
from pydantic import Field
from torch import Tensor, nn

from neuroevo.policies.compiled_perceptron import compile_perceptron
from neuroevo.policies.inputs import Inputs, Normalise
from neuroevo.policies.network import Network, Sizes
from neuroevo.policies.policy import CompiledPolicy, Policy, PolicySettings, Step
from neuroevo.policies.spaces import Actions
from neuroevo.policies.wiring import Wiring
from neuroevo_envs.core.errors import InputError


class RNNSettings(PolicySettings):
    """An MLP with a memory: its first hidden layer also sees its own values of the step before.

    Attributes:
        hidden: The size of each hidden layer.
        activation: Each of these is bounded, so that the memory cannot grow without end.
    """

    kind: Literal["rnn"] = "rnn"
    hidden: Annotated[Sizes, Field(min_length=1)] = (16,)
    activation: Literal["tanh", "sigmoid", "softsign"] = "tanh"
    normalise: Normalise = False


class RNN(Policy, settings=RNNSettings):
    """An MLP with a memory. A genome is that of an MLP that sees the memory and the observation.

    Args:
        observation_space: The env's. Discrete values become one-hot.
        action_space: The env's.
        hidden: The size of each hidden layer. The first is the memory.
        activation: `"tanh"`, `"sigmoid"` or `"softsign"`.
    """

    inputs: Inputs

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        hidden: Sequence[int] = (16,),
        activation: str = "tanh",
    ) -> None:
        if not hidden:
            raise InputError("an rnn needs a hidden layer, which is its memory")
        self.inputs = Inputs(observation_space)
        self.actions = Actions(action_space)
        self.memory_size = hidden[0]
        sizes = [self.memory_size + self.inputs.size, *hidden, self.actions.size]
        self.network = Network(sizes, activation)
        self.genes = self.network.genes

    def bind_with_memory(self, genomes: Tensor) -> Step:
        first, *rest = self.network.bound_layers(genomes)
        update, score = self.network.chained([first]), self.network.chained(rest)
        encode, activate = self.inputs.forward, self.network.activation.module().forward

        def step(observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
            memory = activate(update(torch.cat([memory, encode(observations)], -1)))
            return score(memory), memory

        return step

    def module(self, genome: Tensor) -> nn.Module:
        layers = self.network.modules(genome)
        return Elman(self.inputs, nn.Sequential(*layers[:2]), nn.Sequential(*layers[2:]))

    def wiring(self, genome: Tensor) -> Wiring:
        return self.network.wiring(genome, self.inputs, self.memory_size)

    def compile(self) -> CompiledPolicy:
        return compile_perceptron(self.inputs, self.network, self.actions, self.memory_size)


class Elman(nn.Module):
    """Observations [N, ...] and memory [N, M] to scores [N, A] and the next memory."""

    def __init__(self, inputs: Inputs, update: nn.Module, score: nn.Module) -> None:
        super().__init__()
        self.inputs, self.update, self.score = inputs, update, score

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = self.update(torch.cat([memory, self.inputs(observations)], -1))
        return self.score(memory), memory
