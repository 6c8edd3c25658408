"""A multilayer perceptron from the whole observation to a score for each action."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym
from torch import Tensor, nn

from neuroevo.policies.compiled_network import compile_network
from neuroevo.policies.inputs import Inputs, Statistics
from neuroevo.policies.network import Network, NetworkSettings
from neuroevo.policies.policy import CompiledPolicy, Floats, Policy
from neuroevo.policies.spaces import Actions
from neuroevo_envs.compiled import compiled


class MLPSettings(NetworkSettings):
    kind: Literal["mlp"] = "mlp"
    normalise: bool = False

    def build(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> "MLP":
        return MLP(observation_space, action_space, hidden=self.hidden, activation=self.activation)


class MLP(Policy):
    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        hidden: Sequence[int] = (16,),
        activation: str = "relu",
    ) -> None:
        self.inputs = Inputs(observation_space)
        self.actions = Actions(action_space)
        self.network = Network([self.inputs.size, *hidden, self.actions.size], activation)
        self.genes = self.network.genes

    def normalised(self, statistics: Statistics) -> "MLP":
        policy = copy.copy(self)
        policy.inputs = Inputs(self.inputs.space, statistics)
        return policy

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        forward = self.network.bind(genomes)
        return lambda observations: forward(self.inputs.forward(observations))

    def module(self, genome: Tensor) -> nn.Module:
        return nn.Sequential(self.inputs, *self.network.modules(genome))

    def compile(self) -> CompiledPolicy | None:
        if not (self.inputs.is_plain and self.actions.parts):
            return None
        forward, scores_at, slots, weights_size, scratch_size = compile_network(self.network)
        decode = self.actions.compile()

        @compiled
        def decide(weights: Floats, observation: Floats, scratch: Floats) -> int:
            forward(weights, observation, 0, scratch)
            return decode(scratch, scores_at)

        return CompiledPolicy(decide, slots, weights_size, scratch_size)
