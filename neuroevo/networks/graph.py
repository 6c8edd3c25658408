"""One genome as plain data, and as an ordinary module."""

from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.networks.layout import CONNECTION_COUNT, MEMORY_LIMIT, GraphLayout
from neuroevo.networks.validation import survey


class Node(NamedTuple):
    innovation: int
    bias: float
    activation: str
    depth: int
    """From 1 up, and greater than that of any source of its forward connections."""


class Connection(NamedTuple):
    innovation: int
    source: int
    target: int
    weight: float
    is_enabled: bool
    is_recurrent: bool
    """Whether it carries the source's value from the step before."""


class Graph(NamedTuple):
    """A node's index counts the inputs, then the outputs, then the hidden nodes."""

    inputs: int
    outputs: int
    nodes: dict[int, Node]
    """The outputs and the hidden nodes, by index."""
    connections: tuple[Connection, ...]

    @classmethod
    def of(cls, layout: GraphLayout, genome: Tensor) -> Self:
        rows = layout.rows(genome[None])
        nodes, depths = {}, survey(layout, rows)[0].tolist()
        for slot, (innovation, bias, kind) in enumerate(layout.nodes(rows[0]).tolist()):
            if depths[slot]:
                is_output = slot < layout.outputs
                name = layout.output_activation if is_output else layout.activation[int(kind)]
                nodes[layout.inputs + slot] = Node(int(innovation), bias, name, depths[slot])
        genes = layout.connections(rows[0])[: int(rows[0, CONNECTION_COUNT])].tolist()
        connections = tuple(
            Connection(int(innovation), int(source), int(target), weight, bool(on), bool(late))
            for innovation, source, target, weight, on, late in genes
        )
        return cls(layout.inputs, layout.outputs, nodes, connections)

    def pruned(self) -> Self:
        """Without the disabled connections, and without all that cannot affect an output."""
        enabled = [each for each in self.connections if each.is_enabled]
        needed = set(range(self.inputs, self.inputs + self.outputs))
        while more := {each.source for each in enabled if each.target in needed} - needed:
            needed |= more
        return self._replace(
            nodes={index: node for index, node in self.nodes.items() if index in needed},
            connections=tuple(each for each in enabled if each.target in needed),
        )


class GraphModule(nn.Module):
    """Inputs [..., inputs] to outputs. With a `memory_size`, it also takes and returns a memory.

    Nodes of one depth and activation are a dense layer over the inputs, the memory and all the
    layers before it. `encode` turns what the module is given into the inputs.
    """

    __constants__ = ("has_memory",)  # so that torch.jit.script sees only one kind of result
    by_index: Tensor

    def __init__(self, graph: Graph, memory_size: int = 0, encode: nn.Module | None = None) -> None:
        super().__init__()
        self.graph, self.memory_size, self.encode = graph, memory_size, encode or nn.Identity()
        self.has_memory, self._limit = bool(memory_size), float(MEMORY_LIMIT)
        self._inputs, self._outputs = graph.inputs, graph.outputs
        columns = {(index, False): index for index in range(graph.inputs)}
        columns |= {(graph.inputs + m, True): graph.inputs + m for m in range(memory_size)}
        self.layers = nn.ModuleList()

        def stage(index: int) -> tuple[int, str]:
            return graph.nodes[index].depth, graph.nodes[index].activation

        for (_, activation), members in groupby(sorted(graph.nodes, key=stage), stage):
            linear = _linear(graph, indices := list(members), columns)
            self.layers.append(nn.Sequential(linear, ACTIVATIONS[activation].module()))
            columns |= {(index, False): len(columns) + row for row, index in enumerate(indices)}
        by_index = [columns[index, False] for index in (*range(graph.inputs), *graph.nodes)]
        self.register_buffer("by_index", torch.tensor(by_index), persistent=False)

    def values(self, given: Tensor, memory: Tensor | None = None) -> Tensor:
        """Every node's value by index, inputs included: [..., inputs + nodes]."""
        values: Tensor = self.encode(given).float()
        if self.has_memory and memory is not None:
            values = torch.cat([values, memory], -1)
        else:
            values = nn.functional.pad(values, (0, self.memory_size))
        for layer in self.layers:
            values = torch.cat([values, layer(values)], -1)
        return values.index_select(-1, self.by_index)

    def forward(self, given: Tensor, memory: Tensor | None = None):  # type: ignore[no-untyped-def]
        computed = self.values(given, memory)[..., self._inputs :]
        outputs = computed[..., : self._outputs]
        if self.has_memory:
            kept = computed.clamp(-self._limit, self._limit)
            return outputs, nn.functional.pad(kept, (0, self.memory_size - kept.shape[-1]))
        return outputs


def _linear(graph: Graph, indices: list[int], columns: dict[tuple[int, bool], int]) -> nn.Linear:
    """`columns` has the place of each (source, whether from the step before)."""
    rows = {index: row for row, index in enumerate(indices)}
    weights = np.zeros((len(rows), len(columns)), np.float32)
    for each in graph.connections:
        if each.is_enabled and each.target in rows:
            weights[rows[each.target], columns[each.source, each.is_recurrent]] += each.weight
    linear = nn.Linear(len(columns), len(rows), device="meta")  # draws no random numbers
    linear.weight = nn.Parameter(torch.from_numpy(weights))
    linear.bias = nn.Parameter(torch.tensor([graph.nodes[index].bias for index in indices]))
    return linear
