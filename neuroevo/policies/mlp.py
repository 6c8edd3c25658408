"""A multilayer perceptron from the whole observation to a score for each action."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym
from torch import Tensor, nn

from neuroevo.policies.compiled_perceptron import compile_perceptron
from neuroevo.policies.inputs import Inputs, Normalise
from neuroevo.policies.network import Network, NetworkSettings
from neuroevo.policies.policy import CompiledPolicy, Policy
from neuroevo.policies.spaces import Actions
from neuroevo.policies.wiring import Wiring


class MLPSettings(NetworkSettings):
    """Dense layers, from the whole observation to a score for each action."""

    kind: Literal["mlp"] = "mlp"
    normalise: Normalise = False


class MLP(Policy, settings=MLPSettings):
    """Dense layers, from the whole observation to a score for each action.

    Args:
        observation_space: The env's. Discrete values become one-hot.
        action_space: The env's.
        hidden: The size of each hidden layer.
        activation: A name such as `"relu"` or `"tanh"`.

    Examples:
        >>> MLP(gym.spaces.Box(-1, 1, (4,)), gym.spaces.Discrete(2), hidden=[6]).genes
        44
    """

    inputs: Inputs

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

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        forward, encode = self.network.bind(genomes), self.inputs.forward
        return lambda observations: forward(encode(observations))

    def module(self, genome: Tensor) -> nn.Module:
        return nn.Sequential(self.inputs, *self.network.modules(genome))

    def wiring(self, genome: Tensor) -> Wiring:
        return self.network.wiring(genome, self.inputs)

    def compile(self) -> CompiledPolicy:
        return compile_perceptron(self.inputs, self.network, self.actions)
