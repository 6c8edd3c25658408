"""A graph from the whole observation to the scores, and a graph that rates each move."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from neuroevo.networks import Graph, GraphLayout, GraphModule, GraphSettings, batched
from neuroevo.networks.validation import survey
from neuroevo.policies.compiled_network import ABREAST, ALONE, Form
from neuroevo.policies.compiled_perceptron import copier, standardiser
from neuroevo.policies.graph.interpreter import compile_graph
from neuroevo.policies.graph.program import programs_of, size_of
from neuroevo.policies.inputs import Inputs, Normalise
from neuroevo.policies.move_rater import moves_and_features
from neuroevo.policies.policy import (
    Abreast,
    CompiledPolicy,
    Floats,
    Policy,
    PolicySettings,
    Rate,
    Step,
)
from neuroevo.policies.spaces import Actions
from neuroevo.policies.wiring import Wiring
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import values_of

_MAX_ROOM_ABREAST = 2**16
_MAX_ROOM = 2**19
"""A program is dense. Past this size, as for an image, torch's sparse products serve better."""


class GraphPolicySettings(GraphSettings, PolicySettings):
    """A network whose shape evolves. It is NEAT's default."""

    kind: Literal["graph"] = "graph"
    normalise: Normalise = False

    layout_class: ClassVar[type | None] = GraphLayout


class GraphRaterSettings(GraphSettings, PolicySettings):
    """A `move_rater` whose shape evolves, for NEAT."""

    kind: Literal["graph_rater"] = "graph_rater"

    layout_class: ClassVar[type | None] = GraphLayout


class _OfGraphs(Policy, ABC):
    layout: GraphLayout

    def __init__(self, inputs: int, outputs: int, actions: Actions, **settings: Any) -> None:
        self.layout = GraphLayout.parse(settings | {"inputs": inputs, "outputs": outputs})
        self.actions = actions
        self.genes, self.memory_size = self.layout.genes, self.layout.memory_size

    def graph(self, genome: Tensor) -> Graph:
        """One genome's nodes and connections."""
        return Graph.of(self.layout, genome)

    def wiring(self, genome: Tensor) -> Wiring:
        """Of the nodes and connections that can affect an action."""
        graph = self.graph(genome)
        module, (inputs, outputs, nodes, connections) = self._module(graph), graph.pruned()
        shown = [*range(inputs), *nodes]

        @torch.no_grad()
        def values(observation: Tensor, memory: Tensor) -> Tensor:
            for_each_move: Tensor = torch.atleast_2d(module.values(observation, memory))
            return for_each_move[for_each_move[:, inputs].argmax(), shown]

        _, sources, targets, weights, _, is_recurrent = np.reshape(connections, (-1, 6)).T
        sources, targets = np.searchsorted(shown, np.stack([sources, targets]))
        edges = sources, targets, weights.astype(np.float32), is_recurrent.astype(bool)
        return Wiring(inputs, outputs, len(nodes) - outputs, *edges, values)

    def check(self, genomes: Tensor) -> None:
        survey(self.layout, self.layout.rows(genomes))

    def weights_in(self, genome: Tensor) -> Tensor:
        flags = self.layout.weights_in(self.layout.rows(genome[None])[0])
        return torch.from_numpy(flags).to(genome.device)

    def compile(self) -> CompiledPolicy | None:
        """The weights are any statistics, and then room for the largest program."""
        layout, shared = self.layout, len(self.shared_weights())
        if (room := size_of(layout.room, layout.room.nodes)) > _MAX_ROOM:
            return None
        slots = np.arange(shared + room, dtype=np.int32)

        def in_form(form: Form) -> Abreast:
            rate, scores_at = self._rating(form, shared)
            scratch_size = max(self.memory_size + layout.room.nodes, scores_at + self.actions.size)
            return Abreast(
                rate, scores_at, slots[shared:], slots[:shared], len(slots), scratch_size
            )

        # With one-hot inputs, each lane would need other weights.
        fits = room <= _MAX_ROOM_ABREAST and not (self.inputs and self.inputs.has_one_hot)
        return CompiledPolicy.rating(self.actions, *in_form(ALONE))._replace(
            abreast=in_form(ABREAST) if fits else None, express=partial(programs_of, layout)
        )

    def _module(self, graph: Graph) -> GraphModule:
        return GraphModule(graph, self.memory_size, self.inputs)

    @abstractmethod
    def _rating(self, form: Form, program_at: int) -> tuple[Rate, int]:
        """The compiled function, and where in the scratch it leaves the scores."""


class GraphPolicy(_OfGraphs, settings=GraphPolicySettings):
    """A network whose shape evolves, for NEAT.

    Args:
        observation_space: The env's. Discrete values become one-hot.
        action_space: The env's.
        **settings: Those of `policy.kind = "graph"`, such as `recurrent`.
    """

    inputs: Inputs

    def __init__(
        self, observation_space: gym.Space[Any], action_space: gym.Space[Any], **settings: Any
    ) -> None:
        self.inputs, actions = Inputs(observation_space), Actions(action_space)
        super().__init__(self.inputs.size, actions.size, actions, **settings)

    def bind_with_memory(self, genomes: Tensor) -> Step:
        step, encode = batched.bind(self.layout, genomes), self.inputs.forward
        return lambda observations, memory: step(encode(observations), memory)

    def module(self, genome: Tensor) -> GraphModule:
        return self._module(self.graph(genome))

    def _rating(self, form: Form, program_at: int) -> tuple[Rate, int]:
        values = self.inputs.values
        encode = copier(form) if self.inputs.statistics is None else standardiser(form, values, 0)
        return compile_graph(self.layout, form, values, encode, program_at), self.memory_size


class GraphRater(_OfGraphs, settings=GraphRaterSettings):
    """A `MoveRater` whose shape evolves, for NEAT.

    Args:
        observation_space: A `Box` of shape [actions, features].
        action_space: A `Discrete` space, with an action for each row.
        **settings: Those of `policy.kind = "graph_rater"`, such as `max_hidden`.
    """

    def __init__(
        self, observation_space: gym.Space[Any], action_space: gym.Space[Any], **settings: Any
    ) -> None:
        self.moves, self.features = moves_and_features(observation_space, action_space)
        super().__init__(self.features, 1, Actions(action_space), **settings)
        if self.layout.recurrent:
            raise InputError("a graph_rater runs once for each move, so it cannot be recurrent")

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        step = batched.bind(self.layout, genomes)

        def rate(rows: Tensor) -> Tensor:
            inputs = rows.float().flatten(1, 2)
            return step(inputs, inputs[..., :0])[0].view(rows.shape[:-1])

        return rate

    def module(self, genome: Tensor) -> nn.Module:
        return nn.Sequential(self._module(self.graph(genome)), nn.Flatten(-2))

    def wiring(self, genome: Tensor) -> Wiring:
        return super().wiring(genome)._replace(rates_one_move=True)

    def _rating(self, form: Form, program_at: int) -> tuple[Rate, int]:
        moves, ratings_at, (floats, get, put) = self.moves, self.layout.room.nodes, form
        row_size, values = self.features * floats, values_of(Box(0, 1, (self.features,)))
        run = compile_graph(self.layout, form, values, copier(form), program_at)

        @compiled
        def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
            for move in range(moves):
                run(weights, observation[move * row_size :], scratch)
                put(scratch, ratings_at + move, get(scratch, 0))

        return rate, ratings_at
