"""One small network that rates each move from that move's own row of features."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from neuroevo.policies.compiled_network import compile_network
from neuroevo.policies.network import Network, NetworkSettings
from neuroevo.policies.policy import CompiledPolicy, Floats, Policy
from neuroevo.policies.spaces import Actions
from neuroevo.policies.wiring import Wiring
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError


class MoveRaterSettings(NetworkSettings):
    """One small MLP that rates each action from that action's own row of the observation."""

    kind: Literal["move_rater"] = "move_rater"


class MoveRater(Policy, settings=MoveRaterSettings):
    """One MLP that rates each action from its own row. The highest rating is played.

    Args:
        observation_space: A `Box` of shape [actions, features].
        action_space: A `Discrete` space, with an action for each row.
        hidden: The size of each hidden layer.
        activation: A name such as `"relu"` or `"tanh"`.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        hidden: Sequence[int] = (16,),
        activation: str = "relu",
    ) -> None:
        self.moves, self.features = moves_and_features(observation_space, action_space)
        self.actions = Actions(action_space)
        self.network = Network([self.features, *hidden, 1], activation)
        self.genes = self.network.genes

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        rate = self.network.bind(genomes)
        return lambda rows: rate(rows.float().flatten(1, 2)).view(rows.shape[:-1])

    def module(self, genome: Tensor) -> nn.Module:
        return nn.Sequential(*self.network.modules(genome), nn.Flatten(-2))

    def wiring(self, genome: Tensor) -> Wiring:
        return self.network.wiring(genome, Tensor.float)._replace(rates_one_move=True)

    def compile(self) -> CompiledPolicy:
        forward, rating_at, slots, weights_size, ratings_at = compile_network(self.network)
        moves, features = self.moves, self.features

        @compiled
        def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
            for move in range(moves):
                forward(weights, observation, move * features, scratch)
                scratch[ratings_at + move] = scratch[rating_at]

        sizes = weights_size, ratings_at + moves
        return CompiledPolicy.rating(self.actions, rate, ratings_at, slots, slots[:0], *sizes)


def moves_and_features(
    observation_space: gym.Space[Any], action_space: gym.Space[Any]
) -> tuple[int, ...]:
    if not (
        isinstance(observation_space, Box)
        and isinstance(action_space, Discrete)
        and observation_space.shape[:-1] == (action_space.n,)
    ):
        raise InputError(
            "a rater of moves needs an observation with a row for each action, such as snake's "
            f"observation = 'moves', not one of shape {observation_space.shape}"
        )
    return observation_space.shape
