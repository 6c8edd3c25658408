"""Where a graph lies in a genome: two counts, room for its nodes, and room for its connections.

A node's index counts the inputs, then the outputs, then the hidden nodes. Inputs have no genes.
Nodes and connections each lie in the order of their innovation numbers, and zeros fill the rest.
"""

from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator
from torch import Tensor

from neuroevo.networks.activations import ACTIVATIONS
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.core.settings import Settings

Rows: TypeAlias = NDArray[np.float32]
"""Genomes [P, genes], contiguous, or one of them."""
Genes: TypeAlias = Any
"""An array of `NODE` or `CONNECTION` records, which is a view of genomes."""

MAX_NUMBER = 2**24
"""Up to here, float32 holds every whole number."""
MAX_FIRST_CONNECTIONS = 4096
MEMORY_LIMIT = 1.0
"""A recurrent connection carries its source's last value, cut to this size, so no loop blows up."""


def _record(*fields: str) -> np.dtype[Any]:
    return np.dtype((np.record, [(name, np.float32) for name in fields]))


NODE = _record("innovation", "bias", "activation")
CONNECTION = _record("innovation", "source", "target", "weight", "is_enabled", "is_recurrent")
HIDDEN_COUNT, CONNECTION_COUNT, _NODES_AT = range(3)
_NODE_SIZE, _CONNECTION_SIZE = NODE.itemsize // 4, CONNECTION.itemsize // 4


def _activation(name: Any) -> str:
    return choose(name, ACTIVATIONS, "activation")


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Activation = Annotated[str, BeforeValidator(_activation)]


class GraphSettings(Settings):
    """The networks that NEAT may grow.

    Attributes:
        recurrent: Allow connections that carry a node's value from the step before, cut to ±1. A
            `graph_rater` cannot.
        activation: That of the hidden nodes: any of an MLP's, or a list for evolution to choose
            from.
        output_activation: That of the outputs. `neuroevo.NEAT` alone defaults to `sigmoid`.
        max_hidden: The most hidden nodes. A network at a limit stops growing, and its weights go on
            evolving.
        spare_connections: Room for connections, beyond one from each input to each output.
    """

    recurrent: bool = False
    activation: Annotated[
        tuple[Activation, ...], BeforeValidator(_listed), Field(min_length=1, max_length=16)
    ] = ("tanh",)
    output_activation: Activation = "identity"
    max_hidden: int = Field(32, ge=0, le=512)
    spare_connections: int = Field(192, ge=0, le=2**16)


class Room(NamedTuple):
    """A layout's sizes, for kernels. They are arguments, so one kernel serves every layout."""

    inputs: int
    outputs: int
    nodes: int
    """The outputs and the most hidden nodes."""
    connections: int
    activations: int
    is_recurrent: bool


class GraphLayout(GraphSettings):
    inputs: int = Field(ge=1)
    outputs: int = Field(ge=1)

    @cached_property
    def room(self) -> Room:
        connections = self.first_connections + self.spare_connections
        sizes = self.inputs, self.outputs, self.outputs + self.max_hidden, connections
        return Room(*sizes, len(self.activation), self.recurrent)

    @property
    def genes(self) -> int:
        return self._connections_at + _CONNECTION_SIZE * self.room.connections

    @property
    def memory_size(self) -> int:
        return self.room.nodes * self.recurrent

    @property
    def first_connections(self) -> int:
        """The most that a network starts with."""
        return min(self.inputs * self.outputs, MAX_FIRST_CONNECTIONS)

    @property
    def first_innovation(self) -> int:
        """Lower numbers stand for the inputs, the outputs, and the connections between them."""
        return self.inputs + self.outputs + self.inputs * self.outputs

    def blank(self, count: int) -> Rows:
        return np.zeros((count, self.genes), np.float32)

    def rows(self, genomes: Tensor) -> Rows:
        if genomes.shape[1:] != (self.genes,):
            expected, given = f"[population, {self.genes}]", list(genomes.shape)
            raise InputError(f"genomes should have shape {expected}, not {given}")
        return np.ascontiguousarray(genomes.detach().cpu().numpy(), np.float32)

    def nodes(self, rows: Rows) -> Genes:
        """[P, room.nodes], padding included."""
        return rows[..., _NODES_AT : self._connections_at].view(NODE)

    def connections(self, rows: Rows) -> Genes:
        """[P, room.connections], padding included."""
        return rows[..., self._connections_at :].view(CONNECTION)

    def weights_in(self, row: Rows) -> NDArray[np.bool_]:
        """Flags the genes of one genome that are biases or the weights of enabled connections."""
        flags = np.zeros_like(row)
        self.nodes(flags)["bias"][: self.outputs + int(row[HIDDEN_COUNT])] = 1
        self.connections(flags)["weight"] = self.connections(row)["is_enabled"]
        return flags.astype(bool)

    @property
    def _connections_at(self) -> int:
        return _NODES_AT + _NODE_SIZE * self.room.nodes

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.first_innovation > (limit := MAX_NUMBER // 2):
            raise InputError(
                f"a graph of {self.inputs:,} inputs and {self.outputs:,} outputs is past the limit "
                f"of {limit:,} for their product"
            )
        return self


class InUse(NamedTuple):
    nodes: Genes
    """Node `i` of these has the index `room.inputs + i`."""
    connections: Genes


@compiled
def in_use(row: Rows, room: Room) -> InUse:
    """One genome's genes, without the padding."""
    nodes, connections = room.outputs + int(row[HIDDEN_COUNT]), int(row[CONNECTION_COUNT])
    connections_at = _NODES_AT + _NODE_SIZE * room.nodes
    return InUse(
        row[_NODES_AT : _NODES_AT + _NODE_SIZE * nodes].view(NODE),
        row[connections_at : connections_at + _CONNECTION_SIZE * connections].view(CONNECTION),
    )
